//! Hadoop's SequenceFile: binary records that can be split and compressed.
//!
//! A file is a header that ends in a 16-byte *marker*, then records or blocks. The escape and the
//! marker recur between them as a *sync marker*, so that a reader can start at any offset.
//! `docs/sequence-files.md` specifies the layout.

mod block;
mod cursor;
mod decode;
mod encode;
mod header;
mod input;
mod output;
mod scan;
#[cfg(test)]
mod tests;
mod vint;
mod writable;

pub(super) use decode::View;
pub(super) use input::SequenceInput;
pub use input::read_stored_types;
pub(super) use output::SequenceOutput;

type SyncMarker = [u8; 16];

/// Precedes a sync marker, in the position of a record length.
const SYNC_ESCAPE: [u8; 4] = [0xFF; 4];
/// The number of bytes between sync markers, which is also the minimum split size.
const SYNC_INTERVAL: usize = 100 << 10;
