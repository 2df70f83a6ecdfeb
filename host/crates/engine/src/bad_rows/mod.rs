//! Collects the rows that a job's inputs reject, as JSON Lines in input order.
//!
//! The limit applies to the longest *prefix* of the input that has been read without a gap. Later
//! rows may only be the effect of a wrongly guessed row boundary, which the sub-split before it
//! reports. This also makes the error independent of the threads' timing.

mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, Write};
use std::mem;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Error, Result, anyhow};
use mrhost_common::config::keys::BAD_ROW_LIMIT;
use parking_lot::Mutex;

pub(crate) use self::writer::BadRowWriter;
use crate::plan::{Plan, SubSplit};
use crate::spool::ByteLog;

/// The counter of rejected rows.
const COUNTER_GROUP: &str = "Table Input";
const COUNTER_NAME: &str = "Bad rows";

/// Rejected rows, which are stored in a temporary file.
pub struct BadRows {
    /// At least 1.
    pub row_count: u64,
    lines: ByteLog,
    blocks: Vec<Range<u64>>,
}

impl BadRows {
    /// Writes the rows as JSON Lines, in input order.
    pub fn write_to(&self, writer: &mut dyn Write) -> Result<()> {
        self.blocks.iter().try_for_each(|block| self.lines.copy_range(block.clone(), writer))
    }
}

/// The bad rows of one run of a job.
pub(crate) struct BadRowLog {
    limit: u64,
    scratch_directory: PathBuf,
    state: Mutex<State>,
}

/// A sub-split's `plan_index` and `sub_split_index`, which sort in input order.
type SubSplitKey = (usize, usize);

#[derive(Default)]
struct State {
    lines: ByteLog,
    entries: BTreeMap<SubSplitKey, Entry>,
    row_count: u64,
    /// The number of finished sub-splits at the start of the plan, and of their bad rows.
    prefix_len: usize,
    prefix_row_count: u64,
    finished_after_prefix: BTreeSet<SubSplitKey>,
}

/// The bad rows of one sub-split.
#[derive(Default)]
struct Entry {
    input_range: Range<u64>,
    row_count: u64,
    /// Ranges of [`State::lines`].
    blocks: Vec<Range<u64>>,
}

fn get_key(sub_split: &SubSplit) -> SubSplitKey {
    (sub_split.plan_index, sub_split.sub_split_index)
}

impl BadRowLog {
    pub(crate) fn new(limit: u64, scratch_directory: PathBuf) -> Self {
        Self { limit, scratch_directory, state: Mutex::default() }
    }

    /// Returns the rows, if there are any, and resets the log for another plan.
    pub fn take_rows(&self) -> Option<BadRows> {
        let State { lines, entries, row_count, .. } = mem::take(&mut *self.state.lock());
        let blocks = entries.into_values().flat_map(|entry| entry.blocks).collect();
        (row_count > 0).then_some(BadRows { row_count, lines, blocks })
    }

    /// Adds the rows of `sub_split` that another process has written.
    pub(crate) fn import(&self, sub_split: &SubSplit, reader: &mut dyn BufRead) -> Result<()> {
        while let block @ [_, ..] = reader.fill_buf()? {
            let (len, row_count) =
                (block.len(), block.iter().filter(|&&byte| byte == b'\n').count());
            self.append(sub_split, block, row_count as u64)?;
            reader.consume(len);
        }
        Ok(())
    }

    fn append(&self, sub_split: &SubSplit, lines: &[u8], row_count: u64) -> Result<()> {
        let state = &mut *self.state.lock();
        state.row_count += row_count;
        let entry = state.entries.entry(get_key(sub_split)).or_default();
        entry.input_range = sub_split.range.clone();
        entry.row_count += row_count;
        // Past the limit the run is certain to fail, so only the counts matter.
        if state.row_count <= self.limit {
            entry.blocks.push(state.lines.append(&self.scratch_directory, lines)?);
        }
        Ok(())
    }

    fn finish_sub_split(&self, plan: &Plan, sub_split: &SubSplit) {
        let state = &mut *self.state.lock();
        state.finished_after_prefix.insert(get_key(sub_split));
        while let Some(key) = plan.sub_splits.get(state.prefix_len).map(get_key)
            && state.finished_after_prefix.remove(&key)
        {
            state.prefix_len += 1;
            state.prefix_row_count += state.get_row_count(key);
        }
    }

    /// Fails if the prefix, with the sub-split that continues it, exceeds the limit.
    fn check_prefix(&self, plan: &Plan) -> Result<()> {
        let state = self.state.lock();
        let next_key = plan.sub_splits.get(state.prefix_len).map(get_key);
        let row_count = state.prefix_row_count + next_key.map_or(0, |key| state.get_row_count(key));
        drop(state);
        if row_count > self.limit { Err(self.build_limit_error(plan)) } else { Ok(()) }
    }

    /// Fails if all rows exceed the limit. No sub-split may be unfinished.
    pub(crate) fn check_total(&self, plan: &Plan) -> Result<()> {
        let row_count = self.state.lock().row_count;
        if row_count > self.limit { Err(self.build_limit_error(plan)) } else { Ok(()) }
    }

    /// Reads up to the first bad row again, with no log, so that its format locates it.
    #[cold]
    fn build_limit_error(&self, plan: &Plan) -> Error {
        let state = self.state.lock();
        let (&(plan_index, _), entry) = state.entries.first_key_value().expect("there are rows");
        let (task, range) = (&plan.tasks[plan_index], entry.input_range.clone());
        drop(state);
        let read_records = || {
            let mut reader = plan.inputs[task.input_index].format.create_reader();
            let mut source = reader.open(task.file, range)?;
            while source.next_batch()?.is_some() {}
            Ok(())
        };
        let cause = read_records().err().unwrap_or_else(|| anyhow!("its file has since changed"));
        let limit = self.limit;
        cause.context(format!("the bad rows exceed {BAD_ROW_LIMIT}={limit}; the first"))
    }
}

impl State {
    fn get_row_count(&self, key: SubSplitKey) -> u64 {
        self.entries.get(&key).map_or(0, |entry| entry.row_count)
    }
}
