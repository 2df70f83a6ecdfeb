//! `TextInputFormat` and `KeyValueTextInputFormat`.
//!
//! A line belongs to the range that contains its preceding delimiter: the last byte of a newline,
//! or the first byte of a custom delimiter. The first line belongs to the range at offset 0.

use std::ops::Range;

use anyhow::{Result, ensure};
use encoding_rs::Encoding;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{KEY_VALUE_SEPARATOR, MAX_LINE_LENGTH};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::executor::Executor;
use mrhost_common::record::{PairType, Source};
use mrhost_storage::InputFile;

use super::delimiter::Delimiter;
use super::lines::{Lines, format_location};
use super::records::{BatchBuffers, Layout, LineRecords};
use crate::detection::read_head;
use crate::encoding::{InputEncoding, UTF8_BOM};
use crate::field_conversion::{BytesField, OffsetKey, build_type_mismatch_error};
use crate::read_buffer::{ReadBufferFactory, is_compressed};
use crate::separator::get_separator;
use crate::splits::{SplitSize, single_split};
use crate::{InputFormat, Split, SplitReader};

/// Reads a record from each line.
pub(crate) struct TextInput {
    pub(super) layout: Layout,
    pub(super) length_filter: Option<LineLengthFilter>,
    delimiter: Delimiter,
    encoding: InputEncoding,
    buffer_factory: ReadBufferFactory,
    split_size: SplitSize,
}

/// A thread's reusable buffers for [`Lines`].
#[derive(Default)]
pub(super) struct LineBuffers {
    buffer: Vec<u8>,
    spans: Vec<Range<usize>>,
}

impl TextInput {
    /// Reads each line as a value, keyed by its offset.
    pub fn new_lines(
        config: &Configuration,
        expected_types: &PairType,
        executor: &Executor,
    ) -> Result<Self> {
        let (key, value) = OffsetKey::new(&expected_types.key)
            .zip(BytesField::new(&expected_types.value))
            .ok_or_else(|| {
                build_type_mismatch_error("reading lines", "(u64, text)", expected_types)
            })?;
        Self::new(config, Layout::Offset { key, value }, executor)
    }

    /// Splits each line into a key and a value at the first [`KEY_VALUE_SEPARATOR`].
    pub fn new_key_value(
        config: &Configuration,
        expected_types: &PairType,
        executor: &Executor,
    ) -> Result<Self> {
        let (key, value) = BytesField::new(&expected_types.key)
            .zip(BytesField::new(&expected_types.value))
            .ok_or_else(|| {
                build_type_mismatch_error("KeyValueTextInputFormat", "(text, text)", expected_types)
            })?;
        let separator = get_separator(config, KEY_VALUE_SEPARATOR)?.unwrap_or_else(|| "\t".into());
        ensure!(!separator.is_empty(), "{KEY_VALUE_SEPARATOR} must not be empty");
        let separator = separator.into();
        Self::new(config, Layout::Separated { separator, key, value }, executor)
    }

    fn new(config: &Configuration, layout: Layout, executor: &Executor) -> Result<Self> {
        Ok(Self {
            layout,
            length_filter: config
                .get_value(MAX_LINE_LENGTH)?
                .map(|max_length| LineLengthFilter { max_length }),
            delimiter: Delimiter::new(config)?,
            encoding: InputEncoding::new(config)?,
            buffer_factory: ReadBufferFactory::new(config, executor)?,
            split_size: SplitSize::new(config, 1)?,
        })
    }

    /// Whether the file's lines can be found from any offset.
    pub(super) fn is_splittable(&self, file: &InputFile) -> Result<bool> {
        Ok(!is_compressed(file) && self.is_head_splittable(file, &read_head(&mut file.open()?)?)?)
    }

    /// [`TextInput::is_splittable`] for a file that starts with `head`. Fails if that is not text.
    fn is_head_splittable(&self, file: &InputFile, head: &[u8]) -> Result<bool> {
        if self.buffer_factory.detector.detect_codec(file, head).is_some() {
            return Ok(false);
        }
        self.buffer_factory.detector.ensure_text(file, head)?;
        Ok(!self.requires_decoding_first(self.encoding.detect(file, head)?))
    }

