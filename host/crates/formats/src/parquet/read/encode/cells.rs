//! The encodings of a range of one column's values.

use std::rc::Rc;

/// A cell of up to this length is copied as one block, which is much faster than an exact copy. So
/// this many spare bytes follow the last cell of a buffer, and each destination.
pub(super) const BLOCK_LEN: usize = 32;

/// A range of [`Cells::bytes`]. The limit on a row's length keeps it within 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    /// The encoding of `None`, with which every buffer starts.
    pub const NONE: Self = Self { start: 0, len: 1 };

    #[inline(always)]
    pub fn new(start: usize, len: usize) -> Self {
        Self { start: start as u32, len: len as u32 }
    }
}

/// A value that does not fit its field. Its cell is arbitrary.
#[derive(Clone)]
pub(super) struct Failure {
    pub index: usize,
    pub cause: Rc<str>,
}

#[derive(Default)]
pub(in crate::parquet::read) struct Cells {
    pub(super) bytes: Vec<u8>,
    /// One for each cell. They may overlap, and be in any order.
    pub(super) spans: Vec<Span>,
    /// In order of index, with at most one for each.
    pub(super) failures: Vec<Failure>,
}

impl Cells {
    /// The offset at which cells start.
    pub(super) const START: usize = Span::NONE.len as usize;

    /// Prepares for cells that are written in place, in `len` bytes from [`Cells::START`] on.
    pub(super) fn reset(&mut self, len: usize) {
        assert!(len < i32::MAX as usize, "a row's encoding exceeds 2 GiB");
        self.bytes.resize(Self::START + len + BLOCK_LEN, 0);
        self.bytes[0] = 0;
        self.spans.clear();
        self.failures.clear();
    }

    /// Replaces the cells with `count` that `append_cell` writes, given each index. It returns the
    /// cause if it fails.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        count: usize,
        mut append_cell: impl FnMut(usize, &mut Vec<u8>) -> Result<(), Rc<str>>,
    ) {
        self.reset(0);
        self.bytes.truncate(Self::START);
        for index in 0..count {
            let start = self.bytes.len();
            if let Err(cause) = append_cell(index, &mut self.bytes) {
                self.failures.push(Failure { index, cause });
            }
            self.spans.push(Span::new(start, self.bytes.len() - start));
        }
        assert!(self.bytes.len() < i32::MAX as usize, "a row's encoding exceeds 2 GiB");
        self.bytes.extend_from_slice(&[0; BLOCK_LEN]);
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> &[u8] {
        let Span { start, len } = self.spans[index];
        &self.bytes[start as usize..][..len as usize]
    }

    /// The cause of the first failure of a cell from `start` to `end`, exclusive.
    #[inline(always)]
    pub(super) fn check_range(&self, start: usize, end: usize) -> Result<(), Rc<str>> {
        let next =
            self.failures.get(self.failures.partition_point(|failure| failure.index < start));
        next.filter(|failure| failure.index < end)
            .map_or(Ok(()), |failure| Err(Rc::clone(&failure.cause)))
    }

    /// Restores the order of the failures, and keeps the earliest that was added for each cell.
    pub(super) fn sort_failures(&mut self) {
        self.failures.sort_by_key(|failure| failure.index);
        self.failures.dedup_by_key(|failure| failure.index);
    }
}

/// Copies the first `len` bytes of `source` to `destination`, which has [`BLOCK_LEN`] more.
#[inline(always)]
pub(super) fn copy_cell(source: &[u8], len: usize, destination: &mut [u8]) {
    match source.first_chunk::<BLOCK_LEN>() {
        Some(block) if len <= BLOCK_LEN => destination[..BLOCK_LEN].copy_from_slice(block),
        _ => destination[..len].copy_from_slice(&source[..len]),
    }
}
