//! Libraries that crash their process.

use super::child_process::ChildProcess;
use super::system::{ABORT_MESSAGE, INVALID_ACCESS_MESSAGE};
use crate::sandbox::{CommandResult, Sandbox};

pub fn create_sandbox() -> Sandbox {
    Sandbox::with_files(&[("in.txt", "pear\nfig\nplum\npear\n")])
}

/// The report is the last line. Rust's runtime may print its own message before it.
#[track_caller]
pub fn assert_crash_report(sandbox: &Sandbox, run: &CommandResult, expected_substrings: &[&str]) {
    let report = run.stderr.lines().last().unwrap_or_default();
    for expected_substring in expected_substrings {
        assert!(
            report.contains(expected_substring),
            "no {expected_substring:?} in: {}",
            run.stderr
        );
    }
    assert_eq!(run.exit_code, 1);
    assert_eq!(sandbox.list_directory(""), ["in.txt"]);
}

#[test]
fn each_kind_of_crash_is_named_with_its_stage_and_input() {
    let sandbox = create_sandbox();
    for (kind, cause) in [
        ("segfault", &*format!("{INVALID_ACCESS_MESSAGE} in ")),
        ("segfault-in-thread", &format!("{INVALID_ACCESS_MESSAGE} while running ")),
        ("abort", ABORT_MESSAGE),
        ("overflow", "stack overflow"),
        ("exit", "exit(0) was called"),
        ("out-of-memory", ABORT_MESSAGE),
    ] {
        for (thread_count, inputs) in [(1, "in.txt"), (3, "in.txt in.txt in.txt")] {
            let fault =
                format!("-Dfault.in=map -Dfault.kind={kind} -Dmrhost.threads={thread_count}");
            let run =
                sandbox.run_job("fixtures", &format!("faulty {fault} {inputs} new/parents/out"));
            let expected_substrings =
                ["job faulty failed", cause, "mapper `", "bytes 0 to 19", "in.txt`"];
            assert_crash_report(&sandbox, &run, &expected_substrings);
            assert_eq!(run.stderr.contains("memory allocation"), kind == "out-of-memory");
        }
    }
}

#[test]
fn a_stage_has_the_full_stack_size_on_any_thread() {
    for thread_count in [1, 3] {
        let options =
            format!("-Dfault.in=map -Dfault.kind=large-frame -Dmrhost.threads={thread_count}");
        create_sandbox()
            .run_job("fixtures", &format!("faulty {options} in.txt in.txt out"))
            .assert_success();
    }
}

#[test]
fn a_crash_in_any_callback_names_its_stage() {
    let sandbox = create_sandbox();
    for (callback, expected_substrings) in [
        ("tool", ["tool faulty failed", INVALID_ACCESS_MESSAGE]),
        ("create", [INVALID_ACCESS_MESSAGE, "faulty::Faulty`"]),
        ("read", [") in input format `", "in.txt`"]),
        ("combine", [") in combiner `", "in.txt`"]),
        ("partition", [") in partitioner `", ""]),
        ("compare", [") in comparator `", ""]),
        ("reduce", [") in reducer `", "reduce task"]),
        ("write", [") in output format `", ""]),
    ] {
        let arguments = format!("faulty -Dfault.in={callback} -Dfault.kind=segfault in.txt out");
        assert_crash_report(
            &sandbox,
            &sandbox.run_job("fixtures", &arguments),
            &expected_substrings,
        );
    }
}

#[test]
#[cfg(unix)]
fn a_panic_that_aborts_keeps_its_message() {
    let (sandbox, library) = (create_sandbox(), crate::artifacts::build_aborting_fixtures());
    let arguments = "faulty -Dfault.in=reduce -Dfault.kind=panic in.txt out";
    let run =
        sandbox.run_command(&mut sandbox.create_job_command_with_flags(&[], &library, arguments));
    assert_crash_report(&sandbox, &run, &[ABORT_MESSAGE, "reducer `"]);
    assert!(run.stderr.contains("planned fault in reduce"), "{}", run.stderr);
}

#[test]
fn a_tool_may_exit_between_its_jobs() {
    let sandbox = create_sandbox();
    let run = sandbox.run_job("fixtures", "chain -Dfault.in=tool -Dfault.kind=exit-7 in.txt out");
    assert_eq!(run.exit_code, 7);
    assert!(!run.stderr.contains("error"), "{}", run.stderr);
}

#[test]
#[cfg(unix)]
fn a_debugger_sees_the_crash_in_a_single_process() {
    use std::os::unix::process::ExitStatusExt;
    let (sandbox, library) = (create_sandbox(), crate::artifacts::get_library_path("fixtures"));
    let arguments = "faulty -Dfault.in=map -Dfault.kind=segfault in.txt out";
    let mut command =
        sandbox.create_job_command_with_flags(&["--single-process"], library, arguments);
    assert_eq!(command.output().unwrap().status.signal(), Some(nix::libc::SIGSEGV));
}

#[test]
fn a_blocked_task_does_not_delay_the_failure_of_another() {
    let sandbox = create_sandbox();
    let arguments = "faulty -Dfault.in=map -Dfault.kind=pause-then-error -Dmrhost.threads=2";
    let mut command =
        sandbox.create_job_command("fixtures", &format!("{arguments} in.txt in.txt out"));
    let (status, stderr) = ChildProcess::spawn(&mut command).wait_for_exit();
    assert_eq!(status.code(), Some(1));
    assert!(stderr.contains("planned fault in map") && stderr.contains("were killed"), "{stderr}");
    assert_eq!(sandbox.list_directory(""), ["in.txt", "paused"]);
}
