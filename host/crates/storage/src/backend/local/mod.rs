//! The file system of this machine.

mod direct;
mod lock;
mod output;
mod output_file;
mod protected;
mod sync;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use mrhost_common::config::Configuration;

pub(crate) use self::lock::LockFile;
use self::output::LocalOutputFiles;
use crate::commit::{OutputCommitter, OutputPolicy, RenameCommitter};
use crate::error::ignore_not_found;
use crate::file_system::{
    DeleteMode, DirectoryEntry, DirectoryLock, FileKind, FileStatus, FileSystem, FileWriter,
    ReadAt, RenameMode, Revision, Tree,
};
use crate::location::Location;
use crate::names::{LOCK_FILE, is_in_scratch_directory};
use crate::{permissions, platform};

#[derive(Debug)]
struct LocalFileSystem {
    /// Whether closing a file syncs it.
    syncs_files: bool,
}

impl Location {
    /// The location of the absolute local `path`.
    pub fn local(path: PathBuf) -> Self {
        Self::from_parts(Arc::new(LocalFileSystem { syncs_files: true }), path)
    }

    /// [`Self::local`] for files that need not survive a power failure.
    pub(crate) fn local_unsynced(path: PathBuf) -> Self {
        Self::from_parts(Arc::new(LocalFileSystem { syncs_files: false }), path)
    }
}

impl FileSystem for LocalFileSystem {
    fn root_uri(&self) -> Option<&str> {
        None
    }

    fn get_status(&self, path: &Path) -> io::Result<Option<FileStatus>> {
        ignore_not_found(path.metadata().map(FileStatus::from))
    }

    fn get_link_status(&self, path: &Path) -> io::Result<Option<FileStatus>> {
        ignore_not_found(path.symlink_metadata().map(FileStatus::from))
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }

    fn get_real_path(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn list_directory(
        &self,
        path: &Path,
        filter: &mut dyn FnMut(&OsStr) -> bool,
    ) -> io::Result<Vec<DirectoryEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = entry.file_name();
            if filter(&name) {
                entries.push((name, platform::get_target_metadata(&entry).map(FileStatus::from)));
            }
        }
        Ok(entries)
    }

    fn open_file(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(File::open(path)?))
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        let (file, syncs) = (Some(File::create_new(path)?), self.syncs_files);
        Ok(Box::new(LocalFileWriter { file, path: path.into(), syncs, is_complete: false }))
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn create_private_directory(&self, path: &Path) -> io::Result<()> {
        platform::create_private_directory(path)
    }

    fn rename(&self, source: &Path, destination: &Path, mode: RenameMode) -> io::Result<()> {
        match mode {
            RenameMode::NoReplace => platform::rename_no_replace(source, destination),
            RenameMode::Replace => platform::rename(source, destination),
            RenameMode::Exchange => platform::exchange(source, destination),
        }
    }

    fn delete(&self, path: &Path, mode: DeleteMode) -> io::Result<()> {
        match mode {
            DeleteMode::File => platform::remove_file_or_link(path),
            DeleteMode::EmptyDirectory => fs::remove_dir(path),
            DeleteMode::Recursive => fs::remove_dir_all(path),
        }
    }

    fn sync_directories(&self, directories: &[PathBuf]) -> io::Result<()> {
        sync::sync_directories(directories)
    }

    fn begin_output(
        &self,
        _: &Configuration,
        policy: OutputPolicy,
    ) -> Result<Box<dyn OutputCommitter>> {
        RenameCommitter::begin(policy, |staged, policy| Ok(LocalOutputFiles::new(staged, policy)))
    }

    fn create_lock(&self, directory: &Path) -> io::Result<Option<Box<dyn DirectoryLock>>> {
        Ok(LockFile::create(directory.join(LOCK_FILE))?.map(|lock| Box::new(lock) as _))
    }

    fn acquire_abandoned_lock(
        &self,
        directory: &Path,
    ) -> io::Result<Option<Box<dyn DirectoryLock>>> {
        let metadata = directory.symlink_metadata()?;
        if !metadata.is_dir() || !platform::is_owned_by_user(&metadata) {
            return Ok(None);
        }
        Ok(LockFile::try_acquire(directory.join(LOCK_FILE))?.map(|lock| Box::new(lock) as _))
    }

    fn copy_permissions(&self, source: &Path, destination: &Path) -> io::Result<()> {
        permissions::copy(source, destination)
    }

    fn copy_tree_permissions(&self, old: (&Path, &Tree), new: (&Path, &Tree)) -> io::Result<()> {
        permissions::copy_tree(old, new)
    }

    fn import_permissions(&self, local_source: &Path, copy: &Path) -> io::Result<()> {
        // The group and ACL of temporary data are those of the scratch root, not the user's choice.
        if is_in_scratch_directory(local_source) {
            return fs::set_permissions(copy, local_source.metadata()?.permissions());
        }
        permissions::copy(local_source, copy)
    }

    fn inherit_permissions(&self, path: &Path) -> io::Result<()> {
        platform::inherit_permissions(path)
    }

    fn check_writable(&self, directory: &Path) -> io::Result<()> {
        platform::check_writable(directory)
    }

    fn ensure_not_protected(&self, path: &Path) -> Result<()> {
        protected::ensure_not_protected(path)
    }

    fn find_contained_path<'a>(
        &self,
        directory: &Path,
        paths: &'a [PathBuf],
    ) -> io::Result<Option<&'a PathBuf>> {
        let real_directory = directory.canonicalize()?;
        let is_inside = |path: &Path| {
            path.canonicalize().is_ok_and(|real_path| real_path.starts_with(&real_directory))
        };
        // Every ancestor counts, since a path may lead through a link in `directory`.
        let mut visited = BTreeSet::new();
        Ok(paths.iter().find(|path| {
            path.ancestors().take_while(|ancestor| visited.insert(*ancestor)).any(is_inside)
        }))
    }
}

impl From<&Metadata> for Revision {
    fn from(metadata: &Metadata) -> Self {
        let (len, modified) = (metadata.len(), metadata.modified().ok());
        Self { len, modified, file_id: platform::get_file_id(metadata) }
    }
}

impl From<Metadata> for FileStatus {
    fn from(metadata: Metadata) -> Self {
        let kind = match metadata.file_type() {
            file_type if file_type.is_file() => FileKind::File,
            file_type if file_type.is_dir() => FileKind::Directory,
            file_type if file_type.is_symlink() => FileKind::Link,
            _ => FileKind::Other,
        };
        Self { kind, revision: Revision::from(&metadata), block_size: None }
    }
}

impl ReadAt for &File {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        platform::read_at(self, buffer, offset)
    }
}

impl ReadAt for File {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        platform::read_at(self, buffer, offset)
    }
}

struct LocalFileWriter {
    /// `None` after `close`.
    file: Option<File>,
    path: PathBuf,
    syncs: bool,
    is_complete: bool,
}

impl Write for LocalFileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_mut().ok_or(ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for LocalFileWriter {
    fn close(&mut self) -> io::Result<()> {
        let file = self.file.take().ok_or(ErrorKind::BrokenPipe)?;
        if self.syncs {
            file.sync_all()?;
        }
        platform::close(file).inspect(|()| self.is_complete = true)
    }
}

impl Drop for LocalFileWriter {
    fn drop(&mut self) {
        if !self.is_complete {
            drop(self.file.take());
            _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::TestDirectory;

    crate::define_contract_tests!(|_, test| {
        test(&crate::Location::local(TestDirectory::create(&[]).join("")));
    });
}
