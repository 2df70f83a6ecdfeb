//! Counters, which are transferred as files that are committed with the tasks' output.
//!
//! Hadoop's own counters would fail a job that has over 120, and truncate their names.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_engine::Counters;
use mrhost_storage::{self as storage, Location, RemoteFiles};
use serde::{Deserialize, Serialize};

/// Hidden, so that no output of a job can have this name.
const COUNTERS_DIRECTORY: &str = "_mrhost-reports";
/// The threads mostly wait for the network.
const READER_THREAD_COUNT: usize = 16;

/// The totals of the tasks that one container accounts for.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct ContainerCounters {
    pub task_count: usize,
    pub counters: Counters,
}

impl ContainerCounters {
    pub fn add(&mut self, task_count: usize, counters: Counters) {
        self.task_count += task_count;
        self.counters.merge(counters);
    }

    pub fn write(&self, files: &dyn RemoteFiles, container_index: usize) -> Result<()> {
        let mut file = files.create(&format!("{COUNTERS_DIRECTORY}/{container_index}"))?;
        file.write_all(&postcard::to_vec(self)?)?;
        Ok(file.close()?)
    }
}

/// Sums and deletes the counter files in `staged_output`. They must cover `task_count` tasks.
pub(super) fn collect_counters(
    config: &Configuration,
    staged_output: &Location,
    task_count: usize,
) -> Result<Counters> {
    let total = read_and_delete(config, staged_output.child(COUNTERS_DIRECTORY.as_ref())?.to_uri());
    let total = total.context("cannot read the tasks' counters")?;
    ensure!(
        total.task_count == task_count,
        "only {} of the job's {task_count} tasks have committed their output",
        total.task_count
    );
    Ok(total.counters)
}

fn read_and_delete(config: &Configuration, directory: OsString) -> Result<ContainerCounters> {
    let mut total = ContainerCounters::default();
    if !storage::exists(config, &directory)? {
        return Ok(total);
    }
    let files = storage::list(config, &directory)?;
    let read = |file: &storage::Entry| -> Result<ContainerCounters> {
        Ok(postcard::from_bytes(&storage::read(config, file.path.as_ref())?)?)
    };
    storage::map_blocking(&files, READER_THREAD_COUNT, read)?
        .into_iter()
        .for_each(|container| total.add(container.task_count, container.counters));
    storage::delete(config, &directory)?;
    Ok(total)
}
