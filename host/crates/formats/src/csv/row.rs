//! The general tokenizer, which splits one row of any dialect into cells.

use anyhow::{Result, bail};
use memchr::{memchr_iter, memchr2};
use mrhost_common::config::keys::{CSV_ESCAPE, CSV_QUOTES, CSV_SEPARATOR};

use super::dialect::{CsvSettings, Dialect};
use crate::encoding::UTF8_BOM;

/// A cell's end index is larger than its separator, so the record size limit does not bound memory.
const MAX_CELLS: usize = 1 << 20;

/// The cells of one row, without their quotes and escapes.
#[derive(Clone, Default)]
pub(super) struct Row {
    text: Vec<u8>,
    /// Where each cell ends in `text`, and whether it was quoted.
    ends: Vec<(usize, bool)>,
}

/// The result of [`Row::parse`]. A length includes the line end.
pub(super) enum Parsed {
    Cells(usize),
    /// A line end, a byte-order mark of a concatenated file, or a comment.
    Skipped(usize),
    /// Only the first line is taken, as the row's extent is unknown.
    Malformed(usize, SyntaxError),
    Incomplete,
}

#[derive(Clone, Copy)]
pub(super) enum SyntaxError {
    UnclosedQuote { cell_index: usize, has_backslash: bool },
    UncertainQuotes,
    TooManyCells,
}

/// The cells of `text`, which is one row in the standard dialect.
pub(crate) fn parse_standard_row(text: &str) -> Result<Vec<String>> {
    let mut row = Row::default();
    match row.parse(&CsvSettings::default().create_dialect(b","), text.as_bytes(), true) {
        Parsed::Cells(len) if len == text.len() => {}
        Parsed::Malformed(..) => bail!("a quote is not closed at the end of a name"),
        _ => bail!("a line end must be inside quotes"),
    }
    Ok(row.cells().map(|cell| String::from_utf8_lossy(cell).into()).collect())
}

impl Row {
    /// Parses the row at the start of `text`. `is_last` means that the file ends with `text`.
    pub fn parse(&mut self, dialect: &Dialect, text: &[u8], is_last: bool) -> Parsed {
        self.text.clear();
        self.ends.clear();
        let first_line_len = || match memchr2(b'\n', b'\r', text) {
            Some(index) => Some(index + 1),
            None => is_last.then_some(text.len()),
        };
        match text {
            [] => return Parsed::Incomplete,
            [b'\n' | b'\r', ..] => return Parsed::Skipped(1),
            _ if text.starts_with(UTF8_BOM) => return Parsed::Skipped(UTF8_BOM.len()),
            _ if dialect.comment.as_ref().is_some_and(|prefix| text.starts_with(prefix)) => {
                return first_line_len().map_or(Parsed::Incomplete, Parsed::Skipped);
            }
            _ => {}
        }
        match self.parse_cells(dialect, text, is_last) {
            Ok(Some(len)) => Parsed::Cells(len),
            Ok(None) => Parsed::Incomplete,
            Err(error) => {
                first_line_len().map_or(Parsed::Incomplete, |len| Parsed::Malformed(len, error))
            }
        }
    }

    fn parse_cells(
        &mut self,
        dialect: &Dialect,
        text: &[u8],
        is_last: bool,
    ) -> Result<Option<usize>, SyntaxError> {
        let mut rest = text;
        let line_end_len = loop {
            if self.ends.len() == MAX_CELLS {
                return Err(SyntaxError::TooManyCells);
            }
            let is_quoted = match self.parse_quoted_cell(dialect, &mut rest, is_last)? {
                Some(is_quoted) => is_quoted,
                None => return Ok(None),
            };
            // As quotes do, an escape distinguishes the text `\N` from a null.
            let is_escaped_null =
                !is_quoted && dialect.escape == Some(b'\\') && rest.starts_with(b"\\\\N");
            if !is_quoted {
                self.parse_unquoted_cell(dialect, &mut rest);
            }
            self.ends.push((self.text.len(), is_quoted || is_escaped_null));
            match rest {
                [] if is_last => break 0,
                [] => return Ok(None),
                [b'\r', b'\n', ..] => break 2,
                [b'\r' | b'\n', ..] => break 1,
                _ => rest = &rest[dialect.separator.len()..],
            }
            if dialect.has_space_after_separator {
                rest = rest.strip_prefix(b" ").unwrap_or(rest);
            }
        };
        let content = &text[..text.len() - rest.len()];
        if dialect.has_uncertain_quotes && self.is_also_several_rows(dialect, content) {
            return Err(SyntaxError::UncertainQuotes);
        }
        Ok(Some(content.len() + line_end_len))
    }

