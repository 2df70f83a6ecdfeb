//! The serialized job and splits that the client sends to the tasks. They are opaque to Java.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::redaction;
use mrhost_engine::{MapTask, RangeBoundary};
use mrhost_storage::{InputFile, Location, Remote, RemoteFiles};
use serde::{Deserialize, Serialize};

use crate::loader::JobSpec;
use crate::runner::with_settings;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The data that all of a job's tasks share.
#[derive(Deserialize, Serialize)]
pub(super) struct JobDescriptor {
    /// Expanded at the client, so that `${env.HOME}` means what it would in a local run.
    properties: Vec<(String, String)>,
    /// Once values are expanded, a task cannot determine which came from a sensitive variable.
    pub secrets: Vec<String>,
    pub spec: JobSpec,
    pub range_boundaries: Vec<RangeBoundary>,
    pub side_files: Vec<SideFileDescriptor>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct SideFileDescriptor {
    /// The name that the job uses.
    pub name: String,
    /// The file's name in the container's directory.
    pub localized_name: String,
    pub is_archive: bool,
}

impl JobDescriptor {
    pub fn new(
        config: &Configuration,
        spec: &JobSpec,
        range_boundaries: Vec<RangeBoundary>,
        side_files: Vec<SideFileDescriptor>,
    ) -> Self {
        let properties = expand_properties(config);
        let mut spec = spec.clone();
        for input in &mut spec.inputs {
            // Each task gets its file from its split, and lists no inputs.
            (input.paths, input.literal_paths) = (Vec::new(), true);
            // An input's setting also changes the job's values that refer to it.
            let overridden = expand_properties(&with_settings(config, &input.settings));
            input.settings = overridden.difference(&properties).cloned().collect();
        }
        let properties = Vec::from_iter(properties);
        Self { properties, secrets: redaction::list_secrets(), spec, range_boundaries, side_files }
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        Ok(postcard::to_vec(&(VERSION, self))?)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (version, rest) = postcard::take_from_bytes::<&str>(bytes)?;
        ensure!(
            version == VERSION,
            "mrhost.yarn.host has version {VERSION}, but the client has version {version}"
        );
        postcard::from_bytes(rest).context("mrhost.yarn.host is not built from the client's source")
    }

    pub fn to_configuration(&self) -> Configuration {
        with_settings(&Configuration::default(), &self.properties)
    }
}

fn expand_properties(config: &Configuration) -> BTreeSet<(String, String)> {
    // A value that cannot be expanded is an error only for a task that reads it.
    let expand =
        |key| config.get(key).unwrap_or_else(|_| config.get_unexpanded(key).map(Into::into));
    config.keys().filter_map(|key| Some((key.into(), expand(key)?))).collect()
}

/// A serializable [`MapTask`].
#[derive(Deserialize, Serialize)]
pub(super) struct SplitDescriptor {
    /// The index among the job's splits, in input order.
    pub split_index: usize,
    pub range: Range<u64>,
    input_index: usize,
    path: PathBuf,
    len: u64,
    is_remote: bool,
    has_checksum_file: bool,
    is_divisible: bool,
    task_index: usize,
}

impl SplitDescriptor {
    pub fn new((split_index, task): (usize, &MapTask)) -> Self {
        let MapTask { input_index, file, ref range, is_divisible, task_index } = *task;
        let (path, len, is_remote) = (file.path.clone(), file.len, file.remote.is_some());
        let (range, has_checksum_file) = (range.clone(), file.has_checksum_file);
        Self {
            split_index,
            range,
            input_index,
            path,
            len,
            is_remote,
            has_checksum_file,
            is_divisible,
            task_index,
        }
    }

    /// The URI of the split's file.
    pub fn to_uri(&self) -> PathBuf {
        if self.is_remote {
            self.path.clone()
        } else {
            Location::local(self.path.clone()).to_uri().into()
        }
    }

    /// Returns the split's file. If it is remote, it is read through `files`.
    pub fn to_input_file(&self, files: Arc<dyn RemoteFiles>) -> InputFile {
        let remote = self.is_remote.then_some(Remote { files, block_size: None });
        let mut file = InputFile::new(self.path.clone(), self.len, remote);
        file.has_checksum_file = self.has_checksum_file;
        file
    }

    pub fn to_map_task<'a>(&self, file: &'a InputFile) -> MapTask<'a> {
        let Self { input_index, ref range, is_divisible, task_index, .. } = *self;
        MapTask { input_index, file, range: range.clone(), is_divisible, task_index }
    }
}
