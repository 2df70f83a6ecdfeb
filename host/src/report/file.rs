//! The files that `--report` names.

use std::fs::{self, File};
use std::io::Read;
use std::path::{self, Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{HTML_REPORT, JSON_REPORT};
use mrhost_common::diagnostics::{self, quote_path};
use mrhost_storage as storage;

use super::format::ReportFormat;
use super::optional::select_format;
use super::{JobReport, Report};

/// A loop may run thousands of jobs, so writes are throttled after this many.
const UNTHROTTLED_JOB_COUNT: usize = 10;
/// The minimum interval between throttled writes, as a multiple of the last write's duration.
const THROTTLE_FACTOR: u32 = 50;

fn list_requested_files(config: &Configuration) -> Result<Vec<ReportFile>> {
    let get_file = |key| {
        Some(ReportFile::new(config.get_unexpanded(key)?).with_context(|| format!("invalid {key}")))
    };
    [JSON_REPORT, HTML_REPORT].into_iter().filter_map(get_file).collect()
}

/// Fails if a report file is one of `inputs`, which happens if it is in an input directory.
pub fn ensure_not_among_inputs<'a>(
    config: &Configuration,
    inputs: impl Iterator<Item = &'a Path> + Clone,
) -> Result<()> {
    for ReportFile { path, .. } in list_requested_files(config)? {
        let mut candidates = inputs.clone().filter(|input| input.file_name() == path.file_name());
        let is_input =
            candidates.any(|input| input.canonicalize().ok() == path.canonicalize().ok());
        ensure!(
            !is_input,
            "the report {} is among the inputs; write it to another directory",
            quote_path(&path)
        );
    }
    Ok(())
}

/// Rewrites a tool's report files as its jobs start and finish, so that they survive a crash.
///
/// A file that cannot be written is an error on construction. Later it is only a warning, because a
/// job's output may already be committed.
pub struct Reports {
    files: Vec<ReportFile>,
    report: Report,
    next_write_time: Instant,
    /// Whether the files contain a job that has started and not finished.
    has_written_running_job: bool,
}

impl Reports {
    /// Replaces the contents of `files` with an unfinished report that has no jobs.
    pub fn new(tool: &str, files: Vec<ReportFile>) -> Result<Self> {
        let has_distinct_formats =
            |pair: &[ReportFile]| pair[0].format.signature() != pair[1].format.signature();
        ensure!(
            files.len() <= 2 && files.windows(2).all(has_distinct_formats),
            "--report takes one .json and one .html at most"
        );
        let report = Report::new(tool);
        files.iter().try_for_each(|file| file.write_report(&report))?;
        Ok(Self { files, report, next_write_time: Instant::now(), has_written_running_job: false })
    }

    /// [`Reports::new`] for the files that `config` names.
    pub fn from_config(tool: &str, config: &Configuration) -> Result<Self> {
        Self::new(tool, list_requested_files(config)?)
    }

    /// Records that `job` has started, in case it never finishes.
    pub fn start_job(&mut self, job: JobReport, config: &Configuration) {
        if !self.files.is_empty() {
            self.report.jobs.push(JobReport { settings: config.redact_settings(), ..job });
            self.has_written_running_job = self.is_write_allowed();
            if self.has_written_running_job {
                self.write_files();
            }
        }
    }

    /// Records the result of the job that started last.
    pub fn finish_job(&mut self, job: JobReport) {
        if let Some(started_job) = self.report.jobs.pop() {
            self.report.jobs.push(JobReport { settings: started_job.settings, ..job });
            if self.has_written_running_job || self.is_write_allowed() {
                self.write_files();
            }
        }
    }

    /// Records the tool's result.
    pub fn finish_tool(&mut self, exit_code: u8, error: Option<&str>) {
        self.report.finish(exit_code, error);
        self.write_files();
    }

    /// Records that the tool crashed or could not start. Its jobs are read back from each file,
    /// because the process that ran them may be dead.
    pub fn fail_tool(mut self, error: &str) {
        self.report.finish(1, Some(error));
        for file in &self.files {
            // The error is recorded even if the file has been deleted or damaged.
            self.report.jobs = file.read_report().map(|report| report.jobs).unwrap_or_default();
            file.write_or_warn(&self.report);
        }
    }

    fn is_write_allowed(&self) -> bool {
        self.report.jobs.len() <= UNTHROTTLED_JOB_COUNT || Instant::now() >= self.next_write_time
    }

    fn write_files(&mut self) {
        let start_time = Instant::now();
        self.files.iter().for_each(|file| file.write_or_warn(&self.report));
        self.next_write_time = start_time + start_time.elapsed() * THROTTLE_FACTOR;
    }
}

/// The path and format of one report file.
#[derive(Clone)]
pub struct ReportFile {
    /// Absolute, because a tool may change the current directory.
    path: PathBuf,
    format: &'static dyn ReportFormat,
}

impl ReportFile {
    /// Fails if `path` is a file that is neither empty nor an earlier report.
    pub fn new(path: &str) -> Result<Self> {
        let path = Path::new(path);
        let format = select_format(path)?;
        let (signature, mut prefix) = (format.signature().as_bytes(), Vec::new());
        if path.is_file() {
            File::open(path)?.take(signature.len() as u64).read_to_end(&mut prefix)?;
        }
        ensure!(signature.starts_with(&prefix), "the file exists, and is not a report");
        Ok(Self { path: path::absolute(path)?, format })
    }

    /// Sets the key that makes a tool with `config` write this file.
    pub fn add_to_config(&self, config: &mut Configuration) {
        config.set(self.format.config_key(), self.path.to_string_lossy());
    }

    fn read_report(&self) -> Result<Report> {
        self.format.parse(&fs::read_to_string(&self.path)?)
    }

    fn write_report(&self, report: &Report) -> Result<()> {
        storage::write_unsynced(&self.path, self.format.render(report)?.as_bytes())
            .with_context(|| format!("cannot write the report {}", quote_path(&self.path)))
    }

    fn write_or_warn(&self, report: &Report) {
        if let Err(error) = self.write_report(report) {
            diagnostics::print(&format!("warning: {error:#}"));
        }
    }
}
