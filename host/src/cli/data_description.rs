//! The output of `mrhost inspect` for data files.

use mrhost_common::config::keys::MISSING_COLUMNS_ARE_NULL;
use mrhost_common::diagnostics::escape_line;
use mrhost_formats::{ColumnDescription, InputDescription, TableDescription};
use serde_json::{Value, json};

use super::row_struct::format_row_struct;

pub(super) fn format_text(description: &InputDescription, file_count: usize) -> String {
    match description {
        InputDescription::Sequence(types) => {
            let [key, value] =
                [&types.key, &types.value].map(|field| escape_line(field.to_string()));
            format!("Format: SequenceFile\nFiles: {file_count}\nKey: {key}\nValue: {value}\n")
        }
        InputDescription::Table(table) => {
            let formats = table.formats.join(", ");
            let columns = String::from_iter(table.columns.iter().map(format_column));
            let (notes, source) = (format_notes(table), format_struct(table));
            format!("Format: {formats}\nFiles: {file_count}\nColumns:\n{columns}{notes}\n{source}")
        }
    }
}

pub(super) fn to_json(description: &InputDescription, file_count: usize) -> Value {
    match description {
        InputDescription::Sequence(types) => json!({
            "formats": ["sequence"],
            "file_count": file_count,
            "key": types.key.to_string(),
            "value": types.value.to_string(),
        }),
        InputDescription::Table(table) => json!({
            "formats": table.formats,
            "file_count": file_count,
            "sampled": table.is_sampled,
            "columns": Vec::from_iter(table.columns.iter().map(|column| json!({
                "name": column.name,
                "type": format!("{:#}", column.column_type),
                "partition": column.is_partition,
                "missing_in_some_files": column.is_missing_in_some_files,
            }))),
            "rust": format_struct(table),
        }),
    }
}

fn format_column(column: &ColumnDescription) -> String {
    let partition = if column.is_partition { " (from directories)" } else { "" };
    let missing = if column.is_missing_in_some_files { " (missing in some files)" } else { "" };
    let text = escape_line(format!("{}: {:#}", column.name, column.column_type));
    format!("  {text}{partition}{missing}\n")
}

fn format_notes(table: &TableDescription) -> String {
    let mut notes = String::new();
    if table.is_sampled {
        notes += "The types come from a sample; other rows may need an Option or a wider type.\n";
    }
    if table.columns.iter().any(|column| column.is_missing_in_some_files) {
        notes +=
            &format!("To read a missing column as None, set {MISSING_COLUMNS_ARE_NULL}=true.\n");
    }
    notes
}

fn format_struct(table: &TableDescription) -> String {
    let columns = table.columns.iter().map(|column| (&*column.name, &column.column_type));
    format_row_struct(&Vec::from_iter(columns))
}
