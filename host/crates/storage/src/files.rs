//! The file calls that a tool makes between its jobs. Their paths are not patterns.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::diagnostics::quote_path;

use crate::commit::check_output_path;
use crate::copy::copy_atomically;
use crate::error::{add_path_context, ignore_not_found};
use crate::file_system::{DeleteMode, FileKind, FileStatus, RenameMode};
use crate::input::checksum_file::get_checksum_path;
use crate::input::{InputFile, InputStream};
use crate::location::Location;
use crate::names::{STAGING_PREFIX, is_in_scratch_directory};
use crate::parent_directories::ParentDirectories;
use crate::temp_directory::LockedTempDirectory;

/// A file or directory that [`list`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its absolute path, with a scheme unless it and `fs.defaultFS` are local.
    pub path: PathBuf,
    /// A file's length in bytes; 0 for a directory.
    pub len: u64,
    /// Whether it is a directory, or a link to one.
    pub is_directory: bool,
}

/// Returns `target_status`, or the status of `location` itself if that is a dangling link.
fn get_target_or_link_status(
    location: &Location,
    target_status: io::Result<Option<FileStatus>>,
) -> io::Result<Option<FileStatus>> {
    match target_status {
        Ok(None) | Err(_) if location.is_link() => location.get_link_status(),
        status => status,
    }
}

/// Whether `path` exists, even as a dangling link.
pub fn exists(config: &Configuration, path: &OsStr) -> Result<bool> {
    let status = Location::new(config, path)?.get_link_status();
    Ok(status.map_err(|error| add_path_context("look for", path.as_ref(), error))?.is_some())
}

/// Lists a directory's entries by name, including hidden ones. A file lists as itself.
pub fn list(config: &Configuration, path: &OsStr) -> Result<Vec<Entry>> {
    let entries = list_location(Location::new(config, path)?);
    let entries = entries.with_context(|| format!("cannot list {}", quote_path(path)))?;
    let to_entry = |(location, status): (Location, FileStatus)| Entry {
        path: location.to_qualified_path(config),
        len: if status.kind == FileKind::File { status.revision.len } else { 0 },
        is_directory: status.kind == FileKind::Directory,
    };
    Ok(entries.into_iter().map(to_entry).collect())
}

fn list_location(root: Location) -> io::Result<Vec<(Location, FileStatus)>> {
    let status = get_target_or_link_status(&root, root.get_status())?.ok_or(ErrorKind::NotFound)?;
    if status.kind != FileKind::Directory {
        return Ok(vec![(root, status)]);
    }
    let mut entries = Vec::new();
    for (location, status) in root.list_entries(|_| true)? {
        let status = get_target_or_link_status(&location, ignore_not_found(status))?;
        entries.extend(status.map(|status| (location, status)));
    }
    Ok(entries)
}

/// Reads a file's whole content.
pub fn read(config: &Configuration, path: &OsStr) -> Result<Vec<u8>> {
    let result = read_file(&Location::new(config, path)?);
    result.with_context(|| format!("cannot read {}", quote_path(path)))
}

/// Opens a regular file for sequential reading.
pub fn open(config: &Configuration, path: &OsStr) -> Result<InputStream> {
    let open = |location: Location| {
        let status = location.get_status()?.ok_or(io::Error::from(ErrorKind::NotFound))?;
        InputFile::from_listing(&location, status)?.open()
    };
    open(Location::new(config, path)?).with_context(|| format!("cannot read {}", quote_path(path)))
}

pub(crate) fn read_file(location: &Location) -> Result<Vec<u8>> {
    // A local file may be a pipe, whose status has no length.
    if location.is_local() {
        return Ok(fs::read(location.as_path())?);
    }
    let status = location.get_status()?.ok_or(io::Error::from(ErrorKind::NotFound))?;
    ensure!(status.kind == FileKind::File, "it is a directory");
    let mut content = vec![0; usize::try_from(status.revision.len)?];
    InputFile::from_listing(location, status)?.open()?.read_exact(&mut content)?;
    Ok(content)
}

/// Creates or replaces a file, and creates its parents. After a failure, the old state remains.
pub fn write(config: &Configuration, path: &OsStr, content: &[u8]) -> Result<()> {
    let result = write_file(&Location::new(config, path)?, content);
    result.with_context(|| format!("cannot write {}", quote_path(path)))
}

pub(crate) fn write_file(location: &Location, content: &[u8]) -> Result<()> {
    let location = follow_link(location)?;
    let parents = ParentDirectories::create_for(&location)?;
    replace_atomically(&location, content)?;
    delete_checksum_file(&location)?;
    Ok(parents.persist()?)
}

/// [`write()`] for a local file in an existing directory, which need not survive a power failure.
pub fn write_unsynced(path: &Path, content: &[u8]) -> Result<()> {
    replace_atomically(
        &follow_link(&Location::local_unsynced(std::path::absolute(path)?))?,
        content,
    )
}

