//! The runner of `--check`, which runs a job on a sample in several ways and compares the results.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use mrhost_common::config::keys::MIN_SPLIT_SIZE;
use mrhost_engine::{self as engine, CheckOptions, Counters};

use super::prepare::PreparedJob;
use super::{JobRequest, JobRunner, LOCAL_RUNNER_NAME, local};

/// Checks one job, whose output the caller has redirected into `results_directory`.
pub(crate) struct CheckRunner<'a> {
    /// The user's output path, which is validated as a real run would validate it. `None` if the
    /// tool has already modified that path.
    pub real_output: Option<&'a OsStr>,
    /// The directory that receives all of the tool's redirected writes.
    pub results_directory: &'a Path,
}

impl JobRunner for CheckRunner<'_> {
    fn name(&self) -> &'static str {
        LOCAL_RUNNER_NAME
    }

    fn describe_success(&self) -> &'static str {
        "passed its check on a sample"
    }

    fn run_job(&self, request: JobRequest) -> Result<Counters> {
        let JobRequest { config, settings, job_context, .. } = request;
        local::run_in_process(request, self.real_output, |prepared, output| {
            let PreparedJob { job, output_types, .. } = prepared;
            let options = CheckOptions {
                min_split_size: config.get_value(MIN_SPLIT_SIZE)?.unwrap_or(0),
                results_directory: self.results_directory,
            };
            engine::check(job, output_types, options, output, settings, job_context)
        })
    }
}
