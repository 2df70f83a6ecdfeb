//! Divides and reads the text files of tables, whatever the syntax of their rows.
//!
//! A row may contain line ends, so whether a line starts a row depends on all preceding text. Each
//! range therefore starts at a *guess*, which depends only on the text after its offset, and ends at
//! the next range's guess. The first range starts at a true boundary, and each fails unless its last
//! row ends exactly at its own end. So if no range fails, every guess was right, in whichever
//! processes they ran. Otherwise the job runs again with undivided files.

mod blocks;
mod guess;
mod location;
mod reader;
mod source;

use std::sync::Arc;

use anyhow::Result;
use encoding_rs::Encoding;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::SPLIT_TEXT_TABLES;
use mrhost_common::executor::Executor;
use mrhost_common::record::Fields;
use mrhost_storage::InputFile;

pub use self::location::is_wrong_row_boundary;
use self::reader::TextReader;
use super::file_format::FileFormat;
use super::{RowReader, RowRequest, Rows, SchemaCheck, TableFormat};
use crate::Split;
use crate::csv::{CsvFormat, EmptyText};
use crate::encoding::InputEncoding;
use crate::file_type::HEAD_LEN;
use crate::json::JsonFormat;
use crate::read_buffer::{ReadBuffer, ReadBufferFactory, is_compressed};
use crate::splits::{SplitSize, single_split};

/// CSV or JSON Lines. Its text is decompressed and decoded, and starts after any byte-order mark.
pub(crate) trait TextFormat: Sync {
    /// Consumes what precedes the first row of `text`, and returns the syntax of the rows.
    fn read_header(
        &self,
        text: &mut ReadBuffer,
        request: &Arc<RowRequest>,
    ) -> Result<Arc<dyn RowSyntax>>;

    /// As [`TableFormat::check_file`].
    fn check_file(
        &self,
        text: &mut ReadBuffer,
        request: &Arc<RowRequest>,
        check: &mut SchemaCheck,
    ) -> Result<()>;

    /// As [`TableFormat::infer_columns`].
    fn infer_columns(&self, text: &mut ReadBuffer) -> Result<Fields>;
}

/// The syntax of one file's rows. In its methods, `is_last` means that the file ends with `text`.
pub(crate) trait RowSyntax: Send + Sync {
    /// Checks the structure, but not the cells' types, of the row at the start of `text`.
    ///
    /// `text` may start at any line, so this should reject what is unlikely to be a row.
    fn scan_row(&self, text: &[u8], is_last: bool) -> RowScan;

    /// A parser for one thread.
    fn create_parser(self: Arc<Self>) -> Box<dyn RowParser>;
}

/// The result of [`RowSyntax::scan_row`].
pub(crate) enum RowScan {
    /// Its length, with any blank lines before it and any line end after it.
    WellFormed(usize),
    Malformed,
    /// The text ends before the row does, or is blank.
    Incomplete,
}

/// Converts text to rows.
pub(crate) trait RowParser: Send {
    /// Appends the rows and bad rows at the start of `text` until `rows` is full, and returns the
    /// length consumed. A row's position is `offset` plus the index of its first byte.
    ///
    /// It consumes nothing only if the first row is incomplete, which with `is_last` is a bad row.
    /// Blank text is consumed. The rows must not depend on where `text` ends.
    fn parse_rows(&mut self, text: &[u8], offset: u64, is_last: bool, rows: &mut Rows) -> usize;
}

/// The [`TableFormat`] of all text files.
pub(super) struct TextTable {
    /// Whether positions must be offsets in the whole decoded file.
    pub needs_offsets: bool,
    file_format: Option<FileFormat>,
    csv: CsvFormat,
    json: JsonFormat,
    allows_splitting: bool,
    encoding: InputEncoding,
    buffer_factory: ReadBufferFactory,
    split_size: SplitSize,
    executor: Executor,
}

/// What a reader needs to read any range of one file.
struct FileLayout {
    syntax: Arc<dyn RowSyntax>,
    /// The encoding to decode from, if any.
    encoding: Option<&'static Encoding>,
    /// The offset of the first row in the decoded text.
    rows_offset: u64,
    is_splittable: bool,
}