/// Deletes Hadoop's checksums of the former local file at `location`, which a new one would fail.
fn delete_checksum_file(location: &Location) -> Result<()> {
    let checksum_path = get_checksum_path(location.as_path());
    if location.is_local() && checksum_path.is_file() {
        location.with_path(checksum_path).delete(DeleteMode::File)?;
    }
    Ok(())
}

/// A write changes the target of a link, not the link.
fn follow_link(location: &Location) -> Result<Location> {
    if !location.is_link() {
        return Ok(location.clone());
    }
    let target = location.file_system().get_real_path(location.as_path());
    Ok(location.with_path(target.context("it is a dangling link")?))
}

fn replace_atomically(location: &Location, content: &[u8]) -> Result<()> {
    let (file_system, old_status) = (location.file_system(), location.get_status()?);
    if old_status.is_some_and(|status| status.kind != FileKind::File) {
        bail!("it is a directory, a pipe or a device");
    }
    let parent = location.parent().unwrap_or_else(|| location.clone());
    let staging = LockedTempDirectory::create(&parent, STAGING_PREFIX)?;
    let staged = staging.location().join("file");
    let mut writer = file_system.create_file(staged.as_path())?;
    if old_status.is_some() {
        file_system.copy_permissions(location.as_path(), staged.as_path())?;
    }
    writer.write_all(content)?;
    writer.close()?;
    staged.rename(location, RenameMode::Replace)?;
    if old_status.is_none() {
        file_system.inherit_permissions(location.as_path())?;
    }
    Ok(())
}

/// Moves a file or directory to a `destination` that does not exist, and creates its parents.
///
/// A local `source` may move to another file system, where it is complete before it is deleted
/// here.
pub fn rename(config: &Configuration, source: &OsStr, destination: &OsStr) -> Result<()> {
    check_output_path(destination)?;
    let context = || format!("cannot rename {} to {}", quote_path(source), quote_path(destination));
    let locations = [Location::new(config, source)?, Location::new(config, destination)?];
    let result = move_location(&locations[0], &locations[1]);
    match result.and_then(|()| locations.iter().try_for_each(delete_checksum_file)) {
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::AlreadyExists) =>
        {
            bail!("{}, which already exists", context())
        }
        result => result.with_context(context),
    }
}

pub(crate) fn move_location(source: &Location, destination: &Location) -> Result<()> {
    if !source.is_same_file_system(destination) {
        return move_by_copy(source, destination);
    }
    let (file_system, parents) =
        (source.file_system(), ParentDirectories::create_for(destination)?);
    match source.rename(destination, RenameMode::NoReplace) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            // Deleting the source would delete such a copy too.
            let real_parent = file_system.get_real_path(parents.parent().as_path())?;
            ensure!(
                !real_parent.starts_with(file_system.get_real_path(source.as_path())?),
                "destination {} is inside source directory {}",
                quote_path(destination.as_path()),
                quote_path(source.as_path())
            );
            drop(parents);
            move_by_copy(source, destination)
        }
        result => {
            result?;
            if is_in_scratch_directory(source.as_path()) {
                file_system.inherit_permissions(destination.as_path())?;
            }
            Ok(parents.persist()?)
        }
    }
}

fn move_by_copy(source: &Location, destination: &Location) -> Result<()> {
    ensure!(source.is_local(), "they are on different file systems");
    source.file_system().ensure_not_protected(source.as_path())?;
    if destination.get_link_status()?.is_some() {
        bail!(io::Error::from(ErrorKind::AlreadyExists));
    }
    copy_atomically(source.as_path(), destination)?;
    delete_location(source).map(drop).context("the copy is complete, but the original stays")
}

/// Deletes a file, a link (never its target) or a whole directory, and returns whether it existed.
///
/// Rejects the root, the home directory, the current directory, and their ancestors.
pub fn delete(config: &Configuration, path: &OsStr) -> Result<bool> {
    let location = Location::new(config, path)?;
    let result = delete_location(&location)
        .and_then(|has_existed| delete_checksum_file(&location).map(|()| has_existed));
    result.with_context(|| format!("cannot delete {}", quote_path(path)))
}

