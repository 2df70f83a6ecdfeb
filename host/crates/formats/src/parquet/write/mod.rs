//! `ParquetOutputFormat`.
//!
//! Row groups must not depend on chunk boundaries, so an encoder only serializes its records. The
//! file's writer divides them into row groups by size, and each row group is an executor task that
//! builds the columns, encodes and compresses them, and appends them to the file.

mod buffer;
mod builder;
mod file;
mod records;
mod row_group;
mod schema;
mod spill;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{
    COMPRESS_OUTPUT, OUTPUT_CODEC, PARQUET_COMPRESSION, PARQUET_ROW_GROUP_SIZE,
};
use mrhost_common::executor::Executor;
use parquet::basic::{Compression, ZstdLevel};

use self::buffer::BufferPool;
use self::file::ParquetWriter;
use self::records::RecordSerializer;
use self::row_group::RowGroupEncoder;
use crate::codec::Codec;
use crate::table::OutputColumn;
use crate::{OutputFormat, PartWriter, RecordEncoder};

/// About 100,000 rows of a typical table. A row group is also the unit of parallel reading.
const DEFAULT_ROW_GROUP_BYTES: u64 = 16 << 20;
const ROW_GROUP_BYTES_RANGE: RangeInclusive<u64> = (1 << 10)..=(1 << 30);

/// Creates the format that writes each task's records as a Parquet file.
pub(crate) fn create_parquet_output(
    config: &Configuration,
    columns: Vec<OutputColumn>,
    executor: &Executor,
) -> Result<Box<dyn OutputFormat>> {
    let row_group_bytes =
        config.get_value(PARQUET_ROW_GROUP_SIZE)?.unwrap_or(DEFAULT_ROW_GROUP_BYTES);
    ensure!(
        ROW_GROUP_BYTES_RANGE.contains(&row_group_bytes),
        "invalid value {row_group_bytes} for {PARQUET_ROW_GROUP_SIZE}: expected a size from 1k to 1g"
    );
    let spill_directory = mrhost_storage::get_scratch_root(config)?;
    let buffer_pool =
        BufferPool::new(row_group_bytes as usize, executor.thread_count(), spill_directory);
    Ok(Box::new(ParquetOutput {
        encoder: RowGroupEncoder::new(columns, get_compression(config)?)?.into(),
        buffer_pool: buffer_pool.into(),
        executor: executor.clone(),
    }))
}

/// As in Parquet's Java library, its own key has priority over Hadoop's.
fn get_compression(config: &Configuration) -> Result<Compression> {
    let name = config.get_value(PARQUET_COMPRESSION)?.unwrap_or_default();
    let codec = match name.trim().to_ascii_lowercase().as_str() {
        "" => match config.get_value(COMPRESS_OUTPUT)? {
            Some(false) => None,
            Some(true) if config.get_value(OUTPUT_CODEC)?.is_some() => Codec::for_output(config)?,
            _ => Some(Codec::Snappy),
        },
        "uncompressed" | "none" => None,
        "snappy" => Some(Codec::Snappy),
        "gzip" => Some(Codec::Gzip),
        "zstd" => Some(Codec::Zstd),
        "lz4" | "lz4_raw" => Some(Codec::Lz4),
        _ => bail!(
            "invalid value {name:?} for {PARQUET_COMPRESSION}: expected snappy, zstd, gzip, lz4_raw \
             or uncompressed"
        ),
    };
    Ok(match codec {
        None => Compression::UNCOMPRESSED,
        Some(Codec::Snappy) => Compression::SNAPPY,
        Some(Codec::Gzip | Codec::Deflate) => Compression::GZIP(Default::default()),
        Some(Codec::Zstd) => Compression::ZSTD(ZstdLevel::try_new(3)?),
        Some(Codec::Lz4) => Compression::LZ4_RAW,
        Some(Codec::Bzip2) => bail!(
            "Parquet has no bzip2 compression; change {OUTPUT_CODEC}, or set {PARQUET_COMPRESSION}"
        ),
    })
}

struct ParquetOutput {
    encoder: Arc<RowGroupEncoder>,
    buffer_pool: Arc<BufferPool>,
    executor: Executor,
}

impl OutputFormat for ParquetOutput {
    fn extension(&self) -> Option<&str> {
        Some(".parquet")
    }

    fn is_lazy(&self) -> bool {
        false
    }

    fn accepts_partial_values(&self) -> bool {
        false
    }

    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>> {
        Ok(Box::new(RecordSerializer))
    }

    fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        Ok(Box::new(ParquetWriter::new(file, &self.encoder, &self.buffer_pool, &self.executor)?))
    }
}
