//! Adapts a library's output format to [`OutputFormat`].

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use mrhost_abi as abi;
use mrhost_common::record::{Batch, BatchBuf, Datum, Record, Source};
use mrhost_engine::{JobContext, Sink};
use mrhost_formats::{OutputEncoding, OutputFormat, PartWriter, RecordEncoder};

use super::PluginStage;
use super::ffi::{SendableInstance, Stream};

/// Passes each file's records to a stage, and writes the bytes that it emits with another format.
///
/// The stage must see a file's records in order, so the encoder only serializes them into chunks.
pub struct PluginOutput {
    stage: PluginStage,
    job_context: Arc<JobContext>,
    bytes: Box<dyn OutputFormat>,
    extension: String,
    encoding: Option<OutputEncoding>,
}

impl PluginOutput {
    /// `bytes` is a [`format::create_raw_output`](mrhost_formats::create_raw_output).
    pub fn new(
        stage: PluginStage,
        extension: &str,
        bytes: Box<dyn OutputFormat>,
        job_context: Arc<JobContext>,
    ) -> Result<Self> {
        let extension = format!("{extension}{}", bytes.extension().unwrap_or_default());
        let encoding =
            if stage.has_text_files() { OutputEncoding::new(stage.config())? } else { None };
        Ok(Self { stage, job_context, bytes, extension, encoding })
    }
}

impl OutputFormat for PluginOutput {
    fn extension(&self) -> Option<&str> {
        Some(&self.extension)
    }

    fn is_lazy(&self) -> bool {
        false
    }

    fn accepts_partial_values(&self) -> bool {
        false
    }

    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>> {
        Ok(Box::new(ChunkEncoder))
    }

    fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        let instance = SendableInstance::create(&self.stage, &self.job_context)?;
        let mut writer = PluginPartWriter {
            stage: self.stage.clone(),
            instance,
            file: FileSink { writer: self.bytes.create_writer(file)?, encoding: self.encoding },
        };
        if let Some(encoding) = self.encoding {
            writer.file.writer.write(&encoding.byte_order_mark())?;
        }
        writer.run(&[], abi::FIRST_RUN)?;
        Ok(Box::new(writer))
    }
}

/// Serializes each key and value with a length prefix.
struct ChunkEncoder;

impl RecordEncoder for ChunkEncoder {
    fn encode(&mut self, batch: Batch, chunk: &mut Vec<u8>) -> Result<()> {
        for field in batch.pairs().flat_map(<[&[u8]; 2]>::from) {
            chunk.extend_from_slice(&field.len().to_ne_bytes());
            chunk.extend_from_slice(field);
        }
        Ok(())
    }
}

/// Reads the records of a chunk that [`ChunkEncoder`] wrote.
struct ChunkSource<'a> {
    stage: &'a PluginStage,
    chunk: &'a [u8],
    position: usize,
    records: Vec<Record>,
}

impl ChunkSource<'_> {
    fn read_field(&mut self) -> Option<Datum> {
        let len = usize::from_ne_bytes(*self.chunk[self.position..].first_chunk()?);
        self.position += size_of::<usize>() + len;
        Some(Datum::on_heap(self.position - len, len))
    }
}

impl Source for ChunkSource<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        self.records.clear();
        while self.records.len() < BatchBuf::RECORDS
            && let Some((key, value)) = self.read_field().zip(self.read_field())
        {
            self.records.push(Record { key, value });
        }
        let batch = Batch { records: &self.records, heap: self.chunk, ..Batch::default() };
        Ok((!batch.records.is_empty()).then_some(batch))
    }

    fn locate(&self, index: usize) -> Option<String> {
        let Record { key, value } = self.records.get(index)?;
        Some(self.stage.format_record(key.get(self.chunk), value.get(self.chunk)))
    }
}

struct PluginPartWriter {
    stage: PluginStage,
    instance: SendableInstance,
    file: FileSink,
}

impl PluginPartWriter {
    fn run(&mut self, chunk: &[u8], flags: u32) -> Result<()> {
        let mut source =
            ChunkSource { stage: &self.stage, chunk, position: 0, records: Vec::new() };
        self.instance
            .run_stream(Stream { task: None, source: &mut source, sink: &mut self.file }, flags)
    }
}

impl PartWriter for PluginPartWriter {
    fn write(&mut self, chunk: &[u8]) -> Result<()> {
        self.run(chunk, 0)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.run(&[], abi::LAST_RUN)?;
        self.file.writer.finish()
    }
}

struct FileSink {
    writer: Box<dyn PartWriter>,
    encoding: Option<OutputEncoding>,
}

impl Sink for FileSink {
    fn write(&mut self, batch: Batch) -> Result<()> {
        batch.pairs().filter(|(_, bytes)| !bytes.is_empty()).try_for_each(|(_, bytes)| {
            let Some(encoding) = self.encoding else { return self.writer.write(bytes) };
            let mut converted = Vec::new();
            encoding.encode(bytes, &mut converted)?;
            self.writer.write(&converted)
        })
    }
}
