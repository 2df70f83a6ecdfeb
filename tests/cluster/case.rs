//! A test's local and HDFS directories, and the commands that it runs in them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use mrhost_common::config::{self, Configuration};
use mrhost_storage as storage;

use crate::{artifacts, yarn};

pub const YARN: &str = "-Dmapreduce.framework.name=yarn";
/// Runs a small job's tasks within its ApplicationMaster, which saves starting their JVMs.
pub const UBER: &str = "-Dmapreduce.job.ubertask.enable=true";

/// With its debugging information, the host takes seconds to reach the nodes.
pub static STRIPPED_HOST: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = yarn::get_cluster_directory().join("stripped-mrhost");
    yarn::run_command(
        "strip",
        &["-o", path.to_str().unwrap(), artifacts::get_host_path().to_str().unwrap()],
    );
    path
});

static CLUSTER_LOCK: RwLock<()> = RwLock::new(());

/// Commands run in the local directory, and their relative paths resolve in the HDFS directory.
pub struct Case {
    pub name: String,
    config: Configuration,
    _shared_lock: Option<RwLockReadGuard<'static, ()>>,
    _exclusive_lock: Option<RwLockWriteGuard<'static, ()>>,
}

impl Case {
    pub fn new(name: &str) -> Self {
        let lock = CLUSTER_LOCK.read().unwrap_or_else(PoisonError::into_inner);
        Self { _shared_lock: Some(lock), ..Self::new_unlocked(name) }
    }

    /// Creates a case that never runs concurrently with another.
    pub fn new_exclusive(name: &str) -> Self {
        let lock = CLUSTER_LOCK.write().unwrap_or_else(PoisonError::into_inner);
        Self { _exclusive_lock: Some(lock), ..Self::new_unlocked(name) }
    }

    fn new_unlocked(name: &str) -> Self {
        fs::create_dir_all(yarn::get_cluster_directory().join("cases").join(name).join("tmp"))
            .unwrap();
        let mut config = Configuration::load(&config::find_site_files().unwrap()).unwrap();
        config.set("dfs.user.home.dir.prefix", format!("/{name}"));
        Self { name: name.into(), config, _shared_lock: None, _exclusive_lock: None }
    }

    pub fn resolve_local_path(&self, name: &str) -> PathBuf {
        yarn::get_cluster_directory().join("cases").join(&self.name).join(name)
    }

