//! The layout of a partitioned output, which all jobs that write into it must share.

use std::path::Path;

use anyhow::{Result, ensure};
use mrhost_common::config::keys::OVERWRITE_ALL;
use mrhost_common::diagnostics::quote_path;

use crate::file_system::{FileKind, Tree};
use crate::location::Location;
use crate::names::{PARTITIONING_FILE, is_hidden};

/// How a job partitions its main output.
#[derive(Clone, Debug)]
pub struct OutputPartitioning {
    /// The text before `=` in the directories' names, outermost first.
    pub keys: Vec<String>,
    /// The name of the output format.
    pub format_name: String,
    /// The extensions of that format's files, with any codec.
    pub extensions: Vec<String>,
}

impl OutputPartitioning {
    /// The content of [`PARTITIONING_FILE`]. It is stored, so its wording must not change.
    pub(super) fn format_description(&self) -> String {
        format!("{} by {}\n", self.format_name, self.keys.join("/"))
    }

    /// Fails unless `description`, of an existing output, is this job's too.
    pub(super) fn check_description(&self, description: &str) -> Result<()> {
        let own_description = self.format_description();
        ensure!(
            description.trim_end() == own_description.trim_end(),
            "it holds {:?}, and this job writes {:?}; {}",
            description.trim_end(),
            own_description.trim_end(),
            format_replace_all_hint()
        );
        Ok(())
    }

    /// Fails unless this job could have written each data file in `tree`.
    pub(super) fn check_tree(&self, tree: &Tree) -> Result<()> {
        for (path, _) in tree.iter().filter(|(_, kind)| **kind != FileKind::Directory) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let extension = name.find('.').map_or("", |index| &name[index..]);
            let is_own_file = self.is_partition(path.parent().unwrap_or(path))
                && self.extensions.iter().any(|own_extension| own_extension == extension);
            ensure!(
                is_own_file || is_hidden(name.as_bytes()),
                "it holds {}, and this job writes {:?}; {}",
                quote_path(path),
                self.format_description().trim_end(),
                format_replace_all_hint()
            );
        }
        Ok(())
    }

    /// Whether the relative `path` has a `key=value` component for each key, and no other.
    pub(super) fn is_partition(&self, path: &Path) -> bool {
        let keys = path.iter().map(|name| Some(name.to_str()?.split_once('=')?.0));
        keys.eq(self.keys.iter().map(|key| Some(key.as_str())))
    }
}

/// The description in the directory `output`, if a job has partitioned it.
pub(super) fn read_description(output: &Location) -> Result<Option<String>> {
    Ok(output.join(PARTITIONING_FILE).read_text_if_exists()?)
}

pub(super) fn format_replace_all_hint() -> String {
    format!("choose another output, or pass -D{OVERWRITE_ALL}=true to replace all of it")
}
