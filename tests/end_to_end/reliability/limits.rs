//! Jobs under resource limits, and with missing permissions or closed streams.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::child_process::{with_shell_setup, wrap_command};
use super::spilling::SpillingJob;
use crate::sandbox::Sandbox;

/// Runs the job after each shell command in `setups`, and returns whether each run succeeded.
fn run_with_each_setup(setups: impl Iterator<Item = String>, expected_error: &str) -> Vec<bool> {
    let job = SpillingJob::new(2, false);
    let succeeds = |setup: String| {
        let run = job.sandbox.run_command(&mut with_shell_setup(
            &job.sandbox,
            &setup,
            &job.create_command(&[]),
        ));
        let context = format!("{setup}\n{}", run.stderr);
        assert_eq!(job.is_committed(&context), run.exit_code == 0, "{context}");
        assert!(
            run.exit_code == 0 || run.exit_code == 1 && run.stderr.contains(expected_error),
            "{context}"
        );
        assert_eq!(
            job.sandbox.list_directory("").len(),
            1 + usize::from(run.exit_code == 0),
            "{context}"
        );
        job.reset();
        run.exit_code == 0
    };
    setups.map(succeeds).collect()
}

#[test]
fn few_descriptors_are_enough_and_fewer_fail_cleanly() {
    let outcomes =
        run_with_each_setup((4..=16).map(|limit| format!("ulimit -n {limit}")), "Too many open");
    assert_eq!([outcomes.first(), outcomes.last()], [Some(&false), Some(&true)]);
}

#[test]
fn a_limit_on_the_size_of_files_is_named() {
    assert_eq!(run_with_each_setup(["ulimit -f 4".into()].into_iter(), "file's size"), [false]);
}

#[test]
fn a_closed_or_full_stdout_or_stderr_changes_nothing() {
    let setups = ["exec >&-", "exec 2>&-", "exec <&- >&- 2>&-", "exec >/dev/full 2>/dev/full"];
    assert_eq!(run_with_each_setup(setups.into_iter().map(Into::into), ""), [true; 4]);
}

#[test]
fn a_broken_pipe_does_not_change_the_exit_code() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    for (arguments, code) in [
        ("files", 1),
        ("faulty -Dfault.in=map -Dfault.kind=abort in out", 1),
        ("faulty -Dfault.in=map in out", 1),
        ("faulty in out", 0),
    ] {
        let (_, closed_pipe) = io::pipe().unwrap();
        let mut command = sandbox.create_job_command("fixtures", arguments);
        command.stdout(closed_pipe.try_clone().unwrap()).stderr(closed_pipe);
        assert_eq!(sandbox.run_command(&mut command).exit_code, code, "{arguments}");
    }
    assert_eq!(sandbox.list_directory(""), ["in", "out"]);
}

#[test]
fn a_read_only_parent_is_rejected_before_the_job() {
    let sandbox = Sandbox::with_files(&[("in", "a\n"), ("read-only/file", "")]);
    let set_mode =
        |mode| fs::set_permissions(sandbox.resolve_path("read-only"), Permissions::from_mode(mode));
    // Root must drop CAP_DAC_OVERRIDE.
    let is_root = sandbox.resolve_path("in").metadata().unwrap().uid() == 0;
    let wrapper: &[&str] =
        if is_root { &["setpriv", "--bounding-set=-dac_override"] } else { &["env"] };
    set_mode(0o555).unwrap();
    let runs = ["read-only/out", "read-only/new/out"].map(|output| {
        let command =
            sandbox.create_job_command("fixtures", &format!("faulty -Dfault.in=map in {output}"));
        (output, sandbox.run_command(&mut wrap_command(&sandbox, wrapper, &command)))
    });
    set_mode(0o755).unwrap();
    runs.iter().for_each(|(output, run)| run.assert_fails_with(&[output, "Permission denied"]));
}
