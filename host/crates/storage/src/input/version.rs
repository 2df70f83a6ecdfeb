//! Detects an input that is replaced or rewritten while a job reads it. Appending is allowed.

use std::io;
use std::time::Duration;

use crate::file_system::{ReadAt, Revision};

/// The length of each sample of a file's content.
const SAMPLE_LEN: u64 = 1 << 10;
/// A file gets one more sample for this many bytes.
const BYTES_PER_SAMPLE: u64 = 4 << 20;
const MAX_SAMPLE_COUNT: u64 = 16;
/// An append updates the modification time before the length. This is the time allowed between.
const APPEND_DELAY: Duration = Duration::from_millis(100);

/// A file as a job listed it.
///
/// Metadata cannot distinguish an append from a rewrite with longer content, so this also has a
/// checksum of samples of the content.
#[derive(Clone, Copy, Debug)]
pub(super) struct Version {
    pub revision: Revision,
    sample_count: u8,
    checksum: u32,
}

impl Version {
    /// A remote sample costs a round trip, so `is_remote` limits them to the end of the file.
    pub fn capture(revision: Revision, is_remote: bool, file: &mut dyn ReadAt) -> io::Result<Self> {
        let local_count = (3 + revision.len / BYTES_PER_SAMPLE).min(MAX_SAMPLE_COUNT);
        let sample_count = if is_remote { 1 } else { local_count as u8 };
        let checksum = compute_checksum(file, revision.len, sample_count)?;
        Ok(Self { revision, sample_count, checksum })
    }

    /// Fails unless `file` is this version, with or without appended bytes. Returns its revision.
    pub fn verify(
        &self,
        get_revision: impl Fn() -> io::Result<Revision>,
        file: &mut dyn ReadAt,
    ) -> io::Result<Revision> {
        let (listed, mut current) = (self.revision, get_revision()?);
        if current.modified != listed.modified && current.len == listed.len {
            std::thread::sleep(APPEND_DELAY);
            current = get_revision()?;
        }
        // Some network file systems renumber a file, so a new id alone proves nothing.
        let is_modified = current.modified != listed.modified;
        let change: String = if is_modified && current.file_id != listed.file_id {
            "replaced".into()
        } else if current.len < listed.len {
            format!("truncated from {} to {} bytes", listed.len, current.len)
        } else if is_modified && current.len == listed.len
            || compute_checksum(file, listed.len, self.sample_count)? != self.checksum
        {
            "rewritten".into()
        } else {
            return Ok(current);
        };
        Err(build_change_error(&change))
    }
}

pub(super) fn build_change_error(change: &str) -> io::Error {
    io::Error::other(format!("it was {change} after the job started; run the job again"))
}

/// Checksums evenly spaced samples of the first `len` bytes. The last sample ends at `len`.
fn compute_checksum(file: &mut dyn ReadAt, len: u64, sample_count: u8) -> io::Result<u32> {
    let last_index = u64::from(sample_count) - 1;
    // A short file is one sample, which takes one read.
    let is_short = len <= SAMPLE_LEN * (last_index + 1);
    let (sample_len, last_index) = if is_short { (len, 0) } else { (SAMPLE_LEN, last_index) };
    let (mut hasher, mut sample) = (crc32fast::Hasher::new(), vec![0; sample_len as usize]);
    let last_offset = len - sample_len;
    for index in 0..=last_index {
        let offset = last_offset - last_offset / last_index.max(1) * (last_index - index);
        let read_len = file.fill_at(offset, &mut sample)?;
        hasher.update(&sample[..read_len]);
    }
    Ok(hasher.finalize())
}
