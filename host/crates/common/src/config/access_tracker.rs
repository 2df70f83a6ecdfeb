//! Tracks which command-line keys are read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::{Configuration, deprecated_keys};

/// Bounds the memory use, since a tool may derive key names from data.
const MAX_MISSING_KEY_COUNT: usize = 1000;

/// Shared by a configuration and its clones.
#[derive(Default)]
pub(super) struct AccessTracker {
    /// Maps each current name to the name that the user wrote, and whether it has been read.
    tracked_keys: BTreeMap<String, (String, AtomicBool)>,
    missing_keys: Mutex<BTreeSet<String>>,
}

impl AccessTracker {
    pub fn record_read(&self, key: &str, has_value: bool) {
        match self.tracked_keys.get(key) {
            Some((_, is_read)) if !is_read.load(Relaxed) => is_read.store(true, Relaxed),
            None if !has_value && !self.tracked_keys.is_empty() => {
                // A stage may read a key per record, and threads must not block for the sake of a
                // hint.
                if let Some(mut missing_keys) = self.missing_keys.try_lock()
                    && missing_keys.len() < MAX_MISSING_KEY_COUNT
                    && !missing_keys.contains(key)
                {
                    missing_keys.insert(key.into());
                }
            }
            _ => {}
        }
    }
}

impl Configuration {
    /// Starts tracking reads of `keys`, in this configuration and all later clones.
    pub fn track_access<'a>(&mut self, keys: impl Iterator<Item = &'a str>) {
        let create_entry = |key: &str| {
            (deprecated_keys::resolve_name(key).into(), (key.trim().into(), false.into()))
        };
        self.access_tracker = Arc::new(AccessTracker {
            tracked_keys: keys.map(create_entry).collect(),
            missing_keys: Mutex::default(),
        });
    }

    /// A copy whose reads are not tracked.
    pub(super) fn clone_untracked(&self) -> Self {
        Self { access_tracker: Arc::default(), ..self.clone() }
    }

    /// The tracked keys that have not been read.
    pub fn list_unread_keys(&self) -> impl Iterator<Item = &str> {
        let tracked_keys = self.access_tracker.tracked_keys.values();
        tracked_keys.filter(|(_, is_read)| !is_read.load(Relaxed)).map(|(name, _)| name.as_str())
    }

    /// The keys that were read but had no value.
    pub fn list_missing_keys(&self) -> BTreeSet<String> {
        self.access_tracker.missing_keys.lock().clone()
    }
}
