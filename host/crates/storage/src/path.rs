//! Lexical operations on paths and URIs.

use std::env;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mrhost_common::diagnostics::quote_path;

use crate::platform;

/// Resolves `path` against the current directory, and normalizes it.
pub(crate) fn to_absolute(path: &Path) -> Result<PathBuf> {
    let absolute_path = match path.components().next() {
        Some(Component::Prefix(_) | Component::RootDir) => path::absolute(path),
        _ => env::current_dir().map(|directory| directory.join(path)),
    };
    let absolute_path = absolute_path
        .with_context(|| format!("cannot make the path {} absolute", quote_path(path)))?;
    Ok(normalize(&absolute_path))
}

/// Hadoop lets `..` cancel the name before it, while the system first follows that if it is a link.
pub(crate) fn reject_parent_of_link(path: &Path) -> Result<()> {
    for prefix in path.ancestors().filter(|prefix| prefix.ends_with("..")) {
        let link = normalize(prefix.parent().unwrap_or(prefix));
        let resolve = |path: &Path| Path::new(".").join(path).canonicalize().ok();
        ensure!(
            !link.is_symlink() || resolve(&link.join("..")) == resolve(&normalize(prefix)),
            "`..` after the symbolic link {} is ambiguous; write the path without `..`",
            quote_path(&link)
        );
    }
    Ok(())
}

/// Rejects a path or pattern with a name that the operating system would alter or reject.
pub(crate) fn check_names(path: &Path) -> Result<()> {
    path.components().try_for_each(|component| match component {
        Component::Normal(name) => {
            platform::check_name(&name.to_string_lossy().replace(['*', '?'], "_"))
        }
        _ => Ok(()),
    })
}

/// Removes `.` and `..` without accessing the file system.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match (component, normalized.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = normalized.pop(),
            _ => normalized.push(component),
        }
    }
    normalized
}

/// Whether `uri` is at or under `directory_uri`. Authorities are ignored, as a server has aliases.
pub(crate) fn uri_contains(directory_uri: &str, uri: &str) -> bool {
    fn split_names(uri: &str) -> Option<impl Iterator<Item = &str>> {
        Some(uri.split_once("://")?.1.split('/').skip(1).filter(|name| !name.is_empty()))
    }
    let (Some(mut directory_names), Some(mut names)) =
        (split_names(directory_uri), split_names(uri))
    else {
        return false;
    };
    directory_names.all(|name| names.next() == Some(name))
}
