//! Files of lines, or of records with any other delimiter.

mod delimiter;
mod input;
mod lines;
mod nline;
mod output;
mod output_files;
mod records;

pub(super) use delimiter::Delimiter;
pub(super) use input::TextInput;
pub(super) use lines::{Lines, MAX_COUNTED_BYTES, format_location};
pub(super) use nline::NLineInput;
pub(super) use output::TextOutput;
pub(super) use output_files::TextFiles;
