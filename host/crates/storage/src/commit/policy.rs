//! What a commit does with a path that already exists.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{MARK_SUCCESS, OVERWRITE, OVERWRITE_ALL};
use mrhost_common::diagnostics::quote_path;

use super::overwrite::{check_content, check_directory, check_replaceable};
use super::partitioning::{format_replace_all_hint, read_description};
use super::{JobFiles, OutputPartitioning, check_output_path, wait_for_commit};
use crate::location::Location;
use crate::tree::list_tree;

/// How a commit changes an existing output.
pub(crate) enum Update<'a> {
    /// Replaces the whole directory.
    Replace {
        /// Whether other jobs may be merging into it.
        is_partitioned: bool,
    },
    /// Replaces the partitions that the job has written.
    Merge(&'a OutputPartitioning),
}

/// The path of one output, and the rules for writing and replacing it.
#[derive(Debug)]
pub struct OutputPolicy {
    pub(crate) output: Location,
    /// The output's path in messages.
    pub(crate) display_path: PathBuf,
    pub(crate) marks_success: bool,
    /// Whether the output must survive a power failure.
    pub(crate) is_durable: bool,
    pub(crate) job: JobFiles,
    overwrites: bool,
    overwrites_all_partitions: bool,
}

impl OutputPolicy {
    pub(crate) fn new(config: &Configuration, user_path: &OsStr, job: JobFiles) -> Result<Self> {
        check_output_path(user_path)?;
        let output = Location::new(config, user_path)?;
        let display_path =
            if output.is_local() { user_path.into() } else { output.to_uri().into() };
        Self::for_location(config, output, display_path, job)
    }

    pub(crate) fn for_location(
        config: &Configuration,
        output: Location,
        display_path: PathBuf,
        job: JobFiles,
    ) -> Result<Self> {
        Ok(Self {
            output,
            display_path,
            marks_success: config.get_value(MARK_SUCCESS)?.unwrap_or(true),
            is_durable: true,
            job,
            overwrites: config.get_value(OVERWRITE)?.unwrap_or(false),
            overwrites_all_partitions: config.get_value(OVERWRITE_ALL)?.unwrap_or(false),
        })
    }

    pub(crate) fn quote_path(&self) -> String {
        quote_path(&self.display_path)
    }

    pub(crate) fn format_create_error(&self) -> String {
        format!("cannot create the output {}", self.quote_path())
    }

    pub(crate) fn format_commit_error(&self) -> String {
        format!("cannot commit the output {}", self.quote_path())
    }

    /// Fails if the output's path exists and must not be changed.
    pub(crate) fn check_at_start(&self) -> Result<()> {
        if self.output.get_link_status().with_context(|| self.format_create_error())?.is_none() {
            return Ok(());
        }
        // A job that is not known yet may turn out to be partitioned too. Its commit checks again.
        let is_partitioned = || matches!(read_description(&self.output), Ok(Some(_)));
        if self.overwrites && self.job.extensions.is_none() && is_partitioned() {
            return Ok(());
        }
        let hint = match self.job.partitioning {
            Some(_) => {
                "; to write this job's partitions into it and keep the others, pass --overwrite before the library"
            }
            None => "; remove it, or pass --overwrite before the library",
        };
        self.check_existing(hint).map(drop)
    }

    /// [`Self::check_at_start`] for a commit that has found the path to exist.
    pub(crate) fn check_at_commit(&self) -> Result<Update<'_>> {
        self.check_existing(": it appeared while this job was running")
    }

    fn check_existing(&self, hint: &str) -> Result<Update<'_>> {
        ensure!(self.overwrites, "the output {} already exists{hint}", self.quote_path());
        wait_for_commit(&self.output)?;
        self.choose_update()
    }

    /// Fails if the job may not change the existing output.
    pub(crate) fn choose_update(&self) -> Result<Update<'_>> {
        let Self { output, job, marks_success, .. } = self;
        let choose = || {
            check_directory(output)?;
            let description = read_description(output)?;
            let replacement = Update::Replace { is_partitioned: description.is_some() };
            match (&job.partitioning, description) {
                (None, None) => check_replaceable(output, job, *marks_success)?,
                _ if self.overwrites_all_partitions => {
                    check_replaceable(output, job, *marks_success)?
                }
                (None, Some(description)) => bail!(
                    "it holds {:?}, and this job's output is not partitioned; {}",
                    description.trim_end(),
                    format_replace_all_hint()
                ),
                (Some(partitioning), Some(description)) => {
                    partitioning.check_description(&description)?;
                    return Ok(Update::Merge(partitioning));
                }
                (Some(partitioning), None) => {
                    let tree = list_tree(output)?;
                    check_content(output, &tree, job, *marks_success)?;
                    partitioning.check_tree(&tree)?;
                    return Ok(Update::Merge(partitioning));
                }
            }
            Ok(replacement)
        };
        choose().with_context(|| format!("cannot overwrite {}", self.quote_path()))
    }
}
