//! Runs a job's tasks one at a time, for a runner that distributes them over processes.

mod shuffle_stream;

use std::io::{BufRead, Write};
use std::mem;
use std::sync::Arc;

use anyhow::{Result, bail};

use self::shuffle_stream::{create_global_verifier, read_shuffle_input, write_shuffle_output};
use crate::map;
use crate::partition::RangeBoundary;
use crate::plan::{MapTask, Plan, create_map_tasks};
use crate::{Counters, Engine, Job, JobContext, Output, Settings, reduce};

/// Receives a map task's partitioned output.
pub trait ShuffleWriter {
    /// Returns the writer for `partition`, which is valid until the next call.
    fn get_partition_writer(&mut self, partition: u32) -> Result<&mut dyn Write>;
}

/// The splits and range boundaries, which are computed once for all tasks.
pub struct JobPlan<'a> {
    /// In input order.
    pub tasks: Vec<MapTask<'a>>,
    /// For a total order, the first key of each partition after the first.
    pub range_boundaries: Vec<RangeBoundary>,
}

/// Splits and samples the input just as a run in one process does.
pub fn plan_job(job: &Job) -> Result<JobPlan<'_>> {
    let plan = Plan::new(&job.inputs, create_map_tasks(&job.inputs)?, 1);
    let range_boundaries = job
        .shuffle
        .as_ref()
        .map(|shuffle| map::compute_range_boundaries(&plan, shuffle))
        .transpose()?;
    Ok(JobPlan { tasks: plan.tasks, range_boundaries: range_boundaries.unwrap_or_default() })
}

/// Adds the bad rows of tasks in other processes to this process's run of the job.
pub struct BadRowImporter<'a> {
    plan: Plan<'a>,
    job_context: &'a JobContext,
}

impl<'a> BadRowImporter<'a> {
    /// `tasks` are those of [`plan_job`].
    pub fn new(job: &'a Job, tasks: Vec<MapTask<'a>>, job_context: &'a JobContext) -> Self {
        Self { plan: Plan::new(&job.inputs, tasks, 1), job_context }
    }

    /// Imports the rows of one split, in input order. Fails once the job's limit is exceeded.
    pub fn import_rows(&self, split_index: usize, reader: &mut dyn BufRead) -> Result<()> {
        let (Some(log), Some(split)) =
            (&self.job_context.bad_rows, self.plan.sub_splits.get(split_index))
        else {
            bail!("unexpected bad rows from split {split_index}");
        };
        log.import(split, reader)?;
        log.check_total(&self.plan)
    }
}

/// Runs single tasks of one job.
#[derive(Clone, Copy)]
pub struct TaskRunner<'a> {
    /// The job, whose inputs need list no files.
    pub job: &'a Job,
    /// Receives the task's files.
    pub output: &'a Output<'a>,
    /// The resources of this process.
    pub settings: &'a Settings,
    /// Shared by the tasks that this process runs one after another.
    pub job_context: &'a Arc<JobContext>,
}

impl TaskRunner<'_> {
    /// Runs a map task, and returns its counters. They are also sent to one reducer, if any.
    pub fn run_map_task(
        self,
        task: MapTask,
        range_boundaries: &[RangeBoundary],
        shuffle_writer: &mut dyn ShuffleWriter,
    ) -> Result<Counters> {
        let Self { job, output, settings, job_context } = self;
        let engine = Engine { settings, job_context };
        let task_index = task.task_index;
        let plan = Plan::new(&job.inputs, vec![task], settings.thread_count);
        let Some(shuffle) = &job.shuffle else {
            map::run_to_output(engine, &plan, output)?;
            return Ok(mem::take(&mut job_context.lock_counters()));
        };
        let runs = map::run_to_shuffle(engine, &plan, shuffle, range_boundaries, output)?;
        let counters = mem::take(&mut *job_context.lock_counters());

        write_shuffle_output(engine, shuffle, task_index, &runs, &counters, shuffle_writer)?;
        Ok(counters)
    }

    /// Runs the reduce task of `partition`, and returns its counters plus those it received.
    pub fn run_reduce_task(self, partition: u32, reader: &mut dyn BufRead) -> Result<Counters> {
        let Self { job, output, settings, job_context } = self;
        let Some(shuffle) = &job.shuffle else { bail!("the job has no reducers") };
        let engine = Engine { settings, job_context };
        let [runs, key_runs] = read_shuffle_input(engine, shuffle, partition, reader)?;
        if let Some(verifier) = create_global_verifier(shuffle) {
            verifier.verify_runs(engine, key_runs)?;
        }
        reduce::run(engine, shuffle, partition..partition + 1, runs, output)?;
        Ok(mem::take(&mut job_context.lock_counters()))
    }
}
