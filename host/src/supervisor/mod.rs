//! Runs a library's code in a worker process, so that a supervisor can report a crash and clean up.

mod process;
mod report;

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow};
use mrhost_abi::Str;
use mrhost_common::config::Configuration;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::worker_state::{self, EntryKind, SharedWorkerState};
use mrhost_storage::{self as storage, Location};

use self::process::{Event, Worker};
use crate::loader::to_exit_code;

/// How long the other tasks of a failed job get to return from their callbacks.
const GRACE_PERIOD: Duration = Duration::from_millis(1500);

/// Runs `work` in a worker process, and returns its exit code. A crash is an error that names its
/// location. After a crash, Ctrl-C or SIGTERM, the worker's temporary directories are removed.
/// `load_config` supplies the configuration for remote ones.
///
/// This returns in both processes, and each should then print the error, if any, and exit. Call it
/// before starting a thread. On Windows the worker runs `main` again, so call it before anything
/// that must happen only once.
pub fn supervise(
    load_config: impl Fn() -> Result<Configuration>,
    work: impl FnOnce() -> Result<u8>,
) -> Result<u8> {
    let start_time = SystemTime::now();
    let worker =
        process::start_worker().context("cannot start a worker process; see --single-process")?;
    let Some(mut worker) = worker else {
        let result = work();
        worker_state::record_exit(!matches!(result, Ok(0)));
        return result;
    };
    let shared_state = worker.shared_state();
    let event = wait_for_termination(&mut worker);
    if !shared_state.is_finished() || !matches!(event, Ok(Event::Exited(_))) {
        worker.kill();
    }
    release_terminal(shared_state);
    #[cfg(unix)]
    wait_for_cleanup_process(&mut worker);
    remove_temporary_directories(shared_state, load_config);
    match event.context("cannot wait for the worker process")? {
        // A tool may end by `exit`, as Hadoop's drivers do.
        Event::Exited(code)
            if shared_state.is_finished() || report::is_between_jobs(shared_state) =>
        {
            Ok(to_exit_code(code))
        }
        Event::Exited(code) => Err(report::build_crash_error(
            shared_state,
            &format!("exit({code}) was called"),
            start_time,
        )),
        Event::Crashed(cause) => Err(report::build_crash_error(shared_state, &cause, start_time)),
        Event::Tick => Err(anyhow!(report::format_timeout_message(shared_state))),
        Event::Stop(request) => {
            mrhost_common::diagnostics::print(&report::format_stop_message(shared_state, &request));
            Ok(request.reraise_signal())
        }
    }
}

fn release_terminal(shared_state: &SharedWorkerState) {
    if shared_state.read_entries(EntryKind::ProgressBar).next().is_some() {
        crate::report::release_status_line();
    }
}

/// Returns [`Event::Tick`] only if a job has failed and its tasks have outlasted [`GRACE_PERIOD`].
fn wait_for_termination(worker: &mut Worker) -> std::io::Result<Event> {
    let mut observed_failure: Option<(Vec<u8>, Instant)> = None;
    loop {
        match worker.wait()? {
            Event::Tick => {}
            event => return Ok(event),
        }
        observed_failure =
            match (worker.shared_state().read_entries(EntryKind::Failure).next(), observed_failure)
            {
                (Some(current), Some((previous, first_seen_time))) if current == previous => {
                    if first_seen_time.elapsed() > GRACE_PERIOD {
                        return Ok(Event::Tick);
                    }
                    Some((previous, first_seen_time))
                }
                (current, _) => current.map(|failure| (failure, Instant::now())),
            };
    }
}

/// Waits while a job on a cluster is being killed, unless a second stop request arrives.
#[cfg(unix)]
fn wait_for_cleanup_process(worker: &mut Worker) {
    let process_id = worker.shared_state().read_entries(EntryKind::CleanupProcessId).next();
    let Some(process_id) =
        process_id.and_then(|process_id| String::from_utf8(process_id).ok()?.parse().ok())
    else {
        return;
    };
    log::info!("  killing the application");
    if worker.monitor_orphan(process_id) {
        while let Ok(Event::Tick) = worker.wait() {}
    }
}

/// No step can remove a user's files, even if a stray write has corrupted the shared state.
fn remove_temporary_directories(
    shared_state: &SharedWorkerState,
    load_config: impl Fn() -> Result<Configuration>,
) {
    let locate = |path: PathBuf| {
        let result = Location::from_absolute_path(path.clone(), &load_config);
        result.inspect_err(|error| log::warn!("cannot remove {}: {error:#}", quote_path(path))).ok()
    };
    for directory in read_paths(shared_state, EntryKind::Directory).filter_map(locate) {
        storage::remove_if_abandoned(&directory);
    }
    let mut parents = Vec::from_iter(read_paths(shared_state, EntryKind::CreatedDirectory));
    parents.sort();
    for parent in parents.into_iter().rev().filter_map(locate) {
        storage::remove_if_empty(&parent);
    }
}

fn read_paths(shared_state: &SharedWorkerState, kind: EntryKind) -> impl Iterator<Item = PathBuf> {
    shared_state.read_entries(kind).map(|bytes| Str::new(&bytes).to_os_string().into())
}
