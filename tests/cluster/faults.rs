//! After any failure of a job's processes, its output is unchanged or absent.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Child;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::case::{Case, UBER, YARN};
use crate::samples::generate_numbered_lines;
use crate::yarn::{self, wait_until};

/// Three files, of which the last is the largest, so that Hadoop's order is not the input's.
fn write_test_input(case: Case) -> Case {
    for (seed, line_count) in [(1, 20_000), (2, 10_000), (3, 40_000)] {
        case.write_file(&format!("in/{seed}"), generate_numbered_lines(seed, line_count));
    }
    case
}

/// Starts the job. One task of each of the `phases` blocks forever.
fn spawn_stalling_job(case: &Case, options: &str, phases: &[&str]) -> Child {
    let mut job = case.create_job_command("fixtures", &format!("stall {YARN} {options} in yarn"));
    job.args(
        phases
            .iter()
            .map(|phase| format!("-Dstall.{phase}={}", case.resolve_local_path(phase).display())),
    );
    case.spawn_command(job.process_group(0))
}

/// Returns the process id of the blocked task.
fn wait_for_stalled_task(case: &Case, job: &mut Child, phase: &str) -> Pid {
    wait_until("a task stalls", || {
        let has_job_exited = job.try_wait().unwrap().is_some();
        assert!(
            !has_job_exited,
            "{}",
            fs::read_to_string(case.resolve_local_path("stderr")).unwrap()
        );
        let id = fs::read_to_string(case.resolve_local_path(phase)).ok()?;
        id.strip_suffix('\n')?.parse().ok().map(Pid::from_raw)
    })
}

fn get_parent_pid(process: Pid) -> Pid {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap();
    Pid::from_raw(parent.trim().parse().unwrap())
}

fn find_child_pid(process: Pid) -> Option<Pid> {
    fs::read_dir(format!("/proc/{process}/task")).unwrap().find_map(|thread| {
        let children = fs::read_to_string(thread.ok()?.path().join("children")).ok()?;
        children.split(' ').next()?.parse().ok().map(Pid::from_raw)
    })
}

fn has_exited(process: Pid) -> bool {
    !Path::new(&format!("/proc/{process}")).exists()
}

#[test]
fn killed_tasks_run_again_and_count_once() {
    let case = write_test_input(Case::new("killed"));
    let mut job =
        spawn_stalling_job(&case, "-Dmapreduce.map.speculative=false", &["map", "reduce"]);
    kill(wait_for_stalled_task(&case, &mut job, "map"), Signal::SIGKILL).unwrap();
    let reducer = wait_for_stalled_task(&case, &mut job, "reduce");
    // Only a running ApplicationMaster reports a retry.
    wait_until("the client logs the retry", || {
        let stderr = fs::read_to_string(case.resolve_local_path("stderr")).unwrap();
        stderr.contains("will be retried").then_some(())
    });
    let reducer_jvm = get_parent_pid(get_parent_pid(reducer));
    kill(reducer_jvm, Signal::SIGKILL).unwrap();

    let run = case.wait_for_command(job);
    run.assert_success(&["will be retried: its process failed: SIGKILL"]);
    case.assert_matches_local_run(&run, "fixtures", "stall in OUT");
    assert!(run.list_counters().len() > 200);
    wait_until("the orphan ends", || has_exited(reducer).then_some(()));
}

#[test]
fn speculative_attempts_replace_blocked_tasks() {
    let case = write_test_input(Case::new("speculation"));
    let reducer_option = "-Dmapreduce.job.reduces=2";
    // With no task timeout, only speculation can complete the job.
    let options = format!(
        "{reducer_option} -Dmapreduce.map.speculative=true -Dmapreduce.reduce.speculative=true \
         -Dmapreduce.task.timeout=0 -Dmapreduce.task.progress-report.interval=200 \
         -Dmapreduce.job.speculative.retry-after-speculate=500 \
         -Dmapreduce.job.reduce.slowstart.completedmaps=1"
    );
    let mut job = spawn_stalling_job(&case, &options, &["map", "reduce"]);
    let stalled_tasks =
        ["map", "reduce"].map(|phase| wait_for_stalled_task(&case, &mut job, phase));

    case.assert_matches_local_run(
        &case.wait_for_command(job),
        "fixtures",
        &format!("stall {reducer_option} in OUT"),
    );
    wait_until("the stalled tasks exit", || {
        stalled_tasks.into_iter().all(has_exited).then_some(())
    });
}

