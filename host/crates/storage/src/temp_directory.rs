//! Private temporary directories, which the next process deletes if their owner dies.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::{iter, mem};

use mrhost_common::diagnostics::quote_path;
use mrhost_common::worker_state::{EntryKind, StateEntry};

use crate::error::ignore_not_found;
use crate::file_system::{DeleteMode, DirectoryLock, RenameMode};
use crate::journal::Journal;
use crate::location::Location;
use crate::names::REPLACED_PREFIX;

pub(crate) const DATA_DIR: &str = "data";
const BACKUP_DIR: &str = "displaced";
const JOURNAL_DIR: &str = "merge";
const PENDING_DELETION_DIR: &str = "doomed";

pub(crate) const RANDOM_SUFFIX_LEN: usize = 12;
/// An attempt fails only if another process deletes the directory before it is locked.
const MAX_CREATE_ATTEMPTS: usize = 1000;

/// A directory that is deleted on drop, or else by the next process that creates a sibling.
///
/// ```text
/// .mrhost-staging-Xa31fq/mrhost.lock    locked while the owner lives; created first, deleted last
/// .mrhost-staging-Xa31fq/data/          the owner's files
/// .mrhost-staging-Xa31fq/displaced/     a directory of the parent, while it is being replaced
/// .mrhost-staging-Xa31fq/merge/         the `Journal` of changes to a directory of the parent
/// ```
#[derive(Debug)]
pub struct LockedTempDirectory {
    root: Location,
    data: Location,
    /// `None` only during the drop.
    ownership: Option<Ownership>,
    /// Their owners may have been exiting, so the drop checks them again.
    locked_siblings: Vec<Location>,
}

type Ownership = (Box<dyn DirectoryLock>, StateEntry);

impl LockedTempDirectory {
    /// Creates one in `parent`, after deleting the abandoned ones with the same `prefix`.
    pub(crate) fn create(parent: &Location, prefix: &str) -> io::Result<Self> {
        Self::create_beside(parent, prefix, remove_stale_directories(parent, prefix))
    }

    /// [`Self::create`] for a caller that has called [`remove_stale_directories`] itself.
    pub(crate) fn create_beside(
        parent: &Location,
        prefix: &str,
        locked_siblings: Vec<Location>,
    ) -> io::Result<Self> {
        for _ in 0..MAX_CREATE_ATTEMPTS {
            let root = parent.join(&create_name(prefix));
            if let ownership @ Some(_) = create_and_lock(&root)? {
                let directory =
                    Self { data: root.join(DATA_DIR), root, ownership, locked_siblings };
                directory.data.create_directory()?;
                return Ok(directory);
            }
        }
        Err(io::Error::other(format!("{MAX_CREATE_ATTEMPTS} attempts to lock a directory failed")))
    }

    /// The directory for the owner's files.
    pub fn location(&self) -> &Location {
        &self.data
    }

    /// The path of [`Self::location`].
    pub fn path(&self) -> &Path {
        self.data.as_path()
    }

    /// The directory that contains [`Self::location`] and the lock.
    pub fn root(&self) -> &Location {
        &self.root
    }

