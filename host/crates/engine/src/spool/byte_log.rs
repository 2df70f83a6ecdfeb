//! An append-only temporary file.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::{create_spill_file, read_exact_at, write_all_at};

const COPY_BUFFER_BYTES: u64 = 64 << 10;

/// Bytes in an unlinked file, which the first append creates.
#[derive(Default)]
pub(crate) struct ByteLog {
    file: Option<File>,
    len: u64,
}

impl ByteLog {
    /// Returns the range that `bytes` occupy. A new file is created in `directory`.
    pub fn append(&mut self, directory: &Path, bytes: &[u8]) -> Result<Range<u64>> {
        let context = || format!("cannot spill into {}; see mrhost.tmp.dir", quote_path(directory));
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(create_spill_file(directory).with_context(context)?),
        };
        write_all_at(file, bytes, self.len).with_context(context)?;
        self.len += bytes.len() as u64;
        Ok(self.len - bytes.len() as u64..self.len)
    }

    pub fn copy_range(&self, range: Range<u64>, writer: &mut dyn Write) -> Result<()> {
        let file = self.file.as_ref().expect("a range comes from an append");
        let mut buffer = Vec::new();
        for offset in range.clone().step_by(COPY_BUFFER_BYTES as usize) {
            buffer.resize((range.end - offset).min(COPY_BUFFER_BYTES) as usize, 0);
            read_exact_at(file, &mut buffer, offset).context("cannot read back a spill file")?;
            writer.write_all(&buffer)?;
        }
        Ok(())
    }
}
