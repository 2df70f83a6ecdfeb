//! The local runner, which executes a whole job in this process.

use std::ffi::OsStr;

use anyhow::Result;
use mrhost_engine::metrics::Phase;
use mrhost_engine::{self as engine, Counters, Output};
use mrhost_storage as storage;

use super::outputs::{self, OutputFormats};
use super::prepare::PreparedJob;
use super::{JobRequest, JobRunner, LOCAL_RUNNER_NAME};
use crate::report;

pub(super) struct LocalRunner;

impl JobRunner for LocalRunner {
    fn name(&self) -> &'static str {
        LOCAL_RUNNER_NAME
    }

    fn run_job(&self, request: JobRequest) -> Result<Counters> {
        let JobRequest { settings, job_context, .. } = request;
        run_in_process(request, None, |prepared, output| {
            engine::run(&prepared.job, output, settings, job_context)
        })
    }
}

/// Prepares the job, calls `run_tasks` with its staged output, and commits that output.
///
/// `real_output` is the user's output path if the job's output is redirected. It is only validated.
pub(super) fn run_in_process(
    request: JobRequest,
    real_output: Option<&OsStr>,
    run_tasks: impl FnOnce(&PreparedJob, &Output) -> Result<()>,
) -> Result<Counters> {
    let JobRequest { library, config, job_context, .. } = request;
    report::run_with_progress(config, &job_context.metrics, || {
        job_context.metrics.begin_phase(Phase::Plan, 0);
        let prepared = request.prepare_job()?;
        let (resolver, job) = (prepared.create_resolver(), &prepared.job);
        let formats = OutputFormats::new(&resolver, job_context)?;
        let partitioning = formats.describe_partitioning(&prepared.output_types)?;
        let staging = outputs::begin_staged_output(
            &resolver,
            job,
            partitioning,
            request.protected_inputs,
            real_output,
        )?;
        formats.write_output(prepared.output_types.clone(), &staging, |output| {
            run_tasks(&prepared, output)
        })?;

        job_context.metrics.begin_phase(Phase::Commit, 0);
        library.check_unchanged()?;
        let files = job.inputs.iter().flat_map(|input| &input.files);
        storage::verify_reads(files)?;
        (request.commit_output)(staging, request.protected_inputs)?;
        Ok(job_context.lock_counters().clone())
    })
}
