mod conversions;
mod damage;
mod nested;
mod ranges;

use std::fs;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{Array, ArrayRef, RecordBatch};
use mrhost_common::config::Configuration;
use mrhost_storage::InputFile;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use tempfile::TempDir;

use super::ParquetTable;
use crate::table::TableFormat;
use crate::testing::Job;

fn create_job(row_type: &str) -> Job {
    Job::new("mrhost.TableInputFormat", "unit", row_type)
}

fn share(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn write_file(columns: &[(&str, ArrayRef)]) -> Vec<u8> {
    write_file_with(columns, WriterProperties::builder())
}

fn write_file_with(columns: &[(&str, ArrayRef)], properties: WriterPropertiesBuilder) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// Writes a file with a schema that Arrow's writer does not produce.
fn write_raw_file(
    fields: &str,
    write_columns: impl FnOnce(&mut SerializedRowGroupWriter<Vec<u8>>),
) -> Vec<u8> {
    let schema = parse_message_type(&format!("message row {{ {fields} }}")).unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut row_group = writer.next_row_group().unwrap();
    write_columns(&mut row_group);
    row_group.close().unwrap();
    writer.into_inner().unwrap()
}

fn write_raw_column<T: parquet::data_type::DataType>(
    row_group: &mut SerializedRowGroupWriter<Vec<u8>>,
    values: &[T::T],
    definition_levels: Option<&[i16]>,
    repetition_levels: Option<&[i16]>,
) {
    let mut column = row_group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, definition_levels, repetition_levels).unwrap();
    column.close().unwrap();
}

/// The rows as text, separated by `|`, with a space between fields.
fn read_rows(job: Job, file: &[u8]) -> Result<String> {
    let rows = job.read_as("a.parquet", file)?;
    Ok(Vec::from_iter(rows.iter().map(|row| row[1..].replace('\t', " "))).join("|"))
}

fn infer_schema(bytes: &[u8]) -> String {
    let directory = TempDir::new().unwrap();
    let file = InputFile::local(directory.path().join("a.parquet"), bytes.len() as u64);
    fs::write(&file.path, bytes).unwrap();
    let fields =
        ParquetTable::new(&Configuration::default()).unwrap().infer_columns(&file).unwrap();
    format!("{:#}", mrhost_common::record::Type::Tuple(fields)).replace('"', "")
}

#[track_caller]
fn assert_fails_with(result: Result<String>, expected_substrings: &[&str]) {
    let error = crate::testing::get_error_message(result);
    assert!(error.contains("a.parquet"), "{error}");
    assert!(expected_substrings.iter().all(|expected| error.contains(expected)), "{error}");
}
