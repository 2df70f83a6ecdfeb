//! Writing one file of a local output.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};

use super::direct::DirectWriter;
use crate::platform;

/// Write-back starts after this many bytes at a time, so that the final sync is short.
const WRITE_BACK_STEP: u64 = 2 << 20;
/// This prefix of a file stays cached. The rest bypasses the page cache or is soon evicted, so that
/// it does not evict the input.
const CACHED_PREFIX_LEN: u64 = 32 << 20;
/// Eviction of a page is attempted until this many more bytes have been written.
const WRITE_BACK_LAG: u64 = 64 << 20;
/// With more files, concurrent cached writes are fast enough, and need no buffers.
const MAX_DIRECT_FILE_COUNT: usize = 2;

/// The state that the files of one output share.
#[derive(Debug, Default)]
pub(super) struct WriteState {
    first_error: OnceLock<String>,
    /// The number of files with a [`DirectWriter`], which buffers bytes.
    direct_file_count: AtomicUsize,
}

impl WriteState {
    /// Fails unless every byte has reached its file.
    pub fn ensure_complete(&self) -> Result<()> {
        if let Some(message) = self.first_error.get() {
            bail!("{message}");
        }
        ensure!(self.direct_file_count.load(SeqCst) == 0, "one of its files was never flushed");
        Ok(())
    }
}

/// A file of a staged output. Its errors name the file, and make the commit fail.
///
/// It opens the file for each write, so that any number can be in use at once. Write in chunks of
/// about 1 MiB, and flush at the end.
#[derive(Debug)]
pub(super) struct OutputFile {
    path: PathBuf,
    quoted_path: String,
    len: u64,
    is_durable: bool,
    direct: Option<DirectWriter>,
    write_state: Arc<WriteState>,
}

impl OutputFile {
    /// For the empty file at `path`.
    pub fn new(
        path: PathBuf,
        quoted_path: String,
        is_durable: bool,
        write_state: Arc<WriteState>,
    ) -> Self {
        Self { path, quoted_path, len: 0, is_durable, direct: None, write_state }
    }

    /// Writes a prefix of `chunk`, and returns its length.
    fn append(&mut self, mut chunk: &[u8]) -> io::Result<usize> {
        if let Some(direct) = &mut self.direct {
            direct.write(chunk)?;
        } else {
            if let Some(remaining_len @ 1..) = CACHED_PREFIX_LEN.checked_sub(self.len) {
                chunk = &chunk[..chunk.len().min(remaining_len as usize)];
            }
            self.append_cached(chunk)?;
        }
        self.len += chunk.len() as u64;
        if self.is_durable && self.len == CACHED_PREFIX_LEN && !chunk.is_empty() {
            self.start_direct_writes()?;
        }
        Ok(chunk.len())
    }

    fn append_cached(&self, chunk: &[u8]) -> io::Result<()> {
        let mut file = File::options().append(true).open(&self.path)?;
        file.write_all(chunk)?;
        let round_down = |len| len - len % WRITE_BACK_STEP;
        let new_range = round_down(self.len)..round_down(self.len + chunk.len() as u64);
        if self.is_durable && !new_range.is_empty() {
            let start = new_range.start.saturating_sub(WRITE_BACK_LAG).max(CACHED_PREFIX_LEN);
            platform::write_back(&file, start.min(new_range.start)..new_range.end);
        }
        platform::close(file)
    }

    fn start_direct_writes(&mut self) -> io::Result<()> {
        let increment = |count| (count < MAX_DIRECT_FILE_COUNT).then_some(count + 1);
        if let Some(file) = platform::open_direct(&self.path)
            && self.write_state.direct_file_count.try_update(SeqCst, SeqCst, increment).is_ok()
        {
            self.direct = Some(DirectWriter::start(file, self.len)?);
        }
        Ok(())
    }

    fn finish_direct_writes(&mut self) -> io::Result<()> {
        let Some(direct) = self.direct.take() else { return Ok(()) };
        let tail = direct.finish()?;
        self.len -= tail.len() as u64;
        self.append_cached(&tail)?;
        self.len += tail.len() as u64;
        self.write_state.direct_file_count.fetch_sub(1, SeqCst);
        Ok(())
    }

    fn record_error(&self, error: io::Error) -> io::Error {
        let message = format!("cannot write output file {}: {error}", self.quoted_path);
        self.write_state.first_error.get_or_init(|| message.clone());
        io::Error::new(error.kind(), message)
    }
}

impl Write for OutputFile {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.append(chunk).map_err(|error| self.record_error(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.finish_direct_writes().map_err(|error| self.record_error(error))
    }
}
