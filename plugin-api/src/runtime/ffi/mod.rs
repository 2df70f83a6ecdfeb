//! The library's side of the ABI. With [`crate::host`], it holds all of the SDK's `unsafe`.

#![allow(unsafe_code)]

mod callbacks;
mod entry;
mod hooks;

pub use callbacks::run_tool;
pub(crate) use callbacks::{Compare, FoldInPlace, Partition, Run, StageTableBuilder};
pub use entry::{Exported, enter, link};
