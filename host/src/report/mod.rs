//! Reporting on jobs: progress while they run, a summary afterwards, and report files.

mod file;
mod format;
pub mod hints;
#[cfg_attr(not(feature = "reports"), path = "optional_disabled.rs")]
mod optional;
mod summary;

use std::collections::BTreeMap;

use anyhow::Result;
use mrhost_plugin_api::Finished;

pub use self::file::{ReportFile, Reports, ensure_not_among_inputs};
#[cfg(feature = "yarn")]
pub use self::optional::live::ClusterProgress;
pub use self::optional::run_with_progress;
#[cfg(feature = "cli")]
pub use self::optional::status_line::release_status_line;
use mrhost_common::redaction::{mask_counter_name, mask_external_text, mask_message};
use mrhost_common::sys;
use mrhost_engine::metrics::JobMetrics;
use mrhost_engine::{Counters, JobContext};

/// Incremented when a JSON field is removed or changes its meaning.
const FORMAT_VERSION: u32 = 1;

/// One run of a tool. `docs/reports.md` describes each field.
#[cfg_attr(feature = "reports", derive(serde::Deserialize, serde::Serialize))]
struct Report {
    mrhost_report: u32,
    tool: String,
    status: Status,
    exit_code: Option<u8>,
    error: Option<String>,
    jobs: Vec<JobReport>,
}

impl Report {
    fn new(tool: &str) -> Self {
        let (status, jobs) = (Status::Unfinished, Vec::new());
        Self {
            mrhost_report: FORMAT_VERSION,
            tool: tool.into(),
            status,
            exit_code: None,
            error: None,
            jobs,
        }
    }

    fn finish(&mut self, exit_code: u8, error: Option<&str>) {
        self.status = if exit_code == 0 { Status::Succeeded } else { Status::Failed };
        (self.exit_code, self.error) = (Some(exit_code), error.map(mask_message));
    }
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "reports", derive(serde::Deserialize, serde::Serialize))]
#[cfg_attr(feature = "reports", serde(rename_all = "lowercase"))]
enum Status {
    Unfinished,
    Succeeded,
    Failed,
}

/// One job.
#[cfg_attr(feature = "reports", derive(serde::Deserialize, serde::Serialize))]
pub struct JobReport {
    name: String,
    runner: String,
    status: Status,
    error: Option<String>,
    seconds: f64,
    peak_memory: Option<u64>,
    #[cfg_attr(feature = "reports", serde(flatten))]
    metrics: JobMetrics,
    counters: Vec<Counter>,
    settings: BTreeMap<String, String>,
}

#[cfg_attr(feature = "reports", derive(serde::Deserialize, serde::Serialize))]
struct Counter {
    group: String,
    name: String,
    total: i64,
}

impl JobReport {
    /// The report of a job that has started and not finished.
    pub fn new_unfinished(name: &str, runner: &str) -> Self {
        let job = Self::new(name, runner, &JobContext::default(), &Ok(Counters::default()));
        Self { status: Status::Unfinished, seconds: 0.0, peak_memory: None, ..job }
    }

    /// If `result` is an error, the report has the partial counters of `job_context`.
    pub fn new(
        name: &str,
        runner: &str,
        job_context: &JobContext,
        result: &Result<Counters>,
    ) -> Self {
        let to_masked_counter = |(group, name, total): (&str, &str, _)| {
            let mask = if group == Finished::FRAMEWORK { str::to_owned } else { mask_counter_name };
            Counter { group: mask(group), name: mask(name), total }
        };
        let partial_counters = job_context.lock_counters();
        let mut metrics = job_context.metrics.take_snapshot();
        metrics
            .heaviest_keys
            .iter_mut()
            .for_each(|hot_key| hot_key.key = mask_external_text(&hot_key.key));
        Self {
            name: name.into(),
            runner: runner.into(),
            status: if result.is_ok() { Status::Succeeded } else { Status::Failed },
            error: result.as_ref().err().map(|error| mask_message(format_args!("{error:#}"))),
            seconds: job_context.metrics.get_elapsed_seconds(),
            peak_memory: sys::get_peak_memory(),
            metrics,
            counters: result
                .as_ref()
                .unwrap_or(&partial_counters)
                .iter()
                .map(to_masked_counter)
                .collect(),
            settings: BTreeMap::new(),
        }
    }
}
