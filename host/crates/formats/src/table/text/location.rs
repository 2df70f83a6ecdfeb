//! Locates a row for an error message, and reports wrong boundaries.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::InputFile;

use super::source::TextRows;
use super::{FileLayout, TextTable};
use crate::read_buffer::ReadBuffer;
use crate::table::{RowSource, Rows};
use crate::text::{Delimiter, Lines, MAX_COUNTED_BYTES, format_location};

const WRONG_BOUNDARY: &str = "was divided inside a row";

/// Whether a job failed because the start of a row was guessed wrongly. It matches the message,
/// which is all that a failed container returns.
pub fn is_wrong_row_boundary(error: &Error) -> bool {
    format!("{error:#}").contains(WRONG_BOUNDARY)
}

pub(super) fn build_wrong_boundary_error(file: &InputFile, offset: u64) -> Error {
    anyhow!("{} {WRONG_BOUNDARY}, at byte {offset}", quote_path(&file.path))
}

/// Maps the positions of one range to lines of the file.
///
/// A position is the range's offset in the file plus an offset in its decoded text.
#[derive(Clone, Copy)]
pub(super) struct Locator<'a> {
    pub table: &'a TextTable,
    pub file: &'a InputFile,
    pub layout: &'a FileLayout,
    /// The boundary at which the range starts.
    pub start: u64,
}

impl<'a> Locator<'a> {
    /// The decoded text between two `boundaries` of a splittable file, without any header.
    pub fn open_rows<'b>(
        self,
        boundaries: Range<u64>,
        buffer: &'b mut Vec<u8>,
    ) -> Result<ReadBuffer<'b>>
    where
        'a: 'b,
    {
        let mut text =
            self.table.buffer_factory.open_bounded(self.file, boundaries.clone(), buffer)?;
        if let Some(encoding) = self.layout.encoding {
            text.decode(encoding);
        }
        if boundaries.start == 0 {
            text.skip(self.layout.rows_offset)?;
        }
        Ok(text)
    }

    /// An error in a range may only be the effect of its wrong start, which this then reports.
    pub fn format_location(self, position: u64) -> String {
        match self.verify_start() {
            Err(error) if is_wrong_row_boundary(&error) => format!("{error:#}"),
            _ => self.format_line(position),
        }
    }

    pub fn format_line(self, position: u64) -> String {
        let (mut buffer, mut spans) = (Vec::new(), Vec::new());
        if self.layout.encoding.is_none() || self.start == 0 {
            let text = self.table.open_text(self.file, position, &mut buffer);
            let lines =
                text.map(|(text, ..)| Lines::new(text, &Delimiter::Newline, &mut spans, position));
            return format_location(self.file, position, lines);
        }
        let offset = self.find_file_offset(position).unwrap_or(self.start);
        let text = self.table.buffer_factory.open_bounded(self.file, 0..self.file.len, &mut buffer);
        format_location(
            self.file,
            offset,
            text.map(|text| Lines::new(text, &Delimiter::Newline, &mut spans, offset)),
        )
    }

    /// The offset in an encoded file of the line that contains `position`.
    fn find_file_offset(self, position: u64) -> Result<u64> {
        let (mut buffer, range) = (Vec::new(), self.start..self.file.len);
        let mut decoded = self.open_rows(range.clone(), &mut buffer)?;
        let mut line_count = 0;
        while decoded.skip_line()? && decoded.offset() <= position {
            line_count += 1;
        }
        let mut encoded = self.table.buffer_factory.open_bounded(self.file, range, &mut buffer)?;
        (0..line_count).try_for_each(|_| encoded.skip_line().map(drop))?;
        Ok(encoded.offset())
    }

    /// Parses the rows before the range, or only the nearest if there are too many.
    fn verify_start(self) -> Result<()> {
        if self.start == 0 {
            return Ok(());
        }
        let mut buffer = Vec::new();
        let start = match self.start.checked_sub(MAX_COUNTED_BYTES) {
            Some(offset) => self.table.guess_boundary(
                self.file,
                self.layout,
                offset..self.start,
                &mut buffer,
            )?,
            None => Some(0),
        };
        let locator = Self { start: start.unwrap_or(self.start).min(self.start), ..self };
        let text = locator.open_rows(locator.start..self.start, &mut buffer)?;
        let mut parser = Arc::clone(&self.layout.syntax).create_parser();
        let (mut source, mut rows) =
            (TextRows::new(locator, text, &mut *parser, false), Rows::default());
        while source.read_rows(&mut rows)? {
            rows.clear();
        }
        Ok(())
    }
}
