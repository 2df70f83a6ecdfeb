//! The lock of a temporary directory on HDFS.
//!
//! The owner keeps the directory's lock file open for writing, and so holds its lease. The NameNode
//! lets another client append to the file only once it is closed, or the lease has not been renewed
//! for 60 seconds.
//!
//! A lease cannot distinguish a dead owner from a suspended one, and is slow to expire. So the
//! owner also locks a file in the system's temporary directory. A process that finds this local
//! lock trusts it instead of the lease.

use std::fmt::{self, Debug};
use std::path::PathBuf;
use std::{env, io};

use hdfs_native::sync::FileWriter;

use super::Hdfs;
use super::connection::to_io_error;
use crate::backend::local::LockFile;
use crate::error::ignore_not_found;
use crate::file_system::DirectoryLock;
use crate::names::{LOCK_FILE, SCRATCH_PREFIX, STAGING_PREFIX};
use crate::platform;
use crate::temp_directory::{DATA_DIR, RANDOM_SUFFIX_LEN};

struct HdfsLock {
    hdfs: Hdfs,
    directory: String,
    /// `None` if the local lock has proved the owner dead, whose lease may not have expired.
    lease: Option<FileWriter>,
    local_lock: Option<LockFile>,
}

fn get_lock_path(directory: &str) -> String {
    format!("{directory}/{LOCK_FILE}")
}

/// The name of `directory` is random, so it identifies the owner. The host's name keeps apart
/// machines that share a temporary directory but not its locks.
fn get_local_lock_path(directory: &str) -> PathBuf {
    let name = directory.rsplit('/').next().unwrap_or_default();
    let host_name = whoami::hostname().unwrap_or_default();
    env::temp_dir().join(format!(".{}.{host_name}.lock", name.trim_start_matches('.')))
}

pub(super) fn create(hdfs: &Hdfs, directory: &str) -> io::Result<Option<Box<dyn DirectoryLock>>> {
    let Some(lease) = ignore_not_found(hdfs.create_writer(&get_lock_path(directory)))? else {
        return Ok(None);
    };
    let (hdfs, directory) = (hdfs.clone(), directory.to_owned());
    let mut lock = HdfsLock { hdfs, directory, lease: Some(lease), local_lock: None };
    match LockFile::create(get_local_lock_path(&lock.directory)) {
        Ok(None) if env::temp_dir().is_dir() => return Ok(None),
        // Without a writable temporary directory, the lease alone protects `directory`.
        result => lock.local_lock = result.ok().flatten(),
    }
    Ok(Some(Box::new(lock)))
}

pub(super) fn acquire_abandoned(
    hdfs: &Hdfs,
    directory: &str,
) -> io::Result<Option<Box<dyn DirectoryLock>>> {
    let status =
        hdfs.client().get_file_info(directory).map_err(to_io_error).inspect_err(|error| {
            // The client's JVM deletes the directories of an application that it kills.
            if error.kind() == io::ErrorKind::NotFound
                && let Ok(Some(local_lock)) = acquire_local_lock(directory)
            {
                _ = Box::new(local_lock).delete();
            }
        })?;
    if !status.isdir || status.owner != hdfs.0.user_name {
        return Ok(None);
    }
    let (lease, local_lock) = match acquire_local_lock(directory) {
        Ok(None) => return Ok(None),
        Ok(local_lock) => (None, local_lock),
        Err(_) => match hdfs.client().append(&get_lock_path(directory)).map_err(to_io_error) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            Err(error)
                if error.kind() == io::ErrorKind::NotFound && is_recreated(hdfs, directory) =>
            {
                (Some(hdfs.create_writer(&get_lock_path(directory))?), None)
            }
            result => (Some(result?), None),
        },
    };
    let (hdfs, directory) = (hdfs.clone(), directory.into());
    Ok(Some(Box::new(HdfsLock { hdfs, directory, lease, local_lock })))
}

/// `None` if the owner is alive. Fails if this machine has no lock that could tell.
fn acquire_local_lock(directory: &str) -> io::Result<Option<LockFile>> {
    let path = get_local_lock_path(directory);
    let metadata = path.symlink_metadata()?;
    // A lock file is empty, unlike a hard link that another user has made to a file of ours.
    if !metadata.is_file() || !platform::is_owned_by_user(&metadata) || metadata.len() > 0 {
        return Err(io::ErrorKind::NotFound.into());
    }
    LockFile::try_acquire(path)
}

/// Whether the tasks of a dead client have created `directory` again, which then has no lock file.
/// An owner creates that file before [`DATA_DIR`], and deletes it afterwards.
fn is_recreated(hdfs: &Hdfs, directory: &str) -> bool {
    let name = directory.rsplit('/').next().unwrap_or_default();
    let suffix =
        [STAGING_PREFIX, SCRATCH_PREFIX].iter().find_map(|prefix| name.strip_prefix(prefix));
    suffix.is_some_and(|suffix| suffix.len() == RANDOM_SUFFIX_LEN)
        && hdfs.client().get_file_info(&format!("{directory}/{DATA_DIR}")).is_ok()
}

impl DirectoryLock for HdfsLock {
    fn delete(mut self: Box<Self>) -> io::Result<()> {
        self.hdfs.client().delete(&get_lock_path(&self.directory), false).map_err(to_io_error)?;
        // The deletion has ended the lease.
        self.lease = None;
        Ok(())
    }
}

impl Drop for HdfsLock {
    fn drop(&mut self) {
        if let Some(lease) = &mut self.lease {
            _ = lease.close();
        }
        if let Some(local_lock) = self.local_lock.take() {
            _ = Box::new(local_lock).delete();
        }
    }
}

impl Debug for HdfsLock {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("HdfsLock").field(&self.directory).finish()
    }
}
