//! Runs a job on the host, in the test's process.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use mrhost::cli::generic_options;
use mrhost::driver::run_tool;
use mrhost::loader::Library;
use mrhost_plugin_api::prelude::*;

/// Builds a job from an input and an output path, and runs it.
pub type BuildJob = fn(&Driver, &Path, &Path) -> Result<Finished>;

/// An output directory's files by name, without `_SUCCESS`.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct JobResult {
    pub files: Files,
    finished: Finished,
}

impl JobResult {
    pub fn get_user_counter(&self, group: &str, name: &str) -> usize {
        self.finished.counter(group, name).try_into().unwrap()
    }

    pub fn get_counter(&self, name: &str) -> usize {
        self.finished.counter(Finished::FRAMEWORK, name).try_into().unwrap()
    }
}

// A tool is a plain function that runs on its caller's thread.
thread_local! {
    static BUILD: Cell<Option<BuildJob>> = const { Cell::new(None) };
    static FINISHED: Cell<Option<Result<Finished>>> = const { Cell::new(None) };
}

pub fn run_tool_under_test(driver: &Driver, args: &[OsString]) -> Result {
    let [input, output] = args else { return usage() };
    let build = BUILD.get().context("no job to build")?;
    FINISHED.set(Some(build(driver, input.as_ref(), output.as_ref())));
    Ok(())
}

/// Runs a job that must succeed on a directory of `inputs`, with `key=value` settings.
pub fn run_job(build: BuildJob, inputs: &[Vec<u8>], settings: &[String]) -> JobResult {
    try_run_job(build, inputs, settings).expect("the job failed")
}

/// [`run_job`] for a job that may fail.
pub fn try_run_job(build: BuildJob, inputs: &[Vec<u8>], settings: &[String]) -> Result<JobResult> {
    let directory = tempfile::tempdir().unwrap();
    let [input, output] = ["in", "out"].map(|name| directory.path().join(name));
    fs::create_dir(&input).unwrap();
    for (index, bytes) in inputs.iter().enumerate() {
        fs::write(input.join(format!("{index:03}")), bytes).unwrap();
    }
    let options = settings.iter().map(|setting| format!("-D{setting}").into());
    let arguments = options.chain([input, output.clone()].map(PathBuf::into_os_string));
    let (config, arguments) =
        generic_options::parse_with_site_files(Vec::new(), arguments.collect()).unwrap();

    BUILD.set(Some(build));
    let library = Library::from_linked(crate::mrhost_library).unwrap();
    assert_eq!(run_tool(&library, "job", config, &arguments)?, 0);
    let finished = FINISHED.take().unwrap()?;

    let mut files = Files::new();
    read_files(&output, "", &mut files);
    assert_eq!(files.remove("_SUCCESS"), Some(Vec::new()));
    Ok(JobResult { files, finished })
}

/// Adds the files under `directory`, with `prefix` before their relative paths.
fn read_files(directory: &Path, prefix: &str, files: &mut Files) {
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            read_files(&entry.path(), &format!("{name}/"), files);
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
}
