//! Apache Parquet. No Arrow type leaves this module.

mod read;
mod write;

pub(crate) use self::read::ParquetTable;
pub(crate) use self::write::create_parquet_output;
