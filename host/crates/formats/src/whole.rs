//! Reads a file without parsing it: as one value, or in chunks for a library's custom format.

use std::ops::Range;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::executor::Executor;
use mrhost_common::record::{Batch, Datum, PairType, Record, Source, Type};
use mrhost_storage::InputFile;

use super::encoding::InputEncoding;
use super::field_conversion::{BytesField, build_type_mismatch_error};
use super::read_buffer::{ReadBuffer, ReadBufferFactory};
use super::splits::single_split;
use super::{InputFormat, Split, SplitReader};

/// One record for each file: its path and its content.
pub(super) struct WholeFileInput {
    key: BytesField,
    value: BytesField,
    value_type: Type,
    encoding: InputEncoding,
    buffer_factory: ReadBufferFactory,
}

impl WholeFileInput {
    pub fn new(
        config: &Configuration,
        expected_types: &PairType,
        executor: &Executor,
    ) -> Result<Self> {
        let (key, value) = BytesField::new(&expected_types.key)
            .zip(BytesField::new(&expected_types.value))
            .ok_or_else(|| {
                build_type_mismatch_error(
                    "WholeFileInputFormat",
                    "(text, text) or (text, blob)",
                    expected_types,
                )
            })?;
        let (encoding, buffer_factory) =
            (InputEncoding::new(config)?, ReadBufferFactory::new(config, executor)?);
        Ok(Self { key, value, value_type: expected_types.value.clone(), encoding, buffer_factory })
    }
}

/// One record for each read of a file.
pub(super) struct ChunkInput {
    buffer_factory: ReadBufferFactory,
    /// `None` if the files are not text.
    encoding: Option<InputEncoding>,
}

impl ChunkInput {
    pub fn new(config: &Configuration, is_text: bool, executor: &Executor) -> Result<Self> {
        let encoding = is_text.then(|| InputEncoding::new(config).map(InputEncoding::or_utf8));
        Ok(Self {
            buffer_factory: ReadBufferFactory::new(config, executor)?,
            encoding: encoding.transpose()?,
        })
    }
}

/// A format that reads a file sequentially, in batches of one record.
trait UnsplittableInput: Sync {
    fn open<'a>(&'a self, file: &'a InputFile, buffer: &'a mut Vec<u8>) -> Result<ReadBuffer<'a>>;

    /// Returns the next record, which refers to the unread bytes of `read_buffer`.
    fn next_record(&self, read_buffer: &mut ReadBuffer, is_first: bool) -> Result<Option<Record>>;
}

impl UnsplittableInput for WholeFileInput {
    fn open<'a>(&'a self, file: &'a InputFile, buffer: &'a mut Vec<u8>) -> Result<ReadBuffer<'a>> {
        self.buffer_factory.open(file, buffer)
    }

    fn next_record(&self, read_buffer: &mut ReadBuffer, is_first: bool) -> Result<Option<Record>> {
        if !is_first {
            return Ok(None);
        }
        if self.value_type == Type::Text {
            self.encoding.apply(read_buffer)?;
        }
        while self.value_type != Type::Unit && !read_buffer.is_at_eof() {
            read_buffer.fill()?;
            read_buffer.check_record_size(0..read_buffer.unread_bytes().len())?;
        }
        let content_len = read_buffer.unread_bytes().len();
        let path = read_buffer.file().path.as_os_str().as_encoded_bytes();
        read_buffer.append(path);
        let key = self.key.on_heap(content_len, path.len());
        Ok(Some(Record { key, value: self.value.on_heap(0, content_len) }))
    }
}

impl UnsplittableInput for ChunkInput {
    fn open<'a>(&'a self, file: &'a InputFile, buffer: &'a mut Vec<u8>) -> Result<ReadBuffer<'a>> {
        let Some(encoding) = self.encoding else { return self.buffer_factory.open(file, buffer) };
        let mut read_buffer = self.buffer_factory.open_text(file, file.len, buffer)?;
        encoding.apply(&mut read_buffer)?;
        Ok(read_buffer)
    }

    fn next_record(&self, read_buffer: &mut ReadBuffer, _: bool) -> Result<Option<Record>> {
        let len = read_buffer.fill_at_least(1)?.len();
        Ok((len > 0).then(|| Record { key: Datum::EMPTY, value: Datum::on_heap(0, len) }))
    }
}

