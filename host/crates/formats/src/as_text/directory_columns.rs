//! The cells that `key=value` directories add to a file's rows.

use std::collections::BTreeSet;
use std::path::PathBuf;

use mrhost_storage::InputFile;

use crate::table::{ColumnMatch, NULL_PARTITION, find_column, list_partition_values};

/// One directory of a file.
pub(super) struct DirectoryCell {
    pub name: String,
    /// `None` for a null.
    pub value: Option<String>,
    /// Whether all values of this name, in all files, are JSON numbers or booleans.
    pub is_json_literal: bool,
}

impl DirectoryCell {
    /// A file's own column has priority over a directory's, as it has in a job.
    pub fn is_absent_from(&self, column_names: &[impl AsRef<[u8]>]) -> bool {
        find_column(column_names, &self.name) == ColumnMatch::Missing
    }
}

/// Returns the cells of each of `files`, ignoring the first `root_depth` components of its path.
pub(super) fn list_directory_cells(
    files: &[InputFile],
    root_depth: usize,
) -> Vec<Vec<DirectoryCell>> {
    let mut text_names = BTreeSet::new();
    let mut create_cell = |(name, value): (Vec<u8>, Vec<u8>)| {
        let [name, value] = [name, value].map(String::from_utf8_lossy_owned);
        let value = (value != NULL_PARTITION).then_some(value);
        if value.as_deref().is_some_and(|value| !is_json_literal(value)) {
            text_names.insert(name.clone());
        }
        DirectoryCell { name, value, is_json_literal: true }
    };
    let mut cells = Vec::from_iter(files.iter().map(|file| {
        let path = PathBuf::from_iter(file.path.components().skip(root_depth));
        Vec::from_iter(list_partition_values(&path).into_iter().map(&mut create_cell))
    }));
    for cell in cells.iter_mut().flatten() {
        cell.is_json_literal = !text_names.contains(&cell.name);
    }
    cells
}

/// `007` is not one, and would lose its zeros.
fn is_json_literal(text: &str) -> bool {
    let (integer, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_integer = integer.parse().is_ok_and(|number: i64| number.to_string() == integer);
    let is_fraction = !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
    (is_integer || integer == "-0") && is_fraction || matches!(text, "true" | "false")
}
