//! A job as a tool submits it: plain data, from which any process with the library can run a task.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use mrhost_abi as abi;
use mrhost_common::record::PairType;
use mrhost_storage::InputFile;

/// The owned form of [`abi::Job`], which documents the fields.
#[allow(missing_docs)]
#[derive(Clone)]
#[cfg_attr(feature = "yarn", derive(serde::Deserialize, serde::Serialize))]
pub struct JobSpec {
    pub settings: Vec<(String, String)>,
    pub inputs: Vec<InputSpec>,
    pub combiner: Option<StageName>,
    pub partitioner: Option<StageName>,
    pub sort_comparator: Option<StageName>,
    pub group_comparator: Option<StageName>,
    pub group_fields: usize,
    pub total_order: bool,
    pub intermediate: bool,
    pub lazy_output: bool,
    pub reducer: Option<StageName>,
    pub output_format: Option<StageName>,
    pub extension: String,
    #[cfg_attr(feature = "yarn", serde(skip))]
    pub output: OsString,
    /// See [`abi::JOB_ID`].
    #[cfg_attr(feature = "yarn", serde(skip))]
    pub id: u64,
}

/// The owned form of [`abi::Input`], which documents the fields.
#[allow(missing_docs)]
#[derive(Clone)]
#[cfg_attr(feature = "yarn", derive(serde::Deserialize, serde::Serialize))]
pub struct InputSpec {
    pub paths: Vec<OsString>,
    pub literal_paths: bool,
    pub settings: Vec<(String, String)>,
    pub types: PairType,
    pub format: Option<StageName>,
    pub mapper: Option<StageName>,
    /// The file that the path `-` names.
    #[cfg_attr(feature = "yarn", serde(skip))]
    pub stdin: Option<InputFile>,
}

/// The owned form of [`abi::StageName`].
#[derive(Clone, PartialEq)]
#[cfg_attr(feature = "yarn", derive(serde::Deserialize, serde::Serialize))]
pub struct StageName {
    pub(super) role: abi::Role,
    pub(super) name: String,
}

impl JobSpec {
    pub(super) fn new(id: u64, job: &abi::Job, inputs: &[abi::Input]) -> Result<Self> {
        ensure!(!inputs.is_empty(), "the job has no input");
        let known_flags = abi::TOTAL_ORDER | abi::INTERMEDIATE | abi::LAZY_OUTPUT;
        ensure!(
            job.flags & !known_flags == 0,
            "the job needs a newer mrhost: it has flags {:#x}",
            job.flags
        );
        Ok(Self {
            settings: copy_settings(job.settings),
            inputs: inputs.iter().map(InputSpec::new).collect::<Result<_>>()?,
            id,
            combiner: copy_stage_name(job.combiner),
            partitioner: copy_stage_name(job.partitioner),
            sort_comparator: copy_stage_name(job.sort_comparator),
            group_comparator: copy_stage_name(job.group_comparator),
            group_fields: job.group_fields as usize,
            total_order: job.flags & abi::TOTAL_ORDER != 0,
            intermediate: job.flags & abi::INTERMEDIATE != 0,
            lazy_output: job.flags & abi::LAZY_OUTPUT != 0,
            reducer: copy_stage_name(job.reducer),
            output_format: copy_stage_name(job.output_format),
            extension: job.extension.to_text(),
            output: job.output.to_os_string(),
        })
    }
}

impl InputSpec {
    fn new(input: &abi::Input) -> Result<Self> {
        ensure!(!input.paths.get().is_empty(), "an input of the job has no path");
        Ok(Self {
            paths: input.paths.get().iter().map(|path| path.to_os_string()).collect(),
            literal_paths: input.literal_paths != 0,
            settings: copy_settings(input.settings),
            types: input.types.try_into()?,
            format: copy_stage_name(input.format),
            mapper: copy_stage_name(input.mapper),
            stdin: None,
        })
    }
}

fn copy_settings(settings: abi::Slice<abi::Setting>) -> Vec<(String, String)> {
    settings.get().iter().map(|setting| (setting.key.to_text(), setting.value.to_text())).collect()
}

fn copy_stage_name(stage: abi::StageName) -> Option<StageName> {
    (stage.role != 0).then(|| StageName { role: stage.role, name: stage.name.to_text() })
}
