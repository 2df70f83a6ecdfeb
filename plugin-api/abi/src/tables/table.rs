//! Reads extensible structs of any minor version.

use std::mem::{MaybeUninit, offset_of};

use super::{Host, Input, Job, Library, Stage, Tool};

/// A struct that has its own `size`.
///
/// # Safety
///
/// Both constants are correct, and all zeros is a valid value of every field past `MIN_SIZE`. So a
/// function that is added to a table must be an `Option`.
pub unsafe trait Table: Sized {
    /// The offset of the `size` field.
    const SIZE_OFFSET: usize;
    /// The size that it had in version 1.0.
    const MIN_SIZE: usize;

    /// A copy, with zeros for the fields that its writer did not know. `None` if the pointer is
    /// null, or the struct is shorter than any version's.
    ///
    /// # Safety
    ///
    /// `table` is null, or points to as many bytes of this struct as its `size` says.
    unsafe fn read_sized(table: *const Self) -> Option<Self> {
        if table.is_null() {
            return None;
        }
        let mut copy = MaybeUninit::<Self>::zeroed();
        // SAFETY: only bytes within both structs are copied, and they include every field that
        // cannot be zero.
        unsafe {
            let size = table.byte_add(Self::SIZE_OFFSET).cast::<usize>().read();
            (size >= Self::MIN_SIZE).then(|| {
                table.cast::<u8>().copy_to(copy.as_mut_ptr().cast(), size.min(size_of::<Self>()));
                copy.assume_init()
            })
        }
    }
}

const fn size_of_field<T, F>(_: fn(&T) -> &F) -> usize {
    size_of::<F>()
}

macro_rules! impl_tables {
    ($($table:ty: $last_in_first_version:ident,)*) => {$(
        // SAFETY: the compiler computes the constants, and the fields that follow those named here
        // are integers and optional functions.
        unsafe impl Table for $table {
            const SIZE_OFFSET: usize = offset_of!(Self, size);
            const MIN_SIZE: usize = offset_of!(Self, $last_in_first_version)
                + size_of_field(|table: &Self| &table.$last_in_first_version);
        }
    )*};
}

impl_tables! {
    Host: emit_named,
    Library: stages,
    Tool: run,
    Stage: compare,
    Job<'_>: output,
    Input<'_>: mapper,
}

#[cfg(test)]
mod tests;
