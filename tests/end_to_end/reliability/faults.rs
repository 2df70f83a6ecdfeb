//! Failing or killing a job at every step. `strace` injects the faults from outside.

use tempfile::NamedTempFile;

use super::child_process::{list_staging_directories, wrap_command};
use super::spilling::SpillingJob;

/// The system calls that write, sync or commit data. A failure of one must fail the job.
const CRITICAL_SYSCALLS: [&str; 4] = ["pwrite64", "write", "fsync", "renameat2"];
/// Other file system calls. The prefix `?` marks a call that some architectures lack.
const OTHER_SYSCALLS: [&str; 10] = [
    "openat",
    "read",
    "pread64",
    "flock",
    "getdents64",
    "?mkdir,mkdirat",
    "?rename,?renameat",
    "?unlink",
    "?rmdir",
    "unlinkat",
];

struct TraceResult {
    exit_code: Option<i32>,
    stderr: String,
    trace: String,
}

fn run_under_strace(job: &SpillingJob, flags: &[&str], options: &[&str]) -> TraceResult {
    let log = NamedTempFile::new().unwrap();
    let strace = ["strace", "-f", "-qq", "-y", "-o", log.path().to_str().unwrap()];
    let mut command =
        wrap_command(&job.sandbox, &[&strace, options].concat(), &job.create_command(flags));
    // With no log, the only writes are those of the output. Cargo's path is long to search.
    command.env("RUST_LOG", "off").env_remove("LD_LIBRARY_PATH");
    let output = command.output().expect("this test needs strace, which tests/run installs");
    TraceResult {
        exit_code: output.status.code(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        trace: std::fs::read_to_string(log).unwrap(),
    }
}

/// Injects `fault` into call 1 of `syscalls`, then call 2, and so on. Returns the call count.
fn inject_at_each_call(
    job: &SpillingJob,
    flags: &[&str],
    syscalls: &str,
    fault: &str,
    assert_outcome: impl Fn(&TraceResult, &str),
) -> usize {
    for call_number in 1.. {
        let inject = format!("--inject={syscalls}:{fault}:when={call_number}");
        let run = run_under_strace(job, flags, &[&format!("--trace={syscalls}"), &inject]);
        let context = format!("{inject}\n{}", run.stderr);
        if !run.trace.contains("(INJECTED)") && !run.trace.contains("killed by SIGKILL") {
            assert!(run.exit_code == Some(0) && job.is_committed(&context), "{context}");
            job.reset();
            println!("{syscalls}:{fault} was injected into {} calls", call_number - 1);
            return call_number - 1;
        }
        assert_outcome(&run, &context);
        job.assert_rerun_recovers(&context);
    }
    unreachable!()
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs strace")]
fn a_failure_of_any_write_sync_or_rename_fails_the_job() {
    for job in [false, true].map(|is_overwrite| SpillingJob::new(1, is_overwrite)) {
        for syscalls in CRITICAL_SYSCALLS {
            let injection_count =
                inject_at_each_call(&job, &[], syscalls, "error=ENOSPC", |run, context| {
                    assert!(
                        run.exit_code == Some(1) && run.stderr.contains("No space left"),
                        "{context}"
                    );
                    assert_eq!(job.is_committed(context), run.stderr.contains("is complete, but"));
                    assert_eq!(list_staging_directories(&job.sandbox), [""; 0], "{context}");
                });
            assert!(injection_count > 0, "the job made no call of {syscalls}");
        }
    }
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs strace")]
fn a_failure_of_any_other_file_syscall_leaves_a_consistent_output() {
    let job = SpillingJob::new(1, true);
    for syscalls in OTHER_SYSCALLS {
        // strace counts for each process, so a supervisor's faults would hide its worker's.
        let injection_count = inject_at_each_call(
            &job,
            &["--single-process"],
            syscalls,
            "error=EIO",
            |run, context| {
                assert!(run.exit_code.is_some() && !run.stderr.contains("panicked"), "{context}");
                let reports_commit =
                    run.exit_code == Some(0) || run.stderr.contains("is complete, but");
                assert_eq!(job.is_committed(context), reports_commit, "{context}");
            },
        );
        assert!(
            injection_count > 0 || syscalls.starts_with('?'),
            "the job made no call of {syscalls}"
        );
    }
}

/// NFS reports write errors at `close`.
#[test]
#[cfg_attr(feature = "quick", ignore = "needs strace")]
fn a_write_error_at_close_is_detected() {
    let (job, flags) = (SpillingJob::new(1, false), ["--single-process"]);
    let trace = run_under_strace(&job, &flags, &["--trace=write,close"]).trace;
    let close_count = trace.lines().take_while(|line| !line.contains(" write(")).count();
    job.reset();
    let run = run_under_strace(
        &job,
        &flags,
        &[&format!("--inject=close:error=EDQUOT:when={}", close_count + 1)],
    );
    assert!(run.stderr.contains("out/part-r-00000`: Disk quota exceeded"), "{}", run.stderr);
    assert!(!job.is_committed(&run.stderr));
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs strace")]
fn the_worker_is_killed_at_each_step_of_the_commit() {
    for job in [false, true].map(|is_overwrite| SpillingJob::new(1, is_overwrite)) {
        for syscalls in ["?mkdir,mkdirat", "fsync", "renameat2"] {
            let injection_count =
                inject_at_each_call(&job, &[], syscalls, "signal=KILL", |run, context| {
                    assert!(
                        run.exit_code == Some(1) && run.stderr.contains("SIGKILL"),
                        "{context}"
                    );
                });
            assert!(injection_count > 0, "the job made no call of {syscalls}");
        }
        // Without a supervisor to clean up, and also during the worker's own cleanup.
        let count_kills = |syscalls| {
            inject_at_each_call(
                &job,
                &["--single-process"],
                syscalls,
                "signal=KILL",
                |run, context| {
                    assert_eq!(run.exit_code, None, "{context}");
                },
            )
        };
        // Which call of a group the C library makes depends on the processor.
        let groups: [&[&str]; 4] = [
            &["flock"],
            &["fsync"],
            &["?rename,?renameat", "renameat2"],
            &["?unlink", "?rmdir", "unlinkat"],
        ];
        for group in groups {
            let kill_count: usize = group.iter().copied().map(count_kills).sum();
            assert!(kill_count > 0, "the job made no call of {group:?}");
        }
    }
}

/// NFS cannot exchange two paths atomically, so the old output is renamed away first.
#[test]
#[cfg_attr(feature = "quick", ignore = "needs strace")]
fn an_overwrite_in_two_steps_loses_nothing() {
    let job = SpillingJob::new(1, true);
    let reject_rename_flags = "--inject=renameat2:error=EINVAL";
    assert_eq!(run_under_strace(&job, &[], &[reject_rename_flags]).exit_code, Some(0));
    assert!(job.is_committed("without a fault"));
    job.reset();

    let kill_between_renames = "--inject=?rename,?renameat:signal=KILL:when=2";
    run_under_strace(&job, &["--single-process"], &[reject_rename_flags, kill_between_renames]);
    assert!(!job.sandbox.resolve_path("out").exists());
    job.sandbox
        .run_job("fixtures", "faulty -Dfault.in=map in other")
        .stderr
        .find("planned")
        .unwrap();
    assert_eq!(job.sandbox.read_file("out/part-r-00007"), "old");
    job.assert_rerun_recovers("after the old output was restored");
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs strace")]
fn the_files_and_their_directory_are_synced_before_the_rename_and_its_parent_after() {
    let job = SpillingJob::new(1, false);
    let run = run_under_strace(&job, &[], &["--trace=fsync,renameat2", "--signal=none"]);
    let parent = format!("<{}>", job.sandbox.resolve_path("").canonicalize().unwrap().display());
    let steps = ["00000>", "00001>", "_SUCCESS>", "/out>", "RENAME_NOREPLACE", &parent];
    assert_eq!(run.trace.lines().count(), steps.len(), "{}", run.trace);
    assert!(run.trace.lines().zip(steps).all(|(line, step)| line.contains(step)), "{}", run.trace);
}
