//! Turns lines into records.

use std::ops::Range;

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use mrhost_abi::scan::split_once;
use mrhost_common::record::{Batch, Record, Source, format_excerpt};

use super::input::TextInput;
use super::lines::Lines;
use crate::encoding::{UTF8_BOM, decode_line, format_decoding_error};
use crate::field_conversion::{BytesField, OffsetKey};

/// Which parts of a line are the key and the value.
pub(super) enum Layout {
    /// The line's offset, and the line.
    Offset { key: OffsetKey, value: BytesField },
    /// The text before and after the first separator. Without one, the whole line is the key.
    Separated { separator: Box<[u8]>, key: BytesField, value: BytesField },
}

/// A thread's batch buffers, which are reused across ranges.
#[derive(Default)]
pub(super) struct BatchBuffers {
    records: Vec<Record>,
    decoded: Vec<u8>,
    decoded_spans: Vec<Range<usize>>,
}

/// The records of one range.
pub(super) struct LineRecords<'a> {
    pub format: &'a TextInput,
    pub lines: Lines<'a>,
    /// The encoding to decode each line from, if any.
    pub encoding: Option<&'static Encoding>,
    pub buffers: &'a mut BatchBuffers,
}

impl Source for LineRecords<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        if !self.advance()? {
            return Ok(None);
        }
        let decoded_len = self.encoding.map(|encoding| self.decode(encoding)).transpose()?;
        let BatchBuffers { records, decoded, decoded_spans } = &mut *self.buffers;
        let (heap, spans) = match decoded_len {
            Some(len) => (&decoded[..len], &decoded_spans[..]),
            None => (self.lines.text(), self.lines.spans()),
        };
        let offsets = self.lines.spans().iter().map(|span| self.lines.offset_of(span));
        let layout = &self.format.layout;
        records.clear();
        layout.append_records(records, heap, spans, offsets);
        Ok(Some(Batch { records, heap, ..Batch::default() }))
    }

    fn locate(&self, index: usize) -> Option<String> {
        let span = self.lines.spans().get(index)?;
        let line = match self.encoding {
            Some(_) => &self.buffers.decoded[self.buffers.decoded_spans.get(index)?.clone()],
            None => &self.lines.text()[span.clone()],
        };
        Some(self.describe_line(span, line))
    }
}

impl LineRecords<'_> {
    /// Advances to the next group that has at least one record.
    fn advance(&mut self) -> Result<bool> {
        while self.lines.advance()? {
            // A file with only a byte-order mark leaves an undelimited last line, which is not a
            // record.
            if self.lines.text().chunks(UTF8_BOM.len()).all(|chunk| chunk == UTF8_BOM) {
                continue;
            }
            if let Some(length_filter) = &self.format.length_filter {
                let file = self.lines.file();
                self.lines
                    .retain(|offset, line| length_filter.is_within_max_length(file, offset, line));
            }
            if !self.lines.spans().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Decodes the group's lines, and returns their total length.
    fn decode(&mut self, encoding: &'static Encoding) -> Result<usize> {
        let text = self.lines.text();
        let mut start = 0;
        self.buffers.decoded_spans.clear();
        for span in self.lines.spans() {
            let line = &text[span.clone()];
            let end = decode_line(encoding, line, &mut self.buffers.decoded, start).with_context(
                || {
                    format!(
                        "{} is {}",
                        self.describe_line(span, line),
                        format_decoding_error(encoding)
                    )
                },
            )?;
            self.buffers.decoded_spans.push(start..end);
            start = end;
        }
        Ok(start)
    }

    fn describe_line(&self, span: &Range<usize>, line: &[u8]) -> String {
        let location = self.format.format_location(self.lines.file(), self.lines.offset_of(span));
        format!("{location}: {}", format_excerpt(line))
    }
}

impl Layout {
    /// Adds a record for each line, given as its span in `heap` and its offset.
    #[inline(always)]
    fn append_records(
        &self,
        records: &mut Vec<Record>,
        heap: &[u8],
        spans: &[Range<usize>],
        offsets: impl Iterator<Item = u64>,
    ) {
        match *self {
            Self::Offset { key, value } => {
                records.extend(spans.iter().zip(offsets).map(|(span, offset)| {
                    let start = skip_byte_order_marks(heap, span);
                    Record {
                        key: key.to_datum(offset),
                        value: value.on_heap(start, span.end - start),
                    }
                }));
            }
            Self::Separated { ref separator, key, value } => {
                records.extend(spans.iter().map(|span| {
                    let start = skip_byte_order_marks(heap, span);
                    let line = &heap[start..span.end];
                    let (key_len, value_len) =
                        find_key_value_lengths(line, separator).unwrap_or((line.len(), 0));
                    Record {
                        key: key.on_heap(start, key_len),
                        value: value.on_heap(span.end - value_len, value_len),
                    }
                }));
            }
        }
    }
}

/// Returns the start of `span` after any byte-order marks, which concatenated files leave at the
/// start of a line.
#[inline(always)]
fn skip_byte_order_marks(heap: &[u8], span: &Range<usize>) -> usize {
    let mut start = span.start;
    while heap.get(start) == UTF8_BOM.first() && heap[start..span.end].starts_with(UTF8_BOM) {
        start += UTF8_BOM.len();
    }
    start
}

/// Returns the lengths of the text before and after the first `separator`.
#[inline(always)]
fn find_key_value_lengths(line: &[u8], separator: &[u8]) -> Option<(usize, usize)> {
    let (&first, separator_tail) = separator.split_first()?;
    let mut rest = line;
    loop {
        (_, rest) = split_once(rest, first)?;
        if separator_tail.is_empty() || rest.starts_with(separator_tail) {
            return Some((line.len() - rest.len() - 1, rest.len() - separator_tail.len()));
        }
    }
}
