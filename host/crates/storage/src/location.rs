//! A file system and a path on it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::error::ignore_not_found;
use crate::file_system::{DeleteMode, FileKind, FileStatus, FileSystem, RenameMode};

/// Far above the size of the longest journal.
const MAX_TEXT_LEN: u64 = 1 << 30;

/// An absolute path on a [`FileSystem`]. It need not exist.
#[derive(Clone, Debug)]
pub struct Location {
    file_system: Arc<dyn FileSystem>,
    /// A native path or a URI. Only the URI of a root ends in a slash.
    path: PathBuf,
}

impl Location {
    pub(crate) fn from_parts(file_system: Arc<dyn FileSystem>, path: PathBuf) -> Self {
        Self { file_system, path }
    }

    /// Resolves the `/`-separated `path` on a remote file system, from its home if it is relative.
    pub(crate) fn from_remote_path(file_system: Arc<dyn FileSystem>, path: &str) -> Self {
        let start = if path.starts_with('/') { "" } else { file_system.home_directory() };
        let mut names = Vec::new();
        for name in start.split('/').chain(path.split('/')) {
            match name {
                "" | "." => {}
                ".." => _ = names.pop(),
                name => names.push(name),
            }
        }
        let uri = format!("{}/{}", file_system.root_uri().unwrap_or_default(), names.join("/"));
        Self { file_system, path: uri.into() }
    }

    /// The file system that it is on.
    pub fn file_system(&self) -> &dyn FileSystem {
        &*self.file_system
    }

    /// Whether it is on this machine's file system.
    pub fn is_local(&self) -> bool {
        self.file_system.root_uri().is_none()
    }

    /// The form that messages and stages get: a native path if it is local, and otherwise a URI.
    pub fn as_path(&self) -> &Path {
        &self.path
    }

    /// The part of a remote URI after its authority.
    pub(crate) fn remote_path(&self) -> Option<&str> {
        self.path.to_str()?.strip_prefix(self.file_system.root_uri()?)
    }

    /// The URI as Hadoop's `Path` parses it, so without escapes.
    pub fn to_uri(&self) -> OsString {
        if !self.is_local() {
            return self.as_path().into();
        }
        let Some(path) = self.path.to_str().map(|path| path.replace(MAIN_SEPARATOR, "/")) else {
            return OsString::from_iter(["file:".as_ref(), self.path.as_os_str()]);
        };
        // A share's `//server/name` needs an empty host before it, and a drive needs a slash.
        let prefix = match path.as_bytes() {
            [b'/', b'/', ..] => "//",
            [b'/', ..] => "",
            _ => "/",
        };
        format!("file:{prefix}{path}").into()
    }

    /// The entry `name` of this directory. Fails if the file system cannot represent `name`.
    pub fn child(&self, name: &OsStr) -> Result<Self> {
        if self.is_local() {
            return Ok(self.with_path(self.path.join(name)));
        }
        Ok(self.join(name.to_str().context("the name is not UTF-8")?))
    }

    /// [`Self::child`] for a `/`-separated `relative_path` that is known to be UTF-8.
    pub(crate) fn join(&self, relative_path: &str) -> Self {
        match self.remote_path() {
            Some(path) => self.with_remote_path(&format!("{path}/{relative_path}")),
            None => self.with_path(self.path.join(relative_path)),
        }
    }

    /// The directory that contains it. `None` for a root.
    pub(crate) fn parent(&self) -> Option<Self> {
        match self.remote_path() {
            Some("/") => None,
            Some(_) => Some(self.join("..")),
            None => self.path.parent().map(|parent| self.with_path(parent.into())),
        }
    }

    /// The last component, which is empty for a root.
    pub(crate) fn name(&self) -> &OsStr {
        match self.remote_path() {
            Some(path) => path.rsplit('/').next().unwrap_or_default().as_ref(),
            None => self.path.file_name().unwrap_or_default(),
        }
    }

    pub(crate) fn with_path(&self, path: PathBuf) -> Self {
        Self::from_parts(Arc::clone(&self.file_system), path)
    }

    pub(crate) fn with_remote_path(&self, path: &str) -> Self {
        Self::from_remote_path(Arc::clone(&self.file_system), path)
    }

    pub(crate) fn is_same_file_system(&self, other: &Self) -> bool {
        self.file_system.root_uri() == other.file_system.root_uri()
    }

    pub(crate) fn is_link(&self) -> bool {
        self.file_system.is_link(&self.path)
    }

    pub(crate) fn get_status(&self) -> io::Result<Option<FileStatus>> {
        self.file_system.get_status(&self.path)
    }

    pub(crate) fn get_link_status(&self) -> io::Result<Option<FileStatus>> {
        self.file_system.get_link_status(&self.path)
    }

    /// Returns the entries of this directory whose names pass `filter`, sorted by name.
    pub(crate) fn list_entries(
        &self,
        mut filter: impl FnMut(&OsStr) -> bool,
    ) -> io::Result<Vec<(Self, io::Result<FileStatus>)>> {
        let mut entries = self.file_system.list_directory(&self.path, &mut filter)?;
        entries.sort_by(|(first, _), (second, _)| first.cmp(second));
        let locate = |name: OsString| self.child(&name).map_err(io::Error::other);
        entries.into_iter().map(|(name, status)| Ok((locate(name)?, status))).collect()
    }

    /// The content of one of mrhost's own files, which are text.
    pub(crate) fn read_text_if_exists(&self) -> io::Result<Option<String>> {
        let Some(status) = self.get_status()? else { return Ok(None) };
        if status.kind != FileKind::File || status.revision.len > MAX_TEXT_LEN {
            return Err(io::Error::other("it is not a file that mrhost has written"));
        }
        let mut content = vec![0; status.revision.len as usize];
        let file = self.file_system.open_file(&self.path);
        let len = ignore_not_found(file.and_then(|mut file| file.fill_at(0, &mut content)))?;
        Ok(len.map(|len| String::from_utf8_lossy(&content[..len]).into()))
    }

    /// Creates a file with durable `content`, or fails with `AlreadyExists`.
    pub(crate) fn write_new_file(&self, content: &[u8]) -> io::Result<()> {
        let mut file = self.file_system.create_file(&self.path)?;
        file.write_all(content)?;
        file.close()
    }

    pub(crate) fn create_directory(&self) -> io::Result<()> {
        self.file_system.create_directory(&self.path)
    }

    pub(crate) fn rename(&self, destination: &Self, mode: RenameMode) -> io::Result<()> {
        self.file_system.rename(&self.path, &destination.path, mode)
    }

    pub(crate) fn delete(&self, mode: DeleteMode) -> io::Result<()> {
        self.file_system.delete(&self.path, mode)
    }
}
