//! Killing a job from outside, and running two at once.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use super::child_process::{ChildProcess, list_staging_directories, wait_until};
use super::spilling::SpillingJob;
use super::system::{KILL_MESSAGE, find_worker, is_alive, kill_process, kill_process_tree};
use crate::sandbox::Sandbox;

/// Wine is slow to start a process.
const KILL_COUNT: usize = if cfg!(windows) { 30 } else { 200 };

pub fn create_sandbox() -> Sandbox {
    Sandbox::with_files(&[(
        "in",
        &String::from_iter((0..5000).map(|index| format!("line {index}\n"))),
    )])
}

/// The last job of a chain, with spills, a temporary directory and a staging directory in use.
pub fn create_pausing_command(sandbox: &Sandbox, kind: &str) -> Command {
    let fault = format!("-Dfault.in=reduce-setup -Dfault.kind={kind}");
    sandbox.create_job_command("fixtures", &format!("chain {fault} -Dmrhost.memory=64k in out"))
}

/// This is also what Linux does when memory runs out.
#[test]
fn a_killed_worker_is_reported_and_leaves_nothing() {
    let sandbox = create_sandbox();
    let mut command = create_pausing_command(&sandbox, "spawn");
    #[cfg(unix)]
    {
        // The shell's own child must survive to forward the report.
        command = super::child_process::with_shell_setup(&sandbox, "exec 2> >(cat >&2)", &command);
    }
    let (child, pids) = ChildProcess::spawn_until_paused(&sandbox, &mut command);
    kill_process(pids[0]);
    let (status, stderr) = child.wait_for_exit();
    assert_eq!(status.code(), Some(1));
    for expected_substring in [KILL_MESSAGE, "reducer `", "reduce task 0"] {
        assert!(stderr.contains(expected_substring), "{stderr}");
    }
    assert!(!pids.into_iter().any(is_alive));
    assert_eq!(sandbox.list_directory(""), ["in", "paused"]);
    assert_eq!(sandbox.list_temporary_files(), [""; 0]);
}

#[test]
fn killing_the_supervisor_kills_its_descendants_and_the_next_run_cleans_up() {
    let sandbox = create_sandbox();
    let (child, pids) =
        ChildProcess::spawn_until_paused(&sandbox, &mut create_pausing_command(&sandbox, "spawn"));
    kill_process(child.get_supervisor_pid());
    wait_until(|| !pids.iter().copied().any(is_alive));
    assert_eq!(list_staging_directories(&sandbox).len(), 1);

    sandbox.write_file("resume", "");
    sandbox.run_command(&mut create_pausing_command(&sandbox, "pause")).assert_success();
    assert_eq!(sandbox.list_directory(""), ["in", "out", "paused", "resume"]);
}

#[test]
fn one_of_two_concurrent_runs_commits_and_keeps_the_others_staging_directory() {
    let sandbox = create_sandbox();
    let (slow_child, _) =
        ChildProcess::spawn_until_paused(&sandbox, &mut create_pausing_command(&sandbox, "pause"));
    let live_directories = list_staging_directories(&sandbox);
    let (status, stderr) =
        ChildProcess::spawn(&mut sandbox.create_job_command("fixtures", "chain in out"))
            .wait_for_exit();
    assert!(status.success(), "{stderr}");
    assert_eq!(list_staging_directories(&sandbox), live_directories);

    sandbox.write_file("resume", "");
    let (status, stderr) = slow_child.wait_for_exit();
    assert!(status.code() == Some(1) && stderr.contains("appeared while this job"), "{stderr}");
    assert_eq!(sandbox.list_directory(""), ["in", "out", "paused", "resume"]);
    assert_eq!(sandbox.read_file("out/part-r-00000").lines().count(), 5000);
}

#[test]
fn a_successful_tool_may_leave_a_process_running() {
    let sandbox = create_sandbox();
    let (child, pids) =
        ChildProcess::spawn_until_paused(&sandbox, &mut create_pausing_command(&sandbox, "spawn"));
    sandbox.write_file("resume", "");
    wait_until(|| !is_alive(child.get_supervisor_pid()));
    let has_survived = is_alive(pids[1]);
    kill_process(pids[1]);
    assert!(child.wait_for_exit().0.success() && has_survived);
}

#[test]
#[cfg(windows)]
fn a_dll_is_locked_only_while_its_job_runs() {
    let (sandbox, fixtures) = (create_sandbox(), crate::artifacts::get_library_path("fixtures"));
    let library = sandbox.resolve_path("job.dll");
    std::fs::copy(fixtures, &library).unwrap();
    let arguments = "chain -Dfault.in=reduce -Dfault.kind=pause in out";
    let mut command = sandbox.create_job_command_with_flags(&[], &library, arguments);
    let (child, _) = ChildProcess::spawn_until_paused(&sandbox, &mut command);
    assert!(std::fs::write(&library, "other code").is_err());
    sandbox.write_file("resume", "");
    assert!(child.wait_for_exit().0.success());
    std::fs::remove_file(library).unwrap();
}

#[test]
fn a_kill_at_a_random_time_leaves_a_consistent_output() {
    let jobs = [false, true].map(|is_overwrite| SpillingJob::new(2, is_overwrite));
    let mut rng = fastrand::Rng::with_seed(6);
    let (mut kill_count, mut job_duration) = (0, None);
    while kill_count < KILL_COUNT {
        let job = &jobs[kill_count % 2];
        let (child, start_time) =
            (ChildProcess::spawn(&mut job.create_command(&[])), Instant::now());
        let (supervisor, kill_target) = (child.get_supervisor_pid(), rng.usize(..3));
        if let Some(job_duration) = job_duration {
            thread::sleep(Duration::mul_f64(job_duration, rng.f64()));
            match kill_target {
                0 => kill_process(supervisor),
                1 => kill_process_tree(supervisor),
                _ => find_worker(supervisor).into_iter().for_each(kill_process),
            }
        }
        let (status, stderr) = child.wait_for_exit();
        // Only a kill before the job's exit counts. Other runs calibrate `job_duration`.
        if status.success() {
            job_duration =
                Some(job_duration.map_or(start_time.elapsed(), |duration| duration.mul_f64(0.97)));
        } else {
            assert!(!stderr.contains("error") || stderr.contains(KILL_MESSAGE), "{stderr}");
            assert!(stderr.contains(KILL_MESSAGE) || kill_target != 2, "{stderr}");
            job_duration = job_duration.map(|duration| duration.mul_f64(1.005));
            kill_count += 1;
        }
        let context = format!("kill {kill_count}, target {kill_target}\n{stderr}");
        assert!(job.is_committed(&context) || !status.success());
        job.assert_rerun_recovers(&context);
    }
}
