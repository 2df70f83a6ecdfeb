//! Reads CSV, JSON Lines and Parquet files as rows of one type.
//!
//! A [`TableFormat`] decodes the requested columns of a file. What all formats share is here:
//! matching names, parsing cells, partition directories, filters and bad rows.

pub(crate) mod cell;
mod file_format;
mod filter;
mod input;
mod names;
mod output_columns;
mod partition_columns;
mod partition_name;
mod partitions;
mod projection;
mod records;
mod request;
#[cfg(test)]
pub(crate) mod round_trip_tests;
mod rows;
mod schema_check;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod text_cells;
mod text_output;
mod text_scalars;

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use mrhost_common::record::Fields;
use mrhost_storage::InputFile;

pub(crate) use self::file_format::{FileFormat, get_content_extension};
pub(crate) use self::filter::ValueRange;
pub(crate) use self::input::{TableInput, identify_format};
pub(crate) use self::names::{ColumnMatch, find_column, get_column_names, normalize_name};
pub(crate) use self::output_columns::{OutputColumn, list_output_columns, strip_desc};
pub use self::partition_columns::{PartitionColumns, SplitBuffers};
pub(crate) use self::partitions::{NULL_PARTITION, list_partition_values};
pub(crate) use self::request::{Column, RowRequest};
pub(crate) use self::rows::{BadRow, Rows};
pub(crate) use self::schema_check::SchemaCheck;
pub(crate) use self::text_cells::PlainSyntax;
pub(crate) use self::text_output::{RowPrinter, TextTableOutput};
use crate::{RowPosition, Split};

/// A file format that has columns.
pub(crate) trait TableFormat: Sync {
    /// The file's splits, in file order.
    fn compute_splits(&self, file: &InputFile, request: &RowRequest) -> Result<Vec<Split>>;

    /// Reports the file's columns to `check`, which compares the files of an input.
    fn check_file(
        &self,
        file: &InputFile,
        request: &Arc<RowRequest>,
        check: &mut SchemaCheck,
    ) -> Result<()>;

    /// The names of the file's columns, and types that can hold their values.
    fn infer_columns(&self, file: &InputFile) -> Result<Fields>;

    /// A reader for one thread.
    fn create_reader(&self) -> Box<dyn RowReader + '_>;
}

/// Reads ranges sequentially. It keeps its buffers, and the header or footer of its latest file.
pub(crate) trait RowReader {
    /// The rows of a split's range, or of a part of it if the split is divisible.
    ///
    /// `request` is the same for all ranges of one file.
    fn open<'a>(
        &'a mut self,
        file: &'a InputFile,
        request: &Arc<RowRequest>,
        range: Range<u64>,
    ) -> Result<Box<dyn RowSource + 'a>>;
}

/// The rows of one range.
pub(crate) trait RowSource {
    /// Fills `rows`, which is empty, with about one batch. Returns `false`, with no rows, at the end.
    fn read_rows(&mut self, rows: &mut Rows) -> Result<bool>;

    /// The file and the row at `position`, for an error message. It may read the file again.
    fn format_location(&self, position: u64) -> String;

    /// The meaning of `position`. It reads nothing.
    fn resolve_position(&self, position: u64) -> RowPosition {
        RowPosition::Byte(position)
    }
}
