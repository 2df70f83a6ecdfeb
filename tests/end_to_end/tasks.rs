//! The task lifecycle, side files, counters and a job's console output.

use std::fs::{self, File};

use crate::artifacts;
use crate::sandbox::Sandbox;

#[test]
fn setup_and_cleanup_run_once_for_each_task_even_an_empty_one() {
    // Three splits that are each large enough to share among threads, and an empty one.
    let sandbox =
        Sandbox::with_files(&[("in/full", &"123456789\n".repeat(30_000)), ("in/empty", "")]);
    let options =
        "-Dmapreduce.input.fileinputformat.split.maxsize=100000 -Dmapreduce.job.reduces=4";
    let run =
        sandbox.run_job("fixtures", &format!("lifecycle {options} -Dmrhost.threads=3 in out"));
    run.assert_success();
    for name in ["map setup", "map cleanup", "reduce setup", "reduce cleanup"] {
        assert_eq!(run.get_counter(name), Some(4), "{name}");
    }
    for name in ["map", "reduce", "Map input records", "Reduce input groups"] {
        assert_eq!(run.get_counter(name), Some(30_000), "{name}");
    }
}

#[test]
fn printing_goes_to_stdout_and_logging_to_stderr() {
    let run =
        Sandbox::with_files(&[("in", "a\nb\n")]).run_job("fixtures", "lifecycle -Dwho=世界 in out");
    assert_eq!(
        run.assert_success().stdout,
        "the mapper says hello 世界\nthe tool saw 2 map calls\n"
    );
    assert!(run.stderr.contains("a warning from reducer 0\n"), "{}", run.stderr);
    assert!(!run.stderr.contains("a detail"), "{}", run.stderr);
}

#[test]
fn rust_log_sets_the_librarys_log_level() {
    let sandbox = Sandbox::with_files(&[("in", "a")]);
    let run = sandbox.run_command(
        sandbox.create_job_command("fixtures", "lifecycle in out").env("RUST_LOG", "debug"),
    );
    assert!(run.assert_success().stderr.contains("a detail from the reducer"), "{}", run.stderr);
}

#[test]
fn the_first_line_names_the_job_the_runner_and_the_queue() {
    for (options, first_line) in [
        ("", "Job wordcount: local runner, queue default"),
        ("-Dmapreduce.job.name=词频", "Job 词频: local runner, queue default"),
        ("-Dmapreduce.job.queuename=root.test", "Job wordcount: local runner, queue root.test"),
        ("-Dmapreduce.job.name=a\u{1b}[2J", "Job a\\u{1b}[2J: local runner, queue default"),
    ] {
        let sandbox = Sandbox::with_files(&[("in", "a")]);
        let run = sandbox.run_job("wordcount", &format!("wordcount {options} in out"));
        assert_eq!(run.assert_success().stderr.lines().next(), Some(first_line));
    }
}

#[test]
fn a_library_may_be_a_bare_name_in_the_current_directory() {
    let (sandbox, library) =
        (Sandbox::with_files(&[("in", "a a")]), artifacts::get_library_path("wordcount"));
    let name = library.file_name().unwrap();
    fs::copy(library, sandbox.resolve_path(name)).unwrap();
    sandbox.run_mrhost(&format!("run {} wordcount in out", name.display())).assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "a\t2\n");
}

#[test]
fn side_files_and_archives_are_loaded_once_for_all_tasks() {
    let files = [("in/1", "a"), ("in/2", "b"), ("in/3", "c"), ("n.txt", "plain"), ("x", "packed")];
    let sandbox = Sandbox::with_files(&files);
    let mut archive = tar::Builder::new(File::create(sandbox.resolve_path("p.tar")).unwrap());
    archive.append_path_with_name(sandbox.resolve_path("x"), "deep/note").unwrap();
    archive.finish().unwrap();

    let options = "-files n.txt#note -archives p.tar#pack -Dmrhost.threads=3";
    let run = sandbox.run_job("fixtures", &format!("side {options} in out"));
    assert_eq!(run.assert_success().get_counter("loads"), Some(1));
    let expected = ["a", "b", "c"].map(|line| format!("{line}\tplain and packed\n"));
    assert_eq!(sandbox.read_file("out/part-r-00000"), expected.concat());
}

#[test]
fn a_counter_in_a_static_counts_for_each_job_that_uses_it() {
    let sandbox = Sandbox::with_files(&[("in/a", "1\n2\n"), ("in/b", "3\n4\n5\n")]);
    assert_eq!(
        sandbox.run_job("fixtures", "static-counter in out").assert_success().stdout,
        "5 5\n"
    );
}

#[test]
fn an_extreme_engine_setting_works_or_is_rejected_by_name() {
    let input = "b a b\n".repeat(20_000);
    for (settings, is_valid) in [
        ("mrhost.memory=8e", false),
        ("mrhost.memory=0", false),
        ("mrhost.memory=1p -Dmrhost.threads=1", true),
        ("mrhost.memory=64k -Dmrhost.threads=1024", true),
        ("mrhost.threads=0", false),
        ("mrhost.threads=1025", false),
        ("mapreduce.task.io.sort.mb=0", false),
        ("mapreduce.task.io.sort.mb=9223372036854775807", true),
        ("mapreduce.task.io.sort.factor=1", false),
        ("mapreduce.task.io.sort.factor=9223372036854775807", true),
        ("mapreduce.job.reduces=-1", false),
        ("mapreduce.job.reduces=4000000000", false),
    ] {
        let sandbox = Sandbox::with_files(&[("in", &input)]);
        let run = sandbox.run_job("wordcount", &format!("wordcount -D{settings} in out"));
        if is_valid {
            run.assert_success();
            assert_eq!(sandbox.read_file("out/part-r-00000"), "a\t20000\nb\t40000\n", "{settings}");
        } else {
            run.assert_fails_with(&[settings.split_once('=').unwrap().0]);
        }
    }
}
