//! Copying a local file or directory to another file system.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mrhost_common::diagnostics::quote_path;

use crate::file_system::RenameMode;
use crate::location::Location;
use crate::names::{STAGING_PREFIX, is_in_scratch_directory};
use crate::parent_directories::ParentDirectories;
use crate::temp_directory::LockedTempDirectory;

/// The buffer size for copying a file from or to a remote file system.
pub(crate) const COPY_BUFFER_SIZE: usize = 1 << 20;

/// Copies `source`, and publishes the copy at `destination` with one rename that replaces nothing.
pub(crate) fn copy_atomically(source: &Path, destination: &Location) -> Result<()> {
    let parents = ParentDirectories::create_for(destination)?;
    let staging = LockedTempDirectory::create(parents.parent(), STAGING_PREFIX)?;
    let staged = staging.location().join("copy");
    copy_recursively(source, &staged)?;
    staged.rename(destination, RenameMode::NoReplace)?;
    if is_in_scratch_directory(source) {
        destination.file_system().inherit_permissions(destination.as_path())?;
    }
    Ok(parents.persist()?)
}

fn copy_recursively(source: &Path, destination: &Location) -> Result<()> {
    let metadata = source.symlink_metadata()?;
    ensure!(
        metadata.is_file() || metadata.is_dir(),
        "{} is a link, a pipe or a device, which cannot move to another file system",
        quote_path(source)
    );
    if metadata.is_file() {
        let result = copy_file(source, destination);
        return result.with_context(|| format!("cannot copy {}", quote_path(source)));
    }
    destination.create_directory()?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        copy_recursively(&entry.path(), &destination.child(&entry.file_name())?)?;
    }
    destination.file_system().import_permissions(source, destination.as_path())?;
    Ok(destination.file_system().sync_directories(&[destination.as_path().into()])?)
}

fn copy_file(source: &Path, destination: &Location) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(COPY_BUFFER_SIZE, File::open(source)?);
    let mut writer = destination.file_system().create_file(destination.as_path())?;
    io::copy(&mut reader, &mut writer)?;
    destination.file_system().import_permissions(source, destination.as_path())?;
    writer.close()
}
