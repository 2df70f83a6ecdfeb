//! The first rows of a file, from which its dialect, header and types are determined.

use anyhow::{Context, Error, Result, anyhow};
use memchr::memchr2;
use mrhost_common::config::keys::CSV_HEADER;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::record::{Fields, Type, format_excerpt};
use mrhost_storage::InputFile;

use super::dialect::{COMMON_SEPARATORS, CsvSettings, Dialect};
use super::row::{Parsed, Row, SyntaxError};
use crate::read_buffer::ReadBuffer;
use crate::table::cell::{CellSyntax, TypeInference, is_null_spelling};
use crate::table::get_content_extension;

/// The header must be among this many rows.
const SAMPLE_ROW_COUNT: usize = 40;
const MIN_HEAD_BYTES: usize = 32 << 10;

/// The start of a file's text.
pub(super) struct Head<'a> {
    pub file: &'a InputFile,
    pub settings: &'a CsvSettings,
    text: &'a [u8],
    is_last: bool,
    /// The length of the lines that are skipped by configuration, or declare the separator.
    start: usize,
    /// In order of preference.
    pub separators: Vec<Vec<u8>>,
}

/// The first rows that are not blank, in one dialect.
pub(super) struct Sample {
    pub dialect: Dialect,
    pub rows: Vec<SampleRow>,
    /// The first row that is malformed, with its index in the head.
    pub first_error: Option<(usize, SyntaxError)>,
}

pub(super) struct SampleRow {
    pub cells: Row,
    /// Indices in the head.
    pub start: usize,
    pub end: usize,
}

impl<'a> Head<'a> {
    /// Reads at least two rows, or all of the file. It consumes nothing.
    pub fn read<'b: 'a>(buffer: &'a mut ReadBuffer<'b>, settings: &'a CsvSettings) -> Result<Self> {
        let mut len = MIN_HEAD_BYTES;
        loop {
            buffer.fill_at_least(len + 1)?;
            let head = Head::new(buffer, len, settings);
            if head.is_last || head.parse_rows(&head.separators[0], 2).rows.len() == 2 {
                return Ok(Self::new(buffer, len, settings));
            }
            buffer.check_record_size(0..len / 2).context("a quote may be unclosed")?;
            len *= 2;
        }
    }

    fn new(buffer: &'a ReadBuffer, max_len: usize, settings: &'a CsvSettings) -> Self {
        let (file, unread) = (buffer.file(), buffer.unread_bytes());
        let text = &unread[..unread.len().min(max_len)];
        let mut rest = text;
        for _ in (0..settings.skipped_line_count).take(text.len()) {
            rest = skip_line(rest);
        }
        // Excel reads the separator from such a line.
        let declared_separator = match *rest {
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] if separator != b'"' => {
                rest = skip_line(rest);
                Some(vec![separator])
            }
            _ => None,
        };
        let mut separators = COMMON_SEPARATORS.map(|separator| vec![separator]).to_vec();
        separators.swap(0, usize::from(get_content_extension(file) == "tsv"));
        let stated_separator = settings.separator.clone().or(declared_separator);
        let separators = stated_separator.map_or(separators, |separator| vec![separator]);
        Self {
            file,
            settings,
            text,
            is_last: unread.len() <= max_len,
            start: text.len() - rest.len(),
            separators,
        }
    }

    /// The index at which rows may start.
    pub fn start(&self) -> usize {
        self.start
    }

    pub fn take_sample(&self, separator: &[u8]) -> Sample {
        self.parse_rows(separator, SAMPLE_ROW_COUNT)
    }

    fn parse_rows(&self, separator: &[u8], max_row_count: usize) -> Sample {
        let mut sample = Sample {
            dialect: self.settings.create_dialect(separator),
            rows: Vec::new(),
            first_error: None,
        };
        let (mut start, mut cells) = (self.start, Row::default());
        while sample.rows.len() < max_row_count {
            start += match cells.parse(&sample.dialect, &self.text[start..], self.is_last) {
                Parsed::Cells(len) if !cells.is_blank() => {
                    sample.rows.push(SampleRow { cells: cells.clone(), start, end: start + len });
                    len
                }
                Parsed::Cells(len) | Parsed::Skipped(len) => len,
                Parsed::Malformed(len, error) => {
                    sample.first_error.get_or_insert((start, error));
                    len
                }
                Parsed::Incomplete => break,
            };
        }
        sample
    }

    /// Prefixes `cause` with the location and text of the line at `index`.
    pub fn build_error(&self, index: usize, cause: impl std::fmt::Display) -> Error {
        let (mut rest, mut line_number) = (self.text, 1);
        while self.text.len() - skip_line(rest).len() <= index && !rest.is_empty() {
            (rest, line_number) = (skip_line(rest), line_number + 1);
        }
        let line = rest.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        anyhow!(
            "{} at line {line_number}: {}: {cause}",
            quote_path(&self.file.path),
            format_excerpt(line)
        )
    }
}

