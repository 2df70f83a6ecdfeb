//! Job counters.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::AcqRel, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::lock;
use crate::Result;
use crate::host::HostHandle;

/// One of the job's counters, from [`Task::counter`](crate::Task::counter). Any of the job's stages
/// may add to it, so it can be kept in [`Task::shared`](crate::Task::shared).
// It has no `Default`, as no job would know of such a counter.
#[derive(Clone)]
pub struct Counter(Arc<AtomicI64>);

impl Counter {
    /// Adds `amount`, saturating at the bounds of `i64`.
    #[inline]
    pub fn add(&self, amount: i64) {
        self.0.update(Relaxed, Relaxed, |total| total.saturating_add(amount));
    }

    fn is_shared(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_none()
    }

    /// Moves the count to the host.
    fn flush(&self, host: HostHandle, group: &str, name: &str) {
        host.add_to_counter(group, name, self.0.swap(0, AcqRel));
    }
}

/// A counter that has outlived the instance that created it.
struct DetachedCounter {
    /// `None` once that job has ended, for a counter in a `static`. Any later job then flushes it.
    job_id: Option<u64>,
    group: String,
    name: String,
    counter: Counter,
}

/// Every instance flushes these when it ends, since it may have added to them.
static DETACHED: Mutex<Vec<DetachedCounter>> = Mutex::new(Vec::new());

/// An instance's counters by group and name. They reach the host when the instance ends.
#[derive(Default)]
pub(crate) struct Counters(RefCell<BTreeMap<String, BTreeMap<String, Counter>>>);

impl Counters {
    pub fn with_counter<T>(
        &self,
        group: &str,
        name: &str,
        action: impl FnOnce(&Counter) -> T,
    ) -> T {
        let mut groups = self.0.borrow_mut();
        match groups.get(group).and_then(|counters| counters.get(name)) {
            Some(counter) => action(counter),
            None => {
                let entry = groups.entry(group.into()).or_default().entry(name.into());
                action(entry.or_insert(Counter(Arc::default())))
            }
        }
    }

    /// Moves to the host all counts that the instance, whose stage has been dropped, could add to.
    pub fn flush(&self, host: HostHandle) -> Result {
        let job_id = host.get_job_id()?;
        let mut detached = lock(&DETACHED);
        for (group, counters) in self.0.take() {
            detached.extend(counters.into_iter().map(|(name, counter)| DetachedCounter {
                job_id: Some(job_id),
                group: group.clone(),
                name,
                counter,
            }));
        }
        detached.retain_mut(|entry| {
            if entry.job_id.is_some_and(|owner| owner != job_id) {
                return true;
            }
            // Tested first: a clone that is dropped after the flush may have added to it.
            let is_shared = entry.counter.is_shared();
            entry.counter.flush(host, &entry.group, &entry.name);
            is_shared
        });
        Ok(())
    }
}

/// Removes the counters of a job that has ended, except those that the library still holds.
pub(crate) fn release_counters(job_id: u64) {
    lock(&DETACHED).retain_mut(|entry| {
        entry.job_id.take_if(|owner| *owner == job_id).is_none() || entry.counter.is_shared()
    });
}
