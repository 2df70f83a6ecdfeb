//! A child process that a test can observe and signal while it runs.

use std::fs;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::system::{Pid, is_alive, kill_process_tree, set_process_group};
use crate::sandbox::Sandbox;

/// Far longer than any test takes. It only turns a hang into a failure.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Kills the supervisor and its descendants on drop.
pub struct ChildProcess {
    child: Option<Child>,
    supervisor: Pid,
}

impl ChildProcess {
    pub fn spawn(command: &mut Command) -> Self {
        let child = set_process_group(command).stderr(Stdio::piped()).spawn().unwrap();
        let supervisor = Pid::from_raw(child.id() as i32);
        Self { child: Some(child), supervisor }
    }

    /// Spawns a fixture that pauses. Returns the ids of the worker and of its child, if any.
    pub fn spawn_until_paused(sandbox: &Sandbox, command: &mut Command) -> (Self, Vec<Pid>) {
        let child = Self::spawn(command);
        wait_until(|| {
            fs::read(sandbox.resolve_path("paused")).is_ok_and(|ids| ids.ends_with(b"\n"))
        });
        let ids = sandbox.read_file("paused");
        (child, ids.split_whitespace().map(|id| Pid::from_raw(id.parse().unwrap())).collect())
    }

    pub fn get_supervisor_pid(&self) -> Pid {
        self.supervisor
    }

    /// Returns the exit status and stderr, once every process that shares stderr has exited.
    pub fn wait_for_exit(mut self) -> (ExitStatus, String) {
        wait_until(|| !is_alive(self.get_supervisor_pid()));
        let output = self.child.take().unwrap().wait_with_output().unwrap();
        (output.status, String::from_utf8(output.stderr).unwrap())
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        if self.child.is_some() {
            kill_process_tree(self.get_supervisor_pid());
            _ = self.child.take().map(|mut child| child.wait());
        }
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(start_time.elapsed() < TIMEOUT, "the condition is still false after {TIMEOUT:?}");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Prefixes `command` with `wrapper`, a program and its arguments.
#[cfg(unix)]
pub fn wrap_command(sandbox: &Sandbox, wrapper: &[&str], command: &Command) -> Command {
    let mut wrapped = sandbox.create_command(wrapper[0]);
    wrapped.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    wrapped
}

/// Wraps `command` in a shell that first runs `setup`.
#[cfg(unix)]
pub fn with_shell_setup(sandbox: &Sandbox, setup: &str, command: &Command) -> Command {
    wrap_command(sandbox, &["bash", "-c", &format!("{setup}; exec \"$@\""), "bash"], command)
}

/// The staging directories in the sandbox's root directory.
pub fn list_staging_directories(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .list_directory("")
        .into_iter()
        .filter(|name| name.starts_with(".mrhost-staging-"))
        .collect()
}
