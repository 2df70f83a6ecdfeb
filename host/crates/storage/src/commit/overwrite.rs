//! Decides whether a job may replace what exists at its output's path.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::diagnostics::quote_path;

use super::OutputPartitioning;
use crate::file_system::{FileKind, Tree};
use crate::location::Location;
use crate::names::{COMMIT_MARKER, PARTITIONING_FILE, SUCCESS_MARKER};
use crate::tree::list_tree;

/// The files that a tool's jobs read and did not write, which none of them may replace.
#[derive(Debug, Default)]
pub struct ProtectedInputs {
    external_inputs: BTreeSet<PathBuf>,
    outputs: BTreeSet<PathBuf>,
}

impl ProtectedInputs {
    /// Starts a job that reads `inputs`, and returns the paths that its output must not contain.
    pub fn begin_job<'a>(&mut self, inputs: impl IntoIterator<Item = &'a Path>) -> Vec<PathBuf> {
        let mut protected = Vec::new();
        for input in inputs {
            if input.ancestors().any(|directory| self.outputs.contains(directory)) {
                protected.push(input.to_owned());
            } else {
                self.external_inputs.insert(input.to_owned());
            }
        }
        protected.extend(self.external_inputs.iter().cloned());
        protected
    }

    /// Records a job's output. Once no job is reading it, a later one may replace it.
    pub fn record_output(&mut self, output: PathBuf) {
        self.outputs.insert(output);
    }
}

/// The properties of a job that decide whether it may replace a directory.
#[derive(Clone, Debug, Default)]
pub struct JobFiles {
    /// The paths that the directory must not contain.
    pub inputs: Vec<PathBuf>,
    /// The extensions of task files, such as `.gz`. `None` accepts any.
    pub extensions: Option<Vec<String>>,
    /// The prefix of the main output's files, if the job writes those even when they are empty.
    pub basename: Option<String>,
    /// `None` if the main output is not partitioned.
    pub partitioning: Option<OutputPartitioning>,
}

/// For a job of which only the inputs are known yet.
impl From<Vec<PathBuf>> for JobFiles {
    fn from(inputs: Vec<PathBuf>) -> Self {
        Self { inputs, ..Self::default() }
    }
}

/// Fails unless `output`, which exists, is a directory that a job may change.
pub(super) fn check_directory(output: &Location) -> Result<()> {
    ensure!(!output.is_link(), "it is a link; pass the path of its target");
    let is_directory =
        output.get_status()?.is_some_and(|status| status.kind == FileKind::Directory);
    ensure!(is_directory, "it is a file, not a job's output");
    output.file_system().ensure_not_protected(output.as_path())
}

/// Fails if `job` must not replace all of the directory `output`.
pub(super) fn check_replaceable(
    output: &Location,
    job: &JobFiles,
    marks_success: bool,
) -> Result<()> {
    ensure_no_input(output, &job.inputs)?;
    check_content(output, &list_tree(output)?, job, marks_success)
}

pub(super) fn ensure_no_input(directory: &Location, inputs: &[PathBuf]) -> Result<()> {
    if let Some(input) = directory.file_system().find_contained_path(directory.as_path(), inputs)? {
        bail!("it holds the input {}", quote_path(input));
    }
    Ok(())
}

/// Fails unless `tree`, the entries of `output`, is a job's output that this user can delete.
pub(super) fn check_content(
    output: &Location,
    tree: &Tree,
    job: &JobFiles,
    marks_success: bool,
) -> Result<()> {
    check_deletable(output, tree, job)?;
    ensure!(
        is_job_output(tree, job, marks_success),
        "it has no {SUCCESS_MARKER}, so it is not a job's output; \
         if it may be lost, remove it or create that file in it"
    );
    Ok(())
}

