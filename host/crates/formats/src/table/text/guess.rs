//! Guesses where a row starts, from the text after an offset.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::Result;
use memchr::{memchr, memchr_iter, memrchr};
use mrhost_storage::InputFile;

use super::{FileLayout, RowScan, TextTable};
use crate::read_buffer::ReadBuffer;

/// A line inside a cell may look like a row, but a parse that starts there almost always fails or
/// reaches a true boundary within this many rows. The guess is therefore the end of the last.
const CONFIRMING_ROW_COUNT: usize = 8;
const MIN_WINDOW_BYTES: usize = 2 << 10;
/// Fewer rows confirm a guess if more would need a longer text.
const MAX_WINDOW_BYTES: usize = 4 << 20;
/// Otherwise each of many blank lines would be scanned to the last of them.
const MAX_BLANK_BYTES: usize = 32;

impl TextTable {
    /// Returns the boundary for `candidates.start`: the end of the first well-formed rows that follow
    /// a line end at or after it, or else the file's length.
    ///
    /// Returns `None` if that line end is not within `candidates`. The boundary is then that for
    /// `candidates.end`.
    pub(super) fn guess_boundary(
        &self,
        file: &InputFile,
        layout: &FileLayout,
        candidates: Range<u64>,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<u64>> {
        // No character has over twice as many bytes in the file as in UTF-8, and the 3 is for a
        // byte-order mark.
        let header_bound =
            if layout.encoding.is_some() { 2 * layout.rows_offset + 3 } else { layout.rows_offset };
        let start = candidates.start.max(header_bound).min(file.len);
        let mut text = self.buffer_factory.open_at(
            file,
            file.open()?,
            start..start + MIN_WINDOW_BYTES as u64,
            buffer,
        )?;
        while text.offset() < candidates.end {
            let unread = text.fill_at_least(1)?;
            if unread.is_empty() {
                return Ok(Some(file.len));
            }
            let (line_end, unread_len) = (memchr(b'\n', unread), unread.len());
            text.consume(line_end.map_or(unread_len, |index| index + 1));
            if line_end.is_some()
                && text.offset() <= candidates.end
                && let Some(len) = measure_confirming_rows(&mut text, layout)?
            {
                return Ok(Some(text.offset() + len as u64));
            }
        }
        Ok(None)
    }
}

/// Returns the length of the rows that confirm a boundary at the start of `text`, if they do.
fn measure_confirming_rows(text: &mut ReadBuffer, layout: &FileLayout) -> Result<Option<usize>> {
    let mut window_len = MIN_WINDOW_BYTES / 2;
    loop {
        // The result must not depend on how much happens to be buffered.
        let unread = text.fill_at_least(window_len + 1)?;
        let is_last = unread.len() <= window_len;
        let window = match is_last {
            true => unread,
            false => &unread[..memrchr(b'\n', &unread[..window_len]).map_or(0, |index| index + 1)],
        };
        let decoded =
            match layout.encoding.map(|encoding| encoding.decode_without_bom_handling(window).0) {
                Some(Cow::Owned(decoded)) => Cow::Owned(decoded.into_bytes()),
                _ => Cow::Borrowed(window),
            };
        let (mut len, mut confirmed_len, mut line_count) = (0, 0, 0);
        while line_count < CONFIRMING_ROW_COUNT {
            if decoded[len..]
                .first_chunk::<MAX_BLANK_BYTES>()
                .is_some_and(|text| text.trim_ascii_start().is_empty())
            {
                return Ok(None);
            }
            match layout.syntax.scan_row(&decoded[len..], is_last) {
                RowScan::WellFormed(row_len) => len += row_len,
                RowScan::Malformed => return Ok(None),
                RowScan::Incomplete => break,
            }
            if decoded[len - 1] == b'\n' {
                (confirmed_len, line_count) = (len, line_count + 1);
            }
        }
        if line_count == CONFIRMING_ROW_COUNT || window_len >= MAX_WINDOW_BYTES {
            // Decoding changes offsets, but not the number of line ends.
            let line_ends =
                memchr_iter(b'\n', &decoded[..confirmed_len]).zip(memchr_iter(b'\n', window));
            return Ok(line_ends.last().map(|(_, index)| index + 1));
        }
        if is_last {
            return Ok(Some(window.len()));
        }
        window_len *= 2;
    }
}
