//! A job's output directory, and the formats of its files.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{
    NAMED_OUTPUT_FORMAT, OUTPUT_BASENAME, OUTPUT_COLUMNS, SEQUENCE_NATIVE,
};
use mrhost_common::record::PairType;
use mrhost_engine::{Job, JobContext, Output};
use mrhost_formats::codec::Codec;
use mrhost_formats::{self as format, OutputFormat, PartitionColumns};
use mrhost_plugin_api::{abi, class};
use mrhost_storage::{
    self as storage, JobFiles, OutputDirectory, OutputPartitioning, ProtectedInputs, StagedOutput,
};
use parking_lot::Mutex;

use super::resolve::Resolver;
use crate::loader::{PluginOutput, PluginStage};
use crate::report;

/// Starts the job's output directory. Under `--check`, it is a redirect of `real_output`.
pub(super) fn begin_staged_output(
    resolver: &Resolver,
    job: &Job,
    partitioning: Option<OutputPartitioning>,
    protected_inputs: &mut ProtectedInputs,
    real_output: Option<&OsStr>,
) -> Result<StagedOutput> {
    let Resolver { library, spec, environment, .. } = *resolver;
    storage::check_output_path(real_output.unwrap_or(&spec.output))?;
    let files = job.inputs.iter().flat_map(|input| &input.files);
    let files = files.filter(|file| !file.is_stdin()).map(|file| file.path.as_path());
    report::ensure_not_among_inputs(&environment.config, files.clone())?;
    let other_inputs = environment.side_files().sources().chain(environment.config.files());
    let inputs = protected_inputs.begin_job(files.chain(other_inputs).chain(library.path()));
    let basename = get_basename(&environment.config, spec.intermediate)?;
    let basename = (!spec.lazy_output).then_some(basename);
    let files = JobFiles {
        inputs,
        extensions: Some(list_extensions(&spec.extension)),
        basename,
        partitioning,
    };
    if let Some(output) = real_output {
        StagedOutput::check(&environment.config, output, files.clone())?;
    }
    match spec.intermediate {
        true => StagedOutput::begin_temporary(&environment.config, &spec.output, files),
        false => StagedOutput::begin(&environment.config, &spec.output, files),
    }
}

/// The prefix of the main output's file names.
fn get_basename(config: &Configuration, is_intermediate: bool) -> Result<String> {
    let basename = config.get_value(OUTPUT_BASENAME)?.filter(|_| !is_intermediate);
    Ok(basename.unwrap_or_else(|| "part".into()))
}

/// The extensions of task files, with any codec, in a bundled format or with `custom_extension`.
fn list_extensions(custom_extension: &str) -> Vec<String> {
    let formats = format::OUTPUT_EXTENSIONS.into_iter().chain([custom_extension]);
    formats.flat_map(append_codec_extensions).collect()
}

/// `extension` with that of each codec, and alone.
fn append_codec_extensions(extension: &str) -> impl Iterator<Item = String> {
    let codecs = Codec::ALL.map(Codec::extension).into_iter().chain([""]);
    codecs.map(move |codec| format!("{extension}{codec}"))
}

/// The class that is configured for a named output, and its schema.
type NamedFormatKey = (Option<String>, String);

pub(super) struct OutputFormats<'a> {
    config: &'a Configuration,
    is_intermediate: bool,
    is_lazy: bool,
    /// The library's own format, and its extension.
    custom_format: Option<(PluginStage, &'a str)>,
    /// Named outputs with the same class and schema share a format, and thus its memory budget.
    named_formats: Mutex<HashMap<NamedFormatKey, Arc<dyn OutputFormat>>>,
    job_context: &'a Arc<JobContext>,
}

impl<'a> OutputFormats<'a> {
    pub fn new(resolver: &Resolver<'a>, job_context: &'a Arc<JobContext>) -> Result<Self> {
        let Resolver { spec, environment, .. } = *resolver;
        let custom_format = resolver.resolve_stage(&spec.output_format, &[abi::OUTPUT_FORMAT])?;
        let custom_format = custom_format.map(|stage| (stage, spec.extension.as_str()));
        Ok(Self {
            config: &environment.config,
            is_intermediate: spec.intermediate,
            is_lazy: spec.lazy_output,
            custom_format,
            named_formats: Mutex::default(),
            job_context,
        })
    }

