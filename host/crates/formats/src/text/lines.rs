//! Reads the lines that start in a range of a file.

use std::ops::Range;

use anyhow::Result;
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::InputFile;

use super::delimiter::{Delimiter, ScanInput};
use crate::read_buffer::ReadBuffer;

/// Counting lines past this offset would delay an error too long.
pub(crate) const MAX_COUNTED_BYTES: u64 = 1 << 30;

/// Reads lines in groups, without copying them out of the read buffer.
pub(crate) struct Lines<'a> {
    read_buffer: ReadBuffer<'a>,
    delimiter: &'a Delimiter,
    /// The current group's lines, as index ranges in the unread bytes of `read_buffer`.
    spans: &'a mut Vec<Range<usize>>,
    /// The length of the current group, including delimiters.
    group_len: usize,
    /// Lines that start at or after this offset belong to the next range.
    end: u64,
}

impl<'a> Lines<'a> {
    /// Reads the lines that start before offset `end`. `read_buffer` must be at the start of a
    /// line.
    pub fn new(
        read_buffer: ReadBuffer<'a>,
        delimiter: &'a Delimiter,
        spans: &'a mut Vec<Range<usize>>,
        end: u64,
    ) -> Self {
        Self { read_buffer, delimiter, spans, group_len: 0, end }
    }

    /// Moves from a [`Delimiter::find_safe_start`] to the first line at or after `offset`.
    pub(super) fn skip_to(&mut self, offset: u64) -> Result<()> {
        loop {
            let skipped_len = self.split_lines(0, offset);
            if skipped_len > 0 {
                self.read_buffer.consume(skipped_len);
                if self.read_buffer.offset() >= offset {
                    return Ok(());
                }
                continue;
            }
            self.read_buffer.consume(self.searched_len());
            // Stop if the line extends past the range, or every range inside it would scan to its
            // end.
            if self.read_buffer.is_at_eof()
                || self.read_buffer.offset() + self.delimiter.lookbehind_len() >= self.end
            {
                self.end = 0;
                return Ok(());
            }
            self.read_buffer.fill()?;
        }
    }

    /// Advances to the next group. Returns `false` at the end of the range.
    pub(super) fn advance(&mut self) -> Result<bool> {
        self.read_buffer.consume(self.group_len);
        self.group_len = 0;
        if self.read_buffer.offset() >= self.end {
            return Ok(false);
        }
        let mut searched = 0;
        while self.group_len == 0 {
            self.group_len = self.split_lines(searched, self.end);
            if self.group_len == 0 && self.read_buffer.is_at_eof() {
                self.group_len = self.read_buffer.unread_bytes().len();
                if self.group_len == 0 {
                    return Ok(false);
                }
                self.spans.push(0..self.group_len);
            } else if self.group_len == 0 {
                searched = self.searched_len();
                self.read_buffer.check_record_size(0..searched)?;
                self.read_buffer.fill()?;
            }
        }
        if self.read_buffer.check_record_size(0..self.group_len).is_err() {
            self.spans
                .iter()
                .try_for_each(|span| self.read_buffer.check_record_size(span.clone()))?;
        }
        Ok(true)
    }

    fn split_lines(&mut self, searched: usize, stop_offset: u64) -> usize {
        let stop = stop_offset.saturating_sub(self.read_buffer.offset());
        let stop = usize::try_from(stop).unwrap_or(usize::MAX);
        let (text, is_last) = (self.read_buffer.unread_bytes(), self.read_buffer.is_at_eof());
        self.spans.clear();
        self.delimiter.split_lines(ScanInput { text, searched, stop, is_last }, self.spans)
    }

    /// After a search with no match, the number of unread bytes that cannot be part of a delimiter.
    fn searched_len(&self) -> usize {
        self.read_buffer.unread_bytes().len().saturating_sub(self.delimiter.max_partial_len())
    }

    /// The current group's lines, as index ranges in [`Lines::text`].
    pub(super) fn spans(&self) -> &[Range<usize>] {
        self.spans
    }

    /// Keeps the lines that `keep` accepts, given each one's offset and its bytes with delimiter.
    pub(super) fn retain(&mut self, mut keep: impl FnMut(u64, &[u8]) -> bool) {
        let mut retained_count = 0;
        for index in 0..self.spans.len() {
            let span = self.spans[index].clone();
            let end = self.spans.get(index + 1).map_or(self.group_len, |next| next.start);
            if keep(self.offset_of(&span), &self.read_buffer.unread_bytes()[span.start..end]) {
                self.spans[retained_count] = span;
                retained_count += 1;
            }
        }
        self.spans.truncate(retained_count);
    }

    /// The current group, padded for a library's 16-byte load from the last line. It ends at a
    /// character boundary, so that it can be validated as UTF-8 in one pass.
    pub(super) fn text(&self) -> &[u8] {
        const MAX_PADDING_BYTES: usize = 16 + 4;
        let text = self.read_buffer.unread_bytes();
        let after = &text[self.group_len..text.len().min(self.group_len + MAX_PADDING_BYTES)];
        let padding_len = after.iter().rposition(|byte| byte & 0xC0 != 0x80).unwrap_or(0);
        &text[..self.group_len + padding_len]
    }

    #[inline(always)]
    pub(super) fn offset_of(&self, span: &Range<usize>) -> u64 {
        self.read_buffer.offset() + span.start as u64
    }

    pub(super) fn file(&self) -> &'a InputFile {
        self.read_buffer.file()
    }

    /// Counts the remaining lines that start at or before `offset`.
    fn count_lines_through(mut self, offset: u64) -> Result<u64> {
        self.end = offset + 1;
        let mut count = 0;
        while self.advance()? {
            count += self.spans.len() as u64;
        }
        Ok(count)
    }
}

/// Formats the location of the line at `offset`. `all_lines` supplies the line number.
pub(crate) fn format_location(file: &InputFile, offset: u64, all_lines: Result<Lines>) -> String {
    let file = quote_path(&file.path);
    match (offset <= MAX_COUNTED_BYTES).then(|| all_lines?.count_lines_through(offset)) {
        Some(Ok(line)) => format!("{file} at line {line}, byte {offset}"),
        _ => format!("{file} at byte {offset}"),
    }
}
