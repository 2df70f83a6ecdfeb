//! Chooses a file's encoding, and decodes it line by line or as a stream.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use anyhow::{Result, ensure};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::INPUT_ENCODING;
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::InputFile;

use crate::read_buffer::ReadBuffer;

pub(crate) const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();
/// The length of the longest byte-order mark, which is that of UTF-32.
pub(crate) const MAX_BOM_LEN: usize = 4;

/// The encoding of files that have no byte-order mark. If unset, bytes are not converted.
#[derive(Clone, Copy)]
pub(crate) struct InputEncoding(Option<&'static Encoding>);

impl InputEncoding {
    pub fn new(config: &Configuration) -> Result<Self> {
        super::get_encoding(config, INPUT_ENCODING).map(Self)
    }

    /// Defaults to UTF-8, so that the text is validated.
    pub fn or_utf8(self) -> Self {
        Self(self.0.or(Some(UTF_8)))
    }

    pub fn get_configured_encoding(self) -> Option<&'static Encoding> {
        self.0
    }

    /// Returns the encoding to decode `file` from. `head` is at least its first [`MAX_BOM_LEN`]
    /// bytes.
    pub fn detect(self, file: &InputFile, head: &[u8]) -> Result<Option<&'static Encoding>> {
        ensure!(
            !matches!(head, [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..]),
            "{} is UTF-32, which cannot be read; convert it to UTF-8",
            quote_path(&file.path)
        );
        let bom_encoding = Encoding::for_bom(head).map(|(bom_encoding, _)| bom_encoding);
        Ok(bom_encoding.or(self.0).filter(|&encoding| encoding != UTF_8 || self.0.is_some()))
    }

    /// Enables decoding on a `read_buffer` at offset 0, and skips any byte-order mark.
    pub fn apply(self, read_buffer: &mut ReadBuffer) -> Result<()> {
        if let Some(encoding) = self.detect(read_buffer.file(), read_buffer.peek_bom()?)? {
            read_buffer.decode(encoding);
        }
        if read_buffer.peek_bom()?.starts_with(UTF8_BOM) {
            read_buffer.consume(UTF8_BOM.len());
        }
        Ok(())
    }
}

/// The error message for bytes that are invalid in `encoding`.
pub(crate) fn format_decoding_error(encoding: &'static Encoding) -> String {
    format!("not valid {}; the file is damaged, or {INPUT_ENCODING} is wrong", encoding.name())
}

/// Writes `line` as UTF-8 at `text[start..]`, which grows as needed. Returns the end index, or
/// `None` if `line` is invalid.
pub(crate) fn decode_line(
    encoding: &'static Encoding,
    line: &[u8],
    text: &mut Vec<u8>,
    start: usize,
) -> Option<usize> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let max_end = start + decoder.max_utf8_buffer_length_without_replacement(line.len())?;
    text.resize(max_end.max(text.len()), 0);
    let (result, _, len) =
        decoder.decode_to_utf8_without_replacement(line, &mut text[start..], true);
    (result == DecoderResult::InputEmpty).then_some(start + len)
}

/// Decodes a stream to UTF-8 and strips its byte-order mark. All text before an invalid sequence is
/// returned before the error.
pub(crate) struct DecodingReader<R> {
    encoded: BufReader<R>,
    decoder: Decoder,
    text: Vec<u8>,
    unread: Range<usize>,
    bytes_read: u64,
    line_count: u64,
    state: State,
}

/// The error of a [`DecodingReader`]. Its location is relative to the start of the stream.
#[derive(Debug)]
pub(crate) struct MalformedText {
    line: u64,
    offset: u64,
    pub cause: String,
}

impl MalformedText {
    pub fn find_in(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref()
    }
}

impl fmt::Display for MalformedText {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {}, byte {}: {}", self.line, self.offset, self.cause)
    }
}

impl std::error::Error for MalformedText {}

enum State {
    Decoding,
    Ended,
    Malformed { offset: u64 },
}

impl<R: Read> DecodingReader<R> {
    const BUFFER_SIZE: usize = 32 << 10;

    pub fn new(encoded: R, encoding: &'static Encoding) -> Self {
        Self {
            encoded: BufReader::with_capacity(Self::BUFFER_SIZE, encoded),
            decoder: encoding.new_decoder_with_bom_removal(),
            text: vec![0; Self::BUFFER_SIZE],
            unread: 0..0,
            bytes_read: 0,
            line_count: 0,
            state: State::Decoding,
        }
    }

