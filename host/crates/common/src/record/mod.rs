//! The record model of all layers: batches, key and value types, and batch sources.

mod fields;
mod float;
mod hash;
mod print;
mod signature;
mod span;
mod types;

use anyhow::Result;
pub use fields::Fields;
pub use float::{append_float, append_shortest_float};
pub use mrhost_abi::batch::{Batch, BatchBuf, Datum, Record};
pub use print::format_excerpt;
pub use span::Span;
pub use types::{PairType, Type, Visitor};

/// A stream of input batches for a stage.
pub trait Source {
    /// The next records, or `None` at the end. A batch is never empty.
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>>;

    /// Describes the origin of record `index` of the latest batch for an error message, such as
    /// ``in/a.txt at byte 120: "the record's text"``.
    fn locate(&self, index: usize) -> Option<String>;
}
