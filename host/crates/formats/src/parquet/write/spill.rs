//! Stores any number of growing byte sequences in one spill file, and thus one file descriptor.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::{create_spill_file, read_exact_at, write_all_at};
use parking_lot::Mutex;
use zlib_rs::crc32::crc32;

const EXTENT_BYTES: usize = 64 << 10;

/// A file of equal extents, which are reused. It is created at the first write.
pub(super) struct SpillFile {
    directory: PathBuf,
    file: OnceLock<File>,
    allocator: Mutex<ExtentAllocator>,
}

#[derive(Default)]
struct ExtentAllocator {
    free_offsets: Vec<u64>,
    end_offset: u64,
}

impl SpillFile {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, file: OnceLock::new(), allocator: Mutex::default() }
    }

    fn get_or_create_file(&self) -> io::Result<&File> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let file = create_spill_file(&self.directory)?;
        Ok(self.file.get_or_init(|| file))
    }

    fn allocate_extent(&self) -> u64 {
        let mut allocator = self.allocator.lock();
        allocator.free_offsets.pop().unwrap_or_else(|| {
            allocator.end_offset += EXTENT_BYTES as u64;
            allocator.end_offset - EXTENT_BYTES as u64
        })
    }

    fn format_error_context(&self) -> String {
        format!("cannot spill into {}; see mrhost.tmp.dir", quote_path(&self.directory))
    }
}

/// One sequence of bytes in a [`SpillFile`]. Its extents are freed on drop.
pub(super) struct SpilledBytes {
    file: Arc<SpillFile>,
    extent_offsets: Vec<u64>,
    len: usize,
    checksum: u32,
}

impl SpilledBytes {
    pub fn new(file: &Arc<SpillFile>) -> Self {
        Self { file: Arc::clone(file), extent_offsets: Vec::new(), len: 0, checksum: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.checksum = crc32(self.checksum, bytes);
        while !bytes.is_empty() {
            let used_len = self.len % EXTENT_BYTES;
            if used_len == 0 {
                self.extent_offsets.push(self.file.allocate_extent());
            }
            let offset = self.extent_offsets[self.len / EXTENT_BYTES] + used_len as u64;
            let (head, rest) = bytes.split_at(bytes.len().min(EXTENT_BYTES - used_len));
            let result =
                self.file.get_or_create_file().and_then(|file| write_all_at(file, head, offset));
            result.with_context(|| self.file.format_error_context())?;
            (self.len, bytes) = (self.len + head.len(), rest);
        }
        Ok(())
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len];
        for (extent, &offset) in bytes.chunks_mut(EXTENT_BYTES).zip(&self.extent_offsets) {
            let result =
                self.file.get_or_create_file().and_then(|file| read_exact_at(file, extent, offset));
            result.with_context(|| self.file.format_error_context())?;
        }
        ensure!(
            crc32(0, &bytes) == self.checksum,
            "a spill file is corrupt: its checksum does not match"
        );
        Ok(bytes)
    }
}

impl Drop for SpilledBytes {
    fn drop(&mut self) {
        self.file.allocator.lock().free_offsets.append(&mut self.extent_offsets);
    }
}
