//! The directories for temporary data.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{CLUSTER_STAGING_DIRECTORY, TEMP_DIRECTORY};
use mrhost_common::diagnostics::quote_path;

use crate::location::Location;
use crate::names::SCRATCH_PREFIX;
use crate::parent_directories::ParentDirectories;
use crate::path::to_absolute;
use crate::platform;
use crate::temp_directory::LockedTempDirectory;

/// The existing directory for temporary data: `mrhost.tmp.dir`, or else the system's if that is on
/// a disk.
///
/// It is a local path, regardless of `fs.defaultFS`.
pub fn get_scratch_root(config: &Configuration) -> Result<PathBuf> {
    let root = config
        .get_value(TEMP_DIRECTORY)?
        .map_or_else(find_default_root, |root| PathBuf::from(root.trim()));
    let format_error_context =
        || format!("cannot keep temporary data in {}; set {TEMP_DIRECTORY}", quote_path(&root));
    ensure!(
        root.metadata().with_context(format_error_context)?.is_dir(),
        "{} to a directory",
        format_error_context()
    );
    to_absolute(&root)
}

/// Spilling into RAM would defeat the memory budget.
fn find_default_root() -> PathBuf {
    let home = env::home_dir();
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let default_cache = home.as_ref().map(|home| home.join(".cache"));
    select_root(env::temp_dir(), [Some("/var/tmp".into()), cache, default_cache, home])
}

fn select_root(system_root: PathBuf, alternatives: [Option<PathBuf>; 4]) -> PathBuf {
    if !platform::is_in_memory(&system_root) {
        return system_root;
    }
    let is_usable = |path: &PathBuf| {
        path.is_dir() && !platform::is_in_memory(path) && platform::check_writable(path).is_ok()
    };
    alternatives.into_iter().flatten().find(is_usable).unwrap_or(system_root)
}

/// Creates a directory for temporary data in `root`, which comes from [`get_scratch_root`].
pub fn create_scratch_directory(root: &Path) -> Result<LockedTempDirectory> {
    LockedTempDirectory::create(&Location::local(root.into()), SCRATCH_PREFIX).with_context(|| {
        format!("cannot create a directory in {}; see {TEMP_DIRECTORY}", quote_path(root))
    })
}

/// Creates a directory for the data between a tool's jobs, where Hadoop stages the user's jobs.
///
/// Returns `None` if the cluster's file system is the local one.
pub fn create_cluster_scratch_directory(
    config: &Configuration,
) -> Result<Option<LockedTempDirectory>> {
    let root = config.get_value(CLUSTER_STAGING_DIRECTORY)?;
    let root = root.as_deref().map_or("/tmp/hadoop-yarn/staging", str::trim);
    let root = Location::new(config, root.as_ref())?;
    if root.is_local() {
        return Ok(None);
    }
    let user_name = root.file_system().home_directory().rsplit('/').next().unwrap_or_default();
    let parent = root.join(user_name).join(".staging");
    let create = || {
        ParentDirectories::create_for(&parent)?.persist()?;
        // Hadoop requires that only the user can access this directory.
        if parent.get_status()?.is_none() {
            parent.file_system().create_private_directory(parent.as_path())?;
        }
        LockedTempDirectory::create(&parent, SCRATCH_PREFIX)
    };
    let context = || format!("cannot keep data in {}", quote_path(parent.as_path()));
    create().map(Some).with_context(context)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestDirectory, create_config, format_error};

    #[test]
    fn the_key_must_name_a_directory() {
        let directory = TestDirectory::create(&["tmp/", "file"]);
        let root = |name| {
            get_scratch_root(&create_config(&[(
                TEMP_DIRECTORY.name(),
                directory.join(name).to_str().unwrap(),
            )]))
        };
        assert_eq!(root("tmp").unwrap(), directory.join("tmp"));
        for name in ["absent", "file"] {
            let error = format_error(root(name));
            assert!(error.contains(TEMP_DIRECTORY.name()) && error.contains(name), "{error}");
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_disk_replaces_a_default_in_memory_but_not_a_configured_root() {
        let (memory, disk) = (PathBuf::from("/dev/shm"), PathBuf::from(env!("CARGO_MANIFEST_DIR")));
        let alternatives =
            [Some(disk.join("absent")), Some(memory.clone()), None, Some(disk.clone())];
        assert_eq!(select_root(memory.clone(), alternatives.clone()), disk);
        assert_eq!(select_root(disk.join("src"), alternatives), disk.join("src"));
        assert_eq!(select_root(memory.clone(), Default::default()), memory);
        assert_eq!(
            get_scratch_root(&create_config(&[(TEMP_DIRECTORY.name(), "/dev/shm")])).unwrap(),
            memory
        );
    }
}
