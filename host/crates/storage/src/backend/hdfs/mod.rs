//! HDFS, through a native client. No connection or runtime starts until a path is on it.

mod connection;
mod lock;
mod permissions;

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use hdfs_native::{WriteOptions, client, sync};
use mrhost_common::config::Configuration;

use self::connection::{Connection, to_io_error};
use self::permissions::HdfsPath;
use crate::commit::{OutputCommitter, OutputPolicy, RemoteDirectory, RenameCommitter};
use crate::error::ignore_not_found;
use crate::file_system::{
    DeleteMode, DirectoryEntry, DirectoryLock, FileKind, FileStatus, FileSystem, FileWriter,
    ReadAt, RenameMode, Revision, Tree,
};
use crate::platform;

/// Before `fs.permissions.umask-mode` is applied.
const DIRECTORY_MODE: u32 = 0o777;
const PRIVATE_DIRECTORY_MODE: u32 = 0o700;

#[derive(Clone, Debug)]
struct Hdfs(Arc<Connection>);

/// Connects to `root_uri`, such as `hdfs://namenode:8020`.
pub(crate) fn connect(config: &Configuration, root_uri: &str) -> Result<Arc<dyn FileSystem>> {
    Ok(Arc::new(Hdfs(Connection::get_or_open(config, root_uri)?)))
}

impl Hdfs {
    fn client(&self) -> &sync::Client {
        &self.0.client
    }

    /// The path that the NameNode expects for `uri`.
    fn strip_root<'a>(&self, uri: &'a Path) -> io::Result<&'a str> {
        let path = uri.to_str().and_then(|uri| uri.strip_prefix(&self.0.root_uri));
        Ok(path.ok_or(ErrorKind::InvalidFilename)?)
    }

    fn to_hdfs_path(&self, uri: &Path) -> io::Result<HdfsPath<'_>> {
        Ok(HdfsPath { client: self.client(), path: self.strip_root(uri)?.into() })
    }

    fn create_directory_with_mode(&self, uri: &Path, mode: u32) -> io::Result<()> {
        self.client().mkdirs(self.strip_root(uri)?, mode, false).map_err(to_io_error)
    }

    /// Creates the file `path`, which has no scheme, in an existing directory.
    fn create_writer(&self, path: &str) -> io::Result<sync::FileWriter> {
        let options = WriteOptions { create_parent: false, ..WriteOptions::default() };
        self.client().create(path, options).map_err(to_io_error)
    }
}

impl FileSystem for Hdfs {
    fn root_uri(&self) -> Option<&str> {
        Some(&self.0.root_uri)
    }

    fn home_directory(&self) -> &str {
        &self.0.home_directory
    }

    fn get_status(&self, path: &Path) -> io::Result<Option<FileStatus>> {
        let status = self.client().get_file_info(self.strip_root(path)?);
        ignore_not_found(status.map(|status| convert_status(&status)).map_err(to_io_error))
    }

    fn list_directory(
        &self,
        path: &Path,
        filter: &mut dyn FnMut(&OsStr) -> bool,
    ) -> io::Result<Vec<DirectoryEntry>> {
        let path = self.strip_root(path)?;
        let statuses = self.client().list_status(path, false).map_err(to_io_error)?;
        // A file lists as itself.
        if matches!(&statuses[..], [status] if status.path == path) {
            return Err(ErrorKind::NotADirectory.into());
        }
        let entries = statuses.iter().filter_map(|status| {
            let name = OsStr::new(status.path.rsplit('/').next()?);
            filter(name).then(|| (name.into(), Ok(convert_status(status))))
        });
        Ok(entries.collect())
    }

