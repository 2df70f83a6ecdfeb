//! `FixedLengthInputFormat`: records of equal length, with no delimiter.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::FIXED_RECORD_LENGTH;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::executor::Executor;
use mrhost_common::record::{Batch, BatchBuf, PairType, Record, Source, format_excerpt};
use mrhost_storage::InputFile;

use super::field_conversion::{BytesField, OffsetKey, build_type_mismatch_error};
use super::read_buffer::{ReadBuffer, ReadBufferFactory, is_compressed};
use super::splits::{SplitSize, single_split};
use super::{InputFormat, Split, SplitReader};

/// A range owns the records that start in it.
pub(super) struct FixedLengthInput {
    record_len: usize,
    key: OffsetKey,
    value: BytesField,
    buffer_factory: ReadBufferFactory,
    split_size: SplitSize,
}

impl FixedLengthInput {
    pub fn new(
        config: &Configuration,
        expected_types: &PairType,
        executor: &Executor,
    ) -> Result<Self> {
        let (key, value) = OffsetKey::new(&expected_types.key)
            .zip(BytesField::new(&expected_types.value))
            .ok_or_else(|| {
                build_type_mismatch_error("FixedLengthInputFormat", "(u64, blob)", expected_types)
            })?;
        let record_len =
            config.get_value(FIXED_RECORD_LENGTH)?.filter(|&len| len > 0).with_context(|| {
                format!("FixedLengthInputFormat requires {FIXED_RECORD_LENGTH} to be at least 1")
            })?;
        let (buffer_factory, split_size) =
            (ReadBufferFactory::new(config, executor)?, SplitSize::new(config, 1)?);
        Ok(Self { record_len, key, value, buffer_factory, split_size })
    }
}

impl InputFormat for FixedLengthInput {
    fn compute_splits(&self, file: &InputFile) -> Result<Vec<Split>> {
        self.buffer_factory.detector.ensure_not_container(file)?;
        if is_compressed(file) {
            Ok(single_split(file))
        } else {
            self.split_size.compute_splits(file)
        }
    }

    fn create_reader(&self) -> Box<dyn SplitReader + '_> {
        Box::new(FixedLengthReader { format: self, buffer: Vec::new(), records: Vec::new() })
    }
}

struct FixedLengthReader<'f> {
    format: &'f FixedLengthInput,
    buffer: Vec<u8>,
    records: Vec<Record>,
}

impl SplitReader for FixedLengthReader<'_> {
    fn open<'a>(
        &'a mut self,
        file: &'a InputFile,
        range: Range<u64>,
    ) -> Result<Box<dyn Source + 'a>> {
        let Self { format, buffer, records } = self;
        let record_len = format.record_len as u64;
        format.buffer_factory.check_record_size(file, 0, record_len)?;
        let (read_buffer, end) = if is_compressed(file) {
            (format.buffer_factory.open(file, buffer)?, u64::MAX)
        } else {
            let start = range.start.next_multiple_of(record_len);
            (
                format.buffer_factory.open_at(file, file.open()?, start..range.end, buffer)?,
                range.end,
            )
        };
        records.clear();
        Ok(Box::new(FixedLengthRecords { format, read_buffer, end, records }))
    }
}

struct FixedLengthRecords<'a> {
    format: &'a FixedLengthInput,
    read_buffer: ReadBuffer<'a>,
    /// Records that start at or after this offset belong to the next range.
    end: u64,
    /// The current batch, which refers to the start of `read_buffer`.
    records: &'a mut Vec<Record>,
}

impl Source for FixedLengthRecords<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        let FixedLengthInput { record_len, key, value, .. } = *self.format;
        self.read_buffer.consume(self.records.len() * record_len);
        self.records.clear();
        let (file, offset) = (self.read_buffer.file(), self.read_buffer.offset());
        if offset >= self.end || self.read_buffer.fill_at_least(record_len)?.is_empty() {
            return Ok(None);
        }
        let unread = self.read_buffer.unread_bytes();
        ensure!(
            unread.len() >= record_len,
            "{} ends in a partial record of {} bytes at byte {offset}, but {FIXED_RECORD_LENGTH} is \
             {record_len}",
            quote_path(&file.path),
            unread.len()
        );
        let range_record_count = (self.end - offset).div_ceil(record_len as u64);
        let record_count = (unread.len() / record_len)
            .min(range_record_count.min(BatchBuf::RECORDS as u64) as usize);
        self.records.extend((0..record_count).map(|index| index * record_len).map(|start| {
            Record {
                key: key.to_datum(offset + start as u64),
                value: value.on_heap(start, record_len),
            }
        }));
        let heap = &unread[..record_count * record_len];
        Ok(Some(Batch { records: self.records, heap, ..Batch::default() }))
    }

    fn locate(&self, index: usize) -> Option<String> {
        let record = self.read_buffer.unread_bytes().chunks(self.format.record_len).nth(index)?;
        let offset = self.read_buffer.offset() + (index * self.format.record_len) as u64;
        Some(format!(
            "{} at byte {offset}: {}",
            quote_path(&self.read_buffer.file().path),
            format_excerpt(record)
        ))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{Job, create_proptest_config, encode_gzip, get_error_message};

    fn create_job(len: usize) -> Job {
        Job::new("FixedLengthInputFormat", "u64", "text")
            .set(FIXED_RECORD_LENGTH.name(), &len.to_string())
    }

    proptest! {
        #![proptest_config(create_proptest_config(100))]

        #[test]
        fn records_are_independent_of_split_and_read_sizes(
            mut text in "[a-z\n]{0,80}",
            (len, split, range, read) in (1..20usize, 1..40usize, 1..40u64, 1..40usize),
        ) {
            text.truncate(text.len() / len * len);
            let starts = (0..text.len()).step_by(len);
            let expected: Vec<_> =
                starts.map(|offset| format!("{offset}={}", &text[offset..offset + len])).collect();
            let job = create_job(len).with_split_size(split).with_range_len(range);
            let job = job.with_read_size(read);
            prop_assert_eq!(&job.read(&text).unwrap(), &expected);
            prop_assert_eq!(job.read_as("a.gz", encode_gzip(text.as_bytes())).unwrap(), expected);
        }
    }

    #[test]
    fn a_partial_record_or_a_missing_length_is_an_error() {
        let error = get_error_message(create_job(3).read_as("truncated.bin", "abcde"));
        assert!(error.contains("truncated.bin") && error.contains("2 bytes at byte 3"), "{error}");
        assert!(get_error_message(create_job(0).read("abc")).contains(FIXED_RECORD_LENGTH.name()));
    }
}
