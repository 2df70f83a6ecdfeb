//! Serves a tool under `--check`, whose jobs and file calls must not modify the user's files.
//!
//! Its writes are redirected to its temporary directory, where later jobs and calls read them.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Result, bail};
use mrhost_abi::Str;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{BAD_ROW_OUTPUT, RUNNER};
use mrhost_common::diagnostics::{self, quote_path};
use mrhost_engine::Counters;
use mrhost_storage::{self as storage, JobFiles, Location, StagedOutput};

use super::session::Session;
use crate::loader::{FileCall, JobSpec, ToolHost};
use crate::runner::{
    CheckRunner, LOCAL_RUNNER_NAME, describe_bad_row_files, get_bad_row_output, with_settings,
};

pub(super) struct DryRunHost<'a> {
    session: &'a Session<'a>,
    temporary_directory: PathBuf,
    /// Pairs of a user's path and its redirect target. The last matching entry applies.
    path_redirects: RefCell<Vec<(PathBuf, PathBuf)>>,
}

impl<'a> DryRunHost<'a> {
    pub fn new(session: &'a Session<'a>) -> Result<Self> {
        let mut temporary_directory =
            Location::new(session.config, session.allocate_temporary_path()?.as_ref())?
                .as_path()
                .to_owned();
        temporary_directory.pop();
        Ok(Self { session, temporary_directory, path_redirects: RefCell::default() })
    }

    fn to_absolute_path(&self, path: &OsStr) -> Result<PathBuf> {
        Ok(Location::new(self.session.config, path)?.as_path().into())
    }

    /// Returns the path that currently holds the tool's view of `path`.
    fn resolve_for_read(&self, path: &OsStr) -> Result<OsString> {
        let absolute_path = self.to_absolute_path(path)?;
        let redirects = self.path_redirects.borrow();
        let redirected_path = redirects.iter().rev().find_map(|(user_path, target)| {
            let suffix = absolute_path.strip_prefix(user_path).ok()?;
            Some(if suffix.as_os_str().is_empty() { target.clone() } else { target.join(suffix) })
        });
        Ok(redirected_path.map_or(path.into(), Into::into))
    }

    fn is_temporary(&self, path: &OsStr) -> Result<bool> {
        Ok(self.to_absolute_path(path)?.starts_with(&self.temporary_directory))
    }

    /// Returns the path to modify instead of `path`. A user's path is redirected to a new temporary
    /// path from now on.
    fn resolve_for_write(&self, path: &OsStr) -> Result<OsString> {
        if !self.is_temporary(&self.resolve_for_read(path)?)? {
            // Missing parent directories are redirected too, as a later job may list one.
            let mut redirect_root = self.to_absolute_path(path)?;
            while redirect_root
                .parent()
                .is_some_and(|parent| parent.is_absolute() && !parent.exists())
            {
                redirect_root.pop();
            }
            // The file name is kept, because its extension may select a codec or a format.
            let redirect_target = self
                .session
                .allocate_temporary_path()?
                .join(redirect_root.file_name().unwrap_or_default());
            self.path_redirects.borrow_mut().push((redirect_root, redirect_target));
        }
        self.resolve_for_read(path)
    }

    fn submit_dry_run(&self, mut spec: JobSpec) -> Result<Counters> {
        for input in &mut spec.inputs {
            if !input.literal_paths {
                let lists = input.paths.iter().map(|list| list.as_encoded_bytes());
                let patterns = lists.flat_map(storage::split_list);
                input.paths = patterns.map(|pattern| Str::new(pattern).to_os_string()).collect();
            }
            input.paths = input
                .paths
                .iter()
                .map(|path| self.resolve_for_read(path))
                .collect::<Result<_>>()?;
        }
        let config = with_settings(self.session.config, &spec.settings);
        spec.settings
            .extend(storage::redirect_side_files(&config, |path| self.resolve_for_read(path))?);
        spec.settings.push((RUNNER.to_string(), LOCAL_RUNNER_NAME.into()));
        // If the tool has not modified the path, a real run would see its current contents.
        let real_output =
            (self.resolve_for_read(&spec.output)? == spec.output).then(|| spec.output.clone());
        let runner = CheckRunner {
            real_output: real_output.as_deref(),
            results_directory: &self.temporary_directory,
        };
        spec.output = self.resolve_for_write(&spec.output)?;
        if let Some(path) = get_bad_row_output(&config)? {
            if self.resolve_for_read(&path)? == path && !self.is_temporary(&path)? {
                StagedOutput::check(&config, &path, describe_bad_row_files(Vec::new()))?;
            }
            let redirected_path = self.resolve_for_write(&path)?.to_string_lossy().into_owned();
            spec.settings.push((BAD_ROW_OUTPUT.to_string(), redirected_path));
        }
        let user_output = real_output.clone().unwrap_or_else(|| spec.output.clone());
        self.session.run_job(spec, &user_output, |_| Ok(&runner))
    }
}

impl ToolHost for DryRunHost<'_> {
    fn submit(&self, spec: Result<JobSpec>) -> Result<Counters> {
        spec.and_then(|spec| self.submit_dry_run(spec)).inspect_err(diagnostics::print_error)
    }

    fn allocate_temporary_path(&self) -> Result<PathBuf> {
        self.session.allocate_temporary_path()
    }

    fn perform_file_call(
        &self,
        config: &Configuration,
        call: FileCall,
        path: &OsStr,
    ) -> Result<Vec<Vec<u8>>> {
        let resolved_path = self.resolve_for_read(path)?;
        if let FileCall::RenameTo(target) = &call {
            storage::check_output_path(target)?;
        }
        match (call, self.is_temporary(&resolved_path)?) {
            (call @ (FileCall::Exists | FileCall::List | FileCall::Read), _) => {
                call.perform(config, &resolved_path)
            }
            (call @ FileCall::Write(_), _) | (call @ FileCall::Delete, true) => {
                call.perform(config, &self.resolve_for_write(path)?)
            }
            (FileCall::RenameTo(destination), _)
                if storage::exists(config, &self.resolve_for_read(&destination)?)? =>
            {
                bail!(
                    "cannot rename {} to {}, which already exists",
                    quote_path(path),
                    quote_path(destination)
                )
            }
            (FileCall::RenameTo(destination), true) => {
                FileCall::RenameTo(self.resolve_for_write(&destination)?)
                    .perform(config, &resolved_path)
            }
            (FileCall::CheckOutput, _) => {
                StagedOutput::check(config, &resolved_path, JobFiles::default())
                    .map(|()| Vec::new())
            }
            (FileCall::Delete, false) => {
                self.resolve_for_write(path)?;
                FileCall::Exists.perform(config, &resolved_path)
            }
            (FileCall::RenameTo(destination), false) => {
                self.resolve_for_write(path)?;
                self.path_redirects
                    .borrow_mut()
                    .push((self.to_absolute_path(&destination)?, resolved_path.into()));
                Ok(Vec::new())
            }
        }
    }
}
