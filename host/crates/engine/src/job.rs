//! A job, with all of its names resolved.

use std::sync::Arc;

use mrhost_common::record::{PairType, Type};
use mrhost_formats::InputFormat;
use mrhost_storage::InputFile;

use crate::{CombinerStage, ComparatorStage, OperatorStage, PartitionerStage};

/// The inputs and stages that the engine runs.
pub struct Job {
    /// In the order in which their values reach a reducer.
    pub inputs: Vec<Input>,
    /// `None` for a job with no reducers.
    pub shuffle: Option<Shuffle>,
}

/// Files that share a format and a mapper.
pub struct Input {
    /// The files, in order.
    pub files: Vec<InputFile>,
    /// Splits and reads `files`.
    pub format: Box<dyn InputFormat>,
    /// A library's input format, which parses the bytes from `format` into records.
    pub parser: Option<Arc<dyn OperatorStage>>,
    /// Maps the records of `files`.
    pub mapper: Arc<dyn OperatorStage>,
    /// Whether bad rows are logged and skipped. Otherwise the first fails the job.
    pub skips_bad_rows: bool,
}

/// The stages and settings between the mappers and the output.
#[derive(Clone)]
pub struct Shuffle {
    /// The types of the mappers' output.
    pub types: PairType,
    /// The number of partitions, at least 1.
    pub reducer_count: u32,
    /// May run any number of times.
    pub combiner: Option<Arc<dyn CombinerStage>>,
    /// Combines all of each key's values into one before the reducer gets them.
    pub final_combiner: Option<Arc<dyn OperatorStage>>,
    /// Chooses each record's partition.
    pub partitioning: Partitioning,
    /// Orders keys, instead of the bytewise order.
    pub sort_comparator: Option<Arc<dyn ComparatorStage>>,
    /// Decides whether adjacent keys belong to one group.
    pub group_comparator: Option<Arc<dyn ComparatorStage>>,
    /// The leading fields that partition and group a key, if they are not the whole key.
    pub group_fields: Option<Vec<Type>>,
    /// Reduces each group.
    pub reducer: Arc<dyn OperatorStage>,
}

/// How records are assigned to partitions.
#[derive(Clone)]
pub enum Partitioning {
    /// By Hadoop's hash of the key.
    Hash,
    /// By sampled key ranges.
    TotalOrder,
    /// By a partitioner that reads only keys.
    ByKey(Arc<dyn PartitionerStage>),
    /// By a partitioner that reads values too.
    ByRecord(Arc<dyn PartitionerStage>),
}

impl Shuffle {
    /// Whether a comparator, and not only the keys' bytes, determines the order or the groups.
    pub(super) fn has_comparator(&self) -> bool {
        self.sort_comparator.is_some() || self.group_comparator.is_some()
    }

    /// Identifies the record with the encoded `key` in an error message.
    pub(super) fn format_key_location(&self, key: &[u8]) -> String {
        format!("key {}", self.types.key.format_excerpt(key))
    }
}