/// Fails if `tree`, the entries of `directory`, has a user's file or a write-protected directory.
pub(super) fn check_deletable(directory: &Location, tree: &Tree, job: &JobFiles) -> Result<()> {
    let root = directory.as_path();
    if let Some(path) = find_unexpected_file(tree, job) {
        bail!(
            "it holds {}, which is not a job's output by its name; move or remove that first",
            quote_path(root.join(path))
        );
    }
    let subdirectories = tree.iter().filter(|(_, kind)| **kind == FileKind::Directory);
    let mut paths = subdirectories.map(|(path, _)| root.join(path)).chain([root.to_owned()]);
    paths.try_for_each(|path| check_writable(directory, &path))
}

/// Fails if the directory `path`, on the file system of `root`, is write-protected.
pub(super) fn check_writable(root: &Location, path: &Path) -> Result<()> {
    let result = root.file_system().check_writable(path);
    result.with_context(|| format!("{} is write-protected", quote_path(path)))
}

/// Finds a file that no job would have written. A marker in a subdirectory is another job's.
fn find_unexpected_file<'a>(tree: &'a Tree, job: &JobFiles) -> Option<&'a PathBuf> {
    let is_expected = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // Hadoop keeps the checksums of `name` in `.name.crc`.
        let data_name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc"));
        let name = data_name.unwrap_or(&name);
        [SUCCESS_MARKER, COMMIT_MARKER, PARTITIONING_FILE].contains(&name)
            && path.iter().count() == 1
            || job.parse_task_file(name).is_some_and(|file| file.has_plausible_index(tree.len()))
    };
    let mut files = tree.iter().filter(|(_, kind)| **kind != FileKind::Directory);
    files.find(|(path, kind)| **kind != FileKind::File || !is_expected(path)).map(|(path, _)| path)
}

/// Names alone prove little: a Hive table has the same. Without a marker, the directory must hold
/// no file, or be what this job writes when the marker is disabled.
fn is_job_output(tree: &Tree, job: &JobFiles, marks_success: bool) -> bool {
    let has_file = |name| tree.get(Path::new(name)) == Some(&FileKind::File);
    if has_file(SUCCESS_MARKER)
        || has_file(PARTITIONING_FILE)
        || tree.iter().all(|(path, kind)| *kind == FileKind::Directory || path == COMMIT_MARKER)
    {
        return true;
    }
    let is_own_file = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        job.parse_task_file(&name).is_some_and(|file| match &job.basename {
            Some(basename) => {
                file.has_phase && file.basename == basename && path.iter().count() == 1
            }
            None => file.has_phase,
        })
    };
    !marks_success && tree.keys().any(is_own_file)
}

impl JobFiles {
    /// Succeeds for a task's `words-m-00012.gz`, and not for a user's `part-r-00000.xlsx`.
    pub(super) fn parse_task_file<'a>(&self, name: &'a str) -> Option<TaskFile<'a>> {
        match &self.extensions {
            Some(extensions) => extensions
                .iter()
                .filter_map(|extension| name.strip_suffix(extension))
                .find_map(TaskFile::parse),
            None => name.split('.').find_map(TaskFile::parse),
        }
    }
}

/// The parts of a name such as `words-m-00012`, or the `part-00000` of Hadoop's old API.
pub(super) struct TaskFile<'a> {
    pub basename: &'a str,
    has_phase: bool,
    task_index: usize,
}

