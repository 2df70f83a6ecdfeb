//! The state of one run of a tool, and the steps around each job that are common to all runners.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{JOB_NAME, QUEUE_NAME, SPLIT_TEXT_TABLES};
use mrhost_common::diagnostics::{self, escape_line};
use mrhost_common::redaction::mask_setting;
use mrhost_common::worker_state::{EntryKind, StateEntry};
use mrhost_engine::{self as engine, Counters, JobContext, Settings};
use mrhost_storage::{Location, ProtectedInputs, StagedOutput, StdinSpool, includes_stdin};

use super::zero_reducers::ZeroReducerPolicy;
use crate::loader::{JobSpec, Library, ToolHost};
use crate::report::{JobReport, Reports, hints};
use crate::runner::{
    BadRowOutputs, JobRequest, JobRunner, TemporaryPaths, select_runner, with_settings,
};

/// One run of a tool.
pub(super) struct Session<'a> {
    library: &'a Library,
    tool_name: &'a str,
    pub config: &'a Configuration,
    temporary_paths: RefCell<TemporaryPaths>,
    protected_inputs: RefCell<ProtectedInputs>,
    zero_reducer_policy: RefCell<ZeroReducerPolicy>,
    bad_row_outputs: RefCell<BadRowOutputs>,
    reports: RefCell<Reports>,
    stdin: Option<RefCell<StdinSpool>>,
    /// If so, configuration keys may have been read in other processes.
    has_distributed_job: Cell<bool>,
}

impl<'a> Session<'a> {
    pub fn new(
        library: &'a Library,
        tool_name: &'a str,
        config: &'a Configuration,
        reports: Reports,
        stdin: Option<StdinSpool>,
    ) -> Self {
        Self {
            library,
            tool_name,
            config,
            temporary_paths: RefCell::default(),
            protected_inputs: RefCell::default(),
            zero_reducer_policy: RefCell::default(),
            bad_row_outputs: RefCell::default(),
            reports: reports.into(),
            stdin: stdin.map(RefCell::new),
            has_distributed_job: false.into(),
        }
    }

