//! Replaces `optional` in a build without the feature `reports`. A job's summary has only its counters.

use std::path::Path;

use anyhow::{Result, bail};
use mrhost_common::config::Configuration;
use mrhost_common::diagnostics::format_missing_feature;
use mrhost_engine::metrics::MetricsRecorder;

use super::JobReport;
use super::format::ReportFormat;

pub(super) fn select_format(_: &Path) -> Result<&'static dyn ReportFormat> {
    bail!(format_missing_feature("reports"))
}

pub fn run_with_progress<T>(
    _: &Configuration,
    _: &MetricsRecorder,
    run_job: impl FnOnce() -> Result<T>,
) -> Result<T> {
    run_job()
}

impl JobReport {
    pub(super) fn format_metrics(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}
