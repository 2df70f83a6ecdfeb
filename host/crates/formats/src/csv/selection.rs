//! Finds the cell for each requested column.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use mrhost_common::config::keys::{
    CSV_HEADER, CSV_SEPARATOR, CSV_SKIPPED_LINE_COUNT, INPUT_ENCODING,
};
use mrhost_common::record::format_excerpt;

use super::dialect::COMMON_SEPARATORS;
use super::layout::{Layout, has_typed_cell, parses_as_row};
use super::row::Row;
use super::sample::{Head, Sample};
use crate::table::{Column, ColumnMatch, RowRequest, find_column};

pub(super) fn match_column(names: &[&[u8]], column: &Column) -> ColumnMatch {
    let Some(name) = &column.name else { return ColumnMatch::Missing };
    match find_column(names, name) {
        ColumnMatch::Missing if let Some(names) = strip_table_name(names) => {
            find_column(&names, name)
        }
        found => found,
    }
}

/// Hive prints each name as `table.column`.
fn strip_table_name<'a>(names: &[&'a [u8]]) -> Option<Vec<&'a [u8]>> {
    let prefix = names.first()?.split_inclusive(|&byte| byte == b'.').next()?;
    names.iter().map(|name| name.strip_prefix(prefix).filter(|_| prefix.ends_with(b"."))).collect()
}

pub(super) fn select_by_name(
    layout: &mut Layout,
    header: &Row,
    request: &RowRequest,
) -> Result<()> {
    ensure_text(header)?;
    let names = Vec::from_iter(header.cells().take(layout.width));
    for (cell_index, column) in layout.cell_indices.iter_mut().zip(&request.columns) {
        *cell_index = match match_column(&names, column) {
            ColumnMatch::Unique(index) => Some(index),
            ColumnMatch::Missing if column.default.is_some() => None,
            ColumnMatch::Missing if names.iter().any(|name| str::from_utf8(name).is_err()) => {
                bail!(
                    "{}; the header is not UTF-8, so set {INPUT_ENCODING}",
                    column.describe_missing(&names)
                )
            }
            ColumnMatch::Missing => bail!(
                "{}. The file's dialect is set by {CSV_SEPARATOR} and {CSV_HEADER}",
                column.describe_missing(&names)
            ),
            ColumnMatch::Ambiguous(first, second) => bail!(
                "two columns, {} and {}, match the name {:?}; rename one",
                format_excerpt(names[first]),
                format_excerpt(names[second]),
                column.name.as_deref().unwrap_or_default()
            ),
        };
    }
    // One absent column is a change of schema, but several suggest that this is no header.
    let null_count =
        request.columns.iter().filter(|column| column.default.as_deref() == Some(&[0])).count();
    ensure!(
        null_count < 2 || layout.cell_indices.iter().any(Option::is_some),
        "the header has none of the requested columns; check {CSV_SEPARATOR} and {CSV_HEADER}"
    );
    Ok(())
}

/// The index of the column of a headerless file that `name` numbers, as `1` or `column_1` does.
pub(crate) fn parse_column_number(name: &str) -> Option<usize> {
    name.strip_prefix("column_").unwrap_or(name).parse::<usize>().ok()?.checked_sub(1)
}

/// Without names to look up, only the structure of the first row can reveal an invalid header.
pub(super) fn select_by_position(
    layout: &mut Layout,
    head: &Head,
    sample: &Sample,
    request: &RowRequest,
) -> Result<()> {
    let first_row = &sample.rows[0].cells;
    ensure_text(first_row)?;
    let title_hint = format!("if there is a title above the header, set {CSV_SKIPPED_LINE_COUNT}");
    let is_other_separator =
        |byte: &&u8| COMMON_SEPARATORS.contains(byte) && [**byte] != *layout.dialect.separator;
    if let Some(&other) = first_row.cell(0).iter().find(is_other_separator)
        && first_row.width() == 1
        && head.separators.len() > 1
    {
        bail!(
            "the first row is one cell; set {CSV_SEPARATOR} to {:?} or to the file's actual separator",
            char::from(other)
        );
    }
    let is_numbered =
        |column: &Column| parse_column_number(column.name.as_deref().unwrap_or_default()).is_some();
    if request.columns.iter().any(is_numbered) {
        for (cell_index, column) in layout.cell_indices.iter_mut().zip(&request.columns) {
            let name = column.name.as_deref().unwrap_or_default();
            *cell_index = parse_column_number(name).filter(|&index| index < layout.width);
            ensure!(
                cell_index.is_some() || column.default.is_some(),
                "there is no column {name:?}; without a header, the columns are 1 to {}",
                layout.width
            );
        }
    } else if request.columns.is_empty() && request.list_item.is_some() {
        layout.cell_indices = (0..layout.width).map(Some).collect();
    } else if !request.columns.is_empty() && layout.width != request.columns.len() {
        // Hive's files have neither a header nor the columns of their directories.
        let mut next_index = 0..;
        let indices = request
            .columns
            .iter()
            .map(|column| column.default.as_ref().map_or_else(|| next_index.next(), |_| None));
        layout.cell_indices = indices.collect();
        ensure!(
            request.has_names() && next_index.start == layout.width,
            "the first row has {} cells, but the mapper's value has {} fields; name the columns to read, or {title_hint}",
            layout.width,
            request.columns.len()
        );
    }
    if head.settings.has_header == Some(false) {
        return Ok(());
    }
    let names = Vec::from_iter(first_row.cells().take(layout.width));
    ensure!(
        sample.rows.get(1).is_none_or(|row| layout.width > 1
            || row.cells.width() == 1
            || layout.has_trailing_separator)
            && (layout.width == 1 || names[1..].iter().any(|name| !name.is_empty())),
        "the header names only its first column; {title_hint}"
    );
    if head.settings.has_header.is_none() && parses_as_row(layout, first_row, request) {
        ensure!(
            !has_typed_cell(layout, first_row, request),
            "the first row looks like data; set {CSV_HEADER}=false, or true if it is a header"
        );
        ensure!(
            sample.has_header_evidence(0, &layout.cell_syntax),
            "nothing shows whether the first row is a header or data; set {CSV_HEADER} to true or false"
        );
    }
    let mut seen_names = HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen_names.insert(**name)) {
        bail!(
            "two columns are named {}; rename one, name the columns to read, or {title_hint}",
            format_excerpt(name)
        );
    }
    Ok(())
}

fn ensure_text(first_row: &Row) -> Result<()> {
    ensure!(
        !first_row.cells().any(|cell| cell.contains(&0)),
        "this is not text, or it is UTF-16 without a byte-order mark: see {INPUT_ENCODING}"
    );
    Ok(())
}
