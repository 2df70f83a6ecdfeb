//! The directories that receive the bad rows of a tool's jobs.
//!
//! A directory is staged before a job's output is committed, and committed just after it.
//! The rows of a job whose output is temporary wait for the next commit, or for the tool's success.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{BAD_ROW_OUTPUT, CHECK, OVERWRITE};
use mrhost_common::diagnostics::quote_path;
use mrhost_engine::BadRows;
use mrhost_storage::{JobFiles, Location, OutputDirectory, StagedOutput};

const EXTENSION: &str = ".jsonl";

/// The state of one run of a tool.
#[derive(Default)]
pub(crate) struct BadRowOutputs {
    directories: Vec<Directory>,
    /// The index of the current job's directory.
    current_index: Option<usize>,
    has_temporary_output: bool,
    /// The number of rows that the current job has rejected.
    row_count: u64,
}

struct Directory {
    config: Configuration,
    user_path: OsString,
    absolute_path: PathBuf,
    /// One file for each job that has rejected rows.
    parts: Vec<BadRows>,
    /// Whether a job that uses it has succeeded.
    is_used: bool,
    /// `None` before the first commit.
    committed_part_count: Option<usize>,
}

/// The directory for the bad rows of the job with `config`, if it has one.
pub(crate) fn get_bad_row_output(config: &Configuration) -> Result<Option<OsString>> {
    Ok(config.get_value(BAD_ROW_OUTPUT)?.filter(|path| !path.is_empty()).map(Into::into))
}

/// The properties by which an earlier directory of bad rows is recognized, and may be replaced.
pub(crate) fn describe_bad_row_files(inputs: Vec<PathBuf>) -> JobFiles {
    let mut files = JobFiles::from(inputs);
    (files.extensions, files.basename) = (Some(vec![EXTENSION.into()]), Some("part".into()));
    files
}

impl BadRowOutputs {
    /// Fails if the bad rows could not be committed with the `output` of the job with `config`.
    pub fn begin_job(
        &mut self,
        config: &Configuration,
        output: &Location,
        has_temporary_output: bool,
    ) -> Result<()> {
        self.directories.retain(|directory| directory.is_used);
        self.has_temporary_output = has_temporary_output;
        let user_path = get_bad_row_output(config)?;
        self.current_index =
            user_path.map(|path| self.find_or_add_directory(config, path)).transpose()?;
        for Directory { absolute_path, user_path, .. } in &self.directories {
            ensure!(
                !absolute_path.starts_with(output.as_path())
                    && !output.as_path().starts_with(absolute_path),
                "{BAD_ROW_OUTPUT} is {}, which overlaps the job's output; choose a separate directory",
                quote_path(user_path)
            );
        }
        match self.current_index.map(|index| &self.directories[index]) {
            Some(directory) if !directory.is_used => directory.begin_output(&[]).map(drop),
            _ => Ok(()),
        }
    }

    fn find_or_add_directory(
        &mut self,
        config: &Configuration,
        user_path: OsString,
    ) -> Result<usize> {
        let absolute_path = Location::new(config, &user_path)?.as_path().to_owned();
        let index = self.directories.iter().position(|other| other.absolute_path == absolute_path);
        Ok(index.unwrap_or_else(|| {
            self.directories.push(Directory {
                config: config.clone(),
                user_path,
                absolute_path,
                parts: Vec::new(),
                is_used: false,
                committed_part_count: None,
            });
            self.directories.len() - 1
        }))
    }

    /// Commits the current job's `output` and then its `rows`. No directory that holds one
    /// of the `inputs` is replaced.
    pub fn commit_job(
        &mut self,
        rows: Option<BadRows>,
        output: StagedOutput,
        inputs: &[PathBuf],
    ) -> Result<()> {
        self.row_count = rows.as_ref().map_or(0, |rows| rows.row_count);
        let Some(index) = self.current_index else { return self.commit_output(output, inputs) };
        let directory = &mut self.directories[index];
        let (was_used, part_count) = (directory.is_used, directory.parts.len());
        directory.is_used = true;
        directory.parts.extend(rows);
        let result = self.commit_output(output, inputs);
        if result.is_err() {
            let directory = &mut self.directories[index];
            directory.is_used = was_used;
            directory.parts.truncate(part_count);
        }
        result
    }

    fn commit_output(&mut self, output: StagedOutput, inputs: &[PathBuf]) -> Result<()> {
        match self.has_temporary_output {
            true => output.commit(),
            false => self.commit_after(inputs, || output.commit()),
        }
    }

    /// Commits the rows of all jobs that have succeeded.
    pub fn commit_directories(&mut self, inputs: &[PathBuf]) -> Result<()> {
        self.commit_after(inputs, || Ok(()))
    }

    /// The rows are staged first and committed last, so that neither a failure to write them nor
    /// one of `commit_output` changes an earlier run's directories.
    fn commit_after(
        &mut self,
        inputs: &[PathBuf],
        commit_output: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let directories = self.directories.iter_mut().filter(|directory| {
            directory.is_used && directory.committed_part_count != Some(directory.parts.len())
        });
        let staged = directories.map(|directory| Ok((directory.stage(inputs)?, directory)));
        let staged = staged.collect::<Result<Vec<_>>>()?;
        commit_output()?;
        for (staging, directory) in staged {
            staging.commit()?;
            directory.committed_part_count = Some(directory.parts.len());
        }
        Ok(())
    }

    /// Logs the number of the current job's bad rows and their file, if it has any.
    pub fn log_summary(&self) {
        let (Some(index), row_count @ 1..) = (self.current_index, self.row_count) else { return };
        let directory = &self.directories[index];
        let mut file = directory.user_path.clone();
        file.push(if file.as_encoded_bytes().ends_with(b"/") { "" } else { "/" });
        file.push(format_part_name(directory.parts.len() - 1));
        let rows =
            if row_count == 1 { "1 bad row".into() } else { format!("{row_count} bad rows") };
        if matches!(directory.config.get_value(CHECK), Ok(Some(true))) {
            log::warn!("rejected {rows} of the sample");
        } else if self.has_temporary_output {
            log::warn!("rejected {rows}; see {} once the tool has succeeded", quote_path(file));
        } else {
            log::warn!("rejected {rows}; see {}", quote_path(file));
        }
    }
}

impl Directory {
    fn begin_output(&self, inputs: &[PathBuf]) -> Result<StagedOutput> {
        let mut config = self.config.clone();
        if self.committed_part_count.is_some() {
            config.set(OVERWRITE, "true");
        }
        StagedOutput::begin(&config, &self.user_path, describe_bad_row_files(inputs.into()))
            .with_context(|| format!("cannot write to {BAD_ROW_OUTPUT}"))
    }

    /// Writes the whole directory again, so that each commit is atomic.
    fn stage(&self, inputs: &[PathBuf]) -> Result<StagedOutput> {
        let staging = self.begin_output(inputs)?;
        for (index, rows) in self.parts.iter().enumerate() {
            let mut file = staging.create_file(&format_part_name(index))?;
            rows.write_to(&mut file)?;
            file.flush()?;
        }
        Ok(staging)
    }
}

fn format_part_name(index: usize) -> String {
    format!("part-m-{index:05}{EXTENSION}")
}
