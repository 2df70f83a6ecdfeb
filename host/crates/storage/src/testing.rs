//! Fixtures for this crate's tests.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use mrhost_common::config::Configuration;
use tempfile::TempDir;

pub fn create_config(settings: &[(&str, &str)]) -> Configuration {
    let mut config = Configuration::default();
    for (key, value) in settings {
        config.set(key, *value);
    }
    config
}

/// Formats the error in `result` with its causes. Panics if `result` is `Ok`.
pub fn format_error<T>(result: Result<T, impl Display>) -> String {
    format!("{:#}", result.err().expect("this should have failed"))
}

/// A temporary directory.
pub struct TestDirectory(TempDir);

impl TestDirectory {
    /// Creates each name: a directory if it ends in `/`, or else a file that contains its own name.
    pub fn create(names: &[&str]) -> Self {
        let directory = Self(TempDir::new().unwrap());
        for name in names {
            let (parent, file) = name.rsplit_once('/').unwrap_or(("", name));
            fs::create_dir_all(directory.join(parent)).unwrap();
            if !file.is_empty() {
                fs::write(directory.join(name), name).unwrap();
            }
        }
        directory
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn get_relative_name(&self, path: &Path) -> String {
        path.strip_prefix(&self.0).unwrap().to_str().unwrap().replace('\\', "/")
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.join(name)).unwrap()
    }

    /// Lists every file, and every empty directory with a trailing `/`, sorted.
    pub fn list_leaves(&self) -> Vec<String> {
        let list_children =
            |path: &Path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let mut pending: Vec<_> = list_children(self.0.path()).collect();
        let mut leaves = Vec::new();
        while let Some(path) = pending.pop() {
            if !path.is_dir() {
                leaves.push(self.get_relative_name(&path));
            } else if list_children(&path).next().is_none() {
                leaves.push(self.get_relative_name(&path) + "/");
            } else {
                pending.extend(list_children(&path));
            }
        }
        leaves.sort();
        leaves
    }

    #[cfg(unix)]
    pub fn create_link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.join(name)).unwrap();
    }
}
