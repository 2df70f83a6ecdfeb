//! Builds messages from the shared state of a terminated worker.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Error, anyhow};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::worker_state::{EntryKind, SharedWorkerState};

use super::read_paths;

const MAX_LISTED_TASK_COUNT: usize = 4;

/// Whether the tool's own code was running.
pub fn is_between_jobs(shared_state: &SharedWorkerState) -> bool {
    read_first_text(shared_state, EntryKind::Tool).is_some()
        && read_first_text(shared_state, EntryKind::Job).is_none()
}

/// Names the job, tool or library that crashed with `cause`, and the location.
pub fn build_crash_error(
    shared_state: &SharedWorkerState,
    cause: &str,
    start_time: SystemTime,
) -> Error {
    let mut message = format!(
        "{} failed: {cause}{}",
        format_subject(shared_state),
        format_location(shared_state)
    );
    if let Some(failure) = read_first_text(shared_state, EntryKind::Failure) {
        message += &format!(", after {failure}");
    }
    if read_paths(shared_state, EntryKind::Library)
        .any(|library| is_overwritten(&library, start_time))
    {
        message += "; the library's file changed after the start, which may be the cause";
    }
    anyhow!(message)
}

/// Only a write in place counts. Replacing the file is harmless, and `mrhost run <directory>` does
/// it.
fn is_overwritten(library: &Path, since: SystemTime) -> bool {
    let is_later = |time: io::Result<SystemTime>| time.is_ok_and(|time| time > since);
    library.metadata().is_ok_and(|file| is_later(file.modified()) && !is_later(file.created()))
}

/// Describes the failure of a job whose remaining tasks had to be killed.
pub fn format_timeout_message(shared_state: &SharedWorkerState) -> String {
    let failure = read_first_text(shared_state, EntryKind::Failure).unwrap_or_default();
    format!(
        "{} failed: {failure}; its other tasks did not stop, and were killed",
        format_subject(shared_state)
    )
}

/// Names the job, tool or library that `signal` interrupted.
pub fn format_stop_message(shared_state: &SharedWorkerState, signal: &dyn Display) -> String {
    let failure = read_first_text(shared_state, EntryKind::Failure)
        .map(|failure| format!(", after {failure}"));
    format!(
        "{} was stopped by {signal}{}",
        format_subject(shared_state),
        failure.unwrap_or_default()
    )
}

fn format_subject(shared_state: &SharedWorkerState) -> String {
    let library = || read_paths(shared_state, EntryKind::Library).next();
    read_first_text(shared_state, EntryKind::Job)
        .or_else(|| Some(format!("tool {}", read_first_text(shared_state, EntryKind::Tool)?)))
        .or_else(|| Some(format!("the library {}", quote_path(library()?))))
        .unwrap_or_else(|| "mrhost".into())
}

fn format_location(shared_state: &SharedWorkerState) -> String {
    match shared_state.get_faulting_thread().map(|entry| entry.map(decode_text)) {
        [Some(stage), Some(task)] if !task.starts_with(&stage) => {
            format!(" in {stage}, for {task}")
        }
        [_, Some(location)] | [Some(location), None] => format!(" in {location}"),
        // The worker was killed externally, or by a thread that the library started.
        [None, None] => {
            let mut tasks =
                Vec::from_iter(shared_state.read_entries(EntryKind::Task).map(decode_text));
            tasks.sort();
            if tasks.len() > MAX_LISTED_TASK_COUNT {
                let omitted_count = tasks.split_off(MAX_LISTED_TASK_COUNT).len();
                tasks.push(format!("and {omitted_count} more"));
            }
            if tasks.is_empty() {
                String::new()
            } else {
                format!(" while running {}", tasks.join("; "))
            }
        }
    }
}

fn read_first_text(shared_state: &SharedWorkerState, kind: EntryKind) -> Option<String> {
    shared_state.read_entries(kind).next().map(decode_text)
}

fn decode_text(entry: Vec<u8>) -> String {
    String::from_utf8_lossy(&entry).into_owned()
}
