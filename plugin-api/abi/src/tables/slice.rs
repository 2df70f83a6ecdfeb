//! Borrowed arrays in C's layout.

use std::ffi::OsString;
use std::marker::PhantomData;
use std::slice;

use crate::batch::{Batch, Record};

/// An array and its length. The pointer may be null if the length is 0.
#[repr(C)]
pub struct Slice<'a, T> {
    items: *const T,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

/// Bytes with no terminating NUL: UTF-8, except that paths and arguments on Unix are any bytes.
pub type Str<'a> = Slice<'a, u8>;

// SAFETY: it is a `&[T]` in another layout.
unsafe impl<T: Sync> Sync for Slice<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Send for Slice<'_, T> {}

impl<T> Clone for Slice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<'_, T> {}

impl<T> Default for Slice<'_, T> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<'a, T> Slice<'a, T> {
    /// Borrows `items`.
    #[inline]
    pub fn new(items: &'a [T]) -> Self {
        Self { items: items.as_ptr(), len: items.len(), borrow: PhantomData }
    }

    /// Whether the pointer is null although the length is not 0. It then reads as empty.
    pub fn is_missing(self) -> bool {
        self.items.is_null() && self.len > 0
    }

    /// The items.
    #[inline]
    pub fn get(self) -> &'a [T] {
        if self.items.is_null() {
            return &[];
        }
        // SAFETY: Rust code can make a `Slice` only from a `&'a [T]`, and the ABI asks the same of
        // every other language.
        unsafe { slice::from_raw_parts(self.items, self.len) }
    }
}

impl<'a> From<&'a str> for Str<'a> {
    fn from(text: &'a str) -> Self {
        Self::new(text.as_bytes())
    }
}

impl Str<'_> {
    /// A name or a message.
    pub fn to_text(self) -> String {
        String::from_utf8_lossy(self.get()).into_owned()
    }

    /// A path or an argument.
    pub fn to_os_string(self) -> OsString {
        #[cfg(unix)]
        return std::os::unix::ffi::OsStringExt::from_vec(self.get().to_vec());
        #[cfg(not(unix))]
        return self.to_text().into();
    }
}

/// A batch: records, and the bytes that they refer to.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Records<'a> {
    /// The records, in order.
    pub records: Slice<'a, Record>,
    /// The bytes that the records' datums refer to.
    pub heap: Slice<'a, u8>,
    /// For a reducer's input, one for each record: see
    /// [`STARTS_GROUP`](crate::batch::STARTS_GROUP). Otherwise empty.
    pub marks: Slice<'a, u32>,
    /// 1 or 0. In a stage's output: the last record's value continues in the next batch's first
    /// record. In a reducer's input: the last group continues in the next batch.
    pub continues: u32,
}

impl<'a> From<Batch<'a>> for Records<'a> {
    #[inline]
    fn from(batch: Batch<'a>) -> Self {
        Self {
            records: Slice::new(batch.records),
            heap: Slice::new(batch.heap),
            marks: Slice::new(batch.marks),
            continues: batch.continues.into(),
        }
    }
}

impl<'a> From<Records<'a>> for Batch<'a> {
    #[inline]
    fn from(raw: Records<'a>) -> Self {
        Self {
            records: raw.records.get(),
            heap: raw.heap.get(),
            marks: raw.marks.get(),
            continues: raw.continues != 0,
        }
    }
}
