//! Parses the text of one range.

use anyhow::{Context, Error, Result};

use super::RowParser;
use super::blocks::ParallelParser;
use super::location::{Locator, build_wrong_boundary_error};
use crate::encoding::MalformedText;
use crate::read_buffer::ReadBuffer;
use crate::table::{RowSource, Rows};

/// An undivided file is parsed on other threads from this offset on.
const MIN_PARALLEL_OFFSET: u64 = 1 << 20;

/// The rows in `text`.
pub(super) struct TextRows<'a> {
    locator: Locator<'a>,
    text: ReadBuffer<'a>,
    parser: &'a mut dyn RowParser,
    /// If not, `text` ends at a guessed boundary.
    ends_file: bool,
    parallel_parser: Option<ParallelParser>,
}

impl<'a> TextRows<'a> {
    pub fn new(
        locator: Locator<'a>,
        text: ReadBuffer<'a>,
        parser: &'a mut dyn RowParser,
        ends_file: bool,
    ) -> Self {
        Self { locator, text, parser, ends_file, parallel_parser: None }
    }

    pub fn new_undivided(
        locator: Locator<'a>,
        text: ReadBuffer<'a>,
        parser: &'a mut dyn RowParser,
    ) -> Self {
        let executor = &locator.table.executor;
        let is_parallel = !locator.layout.is_splittable && executor.thread_count() > 1;
        let parallel_parser =
            is_parallel.then(|| ParallelParser::new(&locator.layout.syntax, executor));
        Self { parallel_parser, ..Self::new(locator, text, parser, true) }
    }

    fn parse_next_rows(&mut self, rows: &mut Rows) -> Result<bool> {
        if let Some(parallel_parser) = &mut self.parallel_parser
            && self.text.offset() >= MIN_PARALLEL_OFFSET
            && parallel_parser.read_rows(&mut self.text, rows)?
        {
            return Ok(true);
        }
        loop {
            let (text, is_at_end) = (self.text.unread_bytes(), self.text.is_at_eof());
            let (text_len, offset) = (text.len(), self.text.offset());
            let parsed_len =
                self.parser.parse_rows(text, offset, is_at_end && self.ends_file, rows);
            if parsed_len > 0 {
                self.check_row_sizes(rows, offset + parsed_len as u64)?;
                self.text.consume(parsed_len);
                return Ok(true);
            }
            if is_at_end && text_len == 0 {
                return Ok(false);
            }
            if is_at_end {
                return Err(build_wrong_boundary_error(
                    self.locator.file,
                    offset + text_len as u64,
                ));
            }
            self.check_row_size(offset, text_len as u64)?;
            // Doubling keeps the time for a long row linear.
            let max_len = self.locator.table.buffer_factory.max_record_size;
            self.text.fill_at_least((2 * text_len).min(max_len).max(text_len) + 1)?;
        }
    }

    fn check_row_sizes(&self, rows: &Rows, end: u64) -> Result<()> {
        let max_len = self.locator.table.buffer_factory.max_record_size as u64;
        if end - self.text.offset() <= max_len {
            return Ok(());
        }
        let ends = rows.positions.iter().skip(1).copied().chain([end]);
        for (&start, end) in rows.positions.iter().zip(ends) {
            let [start_index, end_index] =
                [start, end].map(|offset| (offset - self.text.offset()) as usize);
            let row = self.text.unread_bytes()[start_index..end_index].trim_ascii_end();
            self.check_row_size(start, row.len() as u64)?;
        }
        Ok(())
    }

    fn check_row_size(&self, position: u64, len: u64) -> Result<()> {
        let Locator { table, file, .. } = self.locator;
        let result = table.buffer_factory.check_record_size(file, position, len);
        result
            .with_context(|| format!("{}: a quote may be unclosed", self.format_location(position)))
    }

    /// A decoder counts lines from the start of its range, which need not be that of the file.
    #[cold]
    fn relocate_decoding_error(&self, error: Error) -> Error {
        match MalformedText::find_in(&error).filter(|_| self.locator.start > 0) {
            Some(malformed) => {
                let position = self.text.offset() + self.text.unread_bytes().len() as u64;
                Error::msg(malformed.cause.clone()).context(self.locator.format_line(position))
            }
            None => error,
        }
    }
}

impl RowSource for TextRows<'_> {
    fn read_rows(&mut self, rows: &mut Rows) -> Result<bool> {
        self.parse_next_rows(rows).map_err(|error| self.relocate_decoding_error(error))
    }

    fn format_location(&self, position: u64) -> String {
        self.locator.format_location(position)
    }
}
