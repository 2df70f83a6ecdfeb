use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{self, Signal};
pub use nix::unistd::Pid;

pub const INVALID_ACCESS_MESSAGE: &str = "SIGSEGV (invalid memory access)";
pub const ABORT_MESSAGE: &str = "SIGABRT (aborted)";
pub const KILL_MESSAGE: &str = "SIGKILL (killed, perhaps for lack of memory; see mrhost.memory)";

/// Runs `command` in a new process group, as a shell would.
pub fn set_process_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub fn kill_process(process: Pid) {
    _ = signal::kill(process, Signal::SIGKILL);
}

pub fn kill_process_tree(supervisor: Pid) {
    _ = signal::killpg(supervisor, Signal::SIGKILL);
}

/// Whether the process has a thread that is not a zombie.
pub fn is_alive(process: Pid) -> bool {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let mut states =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
    states.any(|state| !state.contains(") Z "))
}

pub fn find_worker(supervisor: Pid) -> Option<Pid> {
    let children = fs::read_to_string(format!("/proc/{supervisor}/task/{supervisor}/children"));
    children.ok()?.trim().parse().ok().map(Pid::from_raw)
}
