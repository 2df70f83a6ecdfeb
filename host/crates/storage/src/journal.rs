//! Makes several renames in an output directory all or nothing.
//!
//! ```text
//! out/_COMMITTING                        the marker, which names the staging directory
//! .mrhost-staging-Xa31fq/merge/out/steps the renames, written before the first
//! .mrhost-staging-Xa31fq/merge/out/2     the old entry that step 2 displaced
//! ```
//!
//! The marker excludes other writers and warns readers. Deleting it is the commit. While it exists,
//! whoever deletes the staging directory first undoes the steps.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};

use crate::error::{add_path_context, ignore_not_found};
use crate::file_system::{DeleteMode, RenameMode};
use crate::location::Location;
use crate::names::COMMIT_MARKER;

const STEPS_FILE: &str = "steps";
/// Ends each step in [`STEPS_FILE`]. No name contains it.
const STEP_TERMINATOR: char = '\0';

/// One rename, of a `/`-separated path in the output.
#[derive(Debug)]
pub(crate) enum Step {
    /// Moves the old entry into the journal's directory.
    Displace(String),
    /// Moves the staged entry into the output.
    Publish(String),
}

impl Step {
    fn path(&self) -> &str {
        let (Self::Displace(path) | Self::Publish(path)) = self;
        path
    }

    fn encode(&self) -> String {
        let sign = if matches!(self, Self::Publish(_)) { '+' } else { '-' };
        format!("{sign}{}{STEP_TERMINATOR}", self.path())
    }

    /// `None` for a step that was written incompletely, and so was never applied.
    fn decode(text: &str) -> Option<Self> {
        match text.strip_suffix(STEP_TERMINATOR)?.split_at_checked(1)? {
            ("+", path) => Some(Self::Publish(path.into())),
            (_, path) => Some(Self::Displace(path.into())),
        }
    }
}

/// The changes that one staging directory makes to an existing output.
pub(crate) struct Journal {
    /// The name of the staging directory.
    pub owner: String,
    /// In the staging directory, for the steps and the displaced entries.
    pub directory: Location,
    pub staged: Location,
    pub output: Location,
}

impl Journal {
    /// Creates the journal's directory, with the marker that [`Self::try_lock`] moves.
    pub fn create(&self) -> io::Result<()> {
        let parent = self.directory.parent().ok_or(ErrorKind::NotFound)?;
        parent.create_directory()?;
        self.directory.create_directory()?;
        let marker = self.directory.join(COMMIT_MARKER);
        marker.write_new_file(self.owner.as_bytes())?;
        let ancestors = [parent.parent(), Some(parent), Some(self.directory.clone())];
        self.sync_directories(ancestors.into_iter().flatten())
    }

    /// Returns `false` if another process is committing to the output.
    pub fn try_lock(&self) -> io::Result<bool> {
        let marker = self.output.join(COMMIT_MARKER);
        match self.directory.join(COMMIT_MARKER).rename(&marker, RenameMode::NoReplace) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            result => result
                .and(marker.file_system().inherit_permissions(marker.as_path()))
                .map(|()| true),
        }
    }

    /// Records `steps` durably, before any of them is applied.
    pub fn record_steps(&self, steps: &[Step]) -> io::Result<()> {
        let text = String::from_iter(steps.iter().map(Step::encode));
        self.directory.join(STEPS_FILE).write_new_file(text.as_bytes())?;
        self.sync_directories([self.directory.clone(), self.output.clone()])
    }

    /// Applies `steps`, which are the recorded ones or their start.
    pub fn apply_steps(&self, steps: &[Step]) -> io::Result<()> {
        for (index, step) in steps.iter().enumerate() {
            let entry = self.output.join(step.path());
            match step {
                Step::Displace(_) => entry.rename(&self.get_backup(index), RenameMode::Replace),
                Step::Publish(path) => self.staged.join(path).rename(&entry, RenameMode::NoReplace),
            }
            .map_err(|error| add_path_context("replace", entry.as_path(), error))?;
        }
        Ok(())
    }

    /// Makes the effect of `steps`, or of undoing them, durable, and then deletes the marker.
    pub fn unlock(&self, steps: &[Step]) -> io::Result<()> {
        let parents =
            steps.iter().map(|step| step.path().rsplit_once('/').map_or("", |split| split.0));
        let parents = BTreeSet::from_iter(parents).into_iter().map(|path| self.output.join(path));
        self.sync_directories(parents)?;
        self.output.join(COMMIT_MARKER).delete(DeleteMode::File)
    }

    /// Undoes the steps, unless they were committed. It can be repeated after any interruption.
    pub fn roll_back(&self) -> io::Result<()> {
        if read_commit_owner(&self.output)?.as_ref() != Some(&self.owner) {
            return Ok(());
        }
        let text = self.directory.join(STEPS_FILE).read_text_if_exists()?.unwrap_or_default();
        let steps = Vec::from_iter(text.split_inclusive(STEP_TERMINATOR).map_while(Step::decode));
        for (index, step) in steps.iter().enumerate().rev() {
            let (entry, staged) = (self.output.join(step.path()), self.staged.join(step.path()));
            ignore_not_found(match step {
                Step::Displace(_) => self.get_backup(index).rename(&entry, RenameMode::Replace),
                Step::Publish(_) if staged.get_status()?.is_some() => Ok(()),
                Step::Publish(_) => entry.rename(&staged, RenameMode::NoReplace),
            })?;
        }
        self.unlock(&steps)?;
        self.sync_directories([self.output.clone()])
    }

    fn get_backup(&self, step_index: usize) -> Location {
        self.directory.join(&step_index.to_string())
    }

    fn sync_directories(&self, directories: impl IntoIterator<Item = Location>) -> io::Result<()> {
        let paths = directories.into_iter().map(|directory| directory.as_path().to_owned());
        self.output.file_system().sync_directories(&Vec::from_iter(paths))
    }
}

/// The name of the staging directory that is committing to `output`, if one is.
pub(crate) fn read_commit_owner(output: &Location) -> io::Result<Option<String>> {
    output.join(COMMIT_MARKER).read_text_if_exists()
}
