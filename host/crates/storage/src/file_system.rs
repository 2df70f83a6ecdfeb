//! The interface that each back end implements.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Debug;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use mrhost_common::config::Configuration;

use crate::commit::{OutputCommitter, OutputPolicy};
use crate::path::uri_contains;

/// A store of files and directories.
///
/// Every path is absolute and normalized: a native path for the local file system, and otherwise a
/// URI that starts with [`root_uri`](Self::root_uri). A missing path gives `NotFound`, unless the
/// method returns an `Option`. No method creates parents. The defaults are those of a remote file
/// system without links, permissions or a write cache.
pub trait FileSystem: Debug + Send + Sync {
    /// The scheme and authority, such as `hdfs://namenode:8020`. `None` for the local file system.
    fn root_uri(&self) -> Option<&str>;

    /// The directory below [`root_uri`](Self::root_uri) at which relative paths start.
    fn home_directory(&self) -> &str {
        "/"
    }

    /// Returns the status of `path`, after following links.
    fn get_status(&self, path: &Path) -> io::Result<Option<FileStatus>>;

    /// Returns the status of `path` itself, which is [`FileKind::Link`] for a link.
    fn get_link_status(&self, path: &Path) -> io::Result<Option<FileStatus>> {
        self.get_status(path)
    }

    /// Whether `path` is a symbolic link.
    fn is_link(&self, _path: &Path) -> bool {
        false
    }

    /// Resolves all links in `path`.
    fn get_real_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }

    /// Returns the entries of the directory `path` whose names pass `filter`, in any order.
    fn list_directory(
        &self,
        path: &Path,
        filter: &mut dyn FnMut(&OsStr) -> bool,
    ) -> io::Result<Vec<DirectoryEntry>>;

    /// Opens a file for ranged reads.
    fn open_file(&self, path: &Path) -> io::Result<Box<dyn ReadAt>>;

    /// Creates a file, or fails with `AlreadyExists`. Dropping the writer unclosed deletes the
    /// file.
    fn create_file(&self, path: &Path) -> io::Result<Box<dyn FileWriter>>;

    /// Creates a directory. If one exists, this may succeed or fail with `AlreadyExists`.
    fn create_directory(&self, path: &Path) -> io::Result<()>;

    /// [`create_directory`](Self::create_directory) with access for this user only.
    fn create_private_directory(&self, path: &Path) -> io::Result<()> {
        self.create_directory(path)
    }

    /// Renames `source` to `destination` atomically.
    fn rename(&self, source: &Path, destination: &Path, mode: RenameMode) -> io::Result<()>;

    /// Deletes `path`, and never the target of a link.
    fn delete(&self, path: &Path, mode: DeleteMode) -> io::Result<()>;

    /// Makes the names in each of `directories` durable.
    fn sync_directories(&self, _directories: &[PathBuf]) -> io::Result<()> {
        Ok(())
    }

    /// Starts the output directory that `policy` describes.
    fn begin_output(
        &self,
        config: &Configuration,
        policy: OutputPolicy,
    ) -> Result<Box<dyn OutputCommitter>>;

    /// Creates and locks the lock file of the new `directory`.
    ///
    /// Returns `None` if another process first locked the directory as abandoned.
    fn create_lock(&self, directory: &Path) -> io::Result<Option<Box<dyn DirectoryLock>>>;

    /// Takes over the lock of `directory`, if that is this user's and its owner has died.
    ///
    /// Fails with `NotFound` if the directory has no lock file.
    fn acquire_abandoned_lock(
        &self,
        directory: &Path,
    ) -> io::Result<Option<Box<dyn DirectoryLock>>>;

    /// Gives `destination` the permissions of `source`.
    fn copy_permissions(&self, _source: &Path, _destination: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Makes the directory `new` and its entries no more accessible than `old` and its entries.
    fn copy_tree_permissions(&self, _old: (&Path, &Tree), _new: (&Path, &Tree)) -> io::Result<()> {
        Ok(())
    }

    /// Makes `copy` no more accessible than its `local_source`.
    fn import_permissions(&self, _local_source: &Path, _copy: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Gives `path`, which was moved out of a private directory, the permissions of a new entry.
    fn inherit_permissions(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Fails if this user is known to lack the right to delete entries of `directory`.
    fn check_writable(&self, _directory: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Fails if `path`, which exists, must never be deleted, such as the root or the home
    /// directory.
    fn ensure_not_protected(&self, path: &Path) -> Result<()> {
        let (root_uri, uri) = (self.root_uri().unwrap_or_default(), path.to_string_lossy());
        ensure!(!uri_contains(&uri, root_uri), "it is the root of a file system");
        let home_uri = format!("{root_uri}{}", self.home_directory());
        ensure!(!uri_contains(&uri, &home_uri), "it is or contains your home directory");
        Ok(())
    }

    /// Returns the first of `paths`, which may be on any file system, that is under `directory`.
    fn find_contained_path<'a>(
        &self,
        directory: &Path,
        paths: &'a [PathBuf],
    ) -> io::Result<Option<&'a PathBuf>> {
        let uri = directory.to_string_lossy();
        Ok(paths.iter().find(|path| uri_contains(&uri, &path.to_string_lossy())))
    }
}

/// The metadata of a path.
#[derive(Clone, Copy, Debug)]
pub struct FileStatus {
    /// The type of the entry.
    pub kind: FileKind,
    /// The length and version.
    pub revision: Revision,
    /// The size of a file's blocks, on a distributed file system.
    pub block_size: Option<u64>,
}

/// The type of a directory entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link that was not followed.
    Link,
    /// A pipe, a socket or a device.
    Other,
}

/// The metadata that changes when a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision {
    /// The length in bytes.
    pub len: u64,
    /// The modification time.
    pub modified: Option<SystemTime>,
    /// The inode, where the file system exposes one.
    pub file_id: Option<u64>,
}

/// A name and its status after following links, which is `NotFound` for a dangling link.
pub type DirectoryEntry = (OsString, io::Result<FileStatus>);

/// The relative paths under a directory, and their kinds. A directory precedes its entries.
pub type Tree = BTreeMap<PathBuf, FileKind>;

/// What a rename does with an existing destination.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RenameMode {
    /// Fails with `AlreadyExists`.
    NoReplace,
    /// Replaces a file.
    Replace,
    /// Swaps the two paths, or fails with `Unsupported`.
    Exchange,
}

/// What a deletion expects at its path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeleteMode {
    /// Anything but a directory.
    File,
    /// An empty directory. Anything else is an error.
    EmptyDirectory,
    /// A directory with all of its entries.
    Recursive,
}

/// A file that is open for ranged reads.
pub trait ReadAt: Send {
    /// Reads from `offset`, and returns the byte count, which is 0 only at the end of the file.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    /// Reads from `offset` until `buffer` is full or the file ends, and returns the byte count.
    fn fill_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled_len = 0;
        while filled_len < buffer.len() {
            match self.read_at(offset + filled_len as u64, &mut buffer[filled_len..])? {
                0 => break,
                read_len => filled_len += read_len,
            }
        }
        Ok(filled_len)
    }
}

/// A file that is open for writing. Dropping it without a successful `close` aborts it.
pub trait FileWriter: Write + Send {
    /// Completes the file, and makes its content durable.
    fn close(&mut self) -> io::Result<()>;
}

/// Proof that a directory's owner is alive. Dropping it leaves the directory abandoned.
pub trait DirectoryLock: Debug + Send + Sync {
    /// Deletes the lock file, and releases the lock.
    fn delete(self: Box<Self>) -> io::Result<()>;
}
