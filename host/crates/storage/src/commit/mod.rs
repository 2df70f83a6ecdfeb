//! A job's output directory, which appears complete or not at all.

mod lock;
mod merge;
mod output_name;
mod overwrite;
mod partitioning;
mod policy;
mod rename;
mod uploads;

use std::ffi::OsStr;
use std::io::Write;

use anyhow::Result;
use mrhost_common::config::Configuration;

pub(crate) use self::lock::wait_for_commit;
pub(crate) use self::output_name::check_file_name;
pub use self::output_name::check_output_path;
pub use self::overwrite::{JobFiles, ProtectedInputs};
pub use self::partitioning::OutputPartitioning;
pub use self::policy::OutputPolicy;
pub(crate) use self::rename::{RenameCommitter, StagedFiles};
pub use self::uploads::RemoteDirectory;
use crate::location::Location;
use crate::temp_directory::LockedTempDirectory;

/// Where tasks create their files.
pub trait OutputDirectory: Sync {
    /// Creates an empty file, and the subdirectories in its `/`-separated `name`. Flush it last.
    ///
    /// `name` may come from data. It is rejected if it could leave the directory, if readers would
    /// skip it as hidden, or if it was already created.
    fn create_file(&self, name: &str) -> Result<Box<dyn Write + Send>>;
}

/// The protocol that publishes one output. Dropping it uncommitted deletes all that it created.
pub trait OutputCommitter: OutputDirectory + Send {
    /// The directory into which other processes write their files.
    fn staged_location(&self) -> &Location;

    /// The temporary directory that contains [`Self::staged_location`], if there is one.
    fn temp_directory(&self) -> Option<&LockedTempDirectory>;

    /// Includes the files that other processes have written in the commit.
    fn register_external_files(&self) -> Result<()>;

    /// Publishes the output. Fails if any write did, or if the policy protects what is at its path.
    ///
    /// Of a partitioned output, it replaces the staged partitions and keeps the others.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// An uncommitted output directory, with the [`OutputCommitter`] of its file system.
pub struct StagedOutput(Box<dyn OutputCommitter>);

impl StagedOutput {
    /// Starts the output at `path`, which must not exist. With `mrhost.output.overwrite`, it may be
    /// an earlier job's output.
    pub fn begin(config: &Configuration, path: &OsStr, job: impl Into<JobFiles>) -> Result<Self> {
        Self::with_policy(config, OutputPolicy::new(config, path, job.into())?)
    }

    /// [`Self::begin`] for an output that is deleted when this process ends, and so is not synced.
    pub fn begin_temporary(config: &Configuration, path: &OsStr, job: JobFiles) -> Result<Self> {
        let mut policy = OutputPolicy::new(config, path, job)?;
        policy.is_durable = false;
        Self::with_policy(config, policy)
    }

    pub(crate) fn with_policy(config: &Configuration, policy: OutputPolicy) -> Result<Self> {
        policy.output.clone().file_system().begin_output(config, policy).map(Self)
    }

    /// Fails if [`Self::begin`] would reject what is at `path`. Writes no output.
    pub fn check(config: &Configuration, path: &OsStr, job: JobFiles) -> Result<()> {
        OutputPolicy::new(config, path, job)?.check_at_start()
    }

    /// See [`OutputCommitter::staged_location`].
    pub fn location(&self) -> Location {
        self.0.staged_location().clone()
    }

    /// See [`OutputCommitter::temp_directory`].
    pub fn temp_directory(&self) -> Option<&LockedTempDirectory> {
        self.0.temp_directory()
    }

    /// See [`OutputCommitter::register_external_files`].
    pub fn register_external_files(&self) -> Result<()> {
        self.0.register_external_files()
    }

    /// See [`OutputCommitter::commit`].
    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }
}

impl OutputDirectory for StagedOutput {
    fn create_file(&self, name: &str) -> Result<Box<dyn Write + Send>> {
        self.0.create_file(name)
    }
}