    /// Replaces the sibling directory `old` with `new`, which is `data/<name of old>`. The old
    /// content is deleted when `self` is dropped.
    pub(crate) fn replace(&self, old: &Location, new: &Location) -> io::Result<()> {
        match new.rename(old, RenameMode::Exchange) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                self.move_to_backup(old)?;
                new.rename(old, RenameMode::NoReplace).map_err(|error| self.roll_back(old, error))
            }
            result => result,
        }
    }

    /// Moves the backup of `old` out of this directory after `error`, as the drop would delete it
    /// if another process has created `old` meanwhile.
    pub(crate) fn roll_back(&self, old: &Location, error: io::Error) -> io::Error {
        let Ok(backup) = get_child(&self.root.join(BACKUP_DIR), old.name()) else { return error };
        match backup.rename(old, RenameMode::NoReplace) {
            Err(conflict) if conflict.kind() == ErrorKind::AlreadyExists => {
                let Some(parent) = old.parent() else { return error };
                let kept = parent.join(&create_name(REPLACED_PREFIX));
                match backup.rename(&kept, RenameMode::NoReplace) {
                    Ok(()) => io::Error::other(format!(
                        "{error}; the old output is at {}",
                        quote_path(kept.as_path())
                    )),
                    Err(_) => error,
                }
            }
            _ => error,
        }
    }

    pub(crate) fn move_to_backup(&self, sibling: &Location) -> io::Result<()> {
        let backup = self.root.join(BACKUP_DIR);
        backup.create_directory()?;
        sibling.rename(&get_child(&backup, sibling.name())?, RenameMode::Replace)
    }

    /// The journal of changes to the sibling directory `output`. Unless they have been committed,
    /// they are undone when `self` is dropped.
    pub(crate) fn get_journal(&self, output: &Location) -> io::Result<Journal> {
        get_journal(&self.root, output.name())
    }

    /// Releases the lock and deletes nothing, as the owner's death does. Returns the root.
    pub(crate) fn abandon(mut self) -> Location {
        self.ownership = None;
        self.root.clone()
    }
}

impl Drop for LockedTempDirectory {
    fn drop(&mut self) {
        if let Some((lock, state_entry)) = self.ownership.take()
            && !remove(&self.root, lock)
        {
            // The supervisor may have the resource that this process lacks, such as a descriptor.
            mem::forget(state_entry);
        }
        self.locked_siblings.iter().for_each(|root| _ = remove_if_abandoned(root));
    }
}

fn create_name(prefix: &str) -> String {
    let suffix = iter::repeat_with(fastrand::alphanumeric).take(RANDOM_SUFFIX_LEN);
    String::from_iter(prefix.chars().chain(suffix))
}

/// Creates and locks `root`. After `None`, the caller tries another name.
fn create_and_lock(root: &Location) -> io::Result<Option<Ownership>> {
    let (file_system, path) = (root.file_system(), root.as_path());
    let state_entry = StateEntry::from_path(EntryKind::Directory, path);
    match file_system.create_private_directory(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
        result => result?,
    }
    let lock = file_system.create_lock(path);
    let lock = lock.inspect_err(|_| remove_if_empty(root))?;
    Ok(lock.map(|lock| (lock, state_entry)))
}

/// Deletes the abandoned directories in `parent` that start with `prefix`, and returns the others.
pub(crate) fn remove_stale_directories(parent: &Location, prefix: &str) -> Vec<Location> {
    let entries = parent.list_entries(|name| name.as_encoded_bytes().starts_with(prefix.as_ref()));
    let roots = entries.into_iter().flatten().map(|(root, _)| root);
    roots.filter(|root| !remove_if_abandoned(root)).collect()
}

/// Deletes this user's [`LockedTempDirectory`] at `root` if its owner has died, and returns whether
/// it did. Any other directory stays unless it is empty.
pub fn remove_if_abandoned(root: &Location) -> bool {
    match root.file_system().acquire_abandoned_lock(root.as_path()) {
        Ok(lock) => lock.is_some_and(|lock| remove(root, lock)),
        Err(_) => root.delete(DeleteMode::EmptyDirectory).is_ok(),
    }
}

/// Deletes `directory` if it is empty.
pub fn remove_if_empty(directory: &Location) {
    _ = directory.delete(DeleteMode::EmptyDirectory);
}

fn remove(root: &Location, lock: Box<dyn DirectoryLock>) -> bool {
    // The lock is released before `root` is deleted, as NFS and Windows keep an open file's name.
    let result = remove_content(root)
        .and_then(|()| lock.delete())
        .and_then(|()| ignore_not_found(root.delete(DeleteMode::EmptyDirectory)));
    result
        .inspect_err(|error| {
            log::warn!("cannot remove {} now: {error}", quote_path(root.as_path()))
        })
        .is_ok()
}

