//! The checks that need a whole file, or several files, before they are divided.

use std::mem;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::record::Type;
use mrhost_storage::InputFile;

use super::{Column, RowRequest, get_content_extension, normalize_name};

/// Selection by position requires that all files have the same columns. An optional field must occur
/// in some row of each JSON file, as a misspelled or renamed one would otherwise read as null.
pub(crate) struct SchemaCheck {
    is_positional: bool,
    has_optional_column: bool,
    /// Checking one file reports the usual mistakes before any task starts.
    is_first_file: bool,
    first_header: Option<(PathBuf, Vec<String>)>,
}

impl SchemaCheck {
    pub(super) fn new(request: &RowRequest) -> Self {
        let reads_cells = request.list_item.is_some() || !request.columns.is_empty();
        let is_optional = |column: &Column| {
            matches!(column.column_type, Type::Option(_)) && column.default.is_none()
        };
        Self {
            is_positional: reads_cells && !request.has_names(),
            has_optional_column: request.columns.iter().any(is_optional),
            is_first_file: true,
            first_header: None,
        }
    }

    /// Whether the next `file` may have a fault that its reader would not detect.
    pub(super) fn needs_file(&mut self, file: &InputFile) -> bool {
        let may_be_json = || !matches!(&*get_content_extension(file), "csv" | "tsv" | "parquet");
        mem::take(&mut self.is_first_file)
            || self.is_positional
            || self.has_optional_column && may_be_json()
    }

    /// Records a file that declares its columns. Its reader rejects it if one is missing.
    pub fn add_header(&mut self, file: &InputFile, names: &[impl AsRef<[u8]>]) -> Result<()> {
        if !self.is_positional {
            return Ok(());
        }
        let names = Vec::from_iter(names.iter().map(|name| normalize_name(name.as_ref())));
        let (first_path, first_names) =
            self.first_header.get_or_insert_with(|| (file.path.clone(), names.clone()));
        ensure!(
            *first_names == names,
            "{}: the header differs from that of {}; name the columns to read",
            quote_path(&file.path),
            quote_path(first_path)
        );
        Ok(())
    }
}
