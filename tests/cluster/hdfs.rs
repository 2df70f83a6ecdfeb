//! The local runner and `mrhost cat` on HDFS.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::case::Case;
use crate::samples::{generate_numbered_lines, generate_prose};
use crate::yarn::{self, wait_until};

mod contract {
    use mrhost_common::config::{self, Configuration};
    use mrhost_storage::Location;

    use crate::case::Case;

    mrhost_storage::define_contract_tests!(|name, test| {
        let case = Case::new(name);
        // This creates the directory.
        case.write_file("placeholder", "");
        let config = Configuration::load(&config::find_site_files().unwrap()).unwrap();
        mrhost_storage::delete(&config, case.resolve_uri("placeholder").as_ref()).unwrap();
        test(&Location::new(&config, case.resolve_uri(".").as_ref()).unwrap());
    });
}

#[test]
fn it_reads_and_writes_what_hadoop_does_with_no_java() {
    let case = Case::new("hadoop-fs");
    case.write_local_file("in", generate_prose(1, 120_000));
    let (source, input) = (case.resolve_local_path("in").display().to_string(), "/hadoop-fs-input");
    yarn::run_command("hadoop", &["fs", "-Ddfs.blocksize=1m", "-put", &source, input]);

    // Its splits are the file's blocks.
    let job = "identity -Dmapreduce.job.reduces=0";
    let mut command = case.create_job_command("examples", &format!("{job} {input} out"));
    case.run_command(command.env("PATH", "")).assert_success(&[]);
    let local = format!("{job} -fs local -Dfs.local.block.size=1m in out");
    case.run_job("examples", &local).assert_success(&[]);
    let expected = case.read_tree(&format!("file://{}", case.resolve_local_path("out").display()));
    assert!(expected.len() > 3 && case.read_tree("out") == expected);

    let part = yarn::run_command("hadoop", &["fs", "-cat", &case.resolve_uri("out/part-m-00001")]);
    assert!(part == fs::read_to_string(case.resolve_local_path("out/part-m-00001")).unwrap());
    let mut cat = case.create_command(&["cat"], "hdfs://localhost/hadoop-fs-input");
    let cat = case.run_command(cat.env("PATH", "").env_remove("HADOOP_CONF_DIR"));
    assert!(cat.stdout == generate_prose(1, 120_000), "{}", cat.stderr);
}

#[test]
fn patterns_and_hidden_files_are_as_on_a_disk() {
    let case = Case::new("patterns");
    for name in ["in/b", "in/a", "in/_hidden", "in/sub/北", "in/[x]"] {
        case.write_file(name, format!("{name}\n"));
    }
    let cat = |arguments| case.run_command(&mut case.create_command(&["cat"], arguments));
    assert_eq!(cat("in/?,in/*/?,in/../in/_hidden").stdout, "in/a\nin/b\nin/sub/北\nin/_hidden\n");
    let recursive = "-Dmapreduce.input.fileinputformat.input.dir.recursive=true in";
    assert_eq!(cat(recursive).stdout, "in/[x]\nin/a\nin/b\nin/sub/北\n");
    cat("in").assert_fails_with(&["subdirectory"]);
    assert_eq!(cat("in/[x]").stdout, "in/[x]\n");
    cat("absent").assert_fails_with(&["does not exist"]);
}

#[test]
fn name_services_and_mount_tables_lead_to_it() {
    let case = Case::new("names");
    case.write_file("/names/in", "found\n");
    let unreachable_address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let service = format!(
        "-Ddfs.ha.namenodes.prod=a,b -Ddfs.namenode.rpc-address.prod.a={unreachable_address} \
         -Ddfs.namenode.rpc-address.prod.b=localhost:8020"
    );
    let table = "-Dfs.viewfs.mounttable.all.link./mounted=hdfs://localhost:8020/names \
                 -Dfs.viewfs.mounttable.all.linkFallback=hdfs://localhost:8020/";
    for (options, directory) in [(&*service, "hdfs://prod/names"), (table, "viewfs://all/mounted")]
    {
        let line = format!(
            "wordcount {options} -Dmrhost.output.overwrite=true {directory}/i? {directory}/out"
        );
        case.run_job("wordcount", &line).assert_success(&[]);
        assert_eq!(case.read_tree("/names/out")["part-r-00000"], r"found\t1\n");
    }
}

