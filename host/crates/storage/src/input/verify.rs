//! Verifies that a job has read the listed version of all of its input files.

use anyhow::Result;

use super::InputFile;
use crate::blocking::map_files;

/// Fails unless this process has read the listed version of each of `files`.
pub fn verify_reads<'a>(files: impl Iterator<Item = &'a InputFile>) -> Result<()> {
    let (remote_files, local_files): (Vec<_>, Vec<_>) =
        files.partition(|file| file.remote.is_some());
    local_files.into_iter().try_for_each(InputFile::verify_reads)?;
    map_files(&remote_files, |file| file.verify_reads()).map(drop)
}

/// Calls [`InputFile::verify_version`] on each of `files`.
pub fn verify_versions<'a>(files: impl Iterator<Item = &'a InputFile>) -> Result<()> {
    map_files(&Vec::from_iter(files), |file| file.verify_version()).map(drop)
}
