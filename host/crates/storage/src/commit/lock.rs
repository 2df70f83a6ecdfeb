//! Waits for the commit that another process is making to a partitioned output.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mrhost_common::diagnostics::quote_path;

use crate::journal::{Journal, read_commit_owner};
use crate::location::Location;
use crate::names::{COMMIT_MARKER, is_staging_name};
use crate::temp_directory::remove_if_abandoned;

/// Longer than a lease on HDFS, after which a dead owner's commit can be rolled back.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(90);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Creates `journal`, and excludes all other commits to its output.
pub(super) fn lock_output(journal: &Journal) -> Result<()> {
    journal.create()?;
    let deadline = Instant::now() + COMMIT_TIMEOUT;
    while !journal.try_lock()? {
        ensure!(Instant::now() < deadline, "other jobs keep committing to it");
        wait_for_commit(&journal.output)?;
    }
    Ok(())
}

/// Returns once no commit to `output` is in progress. One whose owner has died is rolled back.
pub(crate) fn wait_for_commit(output: &Location) -> Result<()> {
    let quoted_path = || quote_path(output.as_path());
    let read_owner = || {
        let context = || format!("cannot read `{COMMIT_MARKER}` in {}", quoted_path());
        read_commit_owner(output).with_context(context)
    };
    let (deadline, mut poll_interval) = (Instant::now() + COMMIT_TIMEOUT, MIN_POLL_INTERVAL);
    while let Some(owner) = read_owner()? {
        let real_output = output.with_path(output.file_system().get_real_path(output.as_path())?);
        let parent = real_output.parent().filter(|_| is_staging_name(&owner));
        match parent.map(|parent| parent.join(&owner)) {
            Some(staging) if remove_if_abandoned(&staging) => {}
            Some(staging) if staging.get_status()?.is_some() => {
                ensure!(
                    Instant::now() < deadline,
                    "{} is incomplete: the job that owns {} is committing to it, or died doing so; \
                     in that case, its user's next job that reads or writes it restores it",
                    quoted_path(),
                    quote_path(staging.as_path())
                );
                thread::sleep(poll_interval);
                poll_interval = (poll_interval * 2).min(MAX_POLL_INTERVAL);
            }
            _ => ensure!(
                read_owner()?.as_ref() != Some(&owner),
                "{} is incomplete: a commit was interrupted, and its staging directory is gone; \
                 delete `{COMMIT_MARKER}` in it, and write that job's partitions again",
                quoted_path()
            ),
        }
    }
    Ok(())
}