    fn decode_more(&mut self) -> io::Result<()> {
        let encoded = self.encoded.fill_buf()?;
        let is_last = encoded.is_empty();
        let (result, read, written) =
            self.decoder.decode_to_utf8_without_replacement(encoded, &mut self.text, is_last);
        self.encoded.consume(read);
        self.bytes_read += read as u64;
        self.line_count += self.text[..written].iter().filter(|&&b| b == b'\n').count() as u64;
        self.unread = 0..written;
        self.state = match result {
            DecoderResult::Malformed(len, read_after) => {
                State::Malformed { offset: self.bytes_read - u64::from(len + read_after) }
            }
            DecoderResult::InputEmpty if is_last => State::Ended,
            DecoderResult::InputEmpty | DecoderResult::OutputFull => State::Decoding,
        };
        Ok(())
    }
}

impl<R: Read> Read for DecodingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.state {
                State::Decoding => self.decode_more()?,
                State::Ended => break,
                State::Malformed { offset } => {
                    let (line, cause) =
                        (self.line_count + 1, format_decoding_error(self.decoder.encoding()));
                    return Err(io::Error::other(MalformedText { line, offset, cause }));
                }
            }
        }
        let count = (&self.text[self.unread.clone()]).read(buffer)?;
        self.unread.start += count;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Job, encode_gzip, encode_utf16, get_error_message};

    /// `北京|亅\n`, where the second byte of `亅` is that of `|`.
    const GBK: &[u8] = b"\xb1\xb1\xbe\xa9|\x81|\n";

    fn create_text_job() -> Job {
        Job::new("TextInputFormat", "u64", "text")
    }

    #[test]
    fn utf16_with_a_bom_is_detected_at_any_split_size() {
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes = encode_utf16("\u{feff}上\u{a0a}\r\n😀\n", to_bytes);
            for size in 1..=bytes.len() {
                let job = create_text_job().with_split_size(size).with_range_len(3);
                assert_eq!(job.read(&bytes).unwrap(), ["0=上\u{a0a}", "8=😀"]);
            }
            assert_eq!(
                create_text_job().read_as("a.gz", encode_gzip(&bytes)).unwrap(),
                ["0=上\u{a0a}", "8=😀"]
            );
        }
    }

    #[test]
    fn gbk_is_splittable_and_keeps_its_file_offsets() {
        let job = create_text_job().set(INPUT_ENCODING.name(), "GBK").with_split_size(5);
        let splits = job.read_splits("a", GBK.repeat(2)).unwrap();
        assert_eq!(splits, [&["0=北京|亅"][..], &["8=北京|亅"], &[], &[]]);
    }

    #[test]
    fn a_delimiter_is_not_found_inside_a_character() {
        let job = create_text_job()
            .set(INPUT_ENCODING.name(), "gbk")
            .set("textinputformat.record.delimiter", "|");
        assert_eq!(job.with_split_size(2).read(GBK).unwrap(), ["0=北京", "7=亅\n"]);
    }

    #[test]
    fn a_bom_overrides_the_configured_encoding() {
        let job = create_text_job().set(INPUT_ENCODING.name(), "gbk").with_split_size(4);
        assert_eq!(job.read("\u{feff}北\n京").unwrap(), ["0=北", "7=京"]);
    }

    #[test]
    fn a_decoding_error_reports_its_location() {
        let gbk = create_text_job().set(INPUT_ENCODING.name(), "gbk");
        let error = get_error_message(gbk.read_as("cities", b"ok\n\xb1\xb1\xbe\n"));
        assert!(error.contains("cities") && error.contains("line 2, byte 3"), "{error}");
        assert!(error.contains("not valid GBK"), "{error}");
        let error = get_error_message(create_text_job().read_as("truncated", b"\xff\xfea\0\n\0b"));
        assert!(error.contains("truncated") && error.contains("line 2, byte 6"), "{error}");
        assert!(
            get_error_message(create_text_job().read(b"\xff\xfe\0\0a\0\0\0")).contains("UTF-32")
        );
        assert!(
            get_error_message(create_text_job().set(INPUT_ENCODING.name(), "gkb").read(""))
                .contains("gkb")
        );
    }
}
