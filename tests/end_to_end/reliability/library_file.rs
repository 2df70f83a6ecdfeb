//! A library whose file is damaged, or changes while it runs. Windows locks it instead.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::child_process::ChildProcess;
use super::crashes::{assert_crash_report, create_sandbox};
use super::system::ABORT_MESSAGE;
use crate::artifacts;
use crate::sandbox::Sandbox;

#[test]
fn a_crash_while_loading_names_the_library() {
    let sandbox = create_sandbox();
    let directory = tempfile::tempdir().unwrap();
    let library = directory.path().join("truncated.so");
    fs::write(&library, &fs::read(artifacts::get_library_path("fixtures")).unwrap()[..8192])
        .unwrap();
    let run = sandbox.run_command(&mut sandbox.create_job_command_with_flags(
        &[],
        &library,
        "faulty in.txt out",
    ));
    assert_crash_report(&sandbox, &run, &["truncated.so"]);
}

/// Pauses a job in its mapper, and then applies `change` to its library file.
fn pause_and_change_library(sandbox: &Sandbox, change: fn(&Path)) -> (ChildProcess, Vec<Pid>) {
    let library = sandbox.resolve_path("job.so");
    fs::copy(artifacts::get_library_path("fixtures"), &library).unwrap();
    let arguments = "faulty -Dfault.in=map -Dfault.kind=pause in.txt out";
    let mut command = sandbox.create_job_command_with_flags(&[], &library, arguments);
    let paused = ChildProcess::spawn_until_paused(sandbox, &mut command);
    change(&library);
    paused
}

/// Applies `change` to the library of a running job. Returns whether it succeeded, and its stderr.
fn run_with_library_change(change: fn(&Path)) -> (bool, String) {
    let sandbox = create_sandbox();
    let (child, _) = pause_and_change_library(&sandbox, change);
    sandbox.write_file("resume", "");
    let (status, stderr) = child.wait_for_exit();
    assert_eq!(status.success(), sandbox.resolve_path("out").exists());
    if status.success() {
        assert_eq!(sandbox.read_file("out/part-r-00000"), "pear=2;plum=1;");
    }
    (status.success(), stderr)
}

fn replace_library(library: &Path) {
    fs::remove_file(library).unwrap();
    fs::copy(artifacts::get_library_path("wordcount"), library).unwrap();
}

#[test]
fn a_rebuilt_library_does_not_affect_a_running_job() {
    let (succeeded, stderr) = run_with_library_change(replace_library);
    assert!(succeeded, "{stderr}");
}

#[test]
fn a_crash_is_not_attributed_to_a_rebuilt_library() {
    let sandbox = create_sandbox();
    let (child, pids) = pause_and_change_library(&sandbox, replace_library);
    kill(pids[0], Signal::SIGABRT).unwrap();
    let (_, stderr) = child.wait_for_exit();
    assert!(stderr.contains(ABORT_MESSAGE) && !stderr.contains("changed"), "{stderr}");
}

#[test]
fn a_library_that_is_overwritten_fails_the_job() {
    let copy_over =
        |library: &Path| _ = fs::copy(artifacts::get_library_path("wordcount"), library).unwrap();
    let patch = |library: &Path| {
        File::options().write(true).open(library).unwrap().write_all(b"\x7f").unwrap();
    };
    for change in [copy_over as fn(&Path), patch] {
        let (succeeded, stderr) = run_with_library_change(change);
        assert!(!succeeded && stderr.contains("library") && stderr.contains("changed"), "{stderr}");
    }
}
