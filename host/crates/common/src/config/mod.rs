//! Hadoop's configuration: string properties, with `${...}` variables and deprecated key names.

mod access_tracker;
mod deprecated_keys;
mod key;
pub mod keys;
mod secrets;
mod sensitive;
mod sources;
pub mod uri;
mod variables;
mod xml;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use access_tracker::AccessTracker;
pub use key::{ByteSize, Key, ValueType};
pub use keys::list_known_keys;
pub use sources::find_site_files;

/// A set of properties. Values are stored as written and expanded when read.
#[derive(Clone, Default)]
pub struct Configuration {
    /// Keyed by current names only, so that a deprecated name and its successor share one value.
    properties: BTreeMap<String, String>,
    /// The names that values were set under, and their successors.
    names: BTreeSet<String>,
    files: Vec<PathBuf>,
    /// The keys whose values were loaded from `files`.
    file_keys: BTreeSet<String>,
    access_tracker: Arc<AccessTracker>,
}

impl Configuration {
    /// Sets `key`, or the key that replaced it.
    pub fn set(&mut self, key: impl AsRef<str>, value: impl Into<String>) {
        let key = key.as_ref();
        let current = deprecated_keys::resolve_name(key);
        self.names.extend([key.trim(), current].map(str::to_owned));
        self.file_keys.remove(current);
        self.properties.insert(current.to_owned(), value.into());
    }

    /// The value of `key` with its variables expanded. Fails if they loop or grow without bound.
    pub fn get(&self, key: &str) -> Result<Option<String>> {
        self.get_unexpanded(key)
            .map(|value| variables::expand(value, self))
            .transpose()
            .with_context(|| format!("cannot expand {}", key.escape_debug()))
    }

    /// Every key that has a value, sorted. As in Hadoop, a deprecated name is listed if it was set.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The XML files that it was loaded from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    /// The expanded and parsed value of `key`.
    pub fn get_value<T: ValueType>(&self, key: Key<T>) -> Result<Option<T::Value>> {
        let Some(text) = self.get(key.name())? else { return Ok(None) };
        T::parse(&text).map_err(|reason| {
            anyhow!("{key}={:?}: the value {reason}", self.redact_value(key.name(), &text))
        })
    }

    /// The value of `key` as it was written.
    pub fn get_unexpanded(&self, key: impl AsRef<str>) -> Option<&str> {
        let key = deprecated_keys::resolve_name(key.as_ref());
        let value = self.properties.get(key);
        self.access_tracker.record_read(key, value.is_some());
        value.map(String::as_str)
    }
}

/// Whether `character` commonly occurs in key names.
pub fn is_key_character(character: char) -> bool {
    character.is_alphanumeric() || "._-".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deprecated_name_and_its_successor_share_one_value() {
        let mut configuration = Configuration::default();
        configuration.set("mapreduce.job.reduces", "1");
        configuration.set(" mapred.reduce.tasks ", "4");
        assert_eq!(configuration.get_value(keys::REDUCER_COUNT).unwrap(), Some(4));
        assert_eq!(configuration.get("mapred.reduce.tasks").unwrap().unwrap(), "4");
        assert!(configuration.keys().eq(["mapred.reduce.tasks", "mapreduce.job.reduces"]));
    }
}