    /// Whether text in `encoding` must be decoded from offset 0 before it is split into lines.
    fn requires_decoding_first(&self, encoding: Option<&'static Encoding>) -> bool {
        encoding.is_some_and(|encoding| !self.delimiter.is_searchable_in_encoding(encoding))
    }

    /// Returns the lines that start in `line_starts`, and the encoding to decode them from.
    ///
    /// All lines of an unsplittable file belong to the range at offset 0, so a small file can be
    /// marked divisible without reading it.
    pub(super) fn open_lines<'a>(
        &'a self,
        file: &'a InputFile,
        line_starts: Range<u64>,
        LineBuffers { buffer, spans }: &'a mut LineBuffers,
    ) -> Result<(Lines<'a>, Option<&'static Encoding>)> {
        if line_starts.start > 0 {
            let mut stream = file.open()?;
            let head = read_head(&mut stream)?;
            let encoding = self.encoding.detect(file, &head)?;
            let end = if self.is_head_splittable(file, &head)? { line_starts.end } else { 0 };
            let lookbehind_start = line_starts.start - self.delimiter.lookbehind_len();
            let range = self.delimiter.find_safe_start(&mut stream, lookbehind_start)?..end;
            let read_buffer = self.buffer_factory.open_at(file, stream, range, buffer)?;
            let mut lines = Lines::new(read_buffer, &self.delimiter, spans, end);
            lines.skip_to(line_starts.start)?;
            return Ok((lines, encoding));
        }
        let mut read_buffer = self.buffer_factory.open_text(file, line_starts.end, buffer)?;
        let mut end = if read_buffer.is_decompressed() { u64::MAX } else { line_starts.end };
        let mut encoding = self.encoding.detect(file, read_buffer.peek_bom()?)?;
        if let Some(encoding) =
            encoding.take_if(|encoding| self.requires_decoding_first(Some(encoding)))
        {
            read_buffer.decode(encoding);
            end = u64::MAX;
        }
        Ok((Lines::new(read_buffer, &self.delimiter, spans, end), encoding))
    }

    /// Formats the location of the line at `offset` for an error message.
    pub(super) fn format_location(&self, file: &InputFile, offset: u64) -> String {
        let mut buffers = LineBuffers::default();
        format_location(
            file,
            offset,
            self.open_lines(file, 0..offset, &mut buffers).map(|(lines, _)| lines),
        )
    }

    /// Creates a reader that, for each range, reads the lines that start in `line_starts(range)`.
    pub(super) fn create_reader_with<'f>(
        &'f self,
        line_starts: impl Fn(Range<u64>) -> Range<u64> + 'f,
    ) -> Box<dyn SplitReader + 'f> {
        let (lines, batch) = Default::default();
        Box::new(TextReader { format: self, line_starts, lines, batch })
    }
}

impl InputFormat for TextInput {
    fn compute_splits(&self, file: &InputFile) -> Result<Vec<Split>> {
        if is_compressed(file)
            || self.requires_decoding_first(self.encoding.get_configured_encoding())
        {
            return Ok(single_split(file));
        }
        let splits = self.split_size.compute_splits(file)?;
        Ok(if splits.len() == 1 || self.is_splittable(file)? { splits } else { single_split(file) })
    }

    fn create_reader(&self) -> Box<dyn SplitReader + '_> {
        let lookbehind_len = self.delimiter.lookbehind_len();
        self.create_reader_with(move |range| match range.start {
            0 => 0..range.end + lookbehind_len,
            start => start + lookbehind_len..range.end + lookbehind_len,
        })
    }
}

struct TextReader<'f, F> {
    format: &'f TextInput,
    line_starts: F,
    lines: LineBuffers,
    batch: BatchBuffers,
}

impl<F: Fn(Range<u64>) -> Range<u64>> SplitReader for TextReader<'_, F> {
    fn open<'a>(
        &'a mut self,
        file: &'a InputFile,
        range: Range<u64>,
    ) -> Result<Box<dyn Source + 'a>> {
        let Self { format, line_starts, lines, batch } = self;
        let (lines, encoding) = format.open_lines(file, line_starts(range), lines)?;
        Ok(Box::new(LineRecords { format, lines, encoding, buffers: batch }))
    }
}

