//! The processes that a library or a build has started. They can be listed only on Linux.

use std::collections::HashSet;
use std::fs::{self, DirEntry};

use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitOptions};

/// Makes this process the parent of any descendant whose own parent exits.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// Lists the `/proc` directories of this process's threads.
pub fn list_threads() -> impl Iterator<Item = DirEntry> {
    fs::read_dir("/proc/self/task").into_iter().flatten().flatten()
}

/// Lists the children of all of this process's threads.
pub fn list_children() -> Vec<Pid> {
    let lists =
        list_threads().filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let text = String::from_iter(lists);
    text.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect()
}

/// Kills the descendants other than `excluded`, one generation at a time. Those that have left this
/// process group are daemons, such as a compiler's cache server, and keep running.
pub fn kill_descendants(excluded: &[Pid]) {
    let mut visited = HashSet::<Pid>::from_iter(excluded.iter().copied());
    loop {
        let mut generation = list_children();
        generation.retain(|&child| visited.insert(child) && is_in_same_process_group(child));
        if generation.is_empty() {
            return;
        }
        generation.into_iter().for_each(kill_child);
    }
}

/// Kills and reaps the child `pid`.
pub fn kill_child(pid: Pid) {
    if process::kill_process(pid, Signal::KILL).is_ok() {
        _ = retry_on_intr(|| process::waitpid(Some(pid), WaitOptions::empty()));
    }
}

/// A group whose leader is outside the PID namespace has the ID 0, which a `Pid` cannot represent.
fn is_in_same_process_group(pid: Pid) -> bool {
    // SAFETY: the calls have no preconditions.
    unsafe { libc::getpgid(pid.as_raw_pid()) == libc::getpgrp() }
}
