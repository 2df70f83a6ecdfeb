//! The C ABI between the host and a job library. Authors who use the Rust SDK never need it.
//!
//! A library exports one function, `mrhost_entry`, which takes the [`Host`]'s functions and returns
//! the [`Library`]'s tools and stages.
//!
//! - Size. A struct with a `size` only ever grows at its end, and `size` is its length in bytes.
//! - Threads. A function that takes a [`Context`] may be called only inside the callback that was
//!   given it, on that callback's thread.
//! - Lifetime. A pointer is valid until the call that received it returns, unless its doc says
//!   otherwise. The host never unloads a library.
//! - Ownership. Each side copies what it keeps, and neither frees what the other allocated.
//! - Nothing unwinds or jumps across the boundary.

#![allow(unsafe_code)]

mod host;
mod library;
mod slice;
mod table;

pub use host::*;
pub use library::*;
pub use slice::*;
pub use table::Table;

/// A host runs only libraries of its own major version.
pub const MAJOR: u32 = 1;
/// Grows when something is added.
pub const MINOR: u32 = 1;
/// The name of the function that a library exports.
pub const ENTRY: &str = "mrhost_entry";

/// The type of `mrhost_entry`, which runs before any callback. Both tables stay valid and unchanged
/// for the life of the process. A host of another major version must be left uncalled.
pub type Entry = unsafe extern "C" fn(host: *const Host) -> *const Library;

/// [`OK`] or [`FAILED`].
pub type Status = i32;
/// The call succeeded.
pub const OK: Status = 0;
/// The call failed. A library reports the cause with [`Host::fail`] before it returns this.
pub const FAILED: Status = -1;