/// Skips lines that reach [`MAX_LINE_LENGTH`], as Hadoop does.
pub(super) struct LineLengthFilter {
    /// Exclusive. It includes the delimiter, but not a byte-order mark.
    max_length: u64,
}

impl LineLengthFilter {
    /// Whether `line` is shorter than `max_length`. Logs the line's location otherwise.
    pub fn is_within_max_length(&self, file: &InputFile, offset: u64, line: &[u8]) -> bool {
        let len = line.strip_prefix(UTF8_BOM).filter(|_| offset == 0).unwrap_or(line).len() as u64;
        if len >= self.max_length {
            let file = quote_path(&file.path);
            log::info!("{MAX_LINE_LENGTH} skips {len} bytes of {file} at byte {offset}");
        }
        len < self.max_length
    }
}

#[cfg(test)]
mod tests {
    use mrhost_common::config::keys::RECORD_DELIMITER;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{
        Job, create_proptest_config, encode_gzip, encode_utf16, get_error_message,
    };

    fn create_text_job() -> Job {
        Job::new("TextInputFormat", "u64", "text")
    }

    /// A naive reference implementation of line splitting.
    fn compute_expected_records(text: &str, delimiters: &[&str]) -> Vec<String> {
        let (mut records, mut start) = (Vec::new(), 0);
        while !text[start..].trim_start_matches('\u{feff}').is_empty() {
            let rest = &text[start..];
            let matches = delimiters
                .iter()
                .filter_map(|delimiter| Some((rest.find(delimiter)?, delimiter.len())));
            let (len, delimiter_len) =
                matches.min_by_key(|&(index, _)| index).unwrap_or((rest.len(), 0));
            let line = rest[..len].trim_start_matches('\u{feff}');
            records.push(format!("{start}={line}"));
            start += len + delimiter_len;
        }
        records
    }

    proptest! {
        #![proptest_config(create_proptest_config(400))]

        #[test]
        fn lines_are_independent_of_split_and_read_sizes(
            text in "\u{feff}?(\r|\n|\r\n|a|山|\u{feff}|b{70}){0,40}",
            (split, range, read) in (1..200usize, 1..200u64, 1..200usize),
        ) {
            let job = create_text_job().with_split_size(split).with_range_len(range);
            let job = job.with_read_size(read);
            let expected = compute_expected_records(&text, &["\r\n", "\r", "\n"]);
            prop_assert_eq!(job.read(&text).unwrap(), expected);
        }

        #[test]
        fn custom_delimited_records_are_independent_of_split_and_read_sizes(
            text in "\u{feff}?(a|a|b|ab|\n|山){0,100}",
            delimiter in "[ab]{1,5}|[ab\n山]{1,2}",
            (split, range, read) in (1..60usize, 1..20u64, 1..100usize),
        ) {
            let job = create_text_job().with_split_size(split).with_range_len(range);
            let job = job.with_read_size(read);
            let records = job.set(RECORD_DELIMITER.name(), &delimiter).read(&text).unwrap();
            prop_assert_eq!(records, compute_expected_records(&text, &[&delimiter]));
        }
    }

    #[test]
    fn a_long_run_of_an_overlapping_delimiter_is_read_once() {
        let text = format!("a{}b", "|".repeat(20_001));
        let job = create_text_job().set(RECORD_DELIMITER.name(), "|||").with_range_len(4_999);
        assert_eq!(job.read(&text).unwrap(), compute_expected_records(&text, &["|||"]));
    }

    #[test]
    fn lines_are_assigned_to_splits_as_in_hadoop() {
        let splits =
            create_text_job().with_split_size(3).read_splits("a", "aa\nb\nc\nddddddd\ne").unwrap();
        assert_eq!(splits, [&["0=aa", "3=b"][..], &["5=c"], &["7=ddddddd"], &[], &["15=e"], &[]]);
        let splits = create_text_job()
            .set(RECORD_DELIMITER.name(), "<>")
            .with_split_size(3)
            .read_splits("a", "aa<>b<>c");
        assert_eq!(splits.unwrap(), [&["0=aa", "4=b"][..], &["7=c"], &[]]);
    }