#[test]
fn a_tools_file_calls_act_on_it() {
    let case = Case::new("files");
    case.write_file("data/old.txt", "old");
    case.write_file("data/sub/deep/file", "");
    case.write_local_file("data/old.txt", "old");
    case.write_local_file("data/sub/deep/file", "");
    let run = case.run_job("fixtures", "files");
    run.assert_fails_with(&["absent"]);
    assert_eq!(run.stdout, case.run_job("fixtures", "files -fs local").stdout);
    assert_eq!(case.list_directory("data"), ["moved.txt", "old.txt"]);
}

#[test]
fn a_local_directory_can_be_moved_to_it() {
    let case = Case::new("move");
    case.write_local_file("round/deep/part", "result");
    case.rename_path(&format!("file://{}", case.resolve_local_path("round").display()), "new/out");
    assert_eq!(
        Vec::from_iter(case.read_tree(".")),
        [("new/out/deep/part".into(), "result".into())]
    );
    assert!(case.list_directory("new") == ["out"] && !case.resolve_local_path("round").exists());
}

#[test]
fn a_crash_leaves_nothing_under_a_name_service_of_the_command_line() {
    let case = Case::new("crash");
    case.write_file("/crash/in", "a\n");
    let line = "faulty -Ddfs.ha.namenodes.prod=a -Ddfs.namenode.rpc-address.prod.a=localhost:8020 \
                -Dfault.in=end -Dfault.kind=abort /crash/in hdfs://prod/crash/out";
    case.run_job("fixtures", line).assert_fails_with(&["SIGABRT"]);
    assert_eq!(case.list_directory("/crash"), ["in"]);
}

#[test]
fn chains_side_files_and_named_outputs_work_on_it() {
    let case = Case::new("features");
    case.write_file("in", "b\na\nb\n");
    case.run_job("fixtures", "chain in chained").assert_success(&[]);
    assert_eq!(case.read_tree("chained")["part-r-00000"], r"a\t1\nb\t2\n");

    for runner in ["local", "yarn"] {
        let check = format!("-Dmrhost.check=true -Dmapreduce.framework.name={runner}");
        case.run_job("fixtures", &format!("chain {check} in checked")).assert_success(&["passed"]);
        assert_eq!(case.list_directory("."), ["chained", "in"]);
    }

    case.write_file("note", "one");
    case.write_file("pack/deep/note", "two");
    let files = "-Dmapreduce.job.cache.files=note,pack";
    case.run_job("fixtures", &format!("side {files} in annotated")).assert_success(&[]);
    assert!(case.read_tree("annotated")["part-r-00000"].starts_with(r"a\tone and two\n"));

    case.write_file("words", generate_prose(2, 60));
    case.write_local_file("words", generate_prose(2, 60));
    case.run_job("examples", "route words routed").assert_success(&[]);
    case.run_job("examples", "route -fs local words routed").assert_success(&[]);
    let expected =
        case.read_tree(&format!("file://{}", case.resolve_local_path("routed").display()));
    assert!(expected.len() > 40 && case.read_tree("routed") == expected);
}

