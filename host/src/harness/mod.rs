//! Tests a library's stages and tools from its own `#[test]`s, on the real engine.

mod records;

use mrhost_common::config::keys::SEQUENCE_NATIVE;
use std::ffi::OsString;
use std::path::Path;
use std::sync::mpsc;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use mrhost_abi::data::{Data, Pair};
use mrhost_plugin_api::__export::{Listed, mappers, reducers};
use mrhost_plugin_api::{Driver, Finished, Job, Mapper, Reducer};
use tempfile::TempDir;

pub use self::records::Record;
use crate::driver;
use crate::loader::{Library, Linked};
use mrhost_common::config::Configuration;
use mrhost_formats as format;
use mrhost_storage as storage;

/// Runs stages, jobs and tools on data in memory, always locally and in this process. Hadoop's
/// configuration files are not read.
///
/// Output is leaked, so that its text is `&'static str` and can be compared with literals.
pub struct Harness {
    library: Linked,
    settings: Vec<(String, String)>,
    side_files: Vec<(String, Vec<u8>)>,
}

/// The output of [`Harness::job`].
pub struct JobOutput<P: Pair> {
    /// Each reducer's records.
    pub parts: Vec<Vec<Record<'static, P>>>,
    /// The job's counters.
    pub finished: Finished,
    directory: TempDir,
}

impl Harness {
    /// Pass the `mrhost_library` that `export!` defines.
    pub fn new(library: Linked) -> Self {
        Self { library, settings: Vec::new(), side_files: Vec::new() }
    }

    /// Sets a configuration key, as `-D` does.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.push((key.into(), value.to_string()));
        self
    }

    /// Adds a side file, as `-files` does.
    pub fn side_file(mut self, name: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.side_files.push((name.into(), contents.into()));
        self
    }

    /// Returns the records that one task of the mapper `M` emits for `records`, in order.
    pub fn map<'a, M: Mapper + Listed<mappers>>(
        &self,
        records: impl IntoIterator<Item = Record<'a, M::In>>,
    ) -> Result<Vec<Record<'static, M::Out>>> {
        Ok(self.job(records, |job| job.map::<M>().reducers(0))?.records())
    }

    /// Returns the records that one task of the reducer `R` emits for `records`, which are first
    /// sorted and grouped.
    pub fn reduce<'a, R: Reducer + Listed<reducers>>(
        &self,
        records: impl IntoIterator<Item = Record<'a, R::In>>,
    ) -> Result<Vec<Record<'static, R::Out>>> {
        Ok(self.job(records, |job| job.reduce::<R>().reducers(1))?.records())
    }

    /// Runs the job that `build` makes from one that reads `records`.
    pub fn job<'a, In: Pair, Out: Pair, Step>(
        &self,
        records: impl IntoIterator<Item = Record<'a, In>>,
        build: impl Fn(Job<In>) -> Job<Out, Step> + Send + Sync + 'static,
    ) -> Result<JobOutput<Out>> {
        let directory = TempDir::new()?;
        let input = directory.path().join("in");
        records::write_records::<In>(&input, records)?;
        self.run_job(directory, move |driver| build(driver.read_sequences(&input)))
    }

    /// Runs the job that `build` makes from one that reads a table. `contents` are those of a CSV,
    /// JSON Lines or Parquet file.
    pub fn table<Row: Data, Out: Pair, Step>(
        &self,
        contents: impl AsRef<[u8]>,
        build: impl Fn(Job<((), Row)>) -> Job<Out, Step> + Send + Sync + 'static,
    ) -> Result<JobOutput<Out>> {
        let directory = TempDir::new()?;
        let input = directory.path().join("in");
        fs::write(&input, contents)?;
        self.run_job(directory, move |driver| build(driver.read_table(&input)))
    }

    fn run_job<Out: Pair, Step>(
        &self,
        directory: TempDir,
        build: impl for<'a> Fn(&'a Driver) -> Job<'a, Out, Step> + Send + Sync + 'static,
    ) -> Result<JobOutput<Out>> {
        let output = directory.path().join("out");
        let (sender, receiver) = mpsc::channel();
        let tool = move |driver: &Driver| {
            let job = build(driver).set(SEQUENCE_NATIVE.name(), true);
            _ = sender.send(job.write_sequences(&output));
            Ok(())
        };
        let library = Library::from_linked_with_tool(self.library, "test", Box::new(tool))?;
        driver::run_tool(&library, "test", self.build_configuration(directory.path())?, &[])?;
        let finished = receiver.try_recv().ok().context("building the job panicked")??;
        let parts = records::read_records::<Out>(&directory.path().join("out"), "part")?;
        Ok(JobOutput { parts, finished, directory })
    }

    /// Runs `<name> <in> <out>` on a file that contains `input`, and returns the output as `mrhost
    /// cat` prints it. For other arguments, use [`run`](crate::run).
    pub fn tool(&self, name: &str, input: impl AsRef<[u8]>) -> Result<String> {
        let directory = TempDir::new()?;
        let paths = ["in", "out"].map(|name| directory.path().join(name).into_os_string());
        fs::write(&paths[0], input)?;
        let config = self.build_configuration(directory.path())?;
        let exit_code =
            driver::run_tool(&Library::from_linked(self.library)?, name, config, &paths)?;
        ensure!(
            exit_code == 0,
            "tool {name} ended with exit code {exit_code}; its message is on stderr"
        );
        let (default_config, mut text) = (Configuration::default(), Vec::new());
        let files = storage::list_paths(&default_config, &paths[1..])?;
        let root_depth = directory.path().components().count();
        let options = format::PrintOptions { max_record_count: u64::MAX, root_depth };
        format::print_files(&default_config, &files, options, &mut text)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    fn build_configuration(&self, directory: &Path) -> Result<Configuration> {
        let mut files = Vec::new();
        for (index, (name, contents)) in self.side_files.iter().enumerate() {
            let path = directory.join(index.to_string()).join(name);
            fs::create_dir(directory.join(index.to_string()))?;
            fs::write(&path, contents)?;
            files.push(path.into_os_string());
        }
        let options = match files.is_empty() {
            true => Vec::new(),
            false => vec![OsString::from("-files"), files.join(",".as_ref())],
        };
        let (mut config, _) =
            crate::cli::generic_options::parse_with_site_files(Vec::new(), options)?;
        self.settings.iter().for_each(|(key, value)| config.set(key, value));
        Ok(config)
    }
}

impl<P: Pair> JobOutput<P> {
    /// The records of all parts, concatenated in order.
    pub fn records(self) -> Vec<Record<'static, P>> {
        self.parts.into_iter().flatten().collect()
    }

    /// The records of the named output `name`, whose types are `Named`.
    pub fn named<Named: Pair>(&self, name: &str) -> Result<Vec<Record<'static, Named>>> {
        let files = records::read_records::<Named>(&self.directory.path().join("out"), name)?;
        Ok(files.into_iter().flatten().collect())
    }
}

/// For `unwrap_err`. The records may have no `Debug` of their own.
impl<P: Pair> fmt::Debug for JobOutput<P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("JobOutput").field("finished", &self.finished).finish_non_exhaustive()
    }
}
