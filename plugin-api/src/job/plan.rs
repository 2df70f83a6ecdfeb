//! A job as data, and its submission.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::ensure;

use crate::abi::{self, Slice, StageName};
use crate::driver::outcome::ReportedJobError;
use crate::stage::shared;
use crate::{Driver, Finished, Result};

type Settings = Vec<(String, String)>;
type Stage = StageName<'static>;

/// The owned form of [`abi::Job`].
#[derive(Default)]
pub(super) struct Plan {
    pub settings: Settings,
    pub inputs: Vec<InputPlan>,
    pub combiner: SingleValueOption<Stage>,
    pub partitioner: SingleValueOption<Stage>,
    pub sort_comparator: SingleValueOption<Stage>,
    pub group_comparator: SingleValueOption<Stage>,
    pub group_fields: SingleValueOption<u32>,
    pub flags: u32,
    pub reducer: Option<Stage>,
    pub output_format: Option<(Stage, &'static str)>,
    /// Temporary inputs that no other job can read. Deleting them keeps a long chain's disk use
    /// flat.
    pub temporary_inputs: Vec<PathBuf>,
    /// The messages for invalid arguments of steps, which cannot return an error themselves.
    pub errors: Vec<String>,
}

/// Every value that was set for an option that a job may have only once.
#[derive(Default)]
pub(super) struct SingleValueOption<T>(Vec<T>);

impl<T: Copy> SingleValueOption<T> {
    pub fn set(&mut self, value: T) {
        self.0.push(value);
    }

    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    fn first(&self) -> Option<T> {
        self.0.first().copied()
    }

    /// Fails if the values differ, since all but one would be lost.
    fn ensure_single_value(&self, step: &str, name: impl Fn(&T) -> String) -> Result {
        let mut names = Vec::from_iter(self.0.iter().map(name));
        names.dedup();
        ensure!(names.len() <= 1, "a job has one {step}, but this has {}", names.join(" and "));
        Ok(())
    }
}

/// The owned form of [`abi::Input`].
#[derive(Default)]
pub(super) struct InputPlan {
    pub paths: Vec<OsString>,
    pub literal_paths: bool,
    pub settings: Settings,
    pub types: [String; 2],
    pub format: Stage,
    pub mapper: Stage,
}

impl Plan {
    pub fn merge(&mut self, other: Self) {
        self.settings.extend(other.settings);
        self.inputs.extend(other.inputs);
        self.temporary_inputs.extend(other.temporary_inputs);
        self.errors.extend(other.errors);
        self.combiner.merge(other.combiner);
        self.partitioner.merge(other.partitioner);
        self.sort_comparator.merge(other.sort_comparator);
        self.group_comparator.merge(other.group_comparator);
        self.group_fields.merge(other.group_fields);
        self.flags |= other.flags;
    }

    pub fn submit(self, driver: &Driver, output: &OsStr) -> Result<Finished> {
        ensure!(self.errors.is_empty(), self.errors.join("; "));
        ensure!(self.group_fields.first() != Some(0), "`group_by_first` needs at least one field");
        let name = |stage: &Stage| format!("`{}`", stage.name.to_text());
        self.combiner.ensure_single_value("combiner", name)?;
        self.partitioner.ensure_single_value("partitioner", name)?;
        self.sort_comparator.ensure_single_value("`sort_by`", name)?;
        self.group_comparator.ensure_single_value("`group_by`", name)?;
        self.group_fields.ensure_single_value("`group_by_first`", u32::to_string)?;
        let replies = self.send(driver, output);
        shared::release(driver.host)?;
        let finished = Finished::from_replies(&replies.map_err(ReportedJobError)?)?;
        self.temporary_inputs.iter().try_for_each(|path| driver.delete(path).map(drop))?;
        Ok(finished)
    }

    fn send(&self, driver: &Driver, output: &OsStr) -> Result<Vec<Vec<u8>>> {
        let lists = Vec::from_iter(self.inputs.iter().map(|input| {
            let paths = input.paths.iter().map(|path| Slice::new(path.as_encoded_bytes()));
            (Vec::from_iter(paths), borrow_settings(&input.settings))
        }));
        let inputs = self.inputs.iter().zip(&lists).map(|(input, (paths, settings))| {
            let [key, value] = input.types.each_ref().map(|schema| schema.as_str().into());
            abi::Input {
                size: size_of::<abi::Input>(),
                paths: Slice::new(paths),
                literal_paths: input.literal_paths.into(),
                settings: Slice::new(settings),
                types: abi::Types { key, value },
                format: input.format,
                mapper: input.mapper,
            }
        });
        let settings = borrow_settings(&self.settings);
        let (output_format, extension) = self.output_format.unwrap_or_default();
        let job = abi::Job {
            size: size_of::<abi::Job>(),
            settings: Slice::new(&settings),
            inputs: Slice::default(),
            combiner: self.combiner.first().unwrap_or_default(),
            partitioner: self.partitioner.first().unwrap_or_default(),
            sort_comparator: self.sort_comparator.first().unwrap_or_default(),
            group_comparator: self.group_comparator.first().unwrap_or_default(),
            group_fields: self.group_fields.first().unwrap_or_default(),
            flags: self.flags,
            reducer: self.reducer.unwrap_or_default(),
            output_format,
            extension: extension.into(),
            output: Slice::new(output.as_encoded_bytes()),
        };
        driver.host.submit(job, &Vec::from_iter(inputs))
    }
}

/// Formats `names` as one row of CSV.
pub(super) fn join_column_names(names: &[impl AsRef<str>]) -> String {
    let quoted = names.iter().map(|name| format!("\"{}\"", name.as_ref().replace('"', "\"\"")));
    Vec::from_iter(quoted).join(",")
}

fn borrow_settings(settings: &Settings) -> Vec<abi::Setting<'_>> {
    let settings = settings.iter().map(|(key, value)| (key.as_str().into(), value.as_str().into()));
    settings.map(|(key, value)| abi::Setting { key, value }).collect()
}
