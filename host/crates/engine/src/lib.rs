//! The engine: runs a job's map and reduce tasks on all cores, within a memory budget.
//!
//! ```text
//! map:     split -> MAP -> buffer (group by hash, COMBINE) -> PARTITION -> sort -> run
//! reduce:  runs -> split into key ranges -> merge -> group -> REDUCE -> output, in order
//! ```
//!
//! Capitals are stages. `docs/architecture.md` gives the reasons for this shape.

// Other modules contain items that only `task_runner` uses. A build with it checks them.
#![cfg_attr(not(feature = "serde"), allow(dead_code, unused_imports))]

mod bad_rows;
mod check;
mod counters;
mod grouping;
mod job;
mod job_context;
mod key_order;
mod map;
pub mod metrics;
mod output;
mod partition;
mod pipeline;
mod plan;
mod reduce;
mod runs;
mod settings;
mod sort;
mod spool;
mod stage;
mod table;
#[cfg(feature = "serde")]
pub mod task_runner;

use anyhow::Result;
pub use bad_rows::BadRows;
pub use check::{CheckOptions, check};
pub use counters::Counters;
pub use grouping::is_group_split_by_hash;
pub use job::{Input, Job, Partitioning, Shuffle};
pub use job_context::{Cancellation, JobContext};
pub use output::Output;
pub use partition::RangeBoundary;
pub use plan::MapTask;
pub use settings::{Settings, get_bad_row_limit};
pub use stage::{
    Combiner, CombinerStage, Comparator, ComparatorStage, Identity, Locate, Operator,
    OperatorStage, Partitioner, PartitionerStage, Sink, TaskId,
};

use std::sync::Arc;

use metrics::{PartitionSize, Phase};

/// The settings and the shared state of a running job.
#[derive(Clone, Copy)]
struct Engine<'a> {
    settings: &'a Settings,
    job_context: &'a Arc<JobContext>,
}

/// Runs all of a job's tasks into `output`, which the caller then commits.
pub fn run(
    job: &Job,
    output: &Output,
    settings: &Settings,
    job_context: &Arc<JobContext>,
) -> Result<()> {
    let engine = Engine { settings, job_context };
    let result = run_phases(engine, job, output);
    job_context.metrics.lock().writing_seconds = output.get_writing_time().as_secs_f64();
    result
}

fn run_phases(engine: Engine, job: &Job, output: &Output) -> Result<()> {
    let Engine { settings, job_context } = engine;
    let plan =
        plan::Plan::new(&job.inputs, plan::create_map_tasks(&job.inputs)?, settings.thread_count);
    let metrics = &job_context.metrics;
    plan.tasks.iter().for_each(|task| task.file.set_read_counter(&metrics.bytes_read));
    metrics.lock().memory_budget = settings.memory_budget as u64;
    let byte_count = plan.tasks.iter().map(|task| task.range.end - task.range.start).sum();
    let (split_count, thread_count) = (plan.tasks.len(), settings.thread_count);
    log::debug!("{byte_count} bytes in {split_count} splits, for {thread_count} threads");
    let Some(shuffle) = &job.shuffle else {
        metrics.begin_phase(Phase::Map, byte_count);
        return map::run_to_output(engine, &plan, output);
    };
    let range_boundaries = map::compute_range_boundaries(&plan, shuffle)?;
    metrics.begin_phase(Phase::Map, byte_count);
    let runs = map::run_to_shuffle(engine, &plan, shuffle, &range_boundaries, output)?;
    log::debug!("{} sorted runs, for {} reducers", runs.len(), shuffle.reducer_count);
    metrics.lock().partitions = vec![PartitionSize::default(); shuffle.reducer_count as usize];
    metrics.begin_phase(Phase::Reduce, job_context.lock_counters().get_shuffled_record_count());
    reduce::run(engine, shuffle, 0..shuffle.reducer_count, runs, output)
}
