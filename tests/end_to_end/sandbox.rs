//! Runs `mrhost` in an isolated directory, and asserts on the result.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::artifacts;

/// The working directory of a test's commands, and a separate directory for their temporary files.
pub struct Sandbox {
    directory: TempDir,
    temp_directory: TempDir,
}

impl Sandbox {
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let [directory, temp_directory] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let sandbox = Self { directory, temp_directory };
        files.iter().for_each(|(name, text)| sandbox.write_file(name, text));
        sandbox
    }

    pub fn resolve_path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.resolve_path(name).parent().unwrap()).unwrap();
        fs::write(self.resolve_path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.resolve_path(name)).expect(name)
    }

    /// The names in a directory, hidden ones included, sorted.
    pub fn list_directory(&self, directory: &str) -> Vec<String> {
        Vec::from_iter(list_file_names(&self.resolve_path(directory)))
    }

    /// The names in the commands' temporary directory.
    pub fn list_temporary_files(&self) -> Vec<String> {
        Vec::from_iter(list_file_names(self.temp_directory.path()))
    }

    /// Creates a command that does not inherit the developer's Hadoop and logging variables.
    pub fn create_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for name in ["HADOOP_CONF_DIR", "HADOOP_HOME", "RUST_BACKTRACE", "RUST_LOG"] {
            command.env_remove(name);
        }
        command.envs(["TMPDIR", "TMP"].map(|name| (name, self.temp_directory.path())));
        command.current_dir(&self.directory);
        command
    }

    /// `mrhost run` with a package's library. Spaces separate the arguments.
    pub fn create_job_command(&self, package: &str, arguments: &str) -> Command {
        self.create_job_command_with_flags(&[], artifacts::get_library_path(package), arguments)
    }

    /// `mrhost run` with `flags` before the library, which may be any file.
    pub fn create_job_command_with_flags(
        &self,
        flags: &[&str],
        library: &Path,
        arguments: &str,
    ) -> Command {
        let mut command = self.create_command(artifacts::get_host_path());
        command.arg("run").args(flags).arg(library).args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    pub fn run_job_with_flag(&self, flag: &str, package: &str, arguments: &str) -> CommandResult {
        self.run_command(&mut self.create_job_command_with_flags(
            &[flag],
            artifacts::get_library_path(package),
            arguments,
        ))
    }

    #[track_caller]
    pub fn run_job(&self, package: &str, arguments: &str) -> CommandResult {
        self.run_command(&mut self.create_job_command(package, arguments))
    }

    /// Runs `mrhost` with whitespace-separated `arguments`.
    #[track_caller]
    pub fn run_mrhost(&self, arguments: &str) -> CommandResult {
        self.run_command(
            self.create_command(artifacts::get_host_path()).args(arguments.split_whitespace()),
        )
    }

    /// Runs `command`. Panics if a signal terminates it or it leaves temporary files.
    #[track_caller]
    pub fn run_command(&self, command: &mut Command) -> CommandResult {
        let initial_files = list_file_names(self.directory.path());
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let Some(exit_code) = output.status.code() else { panic!("{}\n{stderr}", output.status) };
        assert_eq!(self.list_temporary_files(), [""; 0], "temporary files are left");
        CommandResult {
            exit_code,
            stdout,
            stderr,
            created_files: &list_file_names(self.directory.path()) - &initial_files,
        }
    }
}

fn list_file_names(directory: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(directory).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// The exit code and output of a finished command.
#[must_use]
pub struct CommandResult {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    /// The entries that the command created in the sandbox's root directory.
    created_files: BTreeSet<String>,
}

impl CommandResult {
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        assert_eq!(self.exit_code, 0, "{}", self.stderr);
        self
    }

    /// Asserts that the command failed, created no files, and printed exactly one error message.
    #[track_caller]
    pub fn assert_fails_with(&self, expected_substrings: &[&str]) {
        assert_ne!(self.exit_code, 0, "{}", self.stderr);
        assert_eq!(self.created_files, BTreeSet::new(), "{}", self.stderr);
        let lines = self.stderr.lines();
        let messages = lines
            .filter(|line| !["Job ", "  ", "hint: "].iter().any(|prefix| line.starts_with(prefix)));
        let [message] = Vec::from_iter(messages)[..] else {
            panic!("expected exactly one error message:\n{}", self.stderr)
        };
        for expected_substring in expected_substrings {
            assert!(
                message.contains(expected_substring),
                "no {expected_substring:?} in: {message}"
            );
        }
    }

    /// Parses the value of counter `name` in the last job from stderr.
    pub fn get_counter(&self, name: &str) -> Option<u64> {
        let mut counters = self.stderr.lines().filter_map(|line| line.trim().split_once('='));
        counters
            .rfind(|(counter_name, _)| *counter_name == name)
            .map(|(_, total)| total.parse().unwrap())
    }
}
