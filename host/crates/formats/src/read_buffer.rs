//! A buffered file reader whose buffer is reused across files.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::mem;
use std::ops::Range;

use anyhow::{Error, Result, ensure};
use encoding_rs::Encoding;
use mrhost_common::config::keys::{MAX_RECORD_SIZE, READ_SIZE};
use mrhost_common::config::{ByteSize, Configuration, Key};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::executor::Executor;
use mrhost_storage::{InputFile, has_path_context};

use super::detection::TypeDetector;
use super::encoding::{DecodingReader, MAX_BOM_LEN};
use super::file_type::HEAD_LEN;
use crate::codec::Codec;

/// The size of the first read past the end of a range, which usually completes its last record.
const MIN_LOOKAHEAD_BYTES: u64 = 1 << 10;

/// Opens files as [`ReadBuffer`]s, with the settings that all input formats share.
pub(super) struct ReadBufferFactory {
    pub detector: TypeDetector,
    pub max_record_size: usize,
    read_size: usize,
    executor: Executor,
}

impl ReadBufferFactory {
    pub fn new(config: &Configuration, executor: &Executor) -> Result<Self> {
        let get_size = |key: Key<ByteSize>, default| -> Result<usize> {
            let size = config.get_value(key)?.unwrap_or(default);
            ensure!(size > 0, "invalid value 0 for {key}: expected at least 1 byte");
            Ok(size.min(isize::MAX as u64) as usize)
        };
        let max_record_size = get_size(MAX_RECORD_SIZE, 256 << 20)?;
        let read_size = get_size(READ_SIZE, 256 << 10)?;
        ensure!(
            read_size <= 64 << 20,
            "invalid value {read_size} for {READ_SIZE}: expected at most 64m"
        );
        Ok(Self {
            detector: TypeDetector::new(config)?,
            max_record_size,
            read_size,
            executor: executor.clone(),
        })
    }

    /// Opens `file` at offset 0. Its extension selects the codec, if any.
    pub fn open<'a>(
        &'a self,
        file: &'a InputFile,
        buffer: &'a mut Vec<u8>,
    ) -> Result<ReadBuffer<'a>> {
        let mut read_buffer =
            self.create_read_buffer(file, Box::new(file.open()?), 0..file.len, buffer);
        if let Some(codec) = Codec::for_path(&file.path) {
            read_buffer.decompress(codec)?;
        }
        Ok(read_buffer)
    }

    /// Opens a text `file` at offset 0. Its signature or extension selects the codec, if any.
    ///
    /// For an uncompressed file, reads past `end_offset` are expected to be short.
    pub fn open_text<'a>(
        &'a self,
        file: &'a InputFile,
        end_offset: u64,
        buffer: &'a mut Vec<u8>,
    ) -> Result<ReadBuffer<'a>> {
        let mut read_buffer =
            self.create_read_buffer(file, Box::new(file.open()?), 0..end_offset, buffer);
        if let Some(codec) = self.detector.detect_codec(file, read_buffer.fill_at_least(HEAD_LEN)?)
        {
            read_buffer.decompress(codec)?;
        }
        self.detector.ensure_text(file, read_buffer.fill_at_least(HEAD_LEN)?)?;
        Ok(read_buffer)
    }

    /// Opens the `stream` of an uncompressed `file` at `range.start`.
    pub fn open_at<'a>(
        &'a self,
        file: &'a InputFile,
        mut stream: impl Read + Seek + Send + 'static,
        range: Range<u64>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<ReadBuffer<'a>> {
        stream.seek(SeekFrom::Start(range.start))?;
        Ok(self.create_read_buffer(file, Box::new(stream), range, buffer))
    }

    /// Opens an uncompressed `file` as a stream that ends at `range.end`.
    pub fn open_bounded<'a>(
        &'a self,
        file: &'a InputFile,
        range: Range<u64>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<ReadBuffer<'a>> {
        let mut stream = file.open()?;
        stream.seek(SeekFrom::Start(range.start))?;
        Ok(self.create_read_buffer(
            file,
            Box::new(stream.take(range.end - range.start)),
            range,
            buffer,
        ))
    }

    fn create_read_buffer<'a>(
        &'a self,
        file: &'a InputFile,
        stream: Box<dyn Read + Send>,
        range: Range<u64>,
        buffer: &'a mut Vec<u8>,
    ) -> ReadBuffer<'a> {
        // Release the memory that an oversized record allocated.
        buffer.truncate(4 * self.read_size);
        buffer.shrink_to(4 * self.read_size);
        let (offset, expected_end_offset) = (range.start, range.end);
        ReadBuffer {
            buffer_factory: self,
            file,
            stream,
            is_decompressed: false,
            buffer,
            unread: 0..0,
            offset,
            expected_end_offset,
            is_at_eof: false,
        }
    }

    /// Fails if `len`, a lower bound on the size of the record at `offset`, exceeds the limit.
    pub fn check_record_size(&self, file: &InputFile, offset: u64, len: u64) -> Result<()> {
        ensure!(
            len <= self.max_record_size as u64,
            "{} has a record of more than {} bytes at byte {offset}; \
             if that is expected, raise {MAX_RECORD_SIZE}",
            quote_path(&file.path),
            self.max_record_size
        );
        Ok(())
    }
}

