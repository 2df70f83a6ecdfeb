//! Reads SequenceFiles.

use std::ops::Range;

use anyhow::{Context, Result};
use mrhost_common::config::Configuration;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::executor::Executor;
use mrhost_common::record::{Batch, BatchBuf, PairType, Record, Source};
use mrhost_storage::InputFile;

use super::SYNC_INTERVAL;
use super::decode::{FieldDecoder, View};
use super::header::Preamble;
use super::scan::{ReusableBuffers, Scanner, SerializedRecord};
use crate::read_buffer::{ReadBufferFactory, format_read_error};
use crate::splits::SplitSize;
use crate::{InputFormat, Split, SplitReader};

/// Returns the natural types of a SequenceFile's records, or `None` for any other `file`.
pub fn read_stored_types(file: &InputFile) -> Result<Option<PairType>> {
    let buffer_factory = ReadBufferFactory::new(&Configuration::default(), &Executor::default())?;
    Ok(Preamble::read(&buffer_factory, file, &mut Vec::new())?.map(|preamble| {
        let [key, value] = preamble.header.fields.map(|field| field.natural_type());
        PairType { key, value }
    }))
}

/// Hadoop's `SequenceFileInputFormat` and its two variants.
pub struct SequenceInput {
    view: View,
    expected_types: PairType,
    buffer_factory: ReadBufferFactory,
    split_size: SplitSize,
}

impl SequenceInput {
    pub fn new(config: &Configuration, view: View, expected_types: &PairType) -> Result<Self> {
        let split_size = SplitSize::new(config, SYNC_INTERVAL as u64)?;
        Ok(Self {
            view,
            expected_types: expected_types.clone(),
            buffer_factory: ReadBufferFactory::new(config, &Executor::default())?,
            split_size,
        })
    }
}

impl InputFormat for SequenceInput {
    fn compute_splits(&self, file: &InputFile) -> Result<Vec<Split>> {
        self.split_size.compute_splits(file)
    }

    fn create_reader(&self) -> Box<dyn SplitReader + '_> {
        Box::new(SequenceReader {
            format: self,
            buffers: ReusableBuffers::default(),
            batch: BatchWithOffsets::default(),
        })
    }
}

struct SequenceReader<'f> {
    format: &'f SequenceInput,
    buffers: ReusableBuffers,
    batch: BatchWithOffsets,
}

#[derive(Default)]
struct BatchWithOffsets {
    records: BatchBuf,
    /// The file offset of each record, or of its block.
    offsets: Vec<u64>,
}

impl SplitReader for SequenceReader<'_> {
    fn open<'a>(
        &'a mut self,
        file: &'a InputFile,
        range: Range<u64>,
    ) -> Result<Box<dyn Source + 'a>> {
        let SequenceInput { view, expected_types, buffer_factory, .. } = self.format;
        let preamble = Preamble::read(buffer_factory, file, &mut self.buffers.input)?
            .with_context(|| format!("{} is not a SequenceFile", quote_path(&file.path)))?;
        let create_decoder = |field_name, field_class, expected_type| {
            FieldDecoder::new(field_class, *view, expected_type).with_context(|| {
                let path = quote_path(&file.path);
                format!(
                    "the {field_name} of {path} are {field_class}, which {view} cannot read \
                     as {expected_type}"
                )
            })
        };
        let [keys, values] = &preamble.header.fields;
        Ok(Box::new(SequenceRecords {
            keys: create_decoder("keys", keys, &expected_types.key)?,
            values: create_decoder("values", values, &expected_types.value)?,
            scanner: Scanner::new(buffer_factory, file, &preamble, range, &mut self.buffers)?,
            batch: &mut self.batch,
            expected_types,
            file,
        }))
    }
}

struct SequenceRecords<'a> {
    scanner: Scanner<'a>,
    keys: FieldDecoder,
    values: FieldDecoder,
    batch: &'a mut BatchWithOffsets,
    expected_types: &'a PairType,
    file: &'a InputFile,
}

impl Source for SequenceRecords<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        let BatchWithOffsets { records: batch, offsets } = self.batch;
        batch.clear();
        offsets.clear();
        while !batch.is_full() {
            let Some(SerializedRecord { position, key, value }) = self.scanner.next_record()?
            else {
                break;
            };
            let format_location = || format!("{} at byte {position}", format_read_error(self.file));
            let key = self.keys.decode(key, &mut batch.heap).with_context(format_location)?;
            let value = self.values.decode(value, &mut batch.heap).with_context(format_location)?;
            batch.records.push(Record { key, value });
            offsets.push(position);
        }
        Ok((!offsets.is_empty()).then(|| batch.as_batch()))
    }

    fn locate(&self, index: usize) -> Option<String> {
        let (key, value) = self.batch.records.as_batch().pairs().nth(index)?;
        Some(format!(
            "{} at byte {}: key {}, value {}",
            quote_path(&self.file.path),
            self.batch.offsets[index],
            self.expected_types.key.format_excerpt(key),
            self.expected_types.value.format_excerpt(value)
        ))
    }
}
