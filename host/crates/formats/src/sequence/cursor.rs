//! Reads a file's fields sequentially, without copying.

use std::fmt::Display;
use std::ops::Range;

use anyhow::{Error, Result, anyhow, ensure};
use memchr::memmem::Finder;
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::InputFile;

use super::vint;
use crate::read_buffer::{ReadBuffer, ReadBufferFactory};

pub struct Cursor<'a> {
    read_buffer: ReadBuffer<'a>,
    /// The cursor's index in the unread bytes of `read_buffer`.
    consumed_len: usize,
}

impl<'a> Cursor<'a> {
    /// Opens `file` at `range.start`. Reads past `range.end` are expected to be short.
    pub fn open(
        buffer_factory: &'a ReadBufferFactory,
        file: &'a InputFile,
        range: Range<u64>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Self> {
        Ok(Self {
            read_buffer: buffer_factory.open_at(file, file.open()?, range, buffer)?,
            consumed_len: 0,
        })
    }

    pub fn file(&self) -> &'a InputFile {
        self.read_buffer.file()
    }

    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.read_buffer.offset() + self.consumed_len as u64
    }

    /// The number of bytes between the cursor and EOF.
    #[inline(always)]
    pub fn remaining_len(&self) -> u64 {
        self.file().len.saturating_sub(self.position())
    }

    /// Fails unless the file has `len` more bytes.
    #[inline(always)]
    pub fn ensure_remaining(&self, len: usize) -> Result<()> {
        ensure!(
            len as u64 <= self.remaining_len(),
            "{} is truncated or damaged: expected {len} bytes at byte {}, found {}",
            quote_path(&self.file().path),
            self.position(),
            self.remaining_len()
        );
        Ok(())
    }

    #[cold]
    pub fn build_corruption_error(&self, cause: impl Display) -> Error {
        let (name, position) = (quote_path(&self.file().path), self.position());
        anyhow!("{name} is damaged before byte {position}: {cause}")
    }

    /// Returns at least `len` bytes without consuming them.
    #[inline(always)]
    pub fn peek(&mut self, len: usize) -> Result<&[u8]> {
        if self.read_buffer.unread_bytes().len() - self.consumed_len < len {
            self.fill(len)?;
        }
        Ok(&self.read_buffer.unread_bytes()[self.consumed_len..])
    }

    #[inline(always)]
    pub fn read_bytes(&mut self, len: usize) -> Result<&[u8]> {
        self.peek(len)?;
        self.consumed_len += len;
        Ok(&self.read_buffer.unread_bytes()[self.consumed_len - len..self.consumed_len])
    }

    #[inline(always)]
    pub fn read_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.read_bytes(N)?.try_into()?)
    }

    /// Reads a variable-length integer, and fails if it is negative.
    pub fn read_length(&mut self) -> Result<usize> {
        let len = vint::encoded_len(self.peek(1)?[0]);
        let number = vint::read(&mut self.read_bytes(len)?).and_then(|n| usize::try_from(n).ok());
        number.ok_or_else(|| self.build_corruption_error("a length is negative"))
    }

    /// Advances to the next `sync_marker`. Returns `false` if none starts before offset `end`.
    pub fn seek_to_marker(&mut self, sync_marker: &[u8], end: u64) -> Result<bool> {
        let finder = Finder::new(sync_marker);
        while self.position() < end && self.remaining_len() >= sync_marker.len() as u64 {
            let unread = self.peek(sync_marker.len())?;
            let match_index = finder.find(unread);
            self.consumed_len += match_index.unwrap_or(unread.len() + 1 - sync_marker.len());
            if match_index.is_some() {
                return Ok(self.position() < end);
            }
        }
        Ok(false)
    }

    #[inline(never)]
    fn fill(&mut self, len: usize) -> Result<()> {
        self.ensure_remaining(len)?;
        self.read_buffer.consume(std::mem::take(&mut self.consumed_len));
        self.read_buffer.fill_at_least(len).map(drop)
    }
}
