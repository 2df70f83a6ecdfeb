//! The part of a remote file system that a task needs, which its JVM can also serve.

use std::fmt::Debug;
use std::io::{self, ErrorKind};

use crate::file_system::{FileWriter, ReadAt};
use crate::location::Location;

/// Opens input files, and creates files in one output directory.
pub trait RemoteFiles: Debug + Send + Sync {
    /// Opens the file at `uri` for ranged reads.
    fn open(&self, uri: &str) -> io::Result<Box<dyn ReadAt>>;

    /// Creates the file `name` in the output directory, with the subdirectories in `name`.
    fn create(&self, name: &str) -> io::Result<Box<dyn FileWriter>>;
}

impl RemoteFiles for Location {
    fn open(&self, uri: &str) -> io::Result<Box<dyn ReadAt>> {
        self.file_system().open_file(uri.as_ref())
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn FileWriter>> {
        // One level at a time, so that a staging directory that was deleted is not recreated.
        for (index, _) in name.match_indices('/') {
            match self.join(&name[..index]).create_directory() {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                result => result?,
            }
        }
        self.file_system().create_file(self.join(name).as_path())
    }
}
