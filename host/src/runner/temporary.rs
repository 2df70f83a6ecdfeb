//! The paths that a tool gets for the data between its jobs.

use std::path::PathBuf;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_storage::{self as storage, Location, LockedTempDirectory};

/// Paths in a directory that is created for the first of them, and deleted on drop.
#[derive(Default)]
pub(crate) struct TemporaryPaths {
    directory: Option<LockedTempDirectory>,
    path_count: u64,
}

impl TemporaryPaths {
    /// Returns a new path, which the jobs' tasks can access.
    pub fn allocate_path(&mut self, config: &Configuration) -> Result<PathBuf> {
        let directory = match &mut self.directory {
            Some(directory) => directory,
            none => none.insert(create_directory(config)?),
        };
        let location = directory.location().child(self.path_count.to_string().as_ref())?;
        self.path_count += 1;
        Ok(location.to_qualified_path(config))
    }

    pub fn contains(&self, location: &Location) -> bool {
        let root = self.directory.as_ref().map(LockedTempDirectory::root);
        root.is_some_and(|root| location.as_path().starts_with(root.as_path()))
    }

    pub fn temp_directory(&self) -> Option<&LockedTempDirectory> {
        self.directory.as_ref()
    }
}

fn create_directory(config: &Configuration) -> Result<LockedTempDirectory> {
    if super::select_runner(config).is_ok_and(|runner| runner.is_distributed())
        && let Some(directory) = storage::create_cluster_scratch_directory(config)?
    {
        return Ok(directory);
    }
    storage::create_scratch_directory(&storage::get_scratch_root(config)?)
}
