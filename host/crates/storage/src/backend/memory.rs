//! A file system in memory, for tests of the code above [`FileSystem`].

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::Result;
use mrhost_common::config::Configuration;
use parking_lot::Mutex;

use crate::commit::{OutputCommitter, OutputPolicy, RemoteDirectory, RenameCommitter};
use crate::file_system::{
    DeleteMode, DirectoryEntry, DirectoryLock, FileKind, FileStatus, FileSystem, FileWriter,
    ReadAt, RenameMode, Revision,
};
use crate::location::Location;
use crate::names::LOCK_FILE;

const ROOT_URI: &str = "memory://test";

#[derive(Clone, Debug)]
struct MemoryFileSystem(Arc<Mutex<BTreeMap<PathBuf, Node>>>);

#[derive(Clone, Debug)]
enum Node {
    Directory,
    File(Vec<u8>),
    /// An empty file that is locked while the reference is alive.
    Lock(Weak<()>),
}

impl Node {
    fn to_status(&self) -> FileStatus {
        let (kind, len) = match self {
            Self::Directory => (FileKind::Directory, 0),
            Self::File(content) => (FileKind::File, content.len() as u64),
            Self::Lock(_) => (FileKind::File, 0),
        };
        let revision = Revision { len, modified: None, file_id: None };
        FileStatus { kind, revision, block_size: None }
    }
}

/// Returns the root of a new, empty file system.
pub(crate) fn create_root() -> Location {
    let nodes = BTreeMap::from([(ROOT_URI.into(), Node::Directory)]);
    Location::from_remote_path(Arc::new(MemoryFileSystem(Arc::new(nodes.into()))), "/")
}

fn check_parent(nodes: &BTreeMap<PathBuf, Node>, path: &Path) -> io::Result<()> {
    match path.parent().and_then(|parent| nodes.get(parent)) {
        Some(Node::Directory) => Ok(()),
        _ => Err(ErrorKind::NotFound.into()),
    }
}

impl MemoryFileSystem {
    fn insert(&self, path: &Path, node: Node) -> io::Result<()> {
        let mut nodes = self.0.lock();
        if nodes.contains_key(path) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        check_parent(&nodes, path).map(|()| _ = nodes.insert(path.into(), node))
    }

    fn to_lock(&self, path: PathBuf, owner: Arc<()>) -> Option<Box<dyn DirectoryLock>> {
        Some(Box::new(MemoryLock { file_system: self.clone(), path, _owner: owner }))
    }
}

impl FileSystem for MemoryFileSystem {
    fn root_uri(&self) -> Option<&str> {
        Some(ROOT_URI)
    }

    fn get_status(&self, path: &Path) -> io::Result<Option<FileStatus>> {
        Ok(self.0.lock().get(path).map(Node::to_status))
    }

    fn list_directory(
        &self,
        path: &Path,
        filter: &mut dyn FnMut(&OsStr) -> bool,
    ) -> io::Result<Vec<DirectoryEntry>> {
        let nodes = self.0.lock();
        nodes.get(path).ok_or(ErrorKind::NotFound)?;
        let children = nodes.iter().filter(|(child, _)| child.parent() == Some(path));
        let named = children.filter_map(|(child, node)| Some((child.file_name()?, node)));
        let selected = named.filter(|(name, _)| filter(name));
        Ok(selected.map(|(name, node)| (name.into(), Ok(node.to_status()))).collect())
    }

    fn open_file(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        match self.0.lock().get(path) {
            Some(Node::File(content)) => Ok(Box::new(MemoryReader(content.clone()))),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        self.insert(path, Node::File(Vec::new()))?;
        let (file_system, path) = (self.clone(), path.into());
        Ok(Box::new(MemoryWriter { file_system, path, is_complete: false }))
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        self.insert(path, Node::Directory)
    }

    fn rename(&self, source: &Path, destination: &Path, mode: RenameMode) -> io::Result<()> {
        let mut nodes = self.0.lock();
        nodes.get(source).ok_or(ErrorKind::NotFound)?;
        check_parent(&nodes, destination)?;
        match (mode, nodes.get(destination)) {
            (RenameMode::Exchange, _) => return Err(ErrorKind::Unsupported.into()),
            (_, None) | (RenameMode::Replace, Some(Node::File(_))) => {}
            _ => return Err(ErrorKind::AlreadyExists.into()),
        }
        let moved = Vec::from_iter(nodes.extract_if(.., |path, _| path.starts_with(source)));
        for (path, node) in moved {
            let mut new_path = destination.to_owned();
            new_path.extend(path.strip_prefix(source).unwrap());
            nodes.insert(new_path, node);
        }
        Ok(())
    }

    fn delete(&self, path: &Path, mode: DeleteMode) -> io::Result<()> {
        let mut nodes = self.0.lock();
        let is_directory = matches!(nodes.get(path).ok_or(ErrorKind::NotFound)?, Node::Directory);
        let has_entries = nodes.keys().any(|child| child.parent() == Some(path));
        if mode == DeleteMode::EmptyDirectory && (has_entries || !is_directory) {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        nodes.retain(|entry, _| !entry.starts_with(path));
        Ok(())
    }

    fn begin_output(
        &self,
        config: &Configuration,
        policy: OutputPolicy,
    ) -> Result<Box<dyn OutputCommitter>> {
        RenameCommitter::begin(policy, |staged, _| RemoteDirectory::for_location(config, staged))
    }

    fn create_lock(&self, directory: &Path) -> io::Result<Option<Box<dyn DirectoryLock>>> {
        let (path, owner) = (directory.join(LOCK_FILE), Arc::new(()));
        let is_created = self.insert(&path, Node::Lock(Arc::downgrade(&owner))).is_ok();
        Ok(self.to_lock(path, owner).filter(|_| is_created))
    }

    fn acquire_abandoned_lock(
        &self,
        directory: &Path,
    ) -> io::Result<Option<Box<dyn DirectoryLock>>> {
        let (path, owner) = (directory.join(LOCK_FILE), Arc::new(()));
        match self.0.lock().get_mut(&path).ok_or(ErrorKind::NotFound)? {
            Node::Lock(old_owner) if old_owner.strong_count() == 0 => {
                *old_owner = Arc::downgrade(&owner);
                Ok(self.to_lock(path, owner))
            }
            _ => Ok(None),
        }
    }
}

struct MemoryReader(Vec<u8>);

impl ReadAt for MemoryReader {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get(offset as usize..).unwrap_or_default().read(buffer)
    }
}

struct MemoryWriter {
    file_system: MemoryFileSystem,
    path: PathBuf,
    is_complete: bool,
}

impl Write for MemoryWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.file_system.0.lock().get_mut(&self.path) {
            Some(Node::File(content)) => content.write(bytes),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for MemoryWriter {
    fn close(&mut self) -> io::Result<()> {
        self.file_system.get_status(&self.path)?.ok_or(ErrorKind::NotFound)?;
        self.is_complete = true;
        Ok(())
    }
}

impl Drop for MemoryWriter {
    fn drop(&mut self) {
        if !self.is_complete {
            _ = self.file_system.delete(&self.path, DeleteMode::File);
        }
    }
}

#[derive(Debug)]
struct MemoryLock {
    file_system: MemoryFileSystem,
    path: PathBuf,
    _owner: Arc<()>,
}

impl DirectoryLock for MemoryLock {
    fn delete(self: Box<Self>) -> io::Result<()> {
        self.file_system.0.lock().remove(&self.path);
        Ok(())
    }
}

mod tests {
    crate::define_contract_tests!(|_, test| test(&super::create_root()));
}
