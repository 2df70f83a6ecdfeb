//! A text value that is written incrementally.

use std::{fmt, io};

use mrhost_abi::batch::{BatchBuf, Datum, Record, append_short};
use mrhost_abi::digits::append_integer;

use super::output_buffer::OutputBuffer;
use crate::data::heap_tail_datum;
use crate::{Result, Task};

/// Writes one text value incrementally: see [`Emitter::emit_text`](crate::Emitter::emit_text). It
/// works with `write!` too.
pub struct TextWriter<'a> {
    task: Task<'a>,
    output_buffer: &'a mut OutputBuffer,
    key: Datum,
    /// The heap offset of the value's unflushed bytes.
    start_offset: usize,
}

impl<'a> TextWriter<'a> {
    #[inline(always)]
    pub(crate) fn new(task: Task<'a>, output_buffer: &'a mut OutputBuffer, key: Datum) -> Self {
        Self { task, key, start_offset: output_buffer.batch.heap.len(), output_buffer }
    }

    /// Appends text.
    #[inline(always)]
    pub fn push(&mut self, text: impl AsRef<[u8]>) -> Result {
        append_short(&mut self.output_buffer.batch.heap, text.as_ref());
        self.flush_if_full()
    }

    /// Appends an integer, faster than `write!` does.
    #[inline(always)]
    pub fn integer(&mut self, number: impl Into<i128>) -> Result {
        let number = number.into();
        append_integer(&mut self.output_buffer.batch.heap, number < 0, number.unsigned_abs());
        self.flush_if_full()
    }

    /// What `write!` calls.
    pub fn write_fmt(&mut self, text: fmt::Arguments) -> Result {
        Ok(io::Write::write_fmt(self, text)?)
    }

    #[inline(always)]
    pub(crate) fn finish_record(&mut self) -> Record {
        Record {
            key: self.key,
            value: heap_tail_datum(&mut self.output_buffer.batch.heap, self.start_offset),
        }
    }

    #[inline(always)]
    fn flush_if_full(&mut self) -> Result {
        let is_full = self.output_buffer.batch.heap.len() - self.start_offset >= BatchBuf::HEAP;
        if is_full && self.output_buffer.allows_partial_values {
            self.flush_partial_value()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn flush_partial_value(&mut self) -> Result {
        let record = self.finish_record();
        self.output_buffer.batch.records.push(record);
        self.output_buffer.batch.continues = true;
        (self.key, self.start_offset) = (Datum::EMPTY, 0);
        self.output_buffer.flush_main(self.task)
    }
}

impl io::Write for TextWriter<'_> {
    #[inline]
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.push(text).map(|()| text.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
