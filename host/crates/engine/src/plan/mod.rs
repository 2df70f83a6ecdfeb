//! Divides the input into map tasks, and each task into sub-splits.

mod sample;
mod scheduler;

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;
use mrhost_formats::check_split_count;
use mrhost_storage::InputFile;

pub(crate) use self::sample::select_samples;
pub(crate) use self::scheduler::WorkStealingScheduler;
use crate::{Input, TaskId};

/// Amortizes the cost of opening a sub-split.
const MIN_SUB_SPLIT_BYTES: u64 = 16 << 10;
/// Keeps a sub-split's output in the CPU cache.
const DEFAULT_SUB_SPLIT_BYTES: u64 = 1 << 20;
/// For remote files, which are slow to open, and for inputs so large that the list of sub-splits
/// would use significant memory.
const LARGE_SUB_SPLIT_BYTES: u64 = 4 << 20;
const LARGE_INPUT_BYTES: u64 = 64 << 30;
const SUB_SPLITS_PER_THREAD: u64 = 16;

/// A job's map tasks and their sub-splits, both in input order.
pub(crate) struct Plan<'a> {
    pub inputs: &'a [Input],
    pub tasks: Vec<MapTask<'a>>,
    pub sub_splits: Vec<SubSplit>,
}

/// A map task, which reads one split, as in Hadoop.
pub struct MapTask<'a> {
    /// An index into the job's inputs.
    pub input_index: usize,
    /// The file that contains the split.
    pub file: &'a InputFile,
    /// The split's byte range in `file`.
    pub range: Range<u64>,
    /// Whether the format and the mapper both allow dividing the task into sub-splits.
    pub is_divisible: bool,
    /// The index in the name of the task's output file.
    pub task_index: usize,
}

/// A byte range of a map task: the unit of work that is scheduled on a thread.
pub(crate) struct SubSplit {
    /// An index into [`Plan::tasks`], which is in input order, unlike [`MapTask::task_index`].
    pub plan_index: usize,
    /// The index among the task's sub-splits.
    pub sub_split_index: usize,
    pub range: Range<u64>,
}

/// The map tasks of `inputs`, in input order.
pub(crate) fn create_map_tasks(inputs: &[Input]) -> Result<Vec<MapTask<'_>>> {
    let mut tasks = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        input.format.check_file_consistency(&input.files)?;
        for file in &input.files {
            tasks.extend(input.format.compute_splits(file)?.into_iter().map(|split| MapTask {
                input_index: index,
                file,
                range: split.range,
                is_divisible: split.is_divisible && input.mapper.is_stateless(),
                task_index: 0,
            }));
            check_split_count(tasks.len())?;
        }
    }
    // Hadoop numbers tasks from the largest split down.
    let mut by_size = Vec::from_iter(&mut tasks);
    by_size.sort_by_key(|task| Reverse(task.len()));
    by_size.into_iter().enumerate().for_each(|(index, task)| task.task_index = index);
    Ok(tasks)
}

impl<'a> Plan<'a> {
    pub fn new(inputs: &'a [Input], tasks: Vec<MapTask<'a>>, thread_count: usize) -> Self {
        let total_bytes: u64 = tasks.iter().map(MapTask::len).sum();
        let is_remote = tasks.iter().any(|task| task.file.remote.is_some());
        let max_bytes = if is_remote || total_bytes > LARGE_INPUT_BYTES {
            LARGE_SUB_SPLIT_BYTES
        } else {
            DEFAULT_SUB_SPLIT_BYTES
        };
        let target_bytes = (total_bytes / (thread_count as u64 * SUB_SPLITS_PER_THREAD))
            .clamp(MIN_SUB_SPLIT_BYTES, max_bytes);
        let mut sub_splits = Vec::new();
        for (index, task) in tasks.iter().enumerate() {
            let sub_split_count = if task.is_divisible && thread_count > 1 {
                (task.len() / target_bytes).max(1)
            } else {
                1
            };
            let get_boundary = |sub_split_index: u64| {
                task.range.start
                    + (u128::from(task.len()) * u128::from(sub_split_index)
                        / u128::from(sub_split_count)) as u64
            };
            sub_splits.extend((0..sub_split_count).map(|sub_split_index| SubSplit {
                plan_index: index,
                sub_split_index: sub_split_index as usize,
                range: get_boundary(sub_split_index)..get_boundary(sub_split_index + 1),
            }));
        }
        Self { inputs, tasks, sub_splits }
    }

    /// Whether all sub-splits are small, so that no thread waits long for another to finish one.
    pub fn has_only_small_sub_splits(&self) -> bool {
        self.sub_splits.iter().all(|sub_split| {
            // An indivisible file may be compressed, and expand to many times its size.
            let max_bytes = if self.tasks[sub_split.plan_index].is_divisible {
                2 * LARGE_SUB_SPLIT_BYTES
            } else {
                DEFAULT_SUB_SPLIT_BYTES
            };
            sub_split.range.end - sub_split.range.start <= max_bytes
        })
    }
}

impl MapTask<'_> {
    pub(crate) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(crate) fn id(&self) -> TaskId<'_> {
        TaskId { task_index: self.task_index, input_file: Some(&self.file.path) }
    }
}
