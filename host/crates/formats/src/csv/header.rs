//! Finds a file's separator, its header and the conventions of its rows.

use std::cmp::Reverse;

use anyhow::Result;
use mrhost_common::config::keys::CSV_SKIPPED_LINE_COUNT;

use super::layout::{Layout, has_typed_cell, parses_as_row};
use super::row::Row;
use super::sample::{Head, Sample};
use super::selection::{match_column, select_by_name, select_by_position};
use crate::table::{ColumnMatch, RowRequest};

pub(super) fn read_layout(head: &Head, request: &RowRequest) -> Result<Layout> {
    let default_sample = head.take_sample(&head.separators[0]);
    let is_by_name = request.has_names() && head.settings.has_header != Some(false);
    let (sample, header_index) = match is_by_name {
        true => find_named_header(head, default_sample, request),
        false => (choose_separator(head, default_sample, request), 0),
    };
    let header = sample.rows.get(header_index);
    // A malformed first row may be the header, unless the requested names are found below it.
    if let Some((start, error)) = sample.first_error
        && header.is_none_or(|header| {
            start < header.start && !has_required_columns(&header.cells, request)
        })
        && head.settings.has_header != Some(false)
    {
        return Err(head.build_error(start, error.describe()));
    }
    let mut layout = Layout {
        dialect: sample.dialect.clone(),
        header_len: head.start(),
        names: None,
        width: request.columns.len(),
        has_trailing_separator: false,
        cell_indices: (0..request.columns.len()).map(Some).collect(),
        has_redundant_quotes: false,
        is_header_distinct: false,
        is_header_convertible: false,
        cell_syntax: sample.infer_cell_syntax(request.cell_syntax),
    };
    let Some(header) = header else { return Ok(layout) };
    measure_rows(&mut layout, &sample, header_index);
    let result = match is_by_name {
        true => select_by_name(&mut layout, &header.cells, request),
        false => select_by_position(&mut layout, head, &sample, request),
    };
    result.map_err(|cause| head.build_error(header.start, cause))?;
    if head.settings.has_header == Some(false) {
        return Ok(layout);
    }
    if let Some(row) =
        sample.rows[..header_index].iter().find(|row| is_like_data(&layout, &row.cells, request))
    {
        let cause = format!(
            "this row looks like data, but is above the header; move it, or set {CSV_SKIPPED_LINE_COUNT}"
        );
        return Err(head.build_error(row.start, cause));
    }
    let mut names = Vec::from_iter(header.cells.cells().take(layout.width).map(Vec::from));
    if layout.dialect.has_space_after_separator {
        // As the tokenizer now reads a repeated header.
        let unquoted_names = names
            .iter_mut()
            .enumerate()
            .skip(1)
            .filter(|(index, _)| !header.cells.is_quoted(*index));
        unquoted_names.for_each(|(_, name)| drop(name.drain(..name.len().min(1))));
    }
    layout.has_redundant_quotes = names.iter().enumerate().any(|(index, name)| {
        header.cells.is_quoted(index)
            && name.first().is_some_and(|&byte| is_name_byte(byte))
            && name.iter().all(|&byte| is_name_byte(byte))
    });
    layout.is_header_convertible = parses_as_row(&layout, &header.cells, request);
    layout.is_header_distinct = !layout.is_header_convertible
        || sample.has_header_evidence(header_index, &layout.cell_syntax);
    (layout.header_len, layout.names) = (header.end, Some(names));
    Ok(layout)
}

/// Whether no writer needs to quote a name for this byte. 0xEF may start a byte-order mark.
fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii() && byte != 0xEF
}

fn has_required_columns(header: &Row, request: &RowRequest) -> bool {
    let names = Vec::from_iter(header.cells());
    request.has_names()
        && request.columns.iter().all(|column| {
            column.default.is_some() || match_column(&names, column) != ColumnMatch::Missing
        })
}

