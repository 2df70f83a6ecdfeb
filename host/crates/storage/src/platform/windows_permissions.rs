//! Private files and the permissions of replacements on Windows.
//!
//! Windows checks no directory on the way to a file, so everything in a private directory inherits
//! its owner-only ACL, and must drop that when it moves out.

use std::fs::{File, Metadata};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE, WRITE_DAC,
};

use super::windows_acl::Dacl;
use crate::permissions::{AccessControl, Permissions};

pub fn create_private_directory(path: &Path) -> io::Result<()> {
    Dacl::create_owner_only()?.create_directory(path)
}

/// Creates a file in `directory` that only this user can open, and that is removed when it is
/// closed.
pub fn create_spill_file(directory: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create_new(true);
    // As it is not shared, no other process can open it before it has its ACL.
    options.access_mode(GENERIC_READ | GENERIC_WRITE | WRITE_DAC).share_mode(0);
    options.custom_flags(FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    let mut names = tempfile::Builder::new();
    let file =
        names.disable_cleanup(true).make_in(directory, |path| options.open(path))?.into_file();
    Dacl::create_owner_only()?.apply_to_file(&file)?;
    Ok(file)
}

/// Gives `path`, which was moved out of a private directory, the permissions of a new entry.
pub fn inherit_permissions(path: &Path) -> io::Result<()> {
    Dacl::inherit(path)?;
    // The parent has no inheritable entry, and an empty ACL would lock the owner out too.
    if Dacl::read(path)?.is_empty() {
        Dacl::create_owner_only()?.apply_recursively(path)?;
    }
    Ok(())
}

#[cfg_attr(not(feature = "hdfs"), allow(dead_code))]
pub fn get_unix_mode(_: &Metadata) -> Option<u32> {
    None
}

/// `None` admits only this user.
impl Permissions for Option<Dacl> {
    fn intersect(self, other: Self) -> Self {
        if self == other { self } else { None }
    }
}

impl AccessControl for Path {
    type Permissions = Option<Dacl>;

    fn get_permissions(&self, relative_path: &Path) -> io::Result<Self::Permissions> {
        Dacl::read(&PathBuf::from_iter(self.iter().chain(relative_path))).map(Some)
    }

    fn set_permissions(
        &self,
        relative_path: &Path,
        permissions: &Self::Permissions,
    ) -> io::Result<()> {
        let dacl = permissions.clone().map_or_else(Dacl::create_owner_only, Ok)?;
        dacl.apply(&PathBuf::from_iter(self.iter().chain(relative_path)))
    }

    fn reset_permissions(&self, relative_path: &Path) -> io::Result<()> {
        inherit_permissions(&self.join(relative_path))
    }
}
