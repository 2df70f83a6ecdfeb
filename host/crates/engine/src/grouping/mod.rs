//! Verifying that keys which a job finds equal reach one call of its reducer.
//!
//! A merge compares only adjacent keys of one partition, so it cannot see a group that the
//! partitioner or the sort order has split. The verifier collects the first key of each reducer
//! call, and sorts these by the grouping. Adjacent equal keys then reveal a split group.

mod collector;
mod order;

use std::collections::BTreeSet;

use anyhow::{Error, Result, bail};
use parking_lot::Mutex;

pub(super) use self::collector::GroupKeyCollector;
use super::key_order::KeyOrder;
use super::runs::{Cursor, Groups, KeyRange, Merge, Next, Run, RunWriter, Step, reduce_fan_in};
use super::spool::Spiller;
use super::{Engine, Partitioning, Shuffle};
use mrhost_common::record::{BatchBuf, Span};

/// Starts the message of the one failure that a total order avoids.
pub(super) const SPLIT_BY_HASH: &str = "the default partitioner sends one group to two reducers";

/// Whether a job failed because Hadoop's hash split a group. It matches the message, which is all
/// that a failed container returns.
pub fn is_group_split_by_hash(error: &Error) -> bool {
    format!("{error:#}").contains(SPLIT_BY_HASH)
}

pub(super) struct GroupVerifier<'a> {
    shuffle: &'a Shuffle,
    /// The job's shuffle, with a sort order that makes the keys of a group adjacent.
    by_group: Shuffle,
    /// Sorted by `by_group`, in partition 0. A value is the partition that its key was found in.
    runs: Mutex<Vec<Run>>,
}

impl<'a> GroupVerifier<'a> {
    /// `None` for a job whose groups cannot be split.
    pub fn new(shuffle: &'a Shuffle) -> Option<Self> {
        let (has_sort, has_fields) =
            (shuffle.sort_comparator.is_some(), shuffle.group_fields.is_some());
        let can_sort_split = shuffle.group_comparator.is_some() || (has_sort && has_fields);
        let can_partitioner_split = match shuffle.partitioning {
            _ if shuffle.reducer_count == 1 => false,
            Partitioning::Hash => has_sort,
            Partitioning::ByKey(_) => has_sort || has_fields,
            Partitioning::TotalOrder | Partitioning::ByRecord(_) => false,
        };
        (can_sort_split || can_partitioner_split).then(|| Self {
            shuffle,
            by_group: order::order_by_group(shuffle),
            runs: Mutex::default(),
        })
    }

    /// Whether keys of different partitions must be compared. Partitioning by value splits groups
    /// on purpose.
    pub fn spans_partitions(&self) -> bool {
        self.shuffle.reducer_count > 1
            && !matches!(self.shuffle.partitioning, Partitioning::ByRecord(_))
    }

    /// Verifies the groups that reducers would get from `runs`.
    pub fn verify_runs(self, engine: Engine, runs: Vec<Run>) -> Result<()> {
        let runs = reduce_fan_in(engine, self.shuffle, runs)?;
        let (mut order, mut batch) =
            (KeyOrder::new(self.shuffle, engine.job_context)?, BatchBuf::default());
        let mut collector = GroupKeyCollector::new(engine, &self);
        let partitions = runs.iter().flat_map(Run::segments).map(|segment| segment.partition);
        for partition in BTreeSet::from_iter(partitions) {
            let merge = Merge::new(&runs, partition, KeyRange::default(), &mut order)?;
            let mut groups = Groups::new(merge, self.shuffle, engine.job_context, &mut batch);
            collector.observe(partition, &mut groups, |_| Ok(()))?;
        }
        collector.finish()?;
        self.verify(engine)
    }

    /// Fails if two of the collected keys are of one group.
    pub fn verify(self, engine: Engine) -> Result<()> {
        let runs = reduce_fan_in(engine, &self.by_group, std::mem::take(&mut self.runs.lock()))?;
        let mut order = KeyOrder::new(&self.by_group, engine.job_context)?;
        let mut grouping = KeyOrder::new(self.shuffle, engine.job_context)?;
        let Some(mut merge) = Merge::new(&runs, 0, KeyRange::default(), &mut order)? else {
            return Ok(());
        };
        let spans_partitions = self.spans_partitions();
        // The earlier keys of the current group.
        let mut parts = BatchBuf::default();
        loop {
            engine.job_context.cancellation.check_cancelled_and_heartbeat()?;
            let (key, partition) = (merge.head().key().bytes(), merge.head().value().bytes());
            if let Some(first_key) = parts.records.first().map(|part| part.key.get(&parts.heap))
                && first_key != key
                && !grouping.is_same_group(first_key, key)?
            {
                parts.clear();
            }
            let is_conflict = |(_, other): &(&[u8], &[u8])| spans_partitions || *other == partition;
            if let Some(earlier) = parts.as_batch().pairs().find(is_conflict) {
                return self.report_split([earlier, (key, partition)]);
            }
            parts.push(key, partition);
            if merge.advance()? == Next::End {
                return Ok(());
            }
        }
    }

    fn report_split(&self, parts: [(&[u8], &[u8]); 2]) -> Result<()> {
        let Shuffle { partitioning, group_comparator, reducer_count, .. } = self.shuffle;
        let [key_a, key_b] = parts.map(|(key, _)| self.shuffle.format_key_location(key));
        let [a, b] = parts.map(|(_, partition)| partition.try_into().map(u32::from_le_bytes));
        let (a, b) = (a?, b?);
        let assignments =
            format!("{key_a} to reducer {a}, and {key_b} to reducer {b} of {reducer_count}");
        match partitioning {
            Partitioning::Hash if a != b => bail!("{SPLIT_BY_HASH}: {assignments}"),
            Partitioning::ByKey(stage) if a != b => {
                bail!("{stage} sends one group to two reducers: {assignments}")
            }
            _ => bail!(
                "{} is inconsistent with the sort order: {key_a} and {key_b} are one group, but \
                 keys of another sort between them; use a `sort_by` that keeps each group together",
                group_comparator.as_ref().map_or("the grouping".into(), ToString::to_string)
            ),
        }
    }
}

/// The distinct keys of each of the run's partitions, with empty values.
pub(super) fn extract_keys(engine: Engine, run: &Run, spiller: &mut Spiller) -> Result<Run> {
    let mut writer = RunWriter::new(engine, spiller, run.byte_count());
    for segment in run.segments() {
        writer.start_partition(segment.partition)?;
        let Some(mut cursor) = Cursor::new(run, segment)? else { continue };
        loop {
            writer.push(cursor.key(), false, Span::new(&[], 0), 1)?;
            if cursor.skip_key()? == Step::End {
                break;
            }
        }
    }
    writer.finish()
}