    fn open_file(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(self.client().read(self.strip_root(path)?).map_err(to_io_error)?))
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        let path = self.strip_root(path)?.to_owned();
        let writer = self.create_writer(&path)?;
        Ok(Box::new(HdfsWriter { hdfs: self.clone(), path, writer, is_complete: false }))
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        self.create_directory_with_mode(path, DIRECTORY_MODE)
    }

    fn create_private_directory(&self, path: &Path) -> io::Result<()> {
        self.create_directory_with_mode(path, PRIVATE_DIRECTORY_MODE)
    }

    fn rename(&self, source: &Path, destination: &Path, mode: RenameMode) -> io::Result<()> {
        if mode == RenameMode::Exchange {
            return Err(ErrorKind::Unsupported.into());
        }
        let (source, destination) = (self.strip_root(source)?, self.strip_root(destination)?);
        self.client().rename(source, destination, mode == RenameMode::Replace).map_err(to_io_error)
    }

    fn delete(&self, path: &Path, mode: DeleteMode) -> io::Result<()> {
        // A non-recursive deletion would also accept a file.
        if mode == DeleteMode::EmptyDirectory
            && self.get_status(path)?.is_some_and(|status| status.kind != FileKind::Directory)
        {
            return Err(ErrorKind::NotADirectory.into());
        }
        let result = self.client().delete(self.strip_root(path)?, mode == DeleteMode::Recursive);
        if result.map_err(to_io_error)? { Ok(()) } else { Err(ErrorKind::NotFound.into()) }
    }

    fn begin_output(
        &self,
        config: &Configuration,
        policy: OutputPolicy,
    ) -> Result<Box<dyn OutputCommitter>> {
        RenameCommitter::begin(policy, |staged, _| RemoteDirectory::for_location(config, staged))
    }

    fn create_lock(&self, directory: &Path) -> io::Result<Option<Box<dyn DirectoryLock>>> {
        lock::create(self, self.strip_root(directory)?)
    }

    fn acquire_abandoned_lock(
        &self,
        directory: &Path,
    ) -> io::Result<Option<Box<dyn DirectoryLock>>> {
        lock::acquire_abandoned(self, self.strip_root(directory)?)
    }

    fn copy_permissions(&self, source: &Path, destination: &Path) -> io::Result<()> {
        crate::permissions::copy(&self.to_hdfs_path(source)?, &self.to_hdfs_path(destination)?)
    }

    fn copy_tree_permissions(&self, old: (&Path, &Tree), new: (&Path, &Tree)) -> io::Result<()> {
        let (old_root, new_root) = (self.to_hdfs_path(old.0)?, self.to_hdfs_path(new.0)?);
        crate::permissions::copy_tree((&old_root, old.1), (&new_root, new.1))
    }

    fn import_permissions(&self, local_source: &Path, copy: &Path) -> io::Result<()> {
        let Some(mode) = platform::get_unix_mode(&local_source.metadata()?) else { return Ok(()) };
        self.to_hdfs_path(copy)?.restrict_mode(mode)
    }
}

fn convert_status(status: &client::FileStatus) -> FileStatus {
    let kind = if status.isdir { FileKind::Directory } else { FileKind::File };
    let modified = Some(UNIX_EPOCH + Duration::from_millis(status.modification_time));
    let revision = Revision { len: status.length as u64, modified, file_id: None };
    FileStatus { kind, revision, block_size: status.blocksize.filter(|size| *size > 0) }
}

impl ReadAt for sync::FileReader {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let offset = usize::try_from(offset).unwrap_or(usize::MAX);
        let read_len = buffer.len().min(self.file_length().saturating_sub(offset));
        if read_len > 0 {
            self.read_range_buf(&mut buffer[..read_len], offset).map_err(to_io_error)?;
        }
        Ok(read_len)
    }
}

struct HdfsWriter {
    hdfs: Hdfs,
    path: String,
    writer: sync::FileWriter,
    is_complete: bool,
}

impl Write for HdfsWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for HdfsWriter {
    fn close(&mut self) -> io::Result<()> {
        self.writer.close().map_err(to_io_error).inspect(|()| self.is_complete = true)
    }
}

impl Drop for HdfsWriter {
    fn drop(&mut self) {
        if !self.is_complete {
            _ = self.hdfs.client().delete(&self.path, false);
        }
    }
}
