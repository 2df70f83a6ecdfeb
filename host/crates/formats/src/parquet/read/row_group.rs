//! Decodes the selected columns of a row group into Arrow arrays.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::{Array, StructArray};
use arrow_schema::{DataType, FieldRef, Fields, TimeUnit};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelector};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};

use super::bind::Projection;
use super::encode::MAX_ROW_LEN;
use super::footer::Footer;
use super::pages::{CheckedPages, SharedStream};

/// Amortizes Arrow's allocations, while the arrays stay in the CPU cache.
const MAX_BATCH_ROW_COUNT: u64 = 4096;
const TARGET_BATCH_LEN: u64 = 1 << 20;
/// The most that Arrow stores for a value, apart from its bytes: a view and two levels.
const VALUE_OVERHEAD: u64 = 20;
/// Up to this distance, decoding rows costs less than reopening the row group after them.
const MAX_DISCARDED_ROW_COUNT: u64 = 1 << 16;
/// The entries of a larger dictionary repeat too rarely to be worth encoding in advance.
const MAX_DICTIONARY_LEN: i64 = 64 << 10;

/// Reads from one row to the end of its row group. All row indices are those in the file.
pub(super) struct RowGroupReader {
    batches: ParquetRecordBatchReader,
    /// The latest batch.
    array: StructArray,
    array_start_row: u64,
    end_row: u64,
    /// Whether a selected column is in a list, whose pages cannot be skipped without decoding them.
    has_repeated_column: bool,
}

impl RowGroupReader {
    pub fn open(
        stream: &SharedStream,
        footer: &Footer,
        projection: &Projection,
        start_row: u64,
    ) -> Result<Self> {
        let (index, rows) = footer.find_row_group(start_row);
        let (metadata, schema) = (footer.metadata.row_group(index), &footer.schema);
        let chunks = projection.leaf_indices.iter().map(|&index| metadata.column(index));
        let decoded_len = chunks.clone().map(estimate_decoded_len).fold(0, u64::saturating_add);
        let row_len = (decoded_len / (rows.end - rows.start)).max(1);
        ensure!(
            row_len <= MAX_ROW_LEN as u64,
            "a row of row group {} takes about {row_len} bytes; the limit is {MAX_ROW_LEN}",
            index + 1
        );
        let mut all_chunks = metadata.columns().iter();
        let hint = Fields::from_iter(
            schema.arrow_fields.iter().map(|field| select_array_types(field, &mut all_chunks)),
        );
        let mask =
            ProjectionMask::leaves(&schema.physical, projection.leaf_indices.iter().copied());
        let selection = (start_row > rows.start).then(|| {
            let (skipped_count, row_count) = (start_row - rows.start, rows.end - start_row);
            vec![RowSelector::skip(skipped_count as usize), RowSelector::select(row_count as usize)]
                .into()
        });
        let batches = ParquetRecordBatchReader::try_new_with_row_groups(
            &parquet_to_arrow_field_levels(&schema.physical, mask, Some(&hint))?,
            &SingleRowGroup { stream, file: &footer.metadata, metadata },
            (TARGET_BATCH_LEN / row_len).clamp(1, MAX_BATCH_ROW_COUNT) as usize,
            selection,
        )?;
        Ok(Self {
            batches,
            array: StructArray::new_empty_fields(0, None),
            array_start_row: start_row,
            end_row: rows.end,
            has_repeated_column: chunks
                .into_iter()
                .any(|chunk| chunk.column_descr().max_rep_level() > 0),
        })
    }

    /// Whether continuing is the cheapest way to read the row at `row_index`.
    pub fn can_reach(&self, row_index: u64) -> bool {
        (self.array_start_row..self.end_row).contains(&row_index)
            && (self.has_repeated_column
                || row_index - self.array_start_row <= MAX_DISCARDED_ROW_COUNT)
    }

    /// Returns an array, and the indices in it of one or more leading rows of `rows`.
    pub fn read_array(&mut self, rows: Range<u64>) -> Result<(&StructArray, Range<usize>)> {
        while rows.start - self.array_start_row >= self.array.len() as u64 {
            self.array_start_row += self.array.len() as u64;
            self.array =
                self.batches.next().context("it has fewer rows than the footer states")??.into();
            let array_end_row = self.array_start_row + self.array.len() as u64;
            ensure!(
                array_end_row < self.end_row
                    || array_end_row == self.end_row && self.batches.next().is_none(),
                "it has more rows than the footer states"
            );
        }
        let end = (rows.end - self.array_start_row).min(self.array.len() as u64);
        Ok((&self.array, (rows.start - self.array_start_row) as usize..end as usize))
    }
}

fn estimate_decoded_len(chunk: &ColumnChunkMetaData) -> u64 {
    let value_len = VALUE_OVERHEAD + u64::try_from(chunk.column_descr().type_length()).unwrap_or(0);
    let page_len =
        chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
    value_len
        .saturating_mul(chunk.num_values().cast_unsigned())
        .saturating_add(page_len.cast_unsigned())
}

/// Returns `field` with the Arrow types in which its leaves, the next of `chunks`, are to be read.
fn select_array_types(
    field: &FieldRef,
    chunks: &mut std::slice::Iter<ColumnChunkMetaData>,
) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(select_array_types(item, chunks)),
        DataType::Map(entry, is_sorted) => {
            DataType::Map(select_array_types(entry, chunks), *is_sorted)
        }
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| select_array_types(field, chunks)).collect())
        }
        leaf_type => match (leaf_type, chunks.next().is_some_and(has_small_dictionary)) {
            (DataType::Binary, true) => {
                DataType::Dictionary(DataType::UInt32.into(), DataType::Binary.into())
            }
            (DataType::Binary, false) => DataType::BinaryView,
            // This is INT96. Nanoseconds would overflow outside the years 1677 to 2262.
            (DataType::Timestamp(..), _) => DataType::Timestamp(TimeUnit::Microsecond, None),
            _ => leaf_type.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn has_small_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    use parquet::basic::Encoding::{PLAIN_DICTIONARY, RLE_DICTIONARY};
    // Arrow would build a dictionary for each batch of the pages that have another encoding.
    let is_complete = chunk
        .page_encoding_stats_mask()
        .is_none_or(|mask| mask.is_only(RLE_DICTIONARY) || mask.is_only(PLAIN_DICTIONARY));
    let len = chunk
        .dictionary_page_offset()
        .map(|offset| chunk.data_page_offset().saturating_sub(offset));
    is_complete && len.is_some_and(|len| (1..=MAX_DICTIONARY_LEN).contains(&len))
}

struct SingleRowGroup<'a> {
    stream: &'a SharedStream,
    file: &'a ParquetMetaData,
    metadata: &'a RowGroupMetaData,
}

impl RowGroups for SingleRowGroup<'_> {
    fn num_rows(&self) -> usize {
        self.metadata.num_rows() as usize
    }

    fn column_chunks(&self, index: usize) -> parquet::errors::Result<Box<dyn PageIterator>> {
        let pages = CheckedPages::new(self.stream, self.metadata.column(index), self.num_rows())?;
        Ok(Box::new(SingleChunk(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(iter::once(self.metadata))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file
    }
}

struct SingleChunk(Option<Box<dyn PageReader>>);

impl Iterator for SingleChunk {
    type Item = parquet::errors::Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for SingleChunk {}