#[test]
fn the_maps_of_a_stopped_node_run_again() {
    let case = write_test_input(Case::new_exclusive("node"));
    // The ApplicationMasters of earlier tests exit 5 seconds after their jobs.
    wait_until("the nodes are idle", || {
        let metrics = yarn::query_resource_manager("metrics");
        (metrics["clusterMetrics"]["allocatedMB"] == 0).then_some(())
    });
    // Each node has capacity for only one of these containers.
    let options = "-Dmapreduce.map.memory.mb=3072 -Dmapreduce.job.reduce.slowstart.completedmaps=1 \
                   -Dmapreduce.reduce.speculative=false -Dmapreduce.reduce.shuffle.connect.timeout=1000";
    let mut job = spawn_stalling_job(&case, options, &["reduce"]);
    let reducer = wait_for_stalled_task(&case, &mut job, "reduce");

    let application = yarn::get_application("node");
    let master_is_on_first = application["amHostHttpAddress"] == "localhost:8142";
    let node = if master_is_on_first { "nodemanager2" } else { "nodemanager1" };
    let id = application["id"].as_str().unwrap();
    let map_output_files = yarn::run_command(
        "find",
        &[yarn::get_cluster_directory().join(node).to_str().unwrap(), "-name", "file.out"],
    );
    assert!(map_output_files.contains(id), "{node} holds no map's output");
    yarn::run_command("daemon", &["stop", node]);
    // If it was on the other node, it must lose what it has fetched.
    _ = kill(reducer, Signal::SIGKILL);
    let run = case.wait_for_command(job);

    yarn::run_command("daemon", &["start", node]);
    let get_active_node_count =
        || yarn::query_resource_manager("metrics")["clusterMetrics"]["activeNodes"].clone();
    wait_until("the node is back", || (get_active_node_count() == 2).then_some(()));
    case.assert_matches_local_run(&run, "fixtures", "stall in OUT");
}

#[test]
fn ctrl_c_kills_the_application() {
    let case = write_test_input(Case::new("ctrl-c"));
    let mut job = spawn_stalling_job(&case, "-Dmrhost.yarn.bundle.size=1g", &["map"]);
    let task = wait_for_stalled_task(&case, &mut job, "map");
    killpg(Pid::from_raw(job.id() as i32), Signal::SIGINT).unwrap();

    let run = case.wait_for_command(job);
    assert_eq!(run.status.signal(), Some(Signal::SIGINT as i32), "{}", run.stderr);
    assert_eq!(yarn::wait_for_final_status("ctrl-c"), "KILLED");
    wait_until("the task ends", || has_exited(task).then_some(()));
    assert_eq!(case.list_directory("."), ["in"]);
}

#[test]
fn a_jobs_own_secret_is_not_among_hadoops_properties() {
    let case = write_test_input(Case::new("secret"));
    let mut job =
        spawn_stalling_job(&case, &format!("{UBER} -Ddb.password=sesame -Ddb.user=ali"), &["map"]);
    let task = wait_for_stalled_task(&case, &mut job, "map");
    let properties = fs::read_to_string(format!("/proc/{task}/cwd/job.xml"));
    killpg(Pid::from_raw(job.id() as i32), Signal::SIGINT).unwrap();
    case.wait_for_command(job);
    let properties = properties.unwrap();
    assert!(properties.contains("db.user") && !properties.contains("sesame"));
}

#[test]
fn killing_the_client_kills_its_application() {
    let case = write_test_input(Case::new("kill-9"));
    let mut job = spawn_stalling_job(&case, UBER, &["map"]);
    wait_for_stalled_task(&case, &mut job, "map");
    job.kill().unwrap();
    job.wait().unwrap();

    wait_until("the staging directory is deleted", || {
        (case.list_directory(".") == ["in"]).then_some(())
    });
    assert_eq!(yarn::wait_for_final_status("kill-9"), "KILLED");
}

#[test]
fn a_tasks_own_message_reaches_the_client() {
    let case = Case::new("message");
    case.write_file("in", "坏的一行\n");
    let failing_options = "-Dfault.in=map -Dmapreduce.map.maxattempts=2";
    let run = case.run_job("fixtures", &format!("faulty {YARN} {failing_options} in out"));
    run.assert_fails_with(&[
        "_m_000000_1: ",
        "planned fault in map",
        "坏的一行",
        &case.resolve_uri("in"),
    ]);

    let crash = "-Dfault.in=reduce -Dfault.kind=segfault -Dmapreduce.reduce.maxattempts=1";
    let run = case.run_job("fixtures", &format!("faulty {YARN} {crash} in out"));
    run.assert_fails_with(&["SIGSEGV", "in reducer `"]);
    assert_eq!(case.list_directory("."), ["in"]);
}

#[test]
fn a_tasks_message_reaches_a_client_that_never_polled_the_application_master() {
    let case = Case::new("late-client");
    case.write_file("in", "line\n");
    let options = "-Dfault.in=map -Dmapreduce.map.maxattempts=1 \
                   -Dmapreduce.client.progressmonitor.pollinterval=3000";
    let mut command =
        case.create_job_command("fixtures", &format!("faulty {YARN} {UBER} {options} in out"));
    let job = case.spawn_command(&mut command);
    wait_until("the job is submitted", || {
        let stderr = fs::read_to_string(case.resolve_local_path("stderr")).unwrap();
        stderr.contains("tracking address").then_some(())
    });
    // The client's JVM is suspended until the application has ended.
    let mut client = Pid::from_raw(job.id() as i32);
    while let Some(child) = find_child_pid(client) {
        client = child;
    }
    kill(client, Signal::SIGSTOP).unwrap();
    let final_status = yarn::wait_for_final_status("late-client");
    kill(client, Signal::SIGCONT).unwrap();

    assert_eq!(final_status, "FAILED");
    case.wait_for_command(job).assert_fails_with(&["_m_000000_0: ", "planned fault in map"]);
    assert_eq!(case.list_directory("."), ["in"]);
}
