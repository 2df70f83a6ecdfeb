//! The dialect and the columns of one file.

use mrhost_common::record::Type;

use super::cells::{CellEncoder, is_text_type};
use super::dialect::Dialect;
use super::row::Row;
use crate::table::RowRequest;
use crate::table::cell::CellSyntax;

/// What the start of a file says about its rows.
pub(super) struct Layout {
    pub dialect: Dialect,
    /// The length of the text before the first row.
    pub header_len: usize,
    pub names: Option<Vec<Vec<u8>>>,
    /// The number of columns, without an unnamed last one that a trailing separator makes.
    pub width: usize,
    /// Whether rows have an empty cell after their last column.
    pub has_trailing_separator: bool,
    /// For each requested column, the index of its cell, or `None` for its default.
    pub cell_indices: Vec<Option<usize>>,
    /// Whether the writer quotes text that needs no quotes, so that `""` may be a null.
    pub has_redundant_quotes: bool,
    /// Whether a row that equals the header cannot be data.
    pub is_header_distinct: bool,
    /// Whether the header's cells parse as the requested types.
    pub is_header_convertible: bool,
    pub cell_syntax: CellSyntax,
}

/// The index and type of each cell that is read.
fn list_cell_types<'a>(
    layout: &'a Layout,
    request: &'a RowRequest,
) -> impl Iterator<Item = (usize, &'a Type)> {
    let types = request
        .columns
        .iter()
        .map(|column| &column.column_type)
        .chain(request.list_item.iter().cycle());
    layout
        .cell_indices
        .iter()
        .zip(types)
        .filter_map(|(index, cell_type)| Some(((*index)?, cell_type)))
}

pub(super) fn parses_as_row(layout: &Layout, row: &Row, request: &RowRequest) -> bool {
    let encoder = CellEncoder::new(&layout.dialect, layout.cell_syntax, false);
    list_cell_types(layout, request).all(|(index, cell_type)| {
        index < row.width()
            && encoder
                .encode(
                    row.cell(index),
                    row.is_quoted(index),
                    cell_type,
                    true,
                    &mut None,
                    &mut Vec::new(),
                )
                .is_ok()
    })
}

/// Whether `row` has a cell, which is not blank, in a requested column that is not text.
pub(super) fn has_typed_cell(layout: &Layout, row: &Row, request: &RowRequest) -> bool {
    list_cell_types(layout, request).any(|(index, cell_type)| {
        !is_text_type(cell_type) && index < row.width() && !row.cell(index).trim_ascii().is_empty()
    })
}
