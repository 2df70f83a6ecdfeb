//! Concurrency for calls that wait for a disk or a network.

use std::io;

use rayon::prelude::*;

/// Maps `items` in order on `thread_count` new threads, or on the caller's if that is at most 1.
///
/// The threads mostly sleep, so their count is independent of the cores.
pub fn map_blocking<I: Sync, T: Send, E: From<io::Error> + Send>(
    items: &[I],
    thread_count: usize,
    map: impl Fn(&I) -> Result<T, E> + Send + Sync,
) -> Result<Vec<T>, E> {
    match thread_count.min(items.len()) {
        0 | 1 => items.iter().map(map).collect(),
        thread_count => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build();
            pool.map_err(io::Error::other)?.install(|| items.par_iter().map(map).collect())
        }
    }
}

/// Maps `files` in order. Many are mapped concurrently, since each call waits for a file system.
pub(crate) fn map_files<F: Sync, T: Send>(
    files: &[F],
    map: impl Fn(&F) -> anyhow::Result<T> + Send + Sync,
) -> anyhow::Result<Vec<T>> {
    const FILES_PER_THREAD: usize = 32;
    const MAX_THREAD_COUNT: usize = 8;
    map_blocking(files, (files.len() / FILES_PER_THREAD).min(MAX_THREAD_COUNT), map)
}
