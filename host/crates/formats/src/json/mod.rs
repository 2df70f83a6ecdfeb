//! JSON Lines, and JSON as the text of a nested value.
//!
//! A row is read in two passes. The first checks its syntax and finds the requested keys' values. The
//! second encodes those in the order of the row's fields.

mod decode;
mod error;
mod infer;
mod input;
mod masks;
mod object;
mod output;
#[cfg(test)]
mod read_tests;
mod rows;
mod scalar;
mod string;
mod syntax;
mod value;
mod window;
mod write;

pub(crate) use self::decode::JsonDecoder;
pub(crate) use self::input::JsonFormat;
pub(crate) use self::output::create_json_lines_output;
#[cfg(feature = "parquet")]
pub(crate) use self::write::reject_inner_null;
pub use self::write::write_json_line;
pub(crate) use self::write::{write_cell_text, write_string};
