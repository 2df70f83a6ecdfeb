//! The file behind a loaded library.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::regular_file;
use mrhost_common::worker_state::{EntryKind, StateEntry};

/// A library's code is mapped from its file, so writing to the file changes the running code. A
/// linker replaces the file instead, and this handle then refers to the old one, as the mapping
/// does.
pub(super) struct LoadedFile {
    pub path: PathBuf,
    file: File,
    modified: SystemTime,
    _state_entry: StateEntry,
}

impl LoadedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = regular_file::open(path)?;
        let (modified, _state_entry) =
            (file.metadata()?.modified()?, StateEntry::from_path(EntryKind::Library, path));
        Ok(Self { path: path.into(), file, modified, _state_entry })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn check_unchanged(&self) -> Result<()> {
        ensure!(
            self.file.metadata().and_then(|metadata| metadata.modified()).ok()
                == Some(self.modified),
            "the library {} changed while it ran, so its results cannot be trusted",
            quote_path(&self.path)
        );
        Ok(())
    }
}
