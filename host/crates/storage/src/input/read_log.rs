//! Checksums of everything that a job has read from one local file.
//!
//! A file that has grown may also have been edited between the samples of its
//! [`Version`](super::version::Version). The job's reads are of one version if all of them match
//! the file's final content.

use std::fs::File;
use std::io;
use std::ops::Range;

use crc32fast::Hasher;
use parking_lot::Mutex;

use crate::file_system::ReadAt;

const BUFFER_LEN: usize = 256 << 10;

/// Shared by all streams of a file.
#[derive(Debug, Default)]
pub(super) struct ReadLog {
    entries: Mutex<Vec<LogEntry>>,
    /// Set once a read finds the file changed. It stays open, since its path may change too.
    changed_file: Mutex<Option<File>>,
}

/// Consecutive reads of one stream.
#[derive(Clone, Debug)]
struct LogEntry {
    range: Range<u64>,
    checksum: u32,
}

/// A stream's latest entry, and the index of that in the log.
#[derive(Default)]
pub(super) struct LogPosition(Option<(usize, LogEntry)>);

impl ReadLog {
    /// Records that the stream at `position` has read `bytes` from `offset`.
    pub fn record_read(&self, position: &mut LogPosition, offset: u64, bytes: &[u8]) {
        let continued = position.0.take().filter(|(_, entry)| entry.range.end == offset);
        let (index, mut entry) = continued.unwrap_or_else(|| {
            let (mut entries, entry) =
                (self.entries.lock(), LogEntry { range: offset..offset, checksum: 0 });
            // Most files of a job with many have one entry, for which `push` would reserve four.
            if entries.is_empty() {
                entries.reserve_exact(1);
            }
            entries.push(entry.clone());
            (entries.len() - 1, entry)
        });
        let mut hasher = Hasher::new_with_initial(entry.checksum);
        hasher.update(bytes);
        (entry.range.end, entry.checksum) = (offset + bytes.len() as u64, hasher.finalize());
        self.entries.lock()[index] = entry.clone();
        position.0 = Some((index, entry));
    }

    /// Records that `file` is no longer the listed revision.
    pub fn record_change(&self, file: &File) -> io::Result<()> {
        *self.changed_file.lock() = Some(file.try_clone()?);
        Ok(())
    }

    /// Whether all reads are of one version. Only a file that has changed is read again.
    pub fn is_consistent(&self) -> io::Result<bool> {
        let Some(mut file) = self.changed_file.lock().take() else { return Ok(true) };
        let mut buffer = vec![0; BUFFER_LEN];
        for LogEntry { range, checksum } in self.entries.lock().iter() {
            let mut hasher = Hasher::new();
            for offset in range.clone().step_by(BUFFER_LEN) {
                let len = (range.end - offset).min(BUFFER_LEN as u64) as usize;
                let read_len = file.fill_at(offset, &mut buffer[..len])?;
                hasher.update(&buffer[..read_len]);
            }
            if hasher.finalize() != *checksum {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
