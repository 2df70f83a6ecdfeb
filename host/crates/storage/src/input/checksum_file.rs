//! The `.name.crc` file in which Hadoop keeps the checksums of a local file `name`.
//!
//! It holds `crc\0`, the length of a chunk, and the CRC-32 of each chunk, all big-endian.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use mrhost_common::diagnostics::quote_path;

use crate::error::add_path_context;
use crate::file_system::ReadAt;

const MAGIC: [u8; 4] = *b"crc\0";
const HEADER_LEN: u64 = 8;
const CHECKSUM_LEN: usize = size_of::<u32>();
/// Hadoop's default is 512.
const MAX_CHUNK_LEN: usize = 16 << 20;

/// The path of the checksum file for the file at `data_path`.
pub(crate) fn get_checksum_path(data_path: &Path) -> PathBuf {
    let name = data_path.file_name().unwrap_or_default();
    data_path.with_file_name(OsString::from_iter([OsStr::new("."), name, OsStr::new(".crc")]))
}

/// A file whose reads are verified against its checksum file.
pub(super) struct ChecksummedFile {
    data: Box<dyn ReadAt>,
    data_len: u64,
    checksums: File,
    checksum_path: PathBuf,
    chunk_len: usize,
    chunk_buffer: Vec<u8>,
    checksum_buffer: Vec<u8>,
}

impl ChecksummedFile {
    /// Wraps `data`, unless the checksum file is not in Hadoop's format, which Hadoop ignores too.
    pub fn wrap(
        data: Box<dyn ReadAt>,
        data_path: &Path,
        data_len: u64,
    ) -> io::Result<Box<dyn ReadAt>> {
        let checksum_path = get_checksum_path(data_path);
        let mut checksums = File::open(&checksum_path)
            .map_err(|error| add_path_context("open", &checksum_path, error))?;
        let mut header = [[0; 4]; 2];
        checksums.fill_at(0, header.as_flattened_mut())?;
        let chunk_len = u32::from_be_bytes(header[1]) as usize;
        if header[0] != MAGIC || !(1..=MAX_CHUNK_LEN).contains(&chunk_len) {
            return Ok(data);
        }
        let expected_len = HEADER_LEN + data_len.div_ceil(chunk_len as u64) * CHECKSUM_LEN as u64;
        if checksums.metadata()?.len() != expected_len {
            return Err(build_mismatch_error(
                &checksum_path,
                &format!("length of {data_len} bytes"),
            ));
        }
        let (chunk_buffer, checksum_buffer) = Default::default();
        Ok(Box::new(Self {
            data,
            data_len,
            checksums,
            checksum_path,
            chunk_len,
            chunk_buffer,
            checksum_buffer,
        }))
    }
}

impl ReadAt for ChecksummedFile {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let chunk_len = self.chunk_len as u64;
        let first_chunk = offset / chunk_len;
        let start = first_chunk * chunk_len;
        let end = (offset + buffer.len() as u64).next_multiple_of(chunk_len).min(self.data_len);
        self.chunk_buffer.resize(end.saturating_sub(start) as usize, 0);
        let read_len = self.data.fill_at(start, &mut self.chunk_buffer)?;
        let chunks = self.chunk_buffer[..read_len].chunks(self.chunk_len);

        self.checksum_buffer.resize(chunks.len() * CHECKSUM_LEN, 0);
        let checksum_offset = HEADER_LEN + first_chunk * CHECKSUM_LEN as u64;
        self.checksums.fill_at(checksum_offset, &mut self.checksum_buffer)?;
        let mut pairs = chunks.zip(self.checksum_buffer.as_chunks().0);
        if let Some(index) = pairs
            .position(|(chunk, expected)| crc32fast::hash(chunk) != u32::from_be_bytes(*expected))
        {
            let subject = format!("content from byte {}", start + index as u64 * chunk_len);
            return Err(build_mismatch_error(&self.checksum_path, &subject));
        }
        let requested = self.chunk_buffer.get((offset - start) as usize..read_len);
        io::Read::read(&mut requested.unwrap_or_default(), buffer)
    }
}

fn build_mismatch_error(checksum_path: &Path, subject: &str) -> io::Error {
    io::Error::other(format!(
        "its {subject} does not match the checksum file {}; \
         if you changed the input on purpose, delete that file",
        quote_path(checksum_path)
    ))
}
