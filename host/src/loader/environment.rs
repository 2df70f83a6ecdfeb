//! Handles a library's requests to the host.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use mrhost_abi::{self as abi, Str};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::INPUT_ENCODING;
use mrhost_engine::{Counters, TaskId};
use mrhost_formats as format;
use mrhost_storage::{self as storage, SideFiles};

use super::{FileCall, JobSpec};

/// The configuration and side files of a tool, or of a job's stages.
pub struct Environment {
    /// The tool's or the job's configuration.
    pub config: Configuration,
    side_files: Arc<SideFiles>,
    /// The reply to [`abi::JOB_ID`]. A container runs one job, so it uses 0.
    job_id: AtomicU64,
}

/// The requests that only a tool can make.
pub trait ToolHost {
    /// Runs a job. Any failure, even that of a job which could not be read, is shown to the user.
    fn submit(&self, job: Result<JobSpec>) -> Result<Counters>;

    /// Returns a new path, which is deleted when the tool ends.
    fn allocate_temporary_path(&self) -> Result<PathBuf>;

    /// Performs `call` on `path`, and returns the reply items.
    fn perform_file_call(
        &self,
        config: &Configuration,
        call: FileCall,
        path: &OsStr,
    ) -> Result<Vec<Vec<u8>>> {
        call.perform(config, path)
    }
}

impl Environment {
    /// Prepares the side files that `config` specifies.
    pub fn new(config: Configuration) -> Result<Self> {
        SideFiles::prepare(&config).map(|side_files| Self::with_side_files(config, side_files))
    }

    /// [`Environment::new`], for the stages of a job that a tool in this process has submitted.
    pub fn for_job(config: Configuration, job: &JobSpec) -> Result<Self> {
        Ok(Self { job_id: job.id.into(), ..Self::new(config)? })
    }

    /// Uses `side_files`, and ignores those that `config` specifies.
    pub fn with_side_files(config: Configuration, side_files: SideFiles) -> Self {
        Self { config, side_files: side_files.into(), job_id: 0.into() }
    }

    /// The files that `-files` and `-archives` name.
    pub fn side_files(&self) -> &SideFiles {
        &self.side_files
    }

    /// The same side files, with another configuration.
    pub fn with_config(&self, config: Configuration) -> Self {
        let job_id = self.job_id.load(Relaxed).into();
        Self { config, side_files: Arc::clone(&self.side_files), job_id }
    }

    /// Returns a process-unique ID for a tool's next job, and makes it the current job ID.
    pub(super) fn allocate_job_id(&self) -> u64 {
        static NEXT_JOB_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_JOB_ID.fetch_add(1, Relaxed);
        self.job_id.store(id, Relaxed);
        id
    }

    /// Returns the reply items for `request`.
    pub(super) fn handle_request(
        &self,
        request: abi::Request,
        arguments: &[Str],
        task: Option<TaskId>,
        run_id: Option<u64>,
        tool_host: Option<&dyn ToolHost>,
    ) -> Result<Vec<Vec<u8>>> {
        Ok(match (request, arguments, tool_host) {
            (abi::CONFIG_GET, [key], _) => {
                Vec::from_iter(self.config.get(&key.to_text())?.map(Into::into))
            }
            (abi::CONFIG_KEYS, [], _) => self.config.keys().map(Into::into).collect(),
            (abi::SIDE_FILE, [name], _) => {
                vec![path_to_bytes(&self.side_files.resolve_path(&name.to_text())?)]
            }
            (abi::SIDE_TEXT, [name], _) => vec![self.read_side_text(&name.to_text())?],
            (abi::TASK_NUMBER, [], _) => {
                vec![
                    task.context("this stage runs outside any task")?.task_index.to_string().into(),
                ]
            }
            (abi::INPUT_FILE, [], _) => {
                Vec::from_iter(task.and_then(|task| task.input_file).map(path_to_bytes))
            }
            (abi::JOB_ID, [], _) => vec![self.job_id.load(Relaxed).to_string().into()],
            (abi::RUN_ID, [], _) => {
                vec![run_id.context("only a stage belongs to a run")?.to_string().into()]
            }
            (abi::TEMPORARY_PATH, [], Some(tool_host)) => {
                vec![path_to_bytes(&tool_host.allocate_temporary_path()?)]
            }
            (_, [path, rest @ ..], Some(tool_host)) => tool_host.perform_file_call(
                &self.config,
                FileCall::new(request, rest)?,
                &path.to_os_string(),
            )?,
            _ => bail!(
                "request {request} with {} arguments is not supported in this callback",
                arguments.len()
            ),
        })
    }

    fn read_side_text(&self, name: &str) -> Result<Vec<u8>> {
        // The job's other settings, such as its delimiter, are for its own input and output.
        let mut config = Configuration::default();
        config.set(INPUT_ENCODING, self.config.get_value(INPUT_ENCODING)?.unwrap_or_default());
        let mut text = Vec::new();
        for file in storage::list_paths(&config, &[self.side_files.resolve_path(name)?.into()])? {
            format::print_as_text(&config, &file, &mut text)?;
        }
        Ok(text)
    }
}

fn path_to_bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().into()
}
