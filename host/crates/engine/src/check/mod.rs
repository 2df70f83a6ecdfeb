//! `mrhost run --check`: whether a job's result could depend on how the engine runs it.
//!
//! A simple single-threaded, in-memory model of the engine runs a sample in several of the ways
//! that the engine may choose. All must produce the same records.

mod difference;
mod model;
mod order;
mod records;
mod sample;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use model::{Combining, Model};
use mrhost_common::record::PairType;
use mrhost_storage::InputFile;
use records::{OutputLimitExceeded, TaskRecords};
use sample::Sample;

use super::counters::FrameworkCounter;
use super::output::{SegmentWriter, TaskOutput};
use super::plan::{Plan, create_map_tasks};
use super::spool::Spiller;
use super::{Engine, Job, JobContext, Output, Settings};

/// The number of parts that each split is divided into, and how the combiner is applied. Each
/// variation must reproduce the baseline, which is an earlier run of the first.
const VARIATIONS: [(u64, Combining); 5] = [
    (1, Combining::Never),
    (1, Combining::Once),
    (1, Combining::Repeatedly),
    (3, Combining::Never),
    (7, Combining::Once),
];

/// The divisors of the sample size, tried in turn while the job's output exceeds the limit.
const SAMPLE_DIVISORS: [u64; 5] = [1, 8, 64, 512, 4096];

/// How a check reads its input.
#[derive(Clone, Copy)]
pub struct CheckOptions<'a> {
    /// The minimum size of the parts that a split is divided into.
    pub min_split_size: u64,
    /// Contains the output of the tool's earlier jobs on their samples. It is read whole, since a
    /// sample of it would be an input that no real run produces.
    pub results_directory: &'a Path,
}

impl CheckOptions<'_> {
    fn is_read_whole(&self, file: &InputFile) -> bool {
        file.path.starts_with(self.results_directory)
    }
}

/// Checks `job`, whose output records have `types`. Writes the result of the sample to `output`,
/// for the tool's later jobs to read.
pub fn check(
    job: &Job,
    types: &PairType,
    options: CheckOptions,
    output: &Output,
    settings: &Settings,
    job_context: &Arc<JobContext>,
) -> Result<()> {
    let plan = Plan::new(&job.inputs, create_map_tasks(&job.inputs)?, 1);
    let run_shuffle = |tasks: &mut Vec<TaskRecords>, combining, job_context: &Arc<JobContext>| {
        let model = job.shuffle.as_ref().map(|shuffle| Model::new(shuffle, job_context));
        model.map_or(Ok(()), |model| model?.shuffle_and_reduce(tasks, combining))
    };
    // A join or a cross product may emit far more than it reads.
    let mut samples =
        SAMPLE_DIVISORS.into_iter().map(|divisor| Sample::new(&plan, options, divisor));
    let sample = loop {
        let Some(sample) = samples.next().transpose()? else {
            let reads_results = plan.tasks.iter().any(|task| options.is_read_whole(task.file));
            ensure!(reads_results, OutputLimitExceeded);
            log::warn!(
                "the results of earlier jobs are too large to check; the job runs unchecked"
            );
            return super::run(job, output, settings, job_context);
        };
        let trial_result = run_uncounted(|job_context| {
            run_shuffle(&mut sample.map(1, job_context)?, Combining::Never, job_context)
        });
        if !trial_result.is_err_and(|error| error.is::<OutputLimitExceeded>()) {
            break sample;
        }
    };
    let mut tasks = sample.map(1, job_context)?;
    job_context.bad_rows.iter().try_for_each(|log| log.check_total(&plan))?;
    tasks.iter().for_each(|task| {
        job_context.increment_counter(FrameworkCounter::MapOutput, task.records.len() as u64)
    });
    if let Some(shuffle) = &job.shuffle {
        run_uncounted(|job_context| order::check_consistency(shuffle, &tasks, job_context))?;
    }
    let map_task_count = tasks.len();
    run_shuffle(&mut tasks, Combining::Never, job_context)?;

    let combiner = job.shuffle.as_ref().and_then(|shuffle| shuffle.combiner.as_ref());
    for (part_count, combining) in VARIATIONS {
        let variation = match (part_count, combining, combiner) {
            (1, Combining::Never, _) => "when the job simply runs again".into(),
            (1, _, None) => continue,
            (1, Combining::Once, Some(combiner)) => format!("with {combiner} applied once"),
            (1, _, Some(combiner)) => format!("with {combiner} applied several times"),
            (_, Combining::Once, Some(combiner)) => {
                format!("with {combiner} applied, and each split divided into {part_count} parts")
            }
            _ => format!("with each split divided into {part_count} parts"),
        };
        let varied_tasks = run_uncounted(|job_context| {
            let mut tasks = sample.map(part_count, job_context)?;
            run_shuffle(&mut tasks, combining, job_context).map(|()| tasks)
        });
        let varied_tasks = varied_tasks
            .with_context(|| format!("the job succeeds in the first run, but fails {variation}"))?;
        if let Some(difference) = difference::find_first_difference(types, &tasks, &varied_tasks)? {
            let baseline =
                if combiner.is_some() { "without the combiner" } else { "in the first run" };
            bail!(
                "the result differs: {} has {} {baseline}, but {} {variation}",
                difference.key,
                difference.values[0],
                difference.values[1]
            );
        }
    }

    let engine = Engine { settings, job_context };
    let (map_outputs, reduce_outputs) = tasks.split_at(map_task_count);
    write_tasks(engine, output, 'm', map_outputs, job.shuffle.is_none())?;
    write_tasks(engine, output, 'r', reduce_outputs, true)
}

/// Runs `work` in a separate context, so that the job's counters are unaffected.
fn run_uncounted<T>(work: impl FnOnce(&Arc<JobContext>) -> Result<T>) -> Result<T> {
    let job_context = Arc::default();
    let result = work(&job_context);
    job_context.cancellation.take_first_error(result)
}

fn write_tasks(
    engine: Engine,
    output: &Output,
    phase: char,
    tasks: &[TaskRecords],
    has_part: bool,
) -> Result<()> {
    let mut spiller = Spiller::new(&engine.settings.scratch_directory);
    for (number, emitted) in tasks.iter().enumerate() {
        let task = TaskOutput::new(engine, output, phase, number, 1, has_part);
        let mut writer = SegmentWriter::new(engine, &task, 0, &mut spiller)?;
        emitted.replay(&mut writer)?;
        writer.finish()?;
    }
    Ok(())
}