pub(crate) fn delete_location(location: &Location) -> Result<bool> {
    let Some(status) = location.get_link_status()? else { return Ok(false) };
    location.file_system().ensure_not_protected(location.as_path())?;
    let is_directory = status.kind == FileKind::Directory;
    location.delete(if is_directory { DeleteMode::Recursive } else { DeleteMode::File })?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestDirectory, create_config, format_error};

    #[test]
    fn a_written_file_can_be_found_read_and_replaced() {
        let (directory, config) = (TestDirectory::create(&[]), create_config(&[]));
        let path = directory.join("new/a[1]").into_os_string();
        assert!(!exists(&config, &path).unwrap());
        assert!(format_error(read(&config, &path)).contains("a[1]"));
        write(&config, &path, b"first").unwrap();
        write(&config, &path, b"2nd").unwrap();
        assert!(exists(&config, &path).unwrap());
        assert_eq!(read(&config, &path).unwrap(), b"2nd");
        assert!(
            format_error(write(&config, directory.join("new").as_ref(), b""))
                .contains("is a directory")
        );
        assert_eq!(directory.list_leaves(), ["new/a[1]"]);
    }

    #[test]
    fn file_calls_leave_no_stale_checksum_file() {
        let names = ["written", ".written.crc", "old", ".old.crc", ".new.crc", "gone", ".gone.crc"];
        let (directory, config) = (TestDirectory::create(&names), create_config(&[]));
        let get_path = |name| directory.join(name).into_os_string();
        write(&config, &get_path("written"), b"changed").unwrap();
        rename(&config, &get_path("old"), &get_path("new")).unwrap();
        assert!(delete(&config, &get_path("gone")).unwrap());
        assert_eq!(directory.list_leaves(), ["new", "written"]);
    }

    #[test]
    fn a_listing_has_every_entry_by_name() {
        let (directory, config) =
            (TestDirectory::create(&["bb", "_c", "a/inner"]), create_config(&[]));
        let entry =
            |name, len, is_directory| Entry { path: directory.join(name), len, is_directory };
        let list_name = |name| list(&config, directory.join(name).as_ref());
        assert_eq!(
            list_name("").unwrap(),
            [entry("_c", 2, false), entry("a", 0, true), entry("bb", 2, false)]
        );
        assert_eq!(list_name("bb").unwrap(), [entry("bb", 2, false)]);
        assert!(format_error(list_name("absent")).contains("absent"));
    }

    #[test]
    fn a_rename_never_replaces() {
        let (directory, config) =
            (TestDirectory::create(&["a", "b", "full/c", "empty/"]), create_config(&[]));
        let move_path =
            |from, to| rename(&config, directory.join(from).as_ref(), directory.join(to).as_ref());
        assert!(format_error(move_path("a", "b")).contains("already exists"));
        assert!(format_error(move_path("full", "empty")).contains("already exists"));
        assert!(format_error(move_path("absent", "unused/name")).contains("absent"));
        move_path("full", "new/name").unwrap();
        assert_eq!(directory.list_leaves(), ["a", "b", "empty/", "new/name/c"]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_rename_crosses_devices() {
        use std::os::unix::fs::{MetadataExt, symlink};
        let (directory, memory) =
            (TestDirectory::create(&["taken/"]), tempfile::tempdir_in("/dev/shm").unwrap());
        let (source, config) = (memory.path().join("round"), create_config(&[]));
        write(&config, source.join("deep/part").as_ref(), b"result").unwrap();
        crate::platform::set_unix_mode(&source, 0o700).unwrap();
        let move_path = |to| rename(&config, source.as_ref(), directory.join(to).as_ref());
        assert!(format_error(move_path("taken")).contains("already exists"));
        move_path("new/out").unwrap();
        assert_eq!(directory.read_file("new/out/deep/part"), "result");
        assert_eq!(directory.join("new/out").metadata().unwrap().mode() & 0o777, 0o700);
        assert!(!source.exists());

        fs::create_dir(&source).unwrap();
        symlink("..", source.join("up")).unwrap();
        assert!(format_error(move_path("other/out")).contains("up` is a link"));
        assert_eq!(directory.list_leaves(), ["new/out/deep/part", "taken/"]);
    }

    #[test]
    #[cfg(unix)]
    fn a_write_follows_a_link() {
        let directory = TestDirectory::create(&["real/a"]);
        directory.create_link("link", "real/a");
        write(&create_config(&[]), directory.join("link").as_ref(), b"new").unwrap();
        assert!(directory.join("link").is_symlink());
        assert_eq!(directory.read_file("real/a"), "new");
    }

    #[test]
    fn delete_is_recursive_and_returns_whether_the_path_existed() {
        let (directory, config) =
            (TestDirectory::create(&["out/deep/a", "file", "kept"]), create_config(&[]));
        let delete_name = |name| delete(&config, directory.join(name).as_ref()).unwrap();
        assert_eq!(["out", "out", "file"].map(delete_name), [true, false, true]);
        assert_eq!(directory.list_leaves(), ["kept"]);
    }

    #[test]
    #[cfg(unix)]
    fn delete_never_follows_a_link() {
        let directory = TestDirectory::create(&["kept/a", "out/"]);
        directory.create_link("link", "kept");
        directory.create_link("out/link", "../kept");
        for name in ["link/", "out"] {
            assert!(delete(&create_config(&[]), directory.join(name).as_ref()).unwrap());
        }
        assert_eq!(directory.list_leaves(), ["kept/a"]);
    }
}
