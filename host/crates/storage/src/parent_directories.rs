//! The directories that are created for a new path, and deleted again if it does not appear.

use std::io::{self, ErrorKind};
use std::iter;

use mrhost_common::worker_state::{EntryKind, StateEntry};

use crate::error::add_path_context;
use crate::file_system::{DeleteMode, FileKind};
use crate::location::Location;

/// The parent of a new path. Dropping it deletes the empty directories that were created for it.
#[derive(Debug)]
pub(crate) struct ParentDirectories {
    parent: Location,
    /// Outermost first.
    created: Vec<(Location, StateEntry)>,
}

impl ParentDirectories {
    pub fn create_for(child: &Location) -> io::Result<Self> {
        let parent = child.parent().unwrap_or_else(|| child.clone());
        let ancestors = iter::successors(Some(parent.clone()), Location::parent);
        let missing = Vec::from_iter(ancestors.take_while(|ancestor| !is_directory(ancestor)));
        let mut directories = Self { parent, created: Vec::new() };
        for directory in missing.into_iter().rev() {
            let state_entry =
                StateEntry::from_path(EntryKind::CreatedDirectory, directory.as_path());
            match directory.create_directory() {
                Ok(()) => directories.created.push((directory, state_entry)),
                // Another process created it first, so this one must not delete it.
                Err(_) if is_directory(&directory) => {}
                Err(error) => {
                    let path = directory.as_path();
                    // The caller takes `AlreadyExists` to be about `child`.
                    let error = match error.kind() {
                        ErrorKind::AlreadyExists => io::Error::other(error),
                        _ => error,
                    };
                    return Err(add_path_context("create the directory", path, error));
                }
            }
        }
        Ok(directories)
    }

    pub fn parent(&self) -> &Location {
        &self.parent
    }

    /// Keeps the created directories, and makes them and the new name durable.
    pub fn persist(mut self) -> io::Result<()> {
        let grandparents = self.created.drain(..).filter_map(|(created, _)| created.parent());
        let changed = iter::once(self.parent.clone()).chain(grandparents);
        let paths = Vec::from_iter(changed.map(|directory| directory.as_path().to_owned()));
        self.parent.file_system().sync_directories(&paths)
    }
}

fn is_directory(location: &Location) -> bool {
    matches!(location.get_status(), Ok(Some(status)) if status.kind == FileKind::Directory)
}

impl Drop for ParentDirectories {
    fn drop(&mut self) {
        for (directory, _) in self.created.iter().rev() {
            // This fails, as intended, if another process has created an entry in it.
            _ = directory.delete(DeleteMode::EmptyDirectory);
        }
    }
}