/// Returns the sample and the index of the first row that has the most requested names.
fn find_named_header(head: &Head, default_sample: Sample, request: &RowRequest) -> (Sample, usize) {
    if default_sample.rows.first().is_some_and(|row| {
        has_required_columns(&row.cells, request) && count_matches(&row.cells, request) > 0
    }) {
        return (default_sample, 0);
    }
    let samples = head.separators.iter().map(|separator| head.take_sample(separator));
    let candidates = samples.filter_map(|sample| {
        let scores =
            sample.rows.iter().map(|row| (Reverse(count_matches(&row.cells, request)), row.start));
        let (score, index) = scores.zip(0..).min()?;
        Some((score, sample, index))
    });
    match candidates.min_by_key(|(score, ..)| *score) {
        Some(((Reverse(1..), _), sample, index)) => (sample, index),
        _ => (choose_separator(head, default_sample, request), 0),
    }
}

/// Returns the sample of the only separator that gives regular rows of the expected width, or else
/// that of the default one.
fn choose_separator(head: &Head, default_sample: Sample, request: &RowRequest) -> Sample {
    let has_fixed_width = !request.columns.is_empty() && !request.has_names();
    let is_plausible = |sample: &Sample| {
        let width = sample.rows.first().map_or(0, |row| row.cells.width());
        width > 1
            && (!has_fixed_width || width == request.columns.len())
            && sample.get_regularity(0) > 0.5
    };
    if is_plausible(&default_sample) {
        return default_sample;
    }
    let samples = head.separators[1..].iter().map(|separator| head.take_sample(separator));
    <[Sample; 1]>::try_from(Vec::from_iter(samples.filter(is_plausible)))
        .map_or(default_sample, |[sample]| sample)
}

/// Sets the width, and the conventions that the sampled rows share.
fn measure_rows(layout: &mut Layout, sample: &Sample, header_index: usize) {
    let (header, rows) = (&sample.rows[header_index].cells, &sample.rows[header_index + 1..]);
    let rows = rows.iter().map(|row| &row.cells).filter(|row| !row.cells().eq(header.cells()));
    let holds_for_rows = |predicate: &dyn Fn(&Row) -> bool| {
        rows.clone().next().is_some() && rows.clone().all(predicate)
    };
    let ends_in_separator = |row: &Row| {
        row.width() > 1 && row.cell(row.width() - 1).is_empty() && !row.is_quoted(row.width() - 1)
    };
    // One row alone could have an unquoted separator in a cell, and an empty last cell.
    layout.has_trailing_separator =
        holds_for_rows(&|row| row.width() == header.width() + 1 && ends_in_separator(row));
    let is_header_wider =
        ends_in_separator(header) && holds_for_rows(&|row| row.width() + 1 == header.width());
    layout.width = header.width() - usize::from(is_header_wider);
    let is_spaced = |row: &Row| {
        (1..row.width())
            .all(|index| row.is_quoted(index) || matches!(row.cell(index), [] | [b' ', ..]))
    };
    layout.dialect.has_space_after_separator =
        header.cells().skip(1).any(|cell| cell.starts_with(b" "))
            && (1..header.width()).any(|index| !header.is_quoted(index))
            && is_spaced(header)
            && rows.clone().any(is_spaced);
}

fn count_matches(row: &Row, request: &RowRequest) -> usize {
    let names = Vec::from_iter(row.cells());
    request
        .columns
        .iter()
        .filter(|column| match_column(&names, column) != ColumnMatch::Missing)
        .count()
}

/// Whether a row above the header may be data, or the header of other data. A title or a note fills
/// few cells and no typed column, and has no column's name.
fn is_like_data(layout: &Layout, row: &Row, request: &RowRequest) -> bool {
    let filled_count = row.cells().filter(|cell| !cell.trim_ascii().is_empty()).count();
    let is_filled = row.width() >= layout.width && 2 * filled_count > layout.width;
    let is_record = parses_as_row(layout, row, request)
        && (is_filled || filled_count > 1 && has_typed_cell(layout, row, request));
    !row.cell(0).starts_with(b"#")
        && (is_record || filled_count > 1 && count_matches(row, request) > 0)
}
