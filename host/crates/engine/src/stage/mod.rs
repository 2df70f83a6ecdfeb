//! The interfaces between the engine and a job's logic.
//!
//! Each role has two traits. A *stage* is a factory that all threads share, and displays as its
//! role and name, such as ``mapper `Tokenize` ``. It creates an *instance* for each thread or task.
//! An instance reports its counters and errors to the [`JobContext`] that it was created with.
//!
//! | Stage | Instance | Used as |
//! | --- | --- | --- |
//! | [`OperatorStage`] | [`Operator`] | Parser, mapper or reducer |
//! | [`CombinerStage`] | [`Operator`] or [`Combiner`] | Combiner |
//! | [`PartitionerStage`] | [`Partitioner`] | Partitioner |
//! | [`ComparatorStage`] | [`Comparator`] | Sort or grouping comparator |

mod identity;
mod operator_cache;

use std::cmp::Ordering;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use mrhost_abi::Fold;
use mrhost_common::record::{Batch, BatchBuf, PairType, Source};

pub use self::identity::Identity;
pub(crate) use self::operator_cache::OperatorCache;
use crate::JobContext;

/// A stage that transforms a stream of records.
pub trait OperatorStage: fmt::Display + Send + Sync {
    /// Whether one instance may process any part of any task.
    fn is_stateless(&self) -> bool;

    /// Formats an encoded input record for an error message, if the stage knows its input types.
    fn format_record(&self, _key: &[u8], _value: &[u8]) -> Option<String> {
        None
    }

    /// Creates an instance.
    fn create_operator(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Operator>>;
}

/// An instance of an [`OperatorStage`].
pub trait Operator {
    /// Processes all of `source` into `sink`. An error fails the job.
    fn run(&mut self, task: TaskId, source: &mut dyn Source, sink: &mut dyn Sink) -> Result<()>;
}

/// A stage that combines the values of each key. As an [`Operator`], it processes sorted groups.
pub trait CombinerStage: OperatorStage {
    /// The number of values in each total, or `None` if the stage cannot fold in place.
    fn get_slot_count(&self) -> Option<usize>;

    /// Creates an instance that folds in place. The stage must have a slot count.
    fn create_combiner(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Combiner>>;
}

/// An instance of a [`CombinerStage`] that folds values into totals of a fixed size.
pub trait Combiner {
    /// Adds the values of `batch` to the encoded `totals`, as `steps` specify. Appends the records
    /// that the totals cannot hold to `residuals`.
    fn fold(
        &mut self,
        batch: Batch,
        steps: &[Fold],
        totals: &mut [u8],
        residuals: &mut BatchBuf,
        locate: Locate,
    ) -> Result<()>;
}

/// A stage that assigns records to partitions.
pub trait PartitionerStage: fmt::Display + Send + Sync {
    /// Creates an instance.
    fn create_partitioner(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Partitioner>>;
}

/// An instance of a [`PartitionerStage`].
pub trait Partitioner {
    /// Stores the partition of each record of `batch` in `partitions`. The caller checks the range.
    fn partition(
        &mut self,
        batch: Batch,
        reducer_count: u32,
        partitions: &mut [i64],
        locate: Locate,
    ) -> Result<()>;
}

/// A stage that orders keys.
pub trait ComparatorStage: fmt::Display + Send + Sync {
    /// Creates an instance.
    fn create_comparator(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Comparator>>;
}

/// An instance of a [`ComparatorStage`].
pub trait Comparator {
    /// Compares two encoded keys.
    fn compare(&mut self, a: &[u8], b: &[u8]) -> Result<Ordering>;
}

/// Describes the record at an index of a batch, for an error message.
pub type Locate<'a> = &'a dyn Fn(usize) -> String;

/// Identifies the task that an instance is running.
#[derive(Clone, Copy)]
pub struct TaskId<'a> {
    /// The number in the name of the task's output file.
    pub task_index: usize,
    /// `None` for a reduce task.
    pub input_file: Option<&'a Path>,
}

impl fmt::Display for TaskId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let phase = if self.input_file.is_some() { "map" } else { "reduce" };
        write!(f, "{phase} task {}", self.task_index)
    }
}

/// Receives a stage's output records.
pub trait Sink {
    /// Writes records to the main output.
    fn write(&mut self, batch: Batch) -> Result<()>;

    /// Writes records to the named output `name`.
    fn write_named(&mut self, name: &str, _: &PairType, _: Batch) -> Result<()> {
        bail!("only a mapper or a reducer can write the named output {name:?}")
    }

    /// Whether a batch may end inside a value.
    fn accepts_partial_values(&self) -> bool {
        false
    }
}

impl Sink for BatchBuf {
    fn write(&mut self, batch: Batch) -> Result<()> {
        batch.pairs().for_each(|(key, value)| self.push(key, value));
        Ok(())
    }
}
