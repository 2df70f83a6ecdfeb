//! Helpers for I/O errors.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;

use mrhost_common::diagnostics::quote_path;

/// Converts the error for a missing path to `None`, and keeps every other error.
pub(crate) fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Adds `action` and `path` to the message of `error`, and keeps its kind.
pub(crate) fn add_path_context(action: &str, path: &Path, error: io::Error) -> io::Error {
    let message = format!("cannot {action} {}: {error}", quote_path(path));
    io::Error::new(error.kind(), PathError(message))
}

/// Whether the message of `error` names the file, so that a caller need not add it.
pub fn has_path_context(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref().and_then(io::Error::get_ref);
    cause.is_some_and(|cause| cause.is::<PathError>())
}

#[derive(Debug)]
struct PathError(String);

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for PathError {}
