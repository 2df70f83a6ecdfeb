//! The partition of a key: by hash, by key range, or as a custom partitioner returned it.

mod range;

use std::slice;

use anyhow::{Result, bail};
use mrhost_abi::data::Decoder;
use mrhost_common::record::Type;

pub use self::range::RangeBoundary;
pub(crate) use self::range::RangePartitioner;
use crate::{PartitionerStage, Shuffle};

/// Hadoop's `HashPartitioner`.
#[inline]
pub(crate) fn partition_by_hash(shuffle: &Shuffle, key: &[u8]) -> Result<u32> {
    let fields = shuffle.group_fields.as_deref().unwrap_or(slice::from_ref(&shuffle.types.key));
    let is_whole_key = shuffle.group_fields.is_none();
    let hash = Type::hash_fields(fields, &mut Decoder::new(key, &mut Vec::new()), is_whole_key)?;
    Ok((hash & i32::MAX) as u32 % shuffle.reducer_count)
}

/// Returns `result`, which the partitioner `stage` returned for `key`, if it is a valid partition.
#[inline]
pub(crate) fn validate_partition(
    stage: &dyn PartitionerStage,
    shuffle: &Shuffle,
    result: i64,
    key: &[u8],
) -> Result<u32> {
    match u32::try_from(result) {
        Ok(partition) if partition < shuffle.reducer_count => Ok(partition),
        _ => bail!(
            "{stage} returned {result} for {}, but the job has {} reducers",
            shuffle.format_key_location(key),
            shuffle.reducer_count
        ),
    }
}
