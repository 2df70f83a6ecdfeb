//! Merges runs into fewer runs, until one merge can read them all within the budget.

use std::collections::BTreeSet;

use anyhow::Result;
use parking_lot::Mutex;

use super::{KeyRange, Merge, Next, Run, RunWriter};
use crate::key_order::KeyOrder;
use crate::spool::Spiller;
use crate::{Engine, Shuffle};

/// Returns the bytes of memory that a merge of `runs` needs.
pub(crate) fn get_merge_memory(runs: &[Run]) -> usize {
    runs.iter().filter(|run| run.has_spilled()).map(|run| run.max_block_len).sum()
}

/// Merges as few `runs` as the fan-in requires. Merging only adjacent runs preserves input order.
pub(crate) fn reduce_fan_in(
    engine: Engine,
    shuffle: &Shuffle,
    mut runs: Vec<Run>,
) -> Result<Vec<Run>> {
    loop {
        let fan_in = compute_max_fan_in(engine, &runs);
        let Some(excess_count @ 1..) = runs.len().checked_sub(fan_in) else { return Ok(runs) };
        let thread_count = engine.settings.thread_count.min(excess_count);
        let window_len = (excess_count.div_ceil(thread_count) + 1).min(fan_in);
        let mut windows = Vec::new();
        for _ in 0..excess_count.div_ceil(window_len - 1).min(runs.len() / window_len) {
            windows.push(runs.split_off(runs.len() - window_len));
        }
        let (windows, merged) =
            (Mutex::new(windows.into_iter().rev().enumerate()), Mutex::new(Vec::new()));
        engine.job_context.run_on_threads(thread_count, |_| {
            // Each round spills to a new file, so that older files are deleted with their runs.
            let mut spiller = Spiller::new(&engine.settings.scratch_directory);
            let mut order = KeyOrder::new(shuffle, engine.job_context)?;
            loop {
                let Some((window_index, window)) = windows.lock().next() else { return Ok(()) };
                let run = merge_runs(engine, &window, &mut order, &mut spiller)?;
                merged.lock().push((window_index, run));
            }
        })?;
        let mut merged = std::mem::take(&mut *merged.lock());
        merged.sort_by_key(|(window_index, _)| *window_index);
        runs.extend(merged.into_iter().map(|(_, run)| run));
    }
}

/// Merges `runs`, which are in input order, into one.
pub(crate) fn merge_all(engine: Engine, shuffle: &Shuffle, runs: Vec<Run>) -> Result<Run> {
    let runs = reduce_fan_in(engine, shuffle, runs)?;
    let mut order = KeyOrder::new(shuffle, engine.job_context)?;
    merge_runs(engine, &runs, &mut order, &mut Spiller::new(&engine.settings.scratch_directory))
}

fn compute_max_fan_in(engine: Engine, runs: &[Run]) -> usize {
    let spilled = runs.iter().filter(|run| run.has_spilled());
    let Some(block_size) = spilled.map(|run| run.max_block_len).max() else {
        return Merge::MAX_RUNS;
    };
    let max_by_memory = engine.settings.working_memory() / 4 * 3 / block_size;
    max_by_memory.min(engine.settings.merge_factor.unwrap_or(usize::MAX)).clamp(2, Merge::MAX_RUNS)
}

fn merge_runs(
    engine: Engine,
    runs: &[Run],
    order: &mut KeyOrder,
    spiller: &mut Spiller,
) -> Result<Run> {
    let mut writer = RunWriter::new(engine, spiller, runs.iter().map(Run::byte_count).sum());
    let partitions = runs.iter().flat_map(Run::segments).map(|segment| segment.partition);
    for partition in BTreeSet::from_iter(partitions) {
        writer.start_partition(partition)?;
        let Some(mut merge) = Merge::new(runs, partition, KeyRange::default(), order)? else {
            continue;
        };
        let mut next = Next::OtherKey;
        while next != Next::End {
            let head = merge.head();
            writer.push(head.key(), next == Next::SameKey, head.value(), head.repeat_count())?;
            next = merge.advance()?;
        }
    }
    writer.finish()
}