    /// Returns whether a quoted cell is at the start of `rest`, and if so consumes it. Returns
    /// `None` if more text is needed.
    fn parse_quoted_cell(
        &mut self,
        dialect: &Dialect,
        rest: &mut &[u8],
        is_last: bool,
    ) -> Result<Option<bool>, SyntaxError> {
        let unpadded = skip_spaces(rest, dialect);
        let Some(mut content) = unpadded.strip_prefix(b"\"").filter(|_| dialect.quotes) else {
            return Ok(Some(false));
        };
        let (is_padded, text_len) = (unpadded.len() < rest.len(), self.text.len());
        let is_closed = loop {
            // After spaces, a quote may well be literal, so it must be closed on its own line.
            let index = match is_padded {
                true => content
                    .iter()
                    .position(|&byte| b"\"\r\n".contains(&byte) || Some(byte) == dialect.escape),
                false => memchr2(b'"', dialect.escape.unwrap_or(b'"'), content),
            };
            let Some(index) = index else { break is_last.then_some(false) };
            self.text.extend_from_slice(&content[..index]);
            content = match &content[index..] {
                [b'\r' | b'\n', ..] => break Some(false),
                [b'"', b'"', after @ ..] => {
                    self.text.push(b'"');
                    after
                }
                [b'"', after @ ..] => {
                    content = skip_spaces(after, dialect);
                    let is_cell_end = matches!(content, [] | [b'\r' | b'\n', ..])
                        || content.starts_with(&dialect.separator);
                    let may_continue =
                        !is_last && !is_cell_end && dialect.separator.starts_with(content);
                    break (!may_continue).then_some(is_cell_end);
                }
                escaped => self.unescape(dialect, escaped),
            };
        };
        match is_closed {
            Some(true) => *rest = content,
            Some(false) if is_padded => self.text.truncate(text_len),
            Some(false) => {
                let line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
                let has_backslash =
                    dialect.escape.is_none() && line.windows(2).any(|pair| pair == b"\\\"");
                return Err(SyntaxError::UnclosedQuote {
                    cell_index: self.ends.len(),
                    has_backslash,
                });
            }
            None => {}
        }
        Ok(is_closed)
    }

    fn parse_unquoted_cell(&mut self, dialect: &Dialect, rest: &mut &[u8]) {
        let stop_bytes = [b'\n', b'\r', dialect.separator[0], dialect.escape.unwrap_or(b'\n')];
        loop {
            let len = rest.iter().position(|byte| stop_bytes.contains(byte)).unwrap_or(rest.len());
            self.text.extend_from_slice(&rest[..len]);
            *rest = match &rest[len..] {
                end @ ([] | [b'\r' | b'\n', ..]) => return *rest = end,
                end if end.starts_with(&dialect.separator) => return *rest = end,
                escaped => self.unescape(dialect, escaped),
            };
        }
    }

    /// Consumes one byte, or two if they are an escape. An escape character before an ordinary one
    /// is literal, as in `\N` and `C:\data`.
    fn unescape<'a>(&mut self, dialect: &Dialect, text: &'a [u8]) -> &'a [u8] {
        let is_escape = matches!(*text, [first, second, ..] if Some(first) == dialect.escape
            && [first, b'"', b'\n', dialect.separator[0]].contains(&second));
        self.text.push(text[usize::from(is_escape)]);
        &text[1 + usize::from(is_escape)..]
    }

    /// Whether the row spans lines, each of which would be a row of the same width without quoting.
    fn is_also_several_rows(&self, dialect: &Dialect, content: &[u8]) -> bool {
        let has_row_width =
            |line| memchr_iter(dialect.separator[0], line).count() + 1 == self.width();
        self.width() > 1
            && content.contains(&b'\n')
            && content.split(|&byte| byte == b'\n').all(has_row_width)
    }

    /// Whether all cells are empty or whitespace.
    pub fn is_blank(&self) -> bool {
        self.text.iter().all(u8::is_ascii_whitespace)
    }

    /// The number of cells.
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    pub fn is_quoted(&self, index: usize) -> bool {
        self.ends[index].1
    }

    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous].0);
        &self.text[start..self.ends[index].0]
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.width()).map(|index| self.cell(index))
    }
}

fn skip_spaces<'a>(mut text: &'a [u8], dialect: &Dialect) -> &'a [u8] {
    while text.first() == Some(&b' ') && dialect.separator[0] != b' ' {
        text = &text[1..];
    }
    text
}

impl SyntaxError {
    pub fn describe(self) -> String {
        match self {
            Self::UnclosedQuote { cell_index, has_backslash: true } => format!(
                "the quote that opens cell {} is not closed at the end of a cell; if a backslash \
                 escapes a quote, set {CSV_ESCAPE}=\\",
                cell_index + 1
            ),
            Self::UnclosedQuote { cell_index, .. } => format!(
                "the quote that opens cell {} is not closed at the end of a cell (is a quote \
                 missing or not doubled, or {CSV_SEPARATOR} wrong? If quotes are ordinary \
                 characters, set {CSV_QUOTES}=false)",
                cell_index + 1
            ),
            Self::UncertainQuotes => format!(
                "this is either one row with line ends in a quoted cell, or several rows with \
                 literal quotes; set {CSV_QUOTES} to true or false"
            ),
            Self::TooManyCells => format!("the row has more than {MAX_CELLS} cells"),
        }
    }
}
