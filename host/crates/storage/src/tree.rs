//! Recursive listing of an output directory.

use std::io;
use std::path::PathBuf;

use crate::file_system::{FileKind, Tree};
use crate::location::Location;

/// Lists everything under `root`, without following links.
pub(crate) fn list_tree(root: &Location) -> io::Result<Tree> {
    let (mut tree, mut pending) = (Tree::new(), vec![(root.clone(), PathBuf::new())]);
    while let Some((directory, parent_path)) = pending.pop() {
        for (entry, status) in directory.list_entries(|_| true)? {
            let kind = if entry.is_link() { FileKind::Link } else { status?.kind };
            let relative_path = parent_path.join(entry.name());
            if kind == FileKind::Directory {
                pending.push((entry, relative_path.clone()));
            }
            tree.insert(relative_path, kind);
        }
    }
    Ok(tree)
}
