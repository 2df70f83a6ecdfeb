//! Describes the format and the columns of an input.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::TABLE_COLUMNS;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::executor::Executor;
use mrhost_common::record::{Fields, PairType, Type};
use mrhost_storage::InputFile;

use crate::as_text::read_batches;
use crate::sequence::read_stored_types;
use crate::table::cell::{CellSyntax, TypeInference};
use crate::table::{
    ColumnMatch, FileFormat, NULL_PARTITION, TableInput, find_column, identify_format,
    list_partition_values,
};

/// The number of files, largest first, whose columns are merged.
const MAX_SAMPLED_FILE_COUNT: usize = 16;

/// The result of [`describe_files`].
pub enum InputDescription {
    /// The types of SequenceFiles.
    Sequence(PairType),
    /// CSV, JSON Lines or Parquet.
    Table(TableDescription),
}

/// The columns that a job can read from some files.
#[derive(Default)]
pub struct TableDescription {
    /// The files' distinct formats, as values of `mrhost.table.format`.
    pub formats: Vec<&'static str>,
    /// The files' own columns, then those of their directories.
    pub columns: Vec<ColumnDescription>,
    /// Whether the types are inferred from a part of the data.
    pub is_sampled: bool,
}

/// One column of a [`TableDescription`].
pub struct ColumnDescription {
    /// Its name in the files.
    pub name: String,
    /// A type that holds all sampled values.
    pub column_type: Type,
    /// Whether `key=value` directories supply it.
    pub is_partition: bool,
    /// Whether some of the files lack it.
    pub is_missing_in_some_files: bool,
}

/// Reads the headers, footers or first rows of `files`.
pub fn describe_files(config: &Configuration, files: &[InputFile]) -> Result<InputDescription> {
    let mut sample = Vec::from_iter(files.iter().filter(|file| file.len > 0));
    ensure!(!sample.is_empty(), "the input is empty, so it has no columns");
    sample.sort_by_key(|file| Reverse(file.len));
    let is_sampled = sample.len() > MAX_SAMPLED_FILE_COUNT;
    sample.truncate(MAX_SAMPLED_FILE_COUNT);
    sample.sort_by_key(|file| &file.path);
    if let Some(types) = read_stored_types(sample[0])? {
        for file in &sample[1..] {
            ensure!(
                read_stored_types(file)?.as_ref() == Some(&types),
                "{} is a SequenceFile of {types}, but {} is not",
                quote_path(&sample[0].path),
                quote_path(&file.path)
            );
        }
        return Ok(InputDescription::Sequence(types));
    }

    let mut config = config.clone();
    config.set(TABLE_COLUMNS, "");
    let input = TableInput::new_without_columns(&config, &Executor::default())?;
    let (mut schemas, mut empty_schemas) = (Vec::new(), Vec::new());
    for file in sample {
        let (file_format, fields) = (identify_format(&config, file)?, input.infer_columns(file)?);
        // A header with no rows says nothing about types.
        match file_format == FileFormat::Parquet || has_rows(&config, file, &fields) {
            true => schemas.push((file_format, fields)),
            false => empty_schemas.push((file_format, fields)),
        }
    }
    let mut table = TableDescription { is_sampled, ..TableDescription::default() };
    for (file_format, fields) in if schemas.is_empty() { empty_schemas } else { schemas } {
        table.add_file(file_format, &fields);
    }
    table.add_directories(files, &CellSyntax::new(&config)?);
    Ok(InputDescription::Table(table))
}

/// A bad row counts too.
fn has_rows(config: &Configuration, file: &InputFile, fields: &Fields) -> bool {
    let types = PairType { key: Type::Unit, value: Type::Tuple(fields.clone()) };
    let mut has_batch = false;
    let result = TableInput::new_table(config, &types, &Executor::default()).and_then(|input| {
        read_batches(&input, file, |_| {
            has_batch = true;
            Ok(false)
        })
    });
    has_batch || result.is_err()
}

impl TableDescription {
    fn add_file(&mut self, file_format: FileFormat, fields: &Fields) {
        let is_first_file = self.formats.is_empty();
        if !self.formats.contains(&file_format.name()) {
            self.formats.push(file_format.name());
        }
        self.is_sampled |= file_format != FileFormat::Parquet;
        // JSON omits members freely, and an absent one is null.
        let needs_all_columns = file_format != FileFormat::JsonLines;
        let names = fields.names().unwrap_or_default();
        let mut is_matched = vec![false; names.len()];
        for column in &mut self.columns {
            let is_next = |index: &usize| !is_matched[*index] && names[*index] == column.name;
            let index = match find_column(names, &column.name) {
                ColumnMatch::Unique(index) => Some(index).filter(|&index| !is_matched[index]),
                _ => (0..names.len()).find(is_next),
            };
            match index {
                Some(index) => {
                    is_matched[index] = true;
                    column.column_type = merge_types(&column.column_type, &fields[index]);
                }
                None => column.mark_as_missing(needs_all_columns),
            }
        }
        for index in (0..names.len()).filter(|&index| !is_matched[index]) {
            let mut column = ColumnDescription::new(names[index].clone(), fields[index].clone());
            if !is_first_file {
                column.mark_as_missing(needs_all_columns);
            }
            self.columns.push(column);
        }
    }