impl<'a> TaskFile<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (stem, digits) = name.rsplit_once('-').filter(|(_, digits)| digits.len() >= 5)?;
        let basename = stem.strip_suffix("-m").or(stem.strip_suffix("-r"));
        let task_index = digits.parse().ok().filter(|index| format!("{index:05}") == digits)?;
        let file =
            Self { basename: basename.unwrap_or(stem), has_phase: basename.is_some(), task_index };
        (file.has_phase || stem == "part").then_some(file)
    }

    /// A job with over 10,000 tasks leaves as many files. Otherwise the number is a date or an ID.
    fn has_plausible_index(&self, entry_count: usize) -> bool {
        self.task_index < entry_count.max(10_000) || self.has_phase && self.basename == "part"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestDirectory, format_error};

    fn check_output(directory: &TestDirectory, output: &str, inputs: &[&str]) -> Result<()> {
        let inputs = inputs.iter().map(|input| directory.join(input)).collect();
        let extensions = Some(vec![String::new(), ".gz".into()]);
        let output = Location::local(directory.join(output));
        check_directory(&output)?;
        check_replaceable(&output, &JobFiles { inputs, extensions, ..JobFiles::default() }, true)
    }

    #[test]
    fn a_directory_without_a_marker_is_replaced_only_by_a_job_that_writes_it_so() {
        // Whether it is replaced by a default job, one with no marker, and one with lazy output
        // too.
        for (file, expected) in [
            ("out/day/", [true, true, true]),
            ("out/part-r-00000", [false, true, true]),
            ("out/day/part-m-00003", [false, false, true]),
            ("out/invoice-r-00001", [false, false, true]),
            ("out/invoice-r-20240", [false, false, false]),
            ("out/dt=1/part-00000", [false, false, false]),
            ("out/part-00000", [false, false, false]),
        ] {
            let directory = TestDirectory::create(&[file]);
            let is_replaced = |(marks_success, basename): (_, Option<&str>)| {
                let job = JobFiles { basename: basename.map(Into::into), ..JobFiles::default() };
                check_replaceable(&Location::local(directory.join("out")), &job, marks_success)
                    .is_ok()
            };
            let jobs = [(true, Some("part")), (false, Some("part")), (false, None)];
            assert_eq!(jobs.map(is_replaced), expected, "{file}");
        }
    }

    #[test]
    fn only_a_jobs_output_may_be_replaced() {
        let directory = TestDirectory::create(&[
            "hadoops/_SUCCESS",
            "hadoops/._SUCCESS.crc",
            "hadoops/part-00000",
            "hadoops/.part-00000.crc",
            "named/_SUCCESS",
            "named/北京/words-m-00012.gz",
            "empty/",
            "thesis/_SUCCESS",
            "thesis/chapters/1.tex",
            "days/monday/_SUCCESS",
            "file",
        ]);
        let check = |name| check_output(&directory, name, &[]);
        ["hadoops", "named", "empty"].into_iter().for_each(|name| check(name).unwrap());
        assert!(format_error(check("thesis")).contains("1.tex"));
        assert!(format_error(check("days")).contains("monday"));
        assert!(format_error(check("file")).contains("is a file"));
    }

    #[test]
    #[cfg(unix)]
    fn an_input_is_found_through_links() {
        let directory =
            TestDirectory::create(&["out/_SUCCESS", "out/part", "other/_SUCCESS", "elsewhere/a"]);
        directory.create_link("to-part", "out/part");
        directory.create_link("to-out", "out");
        directory.create_link("out/away", "../elsewhere");
        let check = |output, input| check_output(&directory, output, &[input]);
        for input in ["out/part", "to-part", "to-out/part", "out/away/a", "to-out/away/a"] {
            assert!(format_error(check("out", input)).contains("holds the input"), "{input}");
        }
        check("other", "elsewhere/a").unwrap();
        assert!(format_error(check("to-out", "elsewhere/a")).contains("is a link"));
    }

    #[test]
    fn a_chain_may_replace_its_own_outputs_but_not_its_first_input() {
        let mut protected_inputs = ProtectedInputs::default();
        let mut job = |input, output: &str| {
            let protected = protected_inputs.begin_job([Path::new(input)]);
            protected_inputs.record_output(output.into());
            protected
        };
        assert_eq!(job("/in/x", "/a"), ["/in/x"].map(Path::new));
        assert_eq!(job("/a/x", "/b"), ["/a/x", "/in/x"].map(Path::new));
        assert_eq!(job("/b/x", "/a"), ["/b/x", "/in/x"].map(Path::new));
    }
}