    /// Runs and reports one job, on the runner that `select_runner` returns for its configuration.
    ///
    /// `user_output` differs from `spec.output` only if a dry run has redirected the output.
    pub fn run_job<'r>(
        &self,
        mut spec: JobSpec,
        user_output: &OsStr,
        select_runner: impl FnOnce(&Configuration) -> Result<&'r dyn JobRunner>,
    ) -> Result<Counters> {
        self.zero_reducer_policy.borrow_mut().apply(self.config, &mut spec, user_output)?;
        let config = self.build_job_config(&spec)?;
        let job_name = config.get_value(JOB_NAME)?.map(|name| mask_setting(&name));
        let job_name = escape_line(job_name.as_deref().unwrap_or(self.tool_name));
        let job_label = match job_name == self.tool_name {
            true => format!("job {job_name}"),
            false => format!("job {job_name} of tool {}", self.tool_name),
        };
        let queue_name = format_queue_name(&config)?;
        let _job_entry = StateEntry::from_text(EntryKind::Job, &job_label);
        let runner = select_runner(&config).with_context(|| format!("{job_label} failed"))?;
        self.attach_stdin(&mut spec, runner).with_context(|| format!("{job_label} failed"))?;
        self.has_distributed_job.update(|earlier| earlier || runner.is_distributed());
        log::info!("Job {job_name}: {} runner, queue {queue_name}", runner.name());
        let started_report = JobReport::new_unfinished(&job_name, runner.name());
        self.reports.borrow_mut().start_job(started_report, &config);

        let mut job_context = Arc::default();
        let mut run_attempt = |spec: &JobSpec| {
            let settings = Settings::new(&config)?;
            self.begin_bad_row_output(spec, &config, user_output)?;
            job_context = Arc::new(JobContext::new(&settings));
            self.run_attempt(runner, spec, &config, &job_name, &settings, &job_context)
        };
        let mut result = run_attempt(&spec);
        if let Err(error) = &result
            && mrhost_formats::is_wrong_row_boundary(error)
        {
            log::warn!(
                "{error:#}. Running {job_label} again with undivided files; \
                 {SPLIT_TEXT_TABLES}=false avoids the first run"
            );
            for input in &mut spec.inputs {
                input.settings.push((SPLIT_TEXT_TABLES.name().into(), "false".into()));
            }
            result = run_attempt(&spec);
        }
        if let Err(error) = &result
            && engine::is_group_split_by_hash(error)
        {
            log::warn!(
                "{error:#}. Running {job_label} again with a total order; \
                 `total_order` avoids the first run"
            );
            spec.total_order = true;
            result = run_attempt(&spec);
        }

        let report = JobReport::new(&job_name, runner.name(), &job_context, &result);
        if result.is_ok() {
            report.log_summary(runner.describe_success());
            self.bad_row_outputs.borrow().log_summary();
        }
        self.reports.borrow_mut().finish_job(report);
        result.with_context(|| format!("{job_label} failed"))
    }

    /// Commits the bad rows of the jobs whose outputs were temporary, once the tool has succeeded.
    pub fn commit_bad_rows(&self) -> Result<()> {
        let inputs = self.protected_inputs.borrow_mut().begin_job([]);
        self.bad_row_outputs.borrow_mut().commit_directories(&inputs)
    }

    /// Logs hints about unread keys, and records the tool's result in the reports.
    pub fn finish(&self, exit_code: u8, failure_message: Option<&str>) {
        if !self.has_distributed_job.get() {
            hints::log_unread_keys(self.config, exit_code == 0);
        }
        self.reports.borrow_mut().finish_tool(exit_code, failure_message);
    }

    /// Gives the inputs that name `-` the tool's copy of stdin.
    fn attach_stdin(&self, spec: &mut JobSpec, runner: &dyn JobRunner) -> Result<()> {
        let inputs = spec.inputs.iter_mut();
        for input in inputs.filter(|input| !input.literal_paths && includes_stdin(&input.paths)) {
            ensure!(
                !runner.is_distributed(),
                "the input `-` is stdin, which the tasks of the {} runner cannot read; \
                 copy it to a file on the cluster, or pass -jt local",
                runner.name()
            );
            let stdin =
                self.stdin.as_ref().context("the input `-` is stdin, but a test has none")?;
            input.stdin = Some(stdin.borrow_mut().read_to_end(self.config)?);
        }
        Ok(())
    }

    /// Applies the job's settings, and registers the secrets in them and in its inputs' settings.
    fn build_job_config(&self, spec: &JobSpec) -> Result<Configuration> {
        let config = with_settings(self.config, &spec.settings);
        config.register_secrets()?;
        for input in spec.inputs.iter().filter(|input| !input.settings.is_empty()) {
            with_settings(&config, &input.settings).register_secrets()?;
        }
        Ok(config)
    }

    fn begin_bad_row_output(
        &self,
        spec: &JobSpec,
        config: &Configuration,
        user_output: &OsStr,
    ) -> Result<()> {
        let is_temporary =
            self.temporary_paths.borrow().contains(&Location::new(config, user_output)?);
        let output = Location::new(config, &spec.output)?;
        self.bad_row_outputs.borrow_mut().begin_job(config, &output, is_temporary)
    }

    fn run_attempt(
        &self,
        runner: &dyn JobRunner,
        spec: &JobSpec,
        config: &Configuration,
        job_name: &str,
        settings: &Settings,
        job_context: &Arc<JobContext>,
    ) -> Result<Counters> {
        let protected_inputs = &mut *self.protected_inputs.borrow_mut();
        let output = Location::new(config, &spec.output)?;
        let commit_output = |staging: StagedOutput, protected_inputs: &mut ProtectedInputs| {
            let (rows, inputs) = (job_context.take_bad_rows(), protected_inputs.begin_job([]));
            self.bad_row_outputs.borrow_mut().commit_job(rows, staging, &inputs)
        };
        let counters = runner.run_job(JobRequest {
            library: self.library,
            spec,
            config,
            job_name,
            settings,
            job_context,
            protected_inputs,
            temporary_paths: &self.temporary_paths.borrow(),
            commit_output: &commit_output,
        })?;
        protected_inputs.record_output(output.as_path().into());
        Ok(counters)
    }
}

impl ToolHost for Session<'_> {
    fn submit(&self, spec: Result<JobSpec>) -> Result<Counters> {
        let result = spec.and_then(|spec| {
            let output = spec.output.clone();
            self.run_job(spec, &output, select_runner)
        });
        result.inspect_err(diagnostics::print_error)
    }

    fn allocate_temporary_path(&self) -> Result<PathBuf> {
        let path = self.temporary_paths.borrow_mut().allocate_path(self.config)?;
        self.zero_reducer_policy.borrow_mut().record_temporary_path(&path);
        Ok(path)
    }
}

fn format_queue_name(config: &Configuration) -> Result<String> {
    let name = config.get_value(QUEUE_NAME)?.unwrap_or_default();
    Ok(escape_line(if name == "default" { name } else { mask_setting(&name) }))
}
