//! Syncing many files or directories in batches.

use std::io;
use std::path::{Path, PathBuf};

use crate::blocking::map_blocking;
use crate::error::add_path_context;
use crate::platform;

/// Concurrent syncs share a journal commit.
const MAX_SYNC_THREAD_COUNT: usize = 32;
/// With fewer syncs, starting a thread costs more than it saves.
const SYNCS_PER_THREAD: usize = 8;
/// From this count, flushing the whole file system first is faster, despite other processes' data.
const MIN_FILE_COUNT_FOR_FLUSH: usize = 256;

/// Syncs `files`, which are all under `root`.
pub(super) fn sync_files(root: &Path, files: &[PathBuf]) -> io::Result<()> {
    if files.len() >= MIN_FILE_COUNT_FOR_FLUSH {
        platform::flush_file_system(root);
    }
    sync_each(files, platform::sync_file)
}

/// Syncs the names in each of `directories`.
pub(super) fn sync_directories(directories: &[PathBuf]) -> io::Result<()> {
    sync_each(directories, platform::sync_directory)
}

fn sync_each(paths: &[PathBuf], sync: fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let sync_path =
        |path: &PathBuf| sync(path).map_err(|error| add_path_context("sync", path, error));
    let thread_count = paths.len().div_ceil(SYNCS_PER_THREAD).min(MAX_SYNC_THREAD_COUNT);
    map_blocking(paths, thread_count, sync_path).map(drop)
}