impl<F: UnsplittableInput> InputFormat for F {
    fn compute_splits(&self, file: &InputFile) -> Result<Vec<Split>> {
        Ok(single_split(file))
    }

    fn create_reader(&self) -> Box<dyn SplitReader + '_> {
        Box::new(UnsplittableReader { format: self, buffer: Vec::new() })
    }
}

struct UnsplittableReader<'f> {
    format: &'f dyn UnsplittableInput,
    buffer: Vec<u8>,
}

impl SplitReader for UnsplittableReader<'_> {
    fn open<'a>(&'a mut self, file: &'a InputFile, _: Range<u64>) -> Result<Box<dyn Source + 'a>> {
        let read_buffer = self.format.open(file, &mut self.buffer)?;
        Ok(Box::new(UnsplittableRecords { format: self.format, read_buffer, current_record: None }))
    }
}

struct UnsplittableRecords<'a> {
    format: &'a dyn UnsplittableInput,
    read_buffer: ReadBuffer<'a>,
    current_record: Option<Record>,
}

impl Source for UnsplittableRecords<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        if self.current_record.is_some() {
            self.read_buffer.consume(self.read_buffer.unread_bytes().len());
        }
        let Some(record) =
            self.format.next_record(&mut self.read_buffer, self.current_record.is_none())?
        else {
            return Ok(None);
        };
        self.current_record = Some(record);
        let (records, heap) = (self.current_record.as_slice(), self.read_buffer.unread_bytes());
        Ok(Some(Batch { records, heap, ..Batch::default() }))
    }

    fn locate(&self, _index: usize) -> Option<String> {
        Some(format!(
            "{} from byte {}",
            quote_path(&self.read_buffer.file().path),
            self.read_buffer.offset()
        ))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{Job, encode_gzip, encode_utf16, get_error_message};

    fn create_job(key: &str, value: &str) -> Job {
        Job::new("mrhost.WholeFileInputFormat", key, value).with_split_size(2).with_read_size(3)
    }

    #[test]
    fn each_file_is_one_record_keyed_by_its_path() {
        for content in ["", "one\r\ntwo\n"] {
            let records = create_job("text", "text")
                .read_as("a.gz", encode_gzip(content.as_bytes()))
                .unwrap();
            assert!(matches!(&records[..], [only] if only.ends_with(&format!("a.gz={content}"))));
        }
    }

    #[test]
    fn text_is_decoded_and_a_blob_is_not() {
        let bytes = encode_utf16("\u{feff}北", u16::to_le_bytes);
        assert_eq!(create_job("unit", "text").read(&bytes).unwrap(), ["=北"]);
        assert_eq!(create_job("unit", "text").read("\u{feff}北").unwrap(), ["=北"]);
        assert_eq!(create_job("unit", "blob").read(&bytes).unwrap(), ["=ff fe 17 53"]);
    }

    #[test]
    fn a_file_over_the_size_limit_is_rejected() {
        let job = create_job("unit", "text").set("mrhost.input.max.record.size", "4");
        assert_eq!(job.read("abcd").unwrap(), ["=abcd"]);
        assert!(get_error_message(job.read("abcde")).contains("mrhost.input.max.record.size"));
    }

    #[test]
    fn concatenated_chunks_equal_the_decompressed_file() {
        let job = Job::new("", "unit", "text").with_chunk_input().with_read_size(4);
        let chunks = job.read_as("a.gz", encode_gzip(b"one\r\ntwo\n")).unwrap();
        assert_eq!(chunks.concat().replace('=', ""), "one\r\ntwo\n");
        assert!(job.read("").unwrap().is_empty());
    }
}
