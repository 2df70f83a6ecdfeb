//! File names that Windows rejects or treats as equal, and files that other programs have open.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use windows_sys::Win32::Storage::FileSystem as files;

use crate::sandbox::Sandbox;

#[test]
fn a_name_from_the_data_that_windows_would_alter_fails_the_job() {
    for (lines, expected_substring) in [
        ("12:30 a", "':'"),
        ("why? a", "'?'"),
        ("etc. a", "end in a dot"),
        ("aux a", "device"),
        ("US a\nus b", "such as `A` and `a`"),
    ] {
        Sandbox::with_files(&[("in", lines)])
            .run_job("examples", "route in out")
            .assert_fails_with(&[expected_substring]);
    }
}

#[test]
fn directories_of_two_tasks_that_differ_only_in_case_are_not_merged() {
    let sandbox = Sandbox::with_files(&[("in/1", "US a"), ("in/2", "us b")]);
    sandbox.run_job("examples", "route in out").assert_fails_with(&["such as `A` and `a`"]);
}

fn create_sandbox_with_old_output() -> Sandbox {
    Sandbox::with_files(&[("in", "new\n"), ("out/_SUCCESS", ""), ("out/part-r-00007", "old\n")])
}

#[test]
fn an_input_is_not_overwritten_through_an_equivalent_path() {
    let sandbox = create_sandbox_with_old_output();
    let share = sandbox.resolve_path("out").display().to_string().replacen(':', "$", 1);
    for input in ["OUT", r"Out\PART-R-00007", &format!(r"\\localhost\{share}")] {
        let run = sandbox.run_job_with_flag(
            "--overwrite",
            "wordcount",
            &format!("wordcount {input} out"),
        );
        run.assert_fails_with(&["holds the input"]);
    }
}

/// Opens `out` as a shell does with its working directory.
fn open_output_directory(sandbox: &Sandbox) -> File {
    let mut options = File::options();
    options.read(true).share_mode(files::FILE_SHARE_READ | files::FILE_SHARE_WRITE);
    options
        .custom_flags(files::FILE_FLAG_BACKUP_SEMANTICS)
        .open(sandbox.resolve_path("out"))
        .unwrap()
}

#[test]
fn an_old_output_that_is_in_use_stays_intact() {
    let sandbox = create_sandbox_with_old_output();
    let _handle = open_output_directory(&sandbox);
    let run = sandbox.run_job_with_flag("--overwrite", "wordcount", "wordcount in out");
    run.assert_fails_with(&["cannot commit", "another program"]);
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "part-r-00007"]);
}

#[test]
fn the_commit_retries_until_another_program_closes_the_output() {
    let sandbox = create_sandbox_with_old_output();
    let handle = open_output_directory(&sandbox);
    let mut command = sandbox.create_job_command("wordcount", "wordcount in out");
    let command = command.arg("-Dmrhost.output.overwrite=true").stderr(Stdio::null());
    let mut job = command.spawn().unwrap();
    let is_committing = |name: &String| sandbox.resolve_path(name).join("displaced").exists();
    while !sandbox.list_directory("").iter().any(is_committing) {
        assert_eq!(job.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(20));
    }
    drop(handle);
    assert!(job.wait().unwrap().success());
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "part-r-00000"]);
}