    /// Runs `tasks`, which write records of `types` into `directory`, and returns their first
    /// error.
    pub fn write_output(
        &self,
        types: PairType,
        directory: &dyn OutputDirectory,
        tasks: impl FnOnce(&Output) -> Result<()>,
    ) -> Result<()> {
        let (format, partition_columns) = self.create_main_format(&types)?;
        let format = if self.is_lazy { format::make_output_lazy(format) } else { format };
        let named_formats = |name: &str, types: &PairType| self.create_named_format(name, types);
        let basename = get_basename(self.config, self.is_intermediate)?;
        let output = Output::new(directory, basename, types, format, &named_formats)
            .with_partition_columns(partition_columns);
        self.job_context.cancellation.take_first_error(tasks(&output))
    }

    /// How the main output is partitioned, if it is. Fails if its format cannot write `types`.
    pub fn describe_partitioning(&self, types: &PairType) -> Result<Option<OutputPartitioning>> {
        let (format, Some(columns)) = self.create_main_format(types)? else { return Ok(None) };
        let format_name = match &self.custom_format {
            Some((_, extension)) => format!("custom{extension}"),
            None => format::get_output_format_name(self.config)?,
        };
        let extension = format.extension().unwrap_or_default();
        let stem = Codec::ALL.iter().find_map(|codec| extension.strip_suffix(codec.extension()));
        let extensions = append_codec_extensions(stem.unwrap_or(extension)).collect();
        Ok(Some(OutputPartitioning { keys: columns.list_keys(), format_name, extensions }))
    }

    fn create_main_format(
        &self,
        types: &PairType,
    ) -> Result<(Box<dyn OutputFormat>, Option<PartitionColumns>)> {
        if self.is_intermediate {
            // The user's choices of format, codec and partitions are for the chain's last job.
            let mut config = Configuration::default();
            config.set(SEQUENCE_NATIVE, "true");
            let (class, executor) = (Some(class::SEQUENCE_OUTPUT), &self.job_context.executor);
            return Ok((format::create_output_format(&config, class, types, executor)?, None));
        }
        // A library's own format has fixed types, so it gets whole records.
        let keeps_columns = self.custom_format.is_some();
        let Some(columns) = PartitionColumns::new(self.config, types, keeps_columns)? else {
            return Ok((self.create_job_format(self.config, types)?, None));
        };
        let (config, file_types) = columns.get_file_settings(self.config, types);
        Ok((self.create_job_format(&config, &file_types)?, Some(columns)))
    }

    /// The library's own format, or else the configured one.
    fn create_job_format(
        &self,
        config: &Configuration,
        types: &PairType,
    ) -> Result<Box<dyn OutputFormat>> {
        let Some((stage, extension)) = &self.custom_format else {
            return format::create_output_format(config, None, types, &self.job_context.executor);
        };
        stage.resolve_output_types(types)?;
        let raw_output = format::create_raw_output(config, &self.job_context.executor)?;
        Ok(Box::new(PluginOutput::new(
            stage.clone(),
            extension,
            raw_output,
            Arc::clone(self.job_context),
        )?))
    }

    /// A named output has the job's format, unless Hadoop's key for its own is set.
    fn create_named_format(&self, name: &str, types: &PairType) -> Result<Box<dyn OutputFormat>> {
        ensure!(
            !self.is_intermediate,
            "this job's output directory is temporary, so the records would be lost"
        );
        let class = self.config.get(&NAMED_OUTPUT_FORMAT.name().replace("{name}", name))?;
        let schema = format!("{:#} {:#}", types.key, types.value);
        let mut named_formats = self.named_formats.lock();
        let entry = match named_formats.entry((class, schema)) {
            Entry::Occupied(entry) => return Ok(Box::new(Arc::clone(entry.get()))),
            Entry::Vacant(entry) => entry,
        };
        let mut config = self.config.clone();
        config.set(OUTPUT_COLUMNS, "");
        let format = match entry.key() {
            (Some(class), _) => format::create_output_format(
                &config,
                Some(class),
                types,
                &self.job_context.executor,
            )?,
            (None, _) => self.create_job_format(&config, types)?,
        };
        Ok(Box::new(Arc::clone(entry.insert(format.into()))))
    }
}
