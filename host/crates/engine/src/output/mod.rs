//! Writing tasks' records into the job's output directory.
//!
//! A task's output consists of *segments*, one for each sub-split or key range, which threads
//! encode concurrently. The earliest unwritten segment writes to the files. Later segments buffer
//! their chunks in the memory pool or on disk, so their threads need not wait.
//!
//! Each partition directory is a target of its own, like a named output.

mod files;
mod router;
mod segment_writer;
mod task;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use elsa::sync::FrozenMap;
use parking_lot::Mutex;
pub(super) use segment_writer::SegmentWriter;
pub(super) use task::TaskOutput;

use mrhost_common::record::PairType;
use mrhost_formats::{OutputFormat, PartitionColumns};
use mrhost_storage::OutputDirectory;

/// Creates the format of a named output from its name and its types.
pub type NamedFormatFactory<'a> =
    dyn Fn(&str, &PairType) -> Result<Box<dyn OutputFormat>> + Sync + 'a;

/// A job's output directory and its formats.
pub struct Output<'a> {
    directory: &'a dyn OutputDirectory,
    main: OutputTarget,
    create_named_format: &'a NamedFormatFactory<'a>,
    named: FrozenMap<String, Box<OutputTarget>>,
    partition_columns: Option<PartitionColumns>,
    /// By their directories.
    partitions: FrozenMap<String, Box<OutputTarget>>,
    writing_time: Mutex<Duration>,
}

/// One of the job's outputs. Each task that writes to it gets a file.
struct OutputTarget {
    /// The prefix of its file names.
    name: String,
    types: PairType,
    format: Arc<dyn OutputFormat>,
    is_partition: bool,
}

impl<'a> Output<'a> {
    /// The main output has `types`, and its file names start with `basename`.
    pub fn new(
        directory: &'a dyn OutputDirectory,
        basename: String,
        types: PairType,
        format: Box<dyn OutputFormat>,
        create_named_format: &'a NamedFormatFactory<'a>,
    ) -> Self {
        let main =
            OutputTarget { name: basename, types, format: format.into(), is_partition: false };
        Self {
            directory,
            main,
            create_named_format,
            named: FrozenMap::new(),
            partition_columns: None,
            partitions: FrozenMap::new(),
            writing_time: Mutex::default(),
        }
    }

    /// Sends the main output's records into the directories that `partition_columns` choose, if
    /// there are any. The main format must be for the columns that the files store.
    pub fn with_partition_columns(self, partition_columns: Option<PartitionColumns>) -> Self {
        Self { partition_columns, ..self }
    }

    /// The total time spent writing to files. Within one task, that work is serial.
    pub(super) fn get_writing_time(&self) -> Duration {
        *self.writing_time.lock()
    }

    fn measure_writing_time<T>(&self, write: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), write());
        *self.writing_time.lock() += start.elapsed();
        result
    }

    fn get_or_create_partition(
        &self,
        columns: &PartitionColumns,
        directory: &str,
    ) -> Result<&OutputTarget> {
        if let Some(target) = self.partitions.get(directory) {
            return Ok(target);
        }
        let OutputTarget { name, types, format, .. } = &self.main;
        let (name, types, format) =
            (format!("{directory}/{name}"), types.clone(), Arc::clone(format));
        let target = OutputTarget { name, types, format, is_partition: true };
        let target = self.partitions.insert(directory.into(), target.into());
        columns.check_partition_count(self.partitions.len(), directory)?;
        Ok(target)
    }

    fn get_or_create_named(&self, name: &str, types: &PairType) -> Result<&OutputTarget> {
        if let Some(target) = self.named.get(name) {
            return Ok(target);
        }
        ensure!(
            name != self.main.name,
            "the named output {name:?} has the same name as the main output"
        );
        // The commit would take its directory for a partition, and replace that.
        let first_directory = name.split_once('/').map_or("", |(directory, _)| directory);
        ensure!(
            self.partition_columns.is_none() || !first_directory.contains('='),
            "the named output {name:?} is in a `key=value` directory of a partitioned output"
        );
        let format = (self.create_named_format)(name, types);
        let format = format.with_context(|| format!("cannot write the named output {name:?}"))?;
        let target = OutputTarget {
            name: name.into(),
            types: types.clone(),
            format: format.into(),
            is_partition: false,
        };
        Ok(self.named.insert(name.into(), target.into()))
    }
}
