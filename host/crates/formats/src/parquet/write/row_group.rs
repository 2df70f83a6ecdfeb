//! Encodes and compresses the columns of one row group.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Error, Result};
use arrow_array::make_array;
use arrow_schema::{Schema, SchemaRef};
use mrhost_abi::data::Decoder;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

use super::builder::ColumnBuilder;
use super::records::take_record;
use super::schema::create_field;
use crate::table::OutputColumn;

/// Records become columns in slices that fit the CPU cache.
const MAX_SLICE_ROW_COUNT: usize = 4096;
const MAX_SLICE_BYTES: usize = 512 << 10;
/// A larger dictionary saves little in a row group of the default size, and is slow to build.
const MAX_DICTIONARY_BYTES: usize = 128 << 10;

/// The schema and the settings that all files of an output share.
pub(super) struct RowGroupEncoder {
    columns: Vec<OutputColumn>,
    arrow_schema: SchemaRef,
    parquet_schema: TypePtr,
    properties: Arc<WriterProperties>,
    writer_factory: ArrowRowGroupWriterFactory,
}

impl RowGroupEncoder {
    pub fn new(columns: Vec<OutputColumn>, compression: Compression) -> Result<Self> {
        let fields = columns.iter().map(|column| create_field(&column.name, &column.column_type));
        let arrow_schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        let parquet_schema = ArrowSchemaConverter::new()
            .schema_root("schema")
            .convert(&arrow_schema)?
            .root_schema_ptr();
        // A page index would stay in memory until the file is closed.
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_dictionary_page_size_limit(MAX_DICTIONARY_BYTES);
        let properties = Arc::new(properties.build());
        let template = SerializedFileWriter::new(
            io::sink(),
            Arc::clone(&parquet_schema),
            Arc::clone(&properties),
        )?;
        let writer_factory =
            ArrowRowGroupWriterFactory::try_new(&template, Arc::clone(&arrow_schema))?;
        Ok(Self { columns, arrow_schema, parquet_schema, properties, writer_factory })
    }

    pub fn create_file_writer<W: Write + Send>(&self, file: W) -> Result<SerializedFileWriter<W>> {
        SerializedFileWriter::new(
            file,
            Arc::clone(&self.parquet_schema),
            Arc::clone(&self.properties),
        )
        .map_err(unwrap_error)
    }

    /// The result depends only on the records, and not on how `blocks` divides them.
    pub fn encode(
        &self,
        row_group_index: usize,
        blocks: Vec<Vec<u8>>,
    ) -> Result<Vec<ArrowColumnChunk>> {
        let mut writers = self.writer_factory.create_column_writers(row_group_index)?;
        let builders = self.columns.iter().zip(self.arrow_schema.fields());
        let builders = builders
            .map(|(column, field)| ColumnBuilder::new(&column.column_type, field, column.is_last));
        let mut builders = Vec::from_iter(builders);
        let key_column_count = self.columns.iter().filter(|column| column.is_in_key).count();
        let (mut row_count, mut byte_count, mut scratch) = (0, 0, Vec::new());
        for block in blocks {
            let mut records = &block[..];
            while let Some((key, value)) = take_record(&mut records) {
                let (key_builders, value_builders) = builders.split_at_mut(key_column_count);
                append_fields(key_builders, key, &mut scratch)?;
                append_fields(value_builders, value, &mut scratch)?;
                (row_count, byte_count) = (row_count + 1, byte_count + key.len() + value.len());
                if row_count == MAX_SLICE_ROW_COUNT || byte_count >= MAX_SLICE_BYTES {
                    write_slice(&mut builders, &mut writers)?;
                    (row_count, byte_count) = (0, 0);
                }
            }
        }
        write_slice(&mut builders, &mut writers)?;
        Ok(writers.into_iter().map(ArrowColumnWriter::close).collect::<Result<_, _>>()?)
    }
}

#[inline(always)]
fn append_fields(
    builders: &mut [ColumnBuilder],
    encoded: &[u8],
    scratch: &mut Vec<u8>,
) -> Result<()> {
    let mut input = Decoder::new(encoded, scratch);
    for builder in builders {
        builder.append(&mut input).with_context(|| format_error_context(builder))?;
    }
    Ok(())
}

/// Empties `builders` into `writers`, of which there is one for each leaf of the schema.
fn write_slice(builders: &mut [ColumnBuilder], writers: &mut [ArrowColumnWriter]) -> Result<()> {
    let mut writers = writers.iter_mut();
    for builder in builders {
        let array =
            make_array(builder.take_array().with_context(|| format_error_context(builder))?);
        for (leaf, writer) in compute_leaves(builder.field(), &array)?.iter().zip(&mut writers) {
            writer.write(leaf)?;
        }
    }
    Ok(())
}

#[cold]
fn format_error_context(builder: &ColumnBuilder) -> String {
    format!("cannot write the column {:?}", builder.field().name())
}

/// Removes the wrapper around an I/O error, which would repeat its message.
pub(super) fn unwrap_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => Error::from_boxed(cause),
        other => other.into(),
    }
}
