//! The runners, each of which executes one submitted job: in this process, on a sample of its input
//! for `--check`, or on YARN.

mod bad_rows;
mod check;
mod local;
mod outputs;
mod prepare;
mod registry;
mod resolve;
mod temporary;
#[cfg(feature = "yarn")]
pub(crate) mod yarn;

use std::sync::Arc;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_engine::{Counters, JobContext, Settings};
use mrhost_storage::{ProtectedInputs, StagedOutput};

pub(crate) use self::bad_rows::{BadRowOutputs, describe_bad_row_files, get_bad_row_output};
pub(crate) use self::check::CheckRunner;
pub(crate) use self::registry::{LOCAL_RUNNER_NAME, YARN_RUNNER_NAME, select_runner};
pub(crate) use self::temporary::TemporaryPaths;
use crate::loader::{JobSpec, Library};

/// Executes jobs. [`select_runner`] maps `mapreduce.framework.name` to an implementation.
pub(crate) trait JobRunner {
    /// The runner's name in logs and reports.
    fn name(&self) -> &'static str;

    /// Whether tasks run on other machines. They then need temporary paths on a shared file system,
    /// and this process cannot track which configuration keys they read.
    fn is_distributed(&self) -> bool {
        false
    }

    /// The words after a successful job's name in its summary.
    fn describe_success(&self) -> &'static str {
        "succeeded"
    }

    /// Runs the job and commits its output. After an error, no output is committed.
    fn run_job(&self, request: JobRequest) -> Result<Counters>;
}

/// A submitted job, and the state of the tool that submitted it.
pub(crate) struct JobRequest<'a> {
    pub library: &'a Library,
    pub spec: &'a JobSpec,
    /// The tool's configuration with the job's settings applied.
    pub config: &'a Configuration,
    /// The job's name, with secrets masked.
    pub job_name: &'a str,
    pub settings: &'a Settings,
    pub job_context: &'a Arc<JobContext>,
    pub protected_inputs: &'a mut ProtectedInputs,
    pub temporary_paths: &'a TemporaryPaths,
    /// Commits the job's output, together with the bad rows in `job_context`.
    pub commit_output: &'a dyn Fn(StagedOutput, &mut ProtectedInputs) -> Result<()>,
}

/// Returns a copy of `config` in which `settings` override existing values.
pub(crate) fn with_settings(
    config: &Configuration,
    settings: &[(String, String)],
) -> Configuration {
    let mut config = config.clone();
    settings.iter().for_each(|(key, value)| config.set(key, value));
    config
}
