//! Exports a library's tools and stages to the host, and runs them on its batches.

mod adapters;
pub mod export;
mod ffi;
mod sum;
