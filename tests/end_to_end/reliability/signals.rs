//! Stopping a job with signals, and the permissions of its files while it runs.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;

use nix::sys::signal::{Signal, kill, killpg};

use super::child_process::{ChildProcess, with_shell_setup};
use super::kills::{create_pausing_command, create_sandbox};
use super::system::is_alive;

#[test]
fn ctrl_c_and_sigterm_leave_nothing() {
    for (signal, to_group) in [(Signal::SIGINT, true), (Signal::SIGTERM, false)] {
        let sandbox = create_sandbox();
        // A script's background job would inherit an ignored SIGINT.
        let reset = ["env", "--default-signal=INT"];
        let mut command = super::child_process::wrap_command(
            &sandbox,
            &reset,
            &create_pausing_command(&sandbox, "spawn"),
        );
        let (child, pids) = ChildProcess::spawn_until_paused(&sandbox, &mut command);
        if to_group {
            killpg(child.get_supervisor_pid(), signal)
        } else {
            kill(child.get_supervisor_pid(), signal)
        }
        .unwrap();
        let (status, stderr) = child.wait_for_exit();
        assert_eq!(status.signal(), Some(signal as i32));
        assert!(stderr.ends_with(&format!("was stopped by {signal}\n")), "{stderr}");
        assert!(!pids.into_iter().any(is_alive));
        assert_eq!(sandbox.list_directory(""), ["in", "paused"]);
        assert_eq!(sandbox.list_temporary_files(), [""; 0]);
    }
}

#[test]
fn inherited_ignored_signals_do_not_affect_the_job() {
    let sandbox = create_sandbox();
    let mut command =
        with_shell_setup(&sandbox, "trap '' HUP CHLD", &create_pausing_command(&sandbox, "pause"));
    let (child, _) = ChildProcess::spawn_until_paused(&sandbox, &mut command);
    killpg(child.get_supervisor_pid(), Signal::SIGHUP).unwrap();
    sandbox.write_file("resume", "");
    let (status, stderr) = child.wait_for_exit();
    assert!(status.success(), "{stderr}");
}

#[test]
fn other_users_have_no_access_until_the_commit() {
    let sandbox = create_sandbox();
    let mut command =
        with_shell_setup(&sandbox, "umask 002", &create_pausing_command(&sandbox, "pause"));
    let (child, pids) = ChildProcess::spawn_until_paused(&sandbox, &mut command);
    let (mut spill_count, mut directory_count) = (0, 0);
    for descriptor in fs::read_dir(format!("/proc/{}/fd", pids[0])).unwrap() {
        let link = descriptor.unwrap().path();
        let (Ok(file), Ok(path)) = (link.metadata(), link.read_link()) else { continue };
        spill_count += usize::from(file.is_file() && file.nlink() == 0);
        if path.ends_with("mrhost.lock") {
            assert_eq!(path.parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
            directory_count += 1;
        }
    }
    assert!(spill_count > 0, "expected an unlinked spill file");
    assert_eq!((directory_count, sandbox.list_temporary_files().len()), (2, 1));

    sandbox.write_file("resume", "");
    assert!(child.wait_for_exit().0.success());
    let mode = |name| sandbox.resolve_path(name).metadata().unwrap().mode() & 0o777;
    assert_eq!([mode("out"), mode("out/part-r-00000")], [0o775, 0o664]);
}
