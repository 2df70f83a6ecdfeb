//! Prints files of any format as lines of text.

mod csv_lines;
mod directory_columns;
mod json_lines;
mod printer;

use std::io::{self, ErrorKind, Write};

use anyhow::{Error, Result};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::INPUT_ENCODING;
use mrhost_common::executor::Executor;
use mrhost_common::record::{Batch, PairType, Type};
use mrhost_storage::InputFile;

pub use self::printer::{PrintOptions, print_files};
use crate::sequence::read_stored_types;
use crate::text::TextOutput;
use crate::{InputFormat, OutputFormat, create_input_format};

/// One thread prints, and one decompresses.
const THREAD_COUNT: usize = 2;

/// Writes a text file's lines or a SequenceFile's records to `out`, decompressed and decoded.
pub fn print_as_text(config: &Configuration, file: &InputFile, out: &mut impl Write) -> Result<()> {
    let (class, types) = select_input_class(file)?;
    let input = create_input_format(config, Some(class), &types, &Executor::new(THREAD_COUNT))?;
    let text = TextOutput::new_display(config, &types)?;
    let (mut encoder, mut lines) = (text.create_encoder()?, Vec::new());
    read_batches(&*input, file, |batch| {
        encoder.encode(batch, &mut lines)?;
        flush_lines(&mut lines, out).map(|()| true)
    })
}

fn select_input_class(file: &InputFile) -> Result<(&'static str, PairType)> {
    Ok(match read_stored_types(file)? {
        Some(types) => ("SequenceFileInputFormat", types),
        None => ("TextInputFormat", PairType { key: Type::Unit, value: Type::Text }),
    })
}

/// Passes the file's batches to `consume`, until that returns `false`.
pub(crate) fn read_batches(
    input: &dyn InputFormat,
    file: &InputFile,
    mut consume: impl FnMut(Batch) -> Result<bool>,
) -> Result<()> {
    let mut reader = input.create_reader();
    for split in input.compute_splits(file)? {
        let mut source = reader.open(file, split.range)?;
        while let Some(batch) = source.next_batch()? {
            if !consume(batch)? {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn flush_lines(lines: &mut Vec<u8>, out: &mut impl Write) -> Result<()> {
    out.write_all(lines).map_err(add_encoding_context)?;
    lines.clear();
    Ok(())
}

/// A Windows console rejects output that is not UTF-8 with `InvalidData`.
fn add_encoding_context(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::InvalidData => Error::new(error)
            .context(format!("the text is not UTF-8; set its encoding in {INPUT_ENCODING}")),
        _ => error.into(),
    }
}

/// Groups the lines of one file into records, and prints them.
trait LinePrinter {
    /// Prints `line`, which has no LF. Returns whether it completes a record.
    fn print_line(&mut self, line: &[u8], out: &mut Vec<u8>) -> bool;

    /// Whether the next line may belong to a header, which no limit excludes.
    fn expects_header(&self) -> bool {
        false
    }

    /// Prints any text that it has buffered.
    fn finish(&mut self, _out: &mut Vec<u8>) {}
}

/// Each line is a record.
struct PlainLines;

impl LinePrinter for PlainLines {
    fn print_line(&mut self, line: &[u8], out: &mut Vec<u8>) -> bool {
        append_line(&[line], out);
        true
    }
}

#[inline]
fn append_line(parts: &[&[u8]], out: &mut Vec<u8>) {
    parts.iter().for_each(|part| out.extend_from_slice(part));
    out.push(b'\n');
}
