//! Whether the comparators agree with themselves, with each other and with the partitioner.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::model::Model;
use super::records::{Pair, TaskRecords};
use crate::grouping::SPLIT_BY_HASH;
use crate::partition::partition_by_hash;
use crate::{ComparatorStage, JobContext, Partitioning, Shuffle};

/// All pairs of a subset of the keys are compared: this many windows of adjacent keys, spread over
/// all keys.
const WINDOW_COUNT: usize = 32;
const WINDOW_LEN: usize = 12;
/// A job with one reducer never calls its partitioner, so it is checked with these reducer counts.
const LIKELY_REDUCER_COUNTS: [u32; 3] = [2, 3, 16];
const SPLITS_GROUP: &str = "sends one group to two reducers";

pub(super) fn check_consistency(
    shuffle: &Shuffle,
    tasks: &[TaskRecords],
    job_context: &Arc<JobContext>,
) -> Result<()> {
    let records = Vec::from_iter(tasks.iter().flat_map(|task| task.records.iter().cloned()));
    let keys = Vec::from_iter(BTreeSet::from_iter(records.iter().map(|record| &record.key[..])));
    if shuffle.combiner.is_some() && keys.len() == records.len() {
        log::warn!("no key repeats in the sample, so it says little about the combiner");
    }
    let windows = keys.chunks(keys.len().div_ceil(WINDOW_COUNT).max(WINDOW_LEN));
    let mut keys =
        Vec::from_iter(windows.flat_map(|window| window.iter().take(WINDOW_LEN).copied()));
    if let Some(comparator) = &shuffle.sort_comparator {
        check_total_order(shuffle, &**comparator, &keys, job_context)?;
    }
    let mut model = Model::new(shuffle, job_context)?;
    model.sort(&mut keys, |key| key)?;
    check_groups(shuffle, &mut model, &keys)?;
    let groups = model.group_records(&records)?;
    check_partitioning(shuffle, &model, &groups)
}

fn check_total_order(
    shuffle: &Shuffle,
    comparator: &dyn ComparatorStage,
    keys: &[&[u8]],
    job_context: &Arc<JobContext>,
) -> Result<()> {
    let mut instance = comparator.create_comparator(job_context)?;
    let compare_with_all = |a: &&[u8]| keys.iter().map(|b| instance.compare(a, b)).collect();
    let table: Vec<Vec<Ordering>> = keys.iter().map(compare_with_all).collect::<Result<_>>()?;
    let format_comparison = |a: usize, b: usize| {
        let [first, second] = [a, b].map(|index| shuffle.types.key.format_excerpt(keys[index]));
        format!("{first} {} {second}", ["<", "=", ">"][(table[a][b] as i8 + 1) as usize])
    };
    let pairs = || (0..keys.len()).flat_map(|a| (0..keys.len()).map(move |b| (a, b)));
    if let Some((a, b)) = pairs().find(|&(a, b)| table[a][b] != table[b][a].reverse()) {
        ensure!(a != b, "{comparator} is inconsistent: its result is {}", format_comparison(a, a));
        bail!(
            "{comparator} is inconsistent: its results are {} and {}",
            format_comparison(a, b),
            format_comparison(b, a)
        );
    }
    // In a total order, the number of lesser keys of each key determines the whole table.
    let ranks = Vec::from_iter(
        table.iter().map(|row| row.iter().filter(|ordering| ordering.is_gt()).count()),
    );
    for (a, b) in pairs().filter(|&(a, b)| table[a][b] != ranks[a].cmp(&ranks[b])) {
        let violates_transitivity =
            |&c: &usize| table[a][b].is_le() && table[b][c].is_le() && table[a][c].is_gt();
        if let Some(c) = (0..keys.len()).find(violates_transitivity) {
            let [first, second, third] =
                [format_comparison(a, b), format_comparison(b, c), format_comparison(a, c)];
            bail!(
                "{comparator} is inconsistent: its results are {first} and {second}, but {third}"
            );
        }
    }
    Ok(())
}

