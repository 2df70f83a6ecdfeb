//! Decides which jobs a user's `mapreduce.job.reduces=0` applies to.
//!
//! As in Hadoop, a single job then writes its mapper's output. In a chain, the setting would pass
//! unreduced records to the next job, whose output would look complete and be wrong.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::REDUCER_COUNT;

use crate::loader::JobSpec;
use crate::runner::with_settings;

/// The state of one run of a tool.
#[derive(Default)]
pub(super) struct ZeroReducerPolicy {
    temporary_directory: Option<PathBuf>,
    has_submitted_job: bool,
    has_skipped_reducer: bool,
}

impl ZeroReducerPolicy {
    /// Records the parent of `path`, which all of the tool's temporary paths share.
    pub fn record_temporary_path(&mut self, path: &Path) {
        self.temporary_directory = path.parent().map(Into::into);
    }

    /// Sets the job's reducer count to 1 if it is part of a chain and only `tool_config` sets 0.
    pub fn apply(
        &mut self,
        tool_config: &Configuration,
        spec: &mut JobSpec,
        output: &OsStr,
    ) -> Result<()> {
        if self.has_skipped_reducer {
            bail!(
                "{REDUCER_COUNT}=0 skipped the reducer of the tool's first job, whose output \
                 further jobs may depend on; set {REDUCER_COUNT} to at least 1"
            );
        }
        let is_later_job = std::mem::replace(&mut self.has_submitted_job, true);
        // The resolver reports an invalid value.
        let reducer_count = with_settings(tool_config, &spec.settings).get_value(REDUCER_COUNT);
        if !matches!(reducer_count, Ok(Some(0))) {
            return Ok(());
        }
        let job_config = with_settings(&Configuration::default(), &spec.settings);
        let is_set_by_job = job_config.get_unexpanded(REDUCER_COUNT).is_some();
        let temporary_directory = self.temporary_directory.as_ref();
        let is_chained = is_later_job
            || spec.intermediate
            || temporary_directory
                .is_some_and(|directory| Path::new(output).starts_with(directory));
        if is_chained && !is_set_by_job {
            log::info!("{REDUCER_COUNT}=0 does not apply to chained jobs; the next has 1 reducer");
            spec.settings.push((REDUCER_COUNT.to_string(), "1".into()));
        } else if spec.reducer.is_some() {
            log::warn!(
                "{REDUCER_COUNT} is 0, so the reducer is skipped and the output is the mapper's"
            );
            self.has_skipped_reducer = !is_set_by_job;
        }
        Ok(())
    }
}