fn skip_line(text: &[u8]) -> &[u8] {
    match &text[memchr2(b'\n', b'\r', text).unwrap_or(text.len())..] {
        [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest => rest,
    }
}

impl Sample {
    /// Where commas do not separate cells, a cell such as `2,50` shows that `1.000` may be a thousand.
    pub fn infer_cell_syntax(&self, syntax: CellSyntax) -> CellSyntax {
        let is_digits = |text: &[u8]| {
            !text.is_empty() && text.iter().all(|byte| b"0123456789-.".contains(byte))
        };
        let has_decimal_comma = |cell: &[u8]| {
            let mut parts = cell.trim_ascii().split(|&byte| byte == b',');
            let (integer, fraction) =
                (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            is_digits(integer)
                && is_digits(fraction)
                && !fraction.contains(&b'.')
                && parts.next().is_none()
        };
        let mut cells = self.rows.iter().flat_map(|row| row.cells.cells());
        syntax.with_uncertain_point(self.dialect.separator != b"," && cells.any(has_decimal_comma))
    }

    /// The share of rows, from `index` on, that are as wide as that one.
    pub fn get_regularity(&self, index: usize) -> f64 {
        let rows = &self.rows[index..];
        let regular_count =
            rows.iter().filter(|row| row.cells.width() == rows[0].cells.width()).count();
        regular_count as f64 / rows.len() as f64
    }

    /// Whether the row at `index` has words in columns where the rows below have numbers, dates or
    /// `bool`s. One word with a digit is not enough, as identifiers such as `A12` mix with numbers.
    pub fn has_header_evidence(&self, index: usize, syntax: &CellSyntax) -> bool {
        let header = &self.rows[index].cells;
        let rows =
            self.rows[index + 1..].iter().filter(|row| !row.cells.cells().eq(header.cells()));
        let mut words = header.cells().enumerate().filter(|&(column, cell)| {
            let mut inference = infer_column(rows.clone(), column, syntax);
            let is_typed = *inference.get_type().strip_option() != Type::Text;
            inference.add_cell(cell, syntax);
            is_typed && *inference.get_type().strip_option() == Type::Text
        });
        words
            .next()
            .is_some_and(|(_, word)| !word.iter().any(u8::is_ascii_digit) || words.next().is_some())
    }
}

fn infer_column<'a>(
    rows: impl Iterator<Item = &'a SampleRow>,
    column: usize,
    syntax: &CellSyntax,
) -> TypeInference {
    let mut inference = TypeInference::default();
    for row in rows.filter(|row| column < row.cells.width()) {
        inference.add_cell(row.cells.cell(column), syntax);
    }
    inference
}

/// With no names to search for, this takes the first row that most later rows are as wide as.
pub(super) fn infer_columns(head: &Head, syntax: CellSyntax) -> Result<Fields> {
    let find_header = |sample: &Sample| {
        (0..sample.rows.len().min(SAMPLE_ROW_COUNT)).find(|&index| {
            let cells = &sample.rows[index].cells;
            let name_count = cells.cells().filter(|cell| !cell.trim_ascii().is_empty()).count();
            cells.width() > 1
                && 2 * name_count > cells.width()
                && sample.get_regularity(index) > 0.5
        })
    };
    let samples = head.separators.iter().map(|separator| head.parse_rows(separator, usize::MAX));
    let samples = samples.map(|sample| (find_header(&sample), sample));
    let (header_index, sample) =
        samples.min_by_key(|(index, _)| index.unwrap_or(usize::MAX)).expect("there is a separator");
    let Some(header) = sample.rows.get(header_index.unwrap_or(0)) else {
        return Ok(Fields::default());
    };
    let has_header = head.settings.has_header != Some(false);
    let rows = &sample.rows[header_index.unwrap_or(0) + usize::from(has_header)..];
    let rows = rows.iter().filter(|row| !has_header || !row.cells.cells().eq(header.cells.cells()));
    let syntax = &sample.infer_cell_syntax(syntax);
    let is_typed = |column| {
        let mut inference = infer_column(rows.clone(), column, syntax);
        inference.add_cell(header.cells.cell(column), syntax);
        *inference.get_type().strip_option() != Type::Text
            && !is_null_spelling(header.cells.cell(column))
    };
    if head.settings.has_header.is_none()
        && (0..header.cells.width()).any(is_typed)
        && !sample.has_header_evidence(header_index.unwrap_or(0), syntax)
    {
        let cause = format!(
            "the first row looks like data; set {CSV_HEADER}=false, or true if it is a header"
        );
        return Err(head.build_error(header.start, cause));
    }
    Ok(Fields::with_names(header.cells.cells().enumerate().map(|(column, name)| {
        let name = if has_header {
            String::from_utf8_lossy(name).into()
        } else {
            format!("column_{}", column + 1)
        };
        (name, infer_column(rows.clone(), column, syntax).get_type())
    })))
}
