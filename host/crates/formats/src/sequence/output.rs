//! Writes SequenceFiles.

use std::io::{self, Write};
use std::mem;

use anyhow::{Result, bail, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{
    SEQUENCE_BLOCK_SIZE, SEQUENCE_COMPRESSION_TYPE, SEQUENCE_NATIVE,
};
use mrhost_common::executor::Executor;
use mrhost_common::record::{PairType, Type};
use twox_hash::XxHash3_128;

use super::block::{self, MAX_BLOCK_SIZE};
use super::encode::{Encoder, RECORD_HEADER_BYTES, parse_first_record};
use super::header::{Compression, Header};
use super::writable::FieldClass;
use super::{SYNC_ESCAPE, SYNC_INTERVAL, SyncMarker};
use crate::codec::{Codec, OrderedParallelWriter};
use crate::{OutputFormat, PartWriter, RecordEncoder};

/// Hadoop's `SequenceFileOutputFormat`.
pub struct SequenceOutput {
    types: PairType,
    header: Header,
    block_size: usize,
    executor: Executor,
}

impl SequenceOutput {
    /// Validates the settings. Blocks are compressed on the threads of `executor`.
    pub fn new(config: &Configuration, types: &PairType, executor: &Executor) -> Result<Self> {
        let native = config.get_value(SEQUENCE_NATIVE)? == Some(true);
        let select_class = |field_type: &Type| match native {
            true => FieldClass::Native(field_type.clone()),
            false => FieldClass::for_hadoop(field_type),
        };
        let fields = [&types.key, &types.value].map(select_class);
        let header = Header { fields, compression: get_compression(config)? };
        let block_size = config.get_value(SEQUENCE_BLOCK_SIZE)?.unwrap_or(1_000_000);
        ensure!(
            block_size <= MAX_BLOCK_SIZE,
            "invalid value {block_size} for {SEQUENCE_BLOCK_SIZE}: expected at most {MAX_BLOCK_SIZE}"
        );
        Ok(Self { types: types.clone(), header, block_size, executor: executor.clone() })
    }
}

fn get_compression(config: &Configuration) -> Result<Compression> {
    let Some(codec) = Codec::for_output(config)? else { return Ok(Compression::None) };
    let compression_type = config.get_value(SEQUENCE_COMPRESSION_TYPE)?;
    Ok(match compression_type.as_deref().map(str::trim) {
        Some("NONE") => Compression::None,
        Some("RECORD") | None => Compression::Record(codec),
        Some("BLOCK") => Compression::Block(codec),
        Some(other) => {
            bail!(
                "invalid value {other:?} for {SEQUENCE_COMPRESSION_TYPE}: expected NONE, RECORD or BLOCK"
            )
        }
    })
}

impl OutputFormat for SequenceOutput {
    fn extension(&self) -> Option<&str> {
        Some("")
    }

    fn is_lazy(&self) -> bool {
        false
    }

    fn accepts_partial_values(&self) -> bool {
        false
    }

    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>> {
        Ok(Box::new(Encoder::new(&self.types, &self.header)?))
    }

    fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        let header = self.header.to_bytes();
        let (block_codec, executor, target_len, segment_len) = match self.header.compression {
            Compression::Block(codec) => (Some(codec), &self.executor, self.block_size, 0),
            _ => {
                (None, &Executor::default(), SYNC_INTERVAL, header.len() + size_of::<SyncMarker>())
            }
        };
        let (file, header_state) =
            (OrderedParallelWriter::new(file, executor), HeaderState::Pending { header });
        Ok(Box::new(SequenceWriter {
            file,
            header_state,
            block_codec,
            records: Vec::new(),
            segment_len,
            target_len,
        }))
    }
}

/// Groups records into *segments* between sync markers, at the same boundaries as Hadoop.
struct SequenceWriter {
    file: OrderedParallelWriter,
    header_state: HeaderState,
    block_codec: Option<Codec>,
    /// The current segment, which ends when `segment_len` reaches `target_len`.
    records: Vec<u8>,
    segment_len: usize,
    target_len: usize,
}

enum HeaderState {
    /// The header is written with the first segment, since the marker is a hash of both.
    Pending {
        header: Vec<u8>,
    },
    Written {
        marker: SyncMarker,
    },
}

impl SequenceWriter {
    /// Takes the buffered records, and returns a job that serializes them.
    fn finish_segment(&mut self) -> impl FnOnce() -> io::Result<Vec<u8>> + use<> {
        let records = mem::take(&mut self.records);
        self.segment_len = 0;
        let (mut out, marker) = match &mut self.header_state {
            HeaderState::Written { marker } => (Vec::new(), *marker),
            HeaderState::Pending { header } => {
                let marker = XxHash3_128::oneshot(&[&header[..], &records].concat()).to_be_bytes();
                ([&header[..], &marker].concat(), marker)
            }
        };
        self.header_state = HeaderState::Written { marker };
        let block_codec = self.block_codec;
        move || {
            if records.is_empty() {
                return Ok(out);
            }
            // Directly after the header, only a block needs a sync marker.
            if out.is_empty() || block_codec.is_some() {
                out.extend(SYNC_ESCAPE.iter().chain(&marker));
            }
            let start = out.len();
            match block_codec {
                Some(codec) => block::write_block(codec, &records, &mut out)?,
                None => out.extend_from_slice(&records),
            }
            reject_embedded_marker(&out[start..], &marker).map(|()| out)
        }
    }
}

/// Fails if `serialized` contains `marker`: a reader that starts before it would synchronize there
/// and misparse the rest.
fn reject_embedded_marker(serialized: &[u8], marker: &SyncMarker) -> io::Result<()> {
    match memchr::memmem::find(serialized, marker) {
        None => Ok(()),
        Some(_) => Err(io::Error::other(format!(
            "a record contains the sync marker of the SequenceFile being written; if the input \
             includes an earlier output with the same first records, exclude that file \
             or change {SEQUENCE_COMPRESSION_TYPE}"
        ))),
    }
}

impl PartWriter for SequenceWriter {
    fn write(&mut self, mut chunk: &[u8]) -> Result<()> {
        let mut scanned_len = 0;
        while let Some([key, value]) = parse_first_record(&chunk[scanned_len..]) {
            let len = key.len() + value.len();
            scanned_len += RECORD_HEADER_BYTES + len;
            // An empty record counts as 1 byte, so that a block of empty records ends.
            self.segment_len +=
                if self.block_codec.is_some() { len.max(1) } else { RECORD_HEADER_BYTES + len };
            if self.segment_len >= self.target_len {
                self.records.extend_from_slice(&chunk[..scanned_len]);
                (chunk, scanned_len) = (&chunk[scanned_len..], 0);
                let serialize_segment = self.finish_segment();
                self.file.submit(serialize_segment)?;
            }
        }
        self.records.extend_from_slice(chunk);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let tail = self.finish_segment()()?;
        Ok(self.file.finish(&tail)?)
    }
}
