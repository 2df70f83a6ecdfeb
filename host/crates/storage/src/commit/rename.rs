//! The commit protocol of file systems that rename a directory atomically.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

use super::lock::lock_output;
use super::merge::plan_merge;
use super::policy::Update;
use super::{OutputCommitter, OutputDirectory, OutputPolicy};
use crate::file_system::RenameMode;
use crate::location::Location;
use crate::names::{PARTITIONING_FILE, STAGING_PREFIX, SUCCESS_MARKER};
use crate::parent_directories::ParentDirectories;
use crate::temp_directory::{LockedTempDirectory, remove_stale_directories};
use crate::tree::list_tree;

/// Writes the files of a staged output, in the way that is fastest on its file system.
pub(crate) trait StagedFiles: OutputDirectory + Send + 'static {
    /// Includes the files that other processes have written in [`Self::finish`].
    fn register_external_files(&self) -> Result<()>;

    /// Creates the empty file `marker_name`, and makes all files durable. Fails if any write did.
    fn finish(&self, marker_name: Option<&str>) -> Result<()>;
}

/// Stages an output in the parent of its final path, and publishes it with one rename.
///
/// ```text
/// results/.mrhost-staging-Xa31fq/             private to the user
/// results/.mrhost-staging-Xa31fq/data/out/    renamed to results/out by the commit
/// ```
///
/// The inner directory is created like any other, so it has the default permissions, group and ACL,
/// while the outer one excludes other users. On Windows it inherits them at the commit.
///
/// Partitions go into an existing output one by one, under a [`Journal`](crate::journal::Journal).
pub(crate) struct RenameCommitter<F> {
    policy: OutputPolicy,
    staged: Location,
    // Dropped in this order, so that each directory is empty when it is deleted.
    files: F,
    temp_directory: LockedTempDirectory,
    parents: ParentDirectories,
}

impl<F: StagedFiles> RenameCommitter<F> {
    /// `create_files` gets the staged directory.
    pub fn begin(
        policy: OutputPolicy,
        create_files: impl FnOnce(&Location, &OutputPolicy) -> Result<F>,
    ) -> Result<Box<dyn OutputCommitter>> {
        let context = || policy.format_create_error();
        let parents = ParentDirectories::create_for(&policy.output).with_context(context)?;
        // Before the check, since this may restore the output of an interrupted overwrite.
        let locked_siblings = remove_stale_directories(parents.parent(), STAGING_PREFIX);
        policy.check_at_start()?;

        let temp_directory =
            LockedTempDirectory::create_beside(parents.parent(), STAGING_PREFIX, locked_siblings)
                .with_context(context)?;
        // With its final name, so that a name that the file system rejects fails before the job.
        let staged = temp_directory.location().child(policy.output.name()).with_context(context)?;
        staged.create_directory().with_context(context)?;
        let files = create_files(&staged, &policy)?;
        Ok(Box::new(Self { policy, staged, files, temp_directory, parents }))
    }

    /// Changes the output that exists at the path.
    fn update_output(&self) -> Result<()> {
        let context = || self.policy.format_commit_error();
        if let Update::Replace { is_partitioned: false } = self.policy.check_at_commit()? {
            return self.replace_output().with_context(context);
        }
        let journal = self.temp_directory.get_journal(&self.policy.output).with_context(context)?;
        lock_output(&journal).with_context(context)?;
        // Another job may have changed the output before the lock.
        let Update::Merge(partitioning) = self.policy.choose_update()? else {
            return self.replace_output().with_context(context);
        };
        let steps = plan_merge(&journal, &self.policy.job, partitioning).with_context(context)?;
        journal.record_steps(&steps).with_context(context)?;
        journal.apply_steps(&steps).with_context(context)?;
        journal.unlock(&steps).with_context(context)?;
        let output = &self.policy.output;
        let result = output.file_system().sync_directories(&[output.as_path().into()]);
        result.with_context(|| self.format_sync_error())
    }

    fn format_sync_error(&self) -> String {
        let quoted_path = self.policy.quote_path();
        format!("the output {quoted_path} is complete, but might not survive a power failure")
    }

    fn replace_output(&self) -> Result<()> {
        let (old, new) = (&self.policy.output, &self.staged);
        let (old_tree, new_tree) = (list_tree(old)?, list_tree(new)?);
        old.file_system()
            .copy_tree_permissions((old.as_path(), &old_tree), (new.as_path(), &new_tree))
            .context("cannot give it the old output's permissions")?;
        Ok(self.temp_directory.replace(old, new)?)
    }
}

impl<F: StagedFiles> OutputDirectory for RenameCommitter<F> {
    fn create_file(&self, name: &str) -> Result<Box<dyn Write + Send>> {
        self.files.create_file(name)
    }
}

impl<F: StagedFiles> OutputCommitter for RenameCommitter<F> {
    fn staged_location(&self) -> &Location {
        &self.staged
    }

    fn temp_directory(&self) -> Option<&LockedTempDirectory> {
        Some(&self.temp_directory)
    }

    fn register_external_files(&self) -> Result<()> {
        self.files.register_external_files().with_context(|| self.policy.format_commit_error())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let (output, quoted_path) = (&self.policy.output, self.policy.quote_path());
        let context = || self.policy.format_commit_error();
        let marker_name = self.policy.marks_success.then_some(SUCCESS_MARKER);
        if let Some(partitioning) = &self.policy.job.partitioning {
            let description = partitioning.format_description();
            self.staged
                .join(PARTITIONING_FILE)
                .write_new_file(description.as_bytes())
                .with_context(context)?;
        }
        self.files.finish(marker_name).with_context(context)?;
        match self.staged.rename(output, RenameMode::NoReplace) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.update_output()?,
            result => {
                result.with_context(context)?;
                output.file_system().inherit_permissions(output.as_path()).with_context(|| {
                    format!("the output {quoted_path} is complete, but only you can access it")
                })?;
            }
        }
        // An old output is deleted only after this, when `temp_directory` is dropped.
        let sync_error = self.format_sync_error();
        self.parents.persist().context(sync_error)
    }
}