/// The engine compares only adjacent keys, so that must determine the groups of `sorted` keys.
fn check_groups(shuffle: &Shuffle, model: &mut Model, sorted: &[&[u8]]) -> Result<()> {
    let grouping = shuffle.group_comparator.as_ref().map_or("the grouping".into(), Arc::to_string);
    let format_key = |key| shuffle.types.key.format_excerpt(key);
    for (first, &a) in sorted.iter().enumerate() {
        let mut is_chained = true;
        for &[previous, b] in sorted[first..].array_windows() {
            is_chained = is_chained && model.is_same_group(previous, b)?;
            match (model.is_same_group(a, b)?, is_chained) {
                (true, false) => bail!(
                    "{grouping} is inconsistent with the sort order: {} and {} are one group, \
                     but keys of another sort between them",
                    format_key(a),
                    format_key(b)
                ),
                (false, true) => bail!(
                    "{grouping} is inconsistent: {} and {} are not one group, \
                     but the keys between them join them",
                    format_key(a),
                    format_key(b)
                ),
                _ => {}
            }
        }
    }
    Ok(())
}

fn check_partitioning(shuffle: &Shuffle, model: &Model, groups: &[Vec<Pair>]) -> Result<()> {
    let records = groups.concat();
    let find_split_group = |partitions: &[i64], reducer_count: u32| {
        let mut start = 0;
        groups.iter().find_map(|group| {
            let partitions = &partitions[start..][..group.len()];
            start += group.len();
            let other = partitions.iter().position(|&partition| partition != partitions[0])?;
            let [a, b] = [0, other].map(|index| shuffle.format_key_location(&group[index].key));
            Some(format!(
                "{a} to reducer {}, and {b} to reducer {} of {reducer_count}",
                partitions[0], partitions[other]
            ))
        })
    };
    let find_split_by_hash = |reducer_count| {
        let shuffle = Shuffle { reducer_count, ..shuffle.clone() };
        let partitions =
            records.iter().map(|record| partition_by_hash(&shuffle, &record.key).map(i64::from));
        anyhow::Ok(find_split_group(&partitions.collect::<Result<Vec<_>>>()?, reducer_count))
    };
    let stage = match &shuffle.partitioning {
        Partitioning::ByKey(stage) | Partitioning::ByRecord(stage) => stage,
        Partitioning::TotalOrder => return Ok(()),
        Partitioning::Hash if shuffle.reducer_count > 1 => {
            let Some(assignments) = find_split_by_hash(shuffle.reducer_count)? else {
                return Ok(());
            };
            bail!("{SPLIT_BY_HASH}: {assignments}");
        }
        Partitioning::Hash => {
            let mut splits = LIKELY_REDUCER_COUNTS.into_iter().map(find_split_by_hash);
            if let Some(assignments) = splits.find_map(Result::transpose).transpose()? {
                log::warn!(
                    "with more reducers, {SPLIT_BY_HASH}: {assignments}. The job then runs a \
                     second time with a total order; `total_order` avoids the first run"
                );
            }
            return Ok(());
        }
    };
    // Partitioning by value is allowed. With the same value for all its keys, a group must not be
    // split.
    let uniform_value_records = Vec::from_iter(groups.iter().flat_map(|group| {
        group.iter().map(|record| Pair { key: record.key.clone(), value: group[0].value.clone() })
    }));
    if shuffle.reducer_count == 1 {
        // The partitioner may reject a reducer count that the job never has.
        for reducer_count in LIKELY_REDUCER_COUNTS {
            let partitions =
                model.call_partitioner(&**stage, &uniform_value_records, reducer_count).ok();
            partitions
                .and_then(|partitions| find_split_group(&partitions, reducer_count))
                .map_or(Ok(()), |assignments| bail!("{stage} {SPLITS_GROUP}: {assignments}"))?;
        }
        return Ok(());
    }
    let find_split_by_partitioner = |records| {
        anyhow::Ok(find_split_group(
            &model.call_partitioner(&**stage, records, shuffle.reducer_count)?,
            shuffle.reducer_count,
        ))
    };
    if let Some(assignments) = find_split_by_partitioner(&uniform_value_records)? {
        bail!("{stage} {SPLITS_GROUP}: {assignments}");
    }
    if let Some(assignments) = find_split_by_partitioner(&records)? {
        log::warn!("by their values, {stage} {SPLITS_GROUP}: {assignments}");
    }
    Ok(())
}
