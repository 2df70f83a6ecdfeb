//! Prints CSV files as one table. Their text is never rejected or reformatted.

use std::mem;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::record::Type;

use super::directory_columns::DirectoryCell;
use super::{LinePrinter, append_line};
use crate::csv::dialect::{COMMON_SEPARATORS, CsvSettings, Dialect};
use crate::table::cell::{CellSyntax, TypeInference};

/// A longer first row is taken for data, since an unclosed quote would buffer the whole file.
const MAX_HEADER_LEN: usize = 1 << 20;

/// The lines of one file.
pub(super) struct CsvLines<'a> {
    scanner: CellScanner,
    has_header: Option<bool>,
    cell_syntax: CellSyntax,
    directory_cells: &'a [DirectoryCell],
    /// The text that is appended to each row.
    row_suffix: Vec<u8>,
    /// The lines of the first row, until it is complete.
    first_row: Option<Vec<u8>>,
    /// The header of the rows that have been printed last.
    latest_header: &'a mut Option<Vec<u8>>,
}

impl<'a> CsvLines<'a> {
    pub fn new(
        config: &Configuration,
        is_tsv: bool,
        directory_cells: &'a [DirectoryCell],
        latest_header: &'a mut Option<Vec<u8>>,
    ) -> Result<Self> {
        let settings = CsvSettings::new(config)?;
        let default_separator: &[u8] = if is_tsv { b"\t" } else { b"" };
        let Dialect { separator, quotes, escape, .. } =
            settings.create_dialect(settings.separator.as_deref().unwrap_or(default_separator));
        let scanner = CellScanner { separator, has_quotes: quotes, escape, is_in_quotes: false };
        Ok(Self {
            scanner,
            has_header: settings.has_header,
            cell_syntax: CellSyntax::new(config)?,
            directory_cells,
            row_suffix: Vec::new(),
            first_row: Some(Vec::new()),
            latest_header,
        })
    }

    /// Returns whether `row` is data.
    fn print_first_row(&mut self, row: &[u8], out: &mut Vec<u8>) -> bool {
        let mut cells = Vec::new();
        self.scanner.scan(split_carriage_return(row).0, |cell| cells.push(strip_quotes(cell)));
        let is_header = self.has_header.unwrap_or_else(|| {
            cells.iter().all(|cell| {
                let mut inference = TypeInference::default();
                inference.add_cell(cell, &self.cell_syntax);
                *inference.get_type().strip_option() == Type::Text
            })
        });
        let mut header_suffix = Vec::new();
        for cell in self.directory_cells {
            if !is_header || cell.is_absent_from(&cells) {
                self.scanner.append_cell(Some(&cell.name), &mut header_suffix);
                self.scanner.append_cell(cell.value.as_deref(), &mut self.row_suffix);
            }
        }
        let header = is_header.then(|| [split_carriage_return(row).0, &header_suffix].concat());
        if !is_header {
            append_row(row, &self.row_suffix, out);
        } else if header != *self.latest_header {
            append_row(row, &header_suffix, out);
        }
        *self.latest_header = header;
        !is_header
    }
}

impl LinePrinter for CsvLines<'_> {
    fn print_line(&mut self, line: &[u8], out: &mut Vec<u8>) -> bool {
        if matches!(line, b"" | b"\r") && !self.scanner.is_in_quotes {
            append_line(&[line], out);
            return false;
        }
        if self.scanner.separator.is_empty() {
            self.scanner.select_separator(line);
        }
        if line.contains(&b'"') {
            self.scanner.scan(line, |_| {});
        }
        match (self.first_row.take(), self.scanner.is_in_quotes) {
            (Some(start), false) => return self.print_first_row(&[&start, line].concat(), out),
            (Some(mut start), true) if start.len() < MAX_HEADER_LEN => {
                append_line(&[line], &mut start);
                self.first_row = Some(start);
            }
            (start, true) => append_line(&[&start.unwrap_or_default(), line], out),
            (None, false) => append_row(line, &self.row_suffix, out),
        }
        !self.scanner.is_in_quotes
    }

    fn expects_header(&self) -> bool {
        self.first_row.is_some() && self.has_header != Some(false)
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        out.append(&mut self.first_row.take().unwrap_or_default());
    }
}

/// Finds the ends of cells, and accepts any text.
struct CellScanner {
    /// Empty until it is known.
    separator: Vec<u8>,
    has_quotes: bool,
    escape: Option<u8>,
    is_in_quotes: bool,
}

impl CellScanner {
    /// Selects the separator that gives `line` the most cells, and a comma in a tie.
    fn select_separator(&mut self, line: &[u8]) {
        let count_cells = |&separator: &u8| {
            let mut cell_count = 0;
            Self { separator: vec![separator], ..*self }.scan(line, |_| cell_count += 1);
            cell_count
        };
        self.separator =
            Vec::from_iter(COMMON_SEPARATORS.into_iter().rev().max_by_key(count_cells));
    }

    /// Passes the cells of `text`, with their quotes, to `visit`. The first and the last may be
    /// parts of cells that span lines.
    fn scan<'t>(&mut self, text: &'t [u8], mut visit: impl FnMut(&'t [u8])) {
        let (mut cell_start, mut index, mut follows_quote) = (0, 0, false);
        while let Some(&byte) = text.get(index) {
            let may_open_quote = mem::take(&mut follows_quote) || index == cell_start;
            if byte == b'"' && self.has_quotes && (self.is_in_quotes || may_open_quote) {
                self.is_in_quotes = !self.is_in_quotes;
                follows_quote = true;
                index += 1;
            } else if !self.is_in_quotes
                && byte == self.separator[0]
                && text[index..].starts_with(&self.separator)
            {
                visit(&text[cell_start..index]);
                index += self.separator.len();
                cell_start = index;
            } else {
                index += 1 + usize::from(Some(byte) == self.escape);
            }
        }
        visit(&text[cell_start..]);
    }

    /// Appends a separator and a cell.
    fn append_cell(&self, text: Option<&str>, out: &mut Vec<u8>) {
        out.extend(&self.separator);
        let Some(text) = text else { return };
        let is_special = |byte| b"\"\r\n".contains(&byte) || self.separator.contains(&byte);
        match self.has_quotes && (matches!(text, "" | "\\N") || text.bytes().any(is_special)) {
            true => out.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes()),
            false => out.extend(text.bytes()),
        }
    }
}

fn append_row(row: &[u8], suffix: &[u8], out: &mut Vec<u8>) {
    let (cells, carriage_return) = split_carriage_return(row);
    append_line(&[cells, suffix, carriage_return], out);
}

fn split_carriage_return(line: &[u8]) -> (&[u8], &[u8]) {
    line.split_at(line.len() - usize::from(line.ends_with(b"\r")))
}

fn strip_quotes(cell: &[u8]) -> &[u8] {
    if let [b'"', content @ .., b'"'] = cell { content } else { cell }
}
