//! Data that is loaded once for all of a job's tasks in this process.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::counters::release_counters;
use super::lock;
use crate::Result;
use crate::host::HostHandle;

/// The job, its run, the data's name and its type.
type SharedDataKey = (u64, u64, String, TypeId);
type Slot = Mutex<Option<Arc<dyn Any + Send + Sync>>>;

static SHARED: Mutex<BTreeMap<SharedDataKey, Arc<Slot>>> = Mutex::new(BTreeMap::new());

pub(crate) fn get_or_load<T: Any + Send + Sync>(
    host: HostHandle,
    name: &str,
    load: impl FnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    let (job_id, run_id) = (host.get_job_id()?, host.get_run_id()?);
    let slot = {
        let mut shared = lock(&SHARED);
        // A sampling run's changes to the data, and its loader's counts, are not the job's.
        shared.retain(|&(job, run, ..), _| job != job_id || run == run_id);
        Arc::clone(shared.entry((job_id, run_id, name.to_owned(), TypeId::of::<T>())).or_default())
    };
    // Other tasks wait here while the first one loads.
    let mut slot = lock(&slot);
    if let Some(Ok(loaded)) = slot.clone().map(Arc::downcast) {
        return Ok(loaded);
    }
    let loaded = Arc::new(load()?);
    *slot = Some(loaded.clone());
    Ok(loaded)
}

/// In a tool: frees the data of the job that has just ended.
pub(crate) fn release(host: HostHandle) -> Result {
    let ended_job_id = host.get_job_id()?;
    lock(&SHARED).retain(|(job, ..), _| *job != ended_job_id);
    release_counters(ended_job_id);
    Ok(())
}