    #[test]
    fn a_compressed_file_is_one_split_with_uncompressed_offsets() {
        let text = "line\n".repeat(2000);
        let splits = create_text_job()
            .with_split_size(10)
            .read_splits("a.gz", encode_gzip(text.as_bytes()))
            .unwrap();
        assert_eq!(splits, [compute_expected_records(&text, &["\n"])]);
    }

    #[test]
    fn a_bom_alone_is_not_a_record() {
        assert_eq!(create_text_job().read("\u{feff}").unwrap(), [""; 0]);
        assert_eq!(create_text_job().read("\u{feff}\n").unwrap(), ["0="]);
    }

    #[test]
    fn boms_of_concatenated_files_are_stripped() {
        let text = "\u{feff}a\n\u{feff}\u{feff}b \u{feff}\n\u{feff}";
        assert_eq!(create_text_job().read(text).unwrap(), ["0=a", "5=b \u{feff}"]);
        assert_eq!(
            create_text_job().read(encode_utf16(text, u16::to_le_bytes)).unwrap(),
            ["0=a", "2=b \u{feff}"]
        );
    }

    #[test]
    fn separators_may_contain_escapes() {
        let pairs = Job::new("KeyValueTextInputFormat", "text", "text");
        let job =
            pairs.set(KEY_VALUE_SEPARATOR.name(), r"\001").set(RECORD_DELIMITER.name(), r"\n\n");
        assert_eq!(job.read("a\x01b\nc\n\nd").unwrap(), ["a=b\nc", "d="]);
    }

    #[test]
    fn records_convert_to_the_expected_types_or_fail() {
        let read = |key, value| Job::new("TextInputFormat", key, value).read("a\nb");
        assert_eq!(read("i64", "unit").unwrap(), ["0=", "2="]);
        assert_eq!(read("unit", "text").unwrap(), ["=a", "=b"]);
        let error = get_error_message(read("text", "text"));
        assert!(error.contains("(u64, text)") && error.contains("(text, text)"), "{error}");
    }

    #[test]
    fn a_record_over_the_size_limit_is_rejected() {
        for read_size in [1, 1000] {
            let job = create_text_job()
                .set("mrhost.input.max.record.size", "4")
                .with_read_size(read_size);
            assert_eq!(job.read("abcd\r\nefgh").unwrap(), ["0=abcd", "6=efgh"]);
            for text in ["a\nbcdef\ng", "a\nbcdef"] {
                let error = get_error_message(job.read_as("wide", text));
                assert!(error.contains("wide") && error.contains("4 bytes at byte 2"), "{error}");
            }
        }
    }

    #[test]
    fn long_lines_are_skipped_only_on_request() {
        let job = create_text_job().set(MAX_LINE_LENGTH.name(), "4");
        assert_eq!(job.read("\u{feff}ab\nabc\nab\r\nabc").unwrap(), ["0=ab", "14=abc"]);
    }

    #[test]
    fn a_record_is_located_by_file_line_and_offset() {
        for (name, bytes) in
            [("a.txt", b"one\r\n\nt\x1bo".into()), ("a.gz", encode_gzip(b"one\r\n\nt\x1bo"))]
        {
            let locations = create_text_job().with_split_size(4).locate(name, bytes);
            assert!(locations[0].ends_with(r#" at line 1, byte 0: "one""#), "{locations:?}");
            assert!(locations[2].ends_with(r#" at line 3, byte 6: "t\u{1b}o""#), "{locations:?}");
            assert!(locations[2].contains(name));
        }
    }

    #[test]
    fn a_key_ends_at_the_first_whole_separator() {
        let pairs = || Job::new("KeyValueTextInputFormat", "text", "text");
        assert_eq!(pairs().read("\u{feff}k\tv\tw\nk\n\tv").unwrap(), ["k=v\tw", "k=", "=v"]);
        let job = pairs().set(KEY_VALUE_SEPARATOR.name(), "：").set(RECORD_DELIMITER.name(), ";");
        assert_eq!(job.read("甲，乙：1：2;丙：").unwrap(), ["甲，乙=1：2", "丙="]);
    }
}
