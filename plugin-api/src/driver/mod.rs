//! A tool's access to the configuration and the file systems.

pub mod outcome;

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::config::Config;
use crate::host::{HostHandle, parse_number, parse_path};
use crate::{Result, abi};

/// A tool's view of the host. Jobs start with one of its `read` methods.
pub struct Driver<'a> {
    pub(crate) host: HostHandle<'a>,
}

/// An entry of a directory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The directory's path and the entry's name.
    pub path: PathBuf,
    /// A file's length in bytes; `None` for a directory.
    pub len: Option<u64>,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(host: HostHandle<'a>) -> Self {
        Self { host }
    }

    /// The configuration that every job starts from.
    pub fn config(&self) -> Config<'a> {
        Config(self.host)
    }

    /// A path that does not exist yet, and that the host removes when the tool ends.
    pub fn temporary_path(&self) -> Result<PathBuf> {
        Ok(parse_path(&self.host.request(abi::TEMPORARY_PATH, &[])?.concat()))
    }

    /// Fails if `path` would be rejected as a job's output, as when it exists and the user has not
    /// passed `--overwrite`. A chain of jobs calls this first, so as not to fail after all its
    /// work.
    pub fn check_output(&self, path: impl AsRef<OsStr>) -> Result {
        self.host.request(abi::CHECK_OUTPUT, &[encode_path(&path)]).map(drop)
    }

    /// Whether there is a file or directory at `path`.
    pub fn exists(&self, path: impl AsRef<OsStr>) -> Result<bool> {
        Ok(!self.host.request(abi::FILE_EXISTS, &[encode_path(&path)])?.is_empty())
    }

    /// A directory's entries, sorted by name.
    pub fn list(&self, directory: impl AsRef<OsStr>) -> Result<Vec<Entry>> {
        let replies = self.host.request(abi::FILE_LIST, &[encode_path(&directory)])?;
        let entry = |[name, len]: &[Vec<u8>; 2]| Entry {
            path: parse_path(name),
            len: parse_number(len).ok(),
        };
        Ok(replies.as_chunks().0.iter().map(entry).collect())
    }

    /// A file's bytes.
    pub fn read_file(&self, path: impl AsRef<OsStr>) -> Result<Vec<u8>> {
        Ok(self.host.request(abi::FILE_READ, &[encode_path(&path)])?.pop().unwrap_or_default())
    }

    /// Creates or replaces a file, which appears whole or not at all.
    pub fn write_file(&self, path: impl AsRef<OsStr>, contents: impl AsRef<[u8]>) -> Result {
        self.host.request(abi::FILE_WRITE, &[encode_path(&path), contents.as_ref()]).map(drop)
    }

    /// Moves a file or directory. It is an error if `to` exists.
    pub fn rename(&self, from: impl AsRef<OsStr>, to: impl AsRef<OsStr>) -> Result {
        self.host.request(abi::FILE_RENAME, &[encode_path(&from), encode_path(&to)]).map(drop)
    }

    /// Deletes a file, or a directory recursively, and returns whether `path` existed.
    pub fn delete(&self, path: impl AsRef<OsStr>) -> Result<bool> {
        Ok(!self.host.request(abi::FILE_DELETE, &[encode_path(&path)])?.is_empty())
    }
}

fn encode_path(path: &impl AsRef<OsStr>) -> &[u8] {
    path.as_ref().as_encoded_bytes()
}
