//! Opening files whose path the user supplies.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Opens `path` for reading if it is a regular file. Opening a FIFO would block until it has a
/// writer.
pub fn open(path: &Path) -> io::Result<File> {
    ensure_regular_file(&path.metadata()?)?;
    File::open(path)
}

/// Fails unless `metadata` is that of a regular file.
pub fn ensure_regular_file(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_dir() {
        return Err(io::Error::new(
            ErrorKind::IsADirectory,
            "the path is a directory, not a regular file",
        ));
    }
    reject_special_file(metadata)
}

/// Fails unless `metadata` is that of a regular file or a directory.
pub fn reject_special_file(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() || metadata.is_dir() {
        return Ok(());
    }
    let message = "the path is a pipe (FIFO), a socket or a device, not a regular file; \
                   copy its data to a file first";
    Err(io::Error::new(ErrorKind::InvalidInput, message))
}