    fn add_directories(&mut self, files: &[InputFile], syntax: &CellSyntax) {
        let mut keys = Vec::<(Vec<u8>, TypeInference, usize)>::new();
        for (key, value) in files.iter().flat_map(|file| list_partition_values(&file.path)) {
            let index = keys.iter().position(|(other_key, ..)| *other_key == key);
            let (_, inference, file_count) = match index {
                Some(index) => &mut keys[index],
                None => keys.push_mut((key, TypeInference::default(), 0)),
            };
            inference
                .add_cell(if value == NULL_PARTITION.as_bytes() { b"" } else { &value }, syntax);
            *file_count += 1;
        }
        let own_names = Vec::from_iter(self.columns.iter().map(|column| column.name.clone()));
        for (key, inference, file_count) in keys {
            let name = String::from_utf8_lossy_owned(key);
            if find_column(&own_names, &name) == ColumnMatch::Missing {
                let column =
                    self.columns.push_mut(ColumnDescription::new(name, inference.get_type()));
                column.is_partition = true;
                if file_count < files.len() {
                    column.mark_as_missing(true);
                }
            }
        }
    }
}

impl ColumnDescription {
    fn new(name: String, column_type: Type) -> Self {
        Self { name, column_type, is_partition: false, is_missing_in_some_files: false }
    }

    fn mark_as_missing(&mut self, is_required: bool) {
        self.column_type = make_optional(&self.column_type);
        self.is_missing_in_some_files |= is_required;
    }
}

fn make_optional(value_type: &Type) -> Type {
    Type::Option(value_type.strip_option().clone().into())
}

/// A type that holds the values of both. Text is the last resort.
fn merge_types(first: &Type, second: &Type) -> Type {
    use Type::{Date, Decimal, F32, F64, Int, List, Timestamp, Tuple};
    match (first, second) {
        (Type::Option(_), _) | (_, Type::Option(_)) => {
            make_optional(&merge_types(first.strip_option(), second.strip_option()))
        }
        (List(first), List(second)) => List(merge_types(first, second).into()),
        (Tuple(first), Tuple(second)) if first.is_map_entry() && second.is_map_entry() => {
            let [key, value] = [0, 1].map(|index| merge_types(&first[index], &second[index]));
            Tuple(Fields::new_map_entry(key, value))
        }
        (Tuple(first), Tuple(second)) if first.names().is_some() && second.names().is_some() => {
            let mut table = TableDescription::default();
            [first, second].iter().for_each(|fields| table.add_file(FileFormat::JsonLines, fields));
            let fields = table.columns.into_iter().map(|column| (column.name, column.column_type));
            Tuple(Fields::with_names(fields))
        }
        _ if first == second => first.clone(),
        (Int { signed, bytes }, Int { signed: other_signed, bytes: other_bytes }) => {
            let factor = if signed == other_signed { 1 } else { 2 };
            Int { signed: signed | other_signed, bytes: (factor * bytes.max(other_bytes)).min(16) }
        }
        (Decimal { scale }, Decimal { scale: other_scale }) => {
            Decimal { scale: *scale.max(other_scale) }
        }
        (Int { .. }, decimal @ Decimal { .. }) | (decimal @ Decimal { .. }, Int { .. }) => {
            decimal.clone()
        }
        (Int { .. } | Decimal { .. } | F32 | F64, Int { .. } | Decimal { .. } | F32 | F64) => F64,
        (Date, Timestamp) | (Timestamp, Date) => Timestamp,
        _ => Type::Text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merged_type_holds_the_values_of_both() {
        for [first, second, expected] in [
            ["i64", "option<decimal<2>>", "option<decimal<2>>"],
            ["decimal<4>", "decimal<2>", "decimal<4>"],
            ["u32", "i8", "i64"],
            ["list<i64>", "list<f64>", "list<f64>"],
            ["map<text,date>", "map<text,timestamp>", "map<text,timestamp>"],
            ["(a:i64,b:bool)", "(a:f64)", r#"("a":f64,"b":option<bool>)"#],
            ["date", "i64", "text"],
        ] {
            let [first, second] = [first, second].map(|schema| schema.parse::<Type>().unwrap());
            assert_eq!(format!("{:#}", merge_types(&first, &second)), expected);
            assert_eq!(format!("{:#}", merge_types(&second, &first)), expected);
        }
    }
}