    pub fn write_local_file(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.resolve_local_path(name).parent().unwrap()).unwrap();
        fs::write(self.resolve_local_path(name), content).unwrap();
    }

    pub fn write_file(&self, path: &str, content: impl AsRef<[u8]>) {
        storage::write(&self.config, path.as_ref(), content.as_ref()).unwrap();
    }

    pub fn rename_path(&self, from: &str, to: &str) {
        storage::rename(&self.config, from.as_ref(), to.as_ref()).unwrap();
    }

    pub fn resolve_uri(&self, path: &str) -> String {
        storage::Location::new(&self.config, path.as_ref()).unwrap().to_uri().into_string().unwrap()
    }

    /// The names in a directory, hidden ones included.
    pub fn list_directory(&self, directory: &str) -> Vec<String> {
        let entries = storage::list(&self.config, directory.as_ref()).unwrap();
        entries
            .iter()
            .map(|entry| entry.path.file_name().unwrap().to_str().unwrap().into())
            .collect()
    }

    /// Every file under a directory, with its bytes escaped.
    pub fn read_tree(&self, directory: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in storage::list(&self.config, directory.as_ref()).unwrap() {
            let path = entry.path.to_str().unwrap();
            let name = path.rsplit('/').next().unwrap();
            if entry.is_directory {
                let inner = self.read_tree(path).into_iter();
                files.extend(inner.map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)));
            } else {
                let bytes = storage::read(&self.config, path.as_ref()).unwrap();
                files.insert(name.into(), bytes.escape_ascii().to_string());
            }
        }
        files
    }

    /// `mrhost` with `leading_arguments`, followed by the whitespace-separated `arguments`.
    pub fn create_command(&self, leading_arguments: &[&str], arguments: &str) -> Command {
        // The tests may have been started in the background, where Ctrl-C is ignored.
        let mut command = Command::new("/usr/bin/env");
        command.arg("--default-signal=INT").arg(artifacts::get_host_path());
        command.args(leading_arguments).arg(format!("-Ddfs.user.home.dir.prefix=/{}", self.name));
        command.arg(format!("-Dmapreduce.job.name={}", self.name));
        command.arg(format!("-Dmrhost.yarn.host={}", STRIPPED_HOST.display()));
        command.args(arguments.split_whitespace()).current_dir(self.resolve_local_path(""));
        command.env("TMPDIR", self.resolve_local_path("tmp")).env_remove("RUST_LOG");
        command
    }

    /// `mrhost run` with a package's library. `line` starts with the tool.
    pub fn create_job_command(&self, package: &str, line: &str) -> Command {
        let (tool, arguments) = line.split_once(' ').unwrap_or((line, ""));
        self.create_command(
            &["run", artifacts::get_library_path(package).to_str().unwrap(), tool],
            arguments,
        )
    }

    pub fn spawn_command(&self, command: &mut Command) -> Child {
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| File::create(self.resolve_local_path(name)).unwrap());
        command.stdout(stdout).stderr(stderr).spawn().unwrap()
    }

    /// Waits for a command, which must leave no temporary files.
    #[track_caller]
    pub fn wait_for_command(&self, mut child: Child) -> CommandResult {
        let status = yarn::wait_until("the command ends", || child.try_wait().unwrap());
        let [stdout, stderr] = ["stdout", "stderr"]
            .map(|name| fs::read_to_string(self.resolve_local_path(name)).unwrap());
        assert_eq!(fs::read_dir(self.resolve_local_path("tmp")).unwrap().count(), 0, "{stderr}");
        CommandResult { status, stdout, stderr }
    }

    #[track_caller]
    pub fn run_command(&self, command: &mut Command) -> CommandResult {
        self.wait_for_command(self.spawn_command(command))
    }

    #[track_caller]
    pub fn run_job(&self, package: &str, line: &str) -> CommandResult {
        self.run_command(&mut self.create_job_command(package, line))
    }

    /// Runs `line` on both runners, and asserts equal results. `OUT` becomes `local` and `yarn`.
    #[track_caller]
    pub fn compare_runners(&self, package: &str, line: &str) -> CommandResult {
        let yarn_result = self.run_job(package, &format!("{} {YARN}", line.replace("OUT", "yarn")));
        self.assert_matches_local_run(&yarn_result, package, line);
        yarn_result
    }

    /// Checks a run into `yarn` against a local run of `line`.
    #[track_caller]
    pub fn assert_matches_local_run(&self, yarn_result: &CommandResult, package: &str, line: &str) {
        yarn_result.assert_success(&["yarn runner"]);
        let local = self.run_job(package, &line.replace("OUT", "local"));
        local.assert_success(&["local runner"]);
        let expected = self.read_tree("local");
        assert!(expected.values().any(|bytes| !bytes.is_empty()), "the job wrote nothing");
        assert!(
            self.read_tree("yarn") == expected,
            "{:.2000?}",
            [self.read_tree("yarn"), expected]
        );
        assert!(
            local.list_counters().iter().any(|counter| counter.starts_with("Map input records="))
        );
        assert_eq!(yarn_result.list_counters(), local.list_counters());
        assert!(
            self.list_directory(".").iter().all(|name| !name.starts_with('.')),
            "{:?}",
            self.list_directory(".")
        );
    }
}

/// The exit status and output of a finished command.
pub struct CommandResult {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl CommandResult {
    #[track_caller]
    pub fn assert_success(&self, expected_substrings: &[&str]) {
        assert!(self.status.success(), "{}", self.stderr);
        expected_substrings.iter().for_each(|expected| {
            assert!(self.stderr.contains(expected), "{expected}: {}", self.stderr)
        });
    }

    /// Asserts failure, with `expected_substrings` in the last error and no Java stack trace.
    #[track_caller]
    pub fn assert_fails_with(&self, expected_substrings: &[&str]) {
        assert_eq!(self.status.code(), Some(1), "{}", self.stderr);
        let error = self.stderr.rsplit("error: ").next().unwrap();
        expected_substrings
            .iter()
            .for_each(|expected| assert!(error.contains(expected), "{expected}: {}", self.stderr));
        assert!(!self.stderr.contains("\tat "), "{}", self.stderr);
    }

    /// The counters of every job, except those that depend on the timing of combining and spilling.
    pub fn list_counters(&self) -> Vec<&str> {
        let counters = self.stderr.lines().filter_map(|line| line.strip_prefix("    "));
        let has_combined = counters
            .clone()
            .any(|counter| counter.starts_with("Combine") && !counter.ends_with("=0"));
        let depends_on_combiner = |counter: &str| {
            counter.starts_with("Combine") || counter.starts_with("Reduce input rec")
        };
        counters
            .filter(|counter| {
                !(counter.starts_with("Spilled") || has_combined && depends_on_combiner(counter))
            })
            .collect()
    }
}
