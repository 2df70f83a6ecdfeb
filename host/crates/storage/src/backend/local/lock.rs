//! File locks, which the operating system releases when their process dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use crate::error::ignore_not_found;
use crate::file_system::DirectoryLock;

/// A local file that this process has locked.
#[derive(Debug)]
pub(crate) struct LockFile {
    _file: File,
    path: PathBuf,
}

impl LockFile {
    /// Creates and locks `path`. Returns `None` if another process locked or deleted it first.
    pub fn create(path: PathBuf) -> io::Result<Option<Self>> {
        let file = ignore_not_found(File::create_new(&path))?;
        // If the file system has no locks, no other process can acquire this one either.
        let is_locked = |file: &File| !matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        let file = file.filter(|file| is_locked(file) && path.exists());
        Ok(file.map(|file| Self { _file: file, path }))
    }

    /// Locks the existing `path`. Returns `None` if its owner is alive, and fails if the file system
    /// has no locks.
    pub fn try_acquire(path: PathBuf) -> io::Result<Option<Self>> {
        // NFS locks a file only if it is open for writing.
        let file = File::options().write(true).open(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file, path })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl DirectoryLock for LockFile {
    fn delete(self: Box<Self>) -> io::Result<()> {
        ignore_not_found(fs::remove_file(&self.path)).map(drop)
    }
}