impl TextTable {
    pub fn new(
        config: &Configuration,
        file_format: Option<FileFormat>,
        empty_text: EmptyText,
        executor: &Executor,
    ) -> Result<Self> {
        Ok(Self {
            needs_offsets: false,
            file_format,
            csv: CsvFormat::new(config, empty_text)?,
            json: JsonFormat::new(config)?,
            allows_splitting: config.get_value(SPLIT_TEXT_TABLES)?.unwrap_or(true),
            encoding: InputEncoding::new(config)?,
            buffer_factory: ReadBufferFactory::new(config, executor)?,
            split_size: SplitSize::new(config, 1)?,
            executor: executor.clone(),
        })
    }

    fn get_text_format(&self, file_format: FileFormat) -> &dyn TextFormat {
        if file_format == FileFormat::JsonLines { &self.json } else { &self.csv }
    }

    pub fn identify_format(&self, file: &InputFile) -> Result<FileFormat> {
        Ok(self.open_text(file, 0, &mut Vec::new())?.1)
    }

    /// Returns the file's decoded text, its format, and the encoding that it is decoded from.
    ///
    /// Reads past `expected_end` are short.
    fn open_text<'a>(
        &'a self,
        file: &'a InputFile,
        expected_end: u64,
        buffer: &'a mut Vec<u8>,
    ) -> Result<(ReadBuffer<'a>, FileFormat, Option<&'static Encoding>)> {
        let mut text = self.buffer_factory.open_text(file, expected_end, buffer)?;
        let encoding = self.encoding.detect(file, text.peek_bom()?)?;
        self.encoding.apply(&mut text)?;
        let head = text.fill_at_least(HEAD_LEN)?;
        let file_format = self.file_format.unwrap_or_else(|| FileFormat::identify_text(file, head));
        Ok((text, file_format, encoding))
    }

    /// Returns the file's layout, and its text from the first row on.
    fn read_layout<'a>(
        &'a self,
        file: &'a InputFile,
        request: &Arc<RowRequest>,
        expected_end: u64,
        buffer: &'a mut Vec<u8>,
    ) -> Result<(FileLayout, ReadBuffer<'a>)> {
        let (mut text, file_format, encoding) = self.open_text(file, expected_end, buffer)?;
        let syntax = self.get_text_format(file_format).read_header(&mut text, request)?;
        let is_splittable = self.is_splittable(&text, encoding);
        Ok((FileLayout { syntax, encoding, rows_offset: text.offset(), is_splittable }, text))
    }

    fn is_splittable(&self, text: &ReadBuffer, encoding: Option<&'static Encoding>) -> bool {
        self.allows_splitting
            && !text.is_decompressed()
            && encoding.is_none_or(|encoding| encoding.is_ascii_compatible() && !self.needs_offsets)
    }
}

impl TableFormat for TextTable {
    fn compute_splits(&self, file: &InputFile, _: &RowRequest) -> Result<Vec<Split>> {
        if is_compressed(file) || !self.allows_splitting {
            return Ok(single_split(file));
        }
        // All rows of an unsplittable file belong to the range at offset 0, so a small file can be
        // marked divisible without reading it.
        let splits = self.split_size.compute_splits(file)?;
        if splits.len() == 1 {
            return Ok(splits);
        }
        let mut buffer = Vec::new();
        let (text, _, encoding) = self.open_text(file, 0, &mut buffer)?;
        Ok(if self.is_splittable(&text, encoding) { splits } else { single_split(file) })
    }

    fn check_file(
        &self,
        file: &InputFile,
        request: &Arc<RowRequest>,
        check: &mut SchemaCheck,
    ) -> Result<()> {
        let mut buffer = Vec::new();
        let (mut text, file_format, _) = self.open_text(file, 0, &mut buffer)?;
        self.get_text_format(file_format).check_file(&mut text, request, check)
    }

    fn infer_columns(&self, file: &InputFile) -> Result<Fields> {
        let mut buffer = Vec::new();
        let (mut text, file_format, _) = self.open_text(file, file.len, &mut buffer)?;
        self.get_text_format(file_format).infer_columns(&mut text)
    }

    fn create_reader(&self) -> Box<dyn RowReader + '_> {
        Box::new(TextReader::new(self))
    }
}