#[test]
fn only_a_jobs_output_is_overwritten_and_only_by_a_whole_one() {
    let case = Case::new("overwrite");
    for file in
        ["in", "out/_SUCCESS", "out/part-r-00007", "notes/mine.txt", "notes/hive/part-00000"]
    {
        case.write_file(file, "old\n");
    }
    let before = case.read_tree(".");
    let run =
        |package, line| case.run_job(package, &format!("{line} -Dmrhost.output.overwrite=true"));
    case.run_job("wordcount", "wordcount in out").assert_fails_with(&["already exists"]);
    run("wordcount", "wordcount in notes").assert_fails_with(&["not a job's output", "mine.txt"]);
    run("wordcount", "wordcount in notes/hive").assert_fails_with(&["no _SUCCESS"]);
    run("wordcount", "wordcount out out").assert_fails_with(&["holds the input"]);
    run("wordcount", "wordcount in .").assert_fails_with(&["home directory"]);
    run("wordcount", "wordcount out in").assert_fails_with(&["is a file"]);
    run("fixtures", "faulty -Dfault.in=end in out").assert_fails_with(&["planned fault"]);
    run("fixtures", "faulty -Dfault.in=end -Dfault.kind=abort in out")
        .assert_fails_with(&["SIGABRT"]);
    assert_eq!(case.read_tree("."), before);

    run("wordcount", "wordcount in out").assert_success(&[]);
    assert_eq!(case.list_directory("out"), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(case.list_directory("."), ["in", "notes", "out"]);
}

/// Starts a job from `in` to `out` in its own process group, and waits until its reducer stalls.
fn spawn_stalled_job(case: &Case) -> Child {
    case.write_file("in", generate_numbered_lines(3, 100));
    let job = case.spawn_command(
        case.create_job_command("fixtures", "stall -Dstall.reduce=stalled in out").process_group(0),
    );
    wait_until("the reducer stalls", || case.resolve_local_path("stalled").exists().then_some(()));
    job
}

/// Kills the supervisor and the worker of a job from [`spawn_stalled_job`], so that neither cleans
/// up.
fn kill_job(case: &Case, mut job: Child) {
    let worker_id = fs::read_to_string(case.resolve_local_path("stalled")).unwrap();
    let worker = Pid::from_raw(worker_id.trim().parse().unwrap());
    kill(Pid::from_raw(job.id() as i32), Signal::SIGSTOP).unwrap();
    kill(worker, Signal::SIGKILL).unwrap();
    job.kill().unwrap();
    job.wait().unwrap();
}

/// Runs a job beside `out` with its own `TMPDIR` if `is_other_machine`, and returns the number of
/// staging directories that remain.
fn run_sibling_job(case: &Case, is_other_machine: bool) -> usize {
    let mut command =
        case.create_job_command("wordcount", "wordcount -Dmrhost.output.overwrite=true in sibling");
    if is_other_machine {
        command.env("TMPDIR", case.resolve_local_path(""));
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    case.list_directory(".").iter().filter(|name| name.starts_with(".mrhost-staging-")).count()
}

#[test]
fn the_next_run_on_the_same_machine_deletes_a_killed_runs_directory_at_once() {
    let case = Case::new("same-machine");
    let job = spawn_stalled_job(&case);
    assert_eq!(run_sibling_job(&case, false), 1);
    kill_job(&case, job);
    assert_eq!(run_sibling_job(&case, false), 0);
    assert_eq!(fs::read_dir(case.resolve_local_path("tmp")).unwrap().count(), 0);
}

#[test]
fn another_machine_deletes_a_directory_only_after_its_owner_has_died() {
    let case = Case::new("other-machine");
    let job = spawn_stalled_job(&case);
    // Longer than a lease lasts without renewal.
    thread::sleep(Duration::from_secs(65));
    assert_eq!(run_sibling_job(&case, true), 1);
    kill_job(&case, job);
    wait_until("the lease expires", || {
        thread::sleep(Duration::from_secs(5));
        (run_sibling_job(&case, true) == 0).then_some(())
    });
}

#[test]
fn a_running_job_is_private_and_ctrl_c_leaves_nothing() {
    let case = Case::new("private");
    let job = spawn_stalled_job(&case);
    let staging = case.resolve_uri(&case.list_directory(".")[0]);
    let run_as_guest = |mut command: Command| {
        let output = command.env("HADOOP_USER_NAME", "guest").output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    let stderr = run_as_guest(case.create_command(&["cat"], &staging));
    killpg(Pid::from_raw(job.id() as i32), Signal::SIGINT).unwrap();
    case.wait_for_command(job);

    assert!(stderr.contains("Permission denied: user=guest"), "{stderr}");
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
    assert_eq!(case.list_directory("."), ["in"]);
}
