//! Reads and validates a file's metadata.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FooterTail, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};

use super::pages::SharedStream;
use super::schema::Schema;
use super::thrift::measure_schema_depth;

const MAX_FOOTER_LEN: usize = 128 << 20;
/// The `parquet` crate parses a schema recursively. A list or a map takes two levels.
const MAX_SCHEMA_DEPTH: usize = 64;

pub(super) struct Footer {
    pub metadata: ParquetMetaData,
    pub schema: Schema,
    file_len: u64,
    /// For each row group and for the end, the number of rows before it.
    row_offsets: Vec<u64>,
    /// The same for compressed bytes.
    byte_offsets: Vec<u64>,
}

impl Footer {
    pub fn read(stream: &SharedStream, file_len: u64) -> Result<Self> {
        let metadata = read_metadata(stream, file_len)?;
        let (mut row_offsets, mut byte_offsets) = (vec![0u64], vec![0u64]);
        for (index, row_group) in metadata.row_groups().iter().enumerate() {
            let sizes =
                measure_row_group(row_group, file_len).and_then(|(row_count, byte_count)| {
                    Some((
                        row_offsets[index].checked_add(row_count)?,
                        byte_offsets[index].checked_add(byte_count)?,
                    ))
                });
            let (row_offset, byte_offset) = sizes.with_context(|| {
                format!("its footer is damaged: row group {} has invalid sizes", index + 1)
            })?;
            row_offsets.push(row_offset);
            byte_offsets.push(byte_offset);
        }
        // Some writers leave the total at zero.
        let (stated_count, row_count) =
            (metadata.file_metadata().num_rows(), row_offsets[row_offsets.len() - 1]);
        ensure!(
            stated_count == 0 || u64::try_from(stated_count) == Ok(row_count),
            "its footer is damaged: it states {stated_count} rows, but its row groups have {row_count}"
        );
        let schema = Schema::new(metadata.file_metadata().schema_descr())?;
        Ok(Self { metadata, schema, file_len, row_offsets, byte_offsets })
    }

    /// The index of the row that the byte at `offset` stands for. It never decreases with `offset`,
    /// and goes from 0 to the number of rows.
    pub fn find_row(&self, offset: u64) -> u64 {
        let scale = |value: u64, numerator: u64, denominator: u64| {
            (u128::from(value) * u128::from(numerator) / u128::from(denominator)) as u64
        };
        let group_count = self.metadata.num_row_groups();
        let offset = scale(offset, self.byte_offsets[group_count], self.file_len);
        let index = self.byte_offsets.partition_point(|&start| start <= offset) - 1;
        match (&self.row_offsets[index..], &self.byte_offsets[index..]) {
            ([first_row, end_row, ..], [start, end, ..]) => {
                first_row + scale(offset - start, end_row - first_row, end - start)
            }
            _ => self.row_offsets[group_count],
        }
    }

    /// The index and the rows of the row group that contains the row at `row_index`.
    pub fn find_row_group(&self, row_index: u64) -> (usize, Range<u64>) {
        let index = self.row_offsets.partition_point(|&start| start <= row_index) - 1;
        (index, self.row_offsets[index]..self.row_offsets[index + 1])
    }
}

fn read_metadata(stream: &SharedStream, file_len: u64) -> Result<ParquetMetaData> {
    const MIN_FILE_LEN: u64 = 12;
    ensure!(file_len >= MIN_FILE_LEN, "it has only {file_len} bytes, so it is empty or truncated");
    let (tail_offset, mut tail) = (file_len - FOOTER_SIZE as u64, [0; FOOTER_SIZE]);
    stream.read_exact_at(tail_offset, &mut tail)?;
    let tail = FooterTail::try_new(&tail).map_err(|_| {
        anyhow!("it does not end in `PAR1`, so it is truncated, still being written or in another format")
    })?;
    ensure!(!tail.is_encrypted_footer(), "it is encrypted, which is not supported");
    let len = tail.metadata_length();
    let offset = (tail_offset.checked_sub(len as u64)).with_context(|| {
        format!("it is damaged: it has {file_len} bytes, but states a footer of {len}")
    })?;
    ensure!(len <= MAX_FOOTER_LEN, "its footer has {len} bytes; the limit is {MAX_FOOTER_LEN}");
    let mut bytes = vec![0; len];
    stream.read_exact_at(offset, &mut bytes)?;
    let depth =
        measure_schema_depth(&bytes).context("its footer is damaged: the schema is malformed")?;
    ensure!(
        depth <= MAX_SCHEMA_DEPTH,
        "its schema has {depth} levels; the limit is {MAX_SCHEMA_DEPTH}"
    );
    // The message may quote the file's names.
    ParquetMetaDataReader::decode_metadata(&bytes)
        .map_err(|error| anyhow!("its footer is damaged: {}", error.to_string().escape_debug()))
}

/// The number of rows and a positive number of bytes, or `None` if the sizes are impossible.
fn measure_row_group(row_group: &RowGroupMetaData, file_len: u64) -> Option<(u64, u64)> {
    let byte_count = row_group.columns().iter().try_fold(1u64, |total, chunk| {
        let len = u64::try_from(chunk.compressed_size()).ok().filter(|&len| len <= file_len)?;
        total.checked_add(len).filter(|_| chunk.num_values() >= row_group.num_rows())
    })?;
    Some((row_group.num_rows().try_into().ok()?, byte_count))
}
