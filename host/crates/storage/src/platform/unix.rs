//! Files on Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, DirEntry, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Access, CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

/// Rebuilds a path from slices of `OsStr::as_encoded_bytes`.
pub fn os_string(bytes: &[u8]) -> anyhow::Result<OsString> {
    Ok(OsString::from_vec(bytes.to_vec()))
}

/// Rejects a name that the operating system would alter or reject.
pub fn check_name(_: &str) -> anyhow::Result<()> {
    Ok(())
}

/// Returns the metadata of `entry`, following a link. The open directory saves a path lookup.
pub fn get_target_metadata(entry: &DirEntry) -> io::Result<Metadata> {
    if entry.file_type()?.is_symlink() { fs::metadata(entry.path()) } else { entry.metadata() }
}

/// The number that identifies a file within its file system.
pub fn get_file_id(metadata: &Metadata) -> Option<u64> {
    Some(metadata.ino())
}

/// One read at `offset`, which may be short.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// Reads at an offset, which several threads may do at once.
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// Writes at an offset, while other threads may read.
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Fails unless this user may create and remove entries in `directory`.
pub fn check_writable(directory: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(directory, Access::WRITE_OK | Access::EXEC_OK)?)
}

/// Other users' directories must not be deleted, even by a user with the right to.
pub fn is_owned_by_user(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw()
}

/// Network file systems report a failed write only here, and not again at a later sync.
#[allow(unsafe_code)]
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: `into_raw_fd` gives up ownership of an open descriptor, which is not used again.
    Ok(unsafe { rustix::io::try_close(file.into_raw_fd()) }?)
}

pub fn sync_file(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

pub fn sync_directory(path: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    // Some file systems cannot sync directories, and a write-only one cannot be opened.
    sync_file(path).or_else(|error| match error.kind() {
        InvalidInput | Unsupported | PermissionDenied => Ok(()),
        _ => Err(error),
    })
}

/// Renames, and replaces a file at `to`.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Renames, or fails with `AlreadyExists`.
pub fn rename_no_replace(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            rename_no_replace_without_flag(from, to)
        }
        result => Ok(result?),
    }
}

/// Swaps two paths atomically, or fails with `Unsupported`.
pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    match renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Err(ErrorKind::Unsupported.into()),
        result => Ok(result?),
    }
}

/// For NFS, WSL's drvfs and the like.
fn rename_no_replace_without_flag(from: &Path, to: &Path) -> io::Result<()> {
    if from.symlink_metadata()?.is_file() && fs::hard_link(from, to).is_ok() {
        return fs::remove_file(from);
    }
    if to.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    // A directory can replace only an empty directory, so a race past the check loses no data.
    fs::rename(from, to).map_err(|error| match error.kind() {
        ErrorKind::DirectoryNotEmpty => ErrorKind::AlreadyExists.into(),
        _ => error,
    })
}

pub fn remove_file_or_link(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

pub fn set_unix_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, PermissionsExt::from_mode(mode))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestDirectory;

    #[test]
    fn a_rename_without_the_flag_does_not_replace_either() {
        let directory = TestDirectory::create(&["a", "b", "full/c", "empty/"]);
        let rename_path =
            |from, to| rename_no_replace_without_flag(&directory.join(from), &directory.join(to));
        for (from, to) in [("a", "b"), ("full", "empty"), ("full", "b")] {
            assert_eq!(
                rename_path(from, to).unwrap_err().kind(),
                std::io::ErrorKind::AlreadyExists
            );
        }
        rename_path("a", "new").unwrap();
        rename_path("full", "newer").unwrap();
        assert_eq!(directory.list_leaves(), ["b", "empty/", "new", "newer/c"]);
    }
}