pub(super) fn is_compressed(file: &InputFile) -> bool {
    Codec::for_path(&file.path).is_some()
}

pub(super) fn format_read_error(file: &InputFile) -> String {
    format!("cannot read {}", quote_path(&file.path))
}

/// A decoder's `error` does not name the file, but one from the underlying stream does.
fn add_read_context(file: &InputFile, error: Error) -> Error {
    if has_path_context(&error) { error } else { error.context(format_read_error(file)) }
}

/// The bytes of a file that have been read and not yet consumed.
///
/// Consumed bytes remain valid until the next [`ReadBuffer::fill`], so that a batch can refer to
/// them.
pub(super) struct ReadBuffer<'a> {
    buffer_factory: &'a ReadBufferFactory,
    file: &'a InputFile,
    stream: Box<dyn Read + Send>,
    is_decompressed: bool,
    buffer: &'a mut Vec<u8>,
    unread: Range<usize>,
    /// The offset of the first unread byte.
    offset: u64,
    /// Reads past this offset start at [`MIN_LOOKAHEAD_BYTES`] and then double.
    expected_end_offset: u64,
    is_at_eof: bool,
}

impl<'a> ReadBuffer<'a> {
    pub fn file(&self) -> &'a InputFile {
        self.file
    }

    #[inline]
    pub fn unread_bytes(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// The offset of the first unread byte in the decompressed, and perhaps decoded, file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether the stream has reached EOF. Unread bytes may remain.
    pub fn is_at_eof(&self) -> bool {
        self.is_at_eof
    }

    pub fn consume(&mut self, len: usize) {
        self.unread.start += len;
        self.offset += len as u64;
    }

    /// Reverses the consumption of `bytes`, which directly precede the unread ones.
    pub fn unconsume(&mut self, bytes: &[u8]) {
        self.buffer.splice(..self.unread.start, bytes.iter().copied());
        self.unread = 0..bytes.len() + self.unread.len();
        self.offset -= bytes.len() as u64;
    }

    /// Consumes `len` bytes, or fewer at EOF.
    pub fn skip(&mut self, mut len: u64) -> Result<()> {
        while len > 0 && !self.fill_at_least(1)?.is_empty() {
            let skipped_len = len.min(self.unread.len() as u64);
            self.consume(skipped_len as usize);
            len -= skipped_len;
        }
        Ok(())
    }

    /// Consumes the text through the next LF, and returns whether there is one.
    pub fn skip_line(&mut self) -> Result<bool> {
        while !self.fill_at_least(1)?.is_empty() {
            let line_end = memchr::memchr(b'\n', self.unread_bytes());
            self.consume(line_end.map_or(self.unread.len(), |index| index + 1));
            if line_end.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn max_record_size(&self) -> usize {
        self.buffer_factory.max_record_size
    }

    /// Reads at least one more byte, except at EOF.
    pub fn fill(&mut self) -> Result<()> {
        let read_offset = self.offset + self.unread.len() as u64;
        let lookahead_len =
            read_offset.saturating_sub(self.expected_end_offset).max(MIN_LOOKAHEAD_BYTES);
        let read_len =
            self.expected_end_offset.saturating_sub(read_offset).saturating_add(lookahead_len);
        let free_range =
            self.reserve_range(read_len.min(self.buffer_factory.read_size as u64) as usize);
        let count = self.stream.read(&mut self.buffer[free_range]);
        let count = count.map_err(|error| add_read_context(self.file, error.into()))?;
        self.unread.end += count;
        self.is_at_eof = count == 0;
        Ok(())
    }

    /// Reads until `len` bytes are unread or EOF is reached, and returns the unread bytes.
    pub fn fill_at_least(&mut self, len: usize) -> Result<&[u8]> {
        while self.unread.len() < len && !self.is_at_eof {
            self.fill()?;
        }
        Ok(self.unread_bytes())
    }

    /// Returns enough unread bytes to detect a byte-order mark.
    pub fn peek_bom(&mut self) -> Result<&[u8]> {
        self.fill_at_least(MAX_BOM_LEN)
    }

    /// Adds `bytes` as if they had been read.
    pub fn append(&mut self, bytes: &[u8]) {
        let free_range = self.reserve_range(bytes.len());
        self.unread.end = free_range.end;
        self.buffer[free_range].copy_from_slice(bytes);
    }

    fn reserve_range(&mut self, len: usize) -> Range<usize> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let free_range = self.unread.end..self.unread.end + len;
        if self.buffer.len() < free_range.end {
            self.buffer.resize(free_range.end, 0);
        }
        free_range
    }

    /// Converts the stream from `encoding` to UTF-8. Nothing must have been consumed.
    pub fn decode(&mut self, encoding: &'static Encoding) {
        self.stream = Box::new(DecodingReader::new(self.take_stream(), encoding));
    }

    pub fn is_decompressed(&self) -> bool {
        self.is_decompressed
    }

    fn decompress(&mut self, codec: Codec) -> Result<()> {
        let stream = codec.create_reader(self.take_stream(), &self.buffer_factory.executor);
        self.stream = stream.map_err(|error| add_read_context(self.file, error))?;
        self.is_decompressed = true;
        Ok(())
    }

    /// Returns the unread bytes chained with the rest of the stream, and empties the buffer.
    fn take_stream(&mut self) -> Box<dyn Read + Send> {
        let buffered = Cursor::new(self.unread_bytes().to_vec());
        let rest = mem::replace(&mut self.stream, Box::new(io::empty()));
        (self.unread, self.expected_end_offset, self.is_at_eof) = (0..0, u64::MAX, false);
        Box::new(buffered.chain(rest))
    }

    /// Fails if the record at `span` of the unread bytes exceeds the size limit.
    pub fn check_record_size(&self, span: Range<usize>) -> Result<()> {
        let offset = self.offset + span.start as u64;
        self.buffer_factory.check_record_size(self.file, offset, span.len() as u64)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::{encode_gzip, get_error_message};

    #[test]
    fn a_read_error_names_the_file_once() {
        let directory = tempfile::tempdir().unwrap();
        let factory =
            ReadBufferFactory::new(&Configuration::default(), &Executor::default()).unwrap();
        let gzip = encode_gzip(b"a line\n");
        for (name, bytes, listed_len, expected_cause) in [
            ("shortened", &b"a\n"[..], 9, "when the job started"),
            ("shortened.gz", &gzip[..12], gzip.len(), "when the job started"),
            ("damaged.gz", &gzip[..12], 12, "is truncated"),
        ] {
            let file = InputFile::local(directory.path().join(name), listed_len as u64);
            fs::write(&file.path, bytes).unwrap();
            let mut buffer = Vec::new();
            let result = factory
                .open(&file, &mut buffer)
                .and_then(|mut reader| reader.fill_at_least(100).map(drop));
            let message = get_error_message(result);
            assert!(message.contains(expected_cause), "{message}");
            assert_eq!(message.matches(name).count(), 1, "{message}");
        }
    }
}