/// Each step leaves a state from which another process can resume.
fn remove_content(root: &Location) -> io::Result<()> {
    restore_backup(root)?;
    let journals = ignore_not_found(root.join(JOURNAL_DIR).list_entries(|_| true))?;
    for (directory, _) in journals.iter().flatten() {
        get_journal(root, directory.name())?.roll_back()?;
    }
    // Rename `data` before deleting it. If its owner is still running on a host that does not share
    // our locks, its commit then fails instead of publishing a partly deleted directory.
    let pending = root.join(PENDING_DELETION_DIR);
    ignore_not_found(root.join(DATA_DIR).rename(&pending, RenameMode::Replace))?;
    let journal_directory = journals.map(|_| root.join(JOURNAL_DIR));
    for directory in [pending, root.join(BACKUP_DIR)].into_iter().chain(journal_directory) {
        ignore_not_found(directory.delete(DeleteMode::Recursive))?;
    }
    Ok(())
}

/// Rolls back a [`LockedTempDirectory::replace`] that stopped between its two renames.
fn restore_backup(root: &Location) -> io::Result<()> {
    let backups = ignore_not_found(root.join(BACKUP_DIR).list_entries(|_| true))?;
    for (backup, _) in backups.into_iter().flatten() {
        let staged = get_child(&root.join(DATA_DIR), backup.name())?;
        let original = get_child(&root.parent().ok_or(ErrorKind::NotFound)?, backup.name())?;
        if staged.get_status()?.is_some() && original.get_status()?.is_none() {
            backup.rename(&original, RenameMode::NoReplace)?;
        }
    }
    Ok(())
}

fn get_journal(root: &Location, output_name: &OsStr) -> io::Result<Journal> {
    Ok(Journal {
        owner: root.name().to_string_lossy().into(),
        directory: get_child(&root.join(JOURNAL_DIR), output_name)?,
        staged: get_child(&root.join(DATA_DIR), output_name)?,
        output: get_child(&root.parent().ok_or(ErrorKind::NotFound)?, output_name)?,
    })
}

fn get_child(directory: &Location, name: &OsStr) -> io::Result<Location> {
    directory.child(name).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use std::{fs, thread};

    use super::*;
    use crate::testing::TestDirectory;

    fn create(directory: &TestDirectory) -> LockedTempDirectory {
        LockedTempDirectory::create(&Location::local(directory.join("")), "ours-").unwrap()
    }

    #[test]
    fn only_abandoned_directories_are_removed() {
        let unrelated = ["other/mrhost.lock", "ours-by-name-only/notes", "ours-file"];
        let dead = ["ours-1/mrhost.lock", "ours-1/data/out/part", "ours-2/"];
        let directory = TestDirectory::create(&[unrelated, dead].concat());
        let live = create(&directory);
        fs::write(live.path().join("part"), "").unwrap();
        drop(create(&directory));
        assert!(live.path().join("part").exists());
        drop(live);
        assert_eq!(directory.list_leaves(), unrelated);
    }

    #[test]
    #[cfg(unix)]
    fn the_cleanup_follows_no_link() {
        let directory = TestDirectory::create(&["kept/mrhost.lock", "kept/data/file"]);
        directory.create_link("ours-link", "kept");
        drop(create(&directory));
        assert_eq!(directory.read_file("kept/data/file"), "kept/data/file");
    }

    #[test]
    fn concurrent_cleanups_never_remove_a_new_directory() {
        let directory = TestDirectory::create(&[]);
        let work =
            || (0..200).for_each(|_| fs::write(create(&directory).path().join("a"), "").unwrap());
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
        assert!(directory.list_leaves().is_empty());
    }

    #[test]
    fn a_replacement_in_two_steps_is_complete_or_rolled_back() {
        for (has_second_rename, expected) in [(false, "out/old"), (true, "out/")] {
            let directory = TestDirectory::create(&["out/old"]);
            let temp_directory = create(&directory);
            fs::create_dir(temp_directory.path().join("out")).unwrap();
            temp_directory.move_to_backup(&Location::local(directory.join("out"))).unwrap();
            if has_second_rename {
                fs::rename(temp_directory.path().join("out"), directory.join("out")).unwrap();
            }
            drop(temp_directory);
            assert_eq!(directory.list_leaves(), [expected]);
        }
    }
}
