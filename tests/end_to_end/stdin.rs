//! The input `-`.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::artifacts;
use crate::sandbox::{CommandResult, Sandbox};

#[track_caller]
fn run_with_stdin(sandbox: &Sandbox, mut command: Command, path: &str) -> CommandResult {
    sandbox.run_command(command.stdin(File::open(sandbox.resolve_path(path)).unwrap()))
}

#[track_caller]
fn run_job(sandbox: &Sandbox, package: &str, arguments: &str, stdin_path: &str) -> CommandResult {
    run_with_stdin(sandbox, sandbox.create_job_command(package, arguments), stdin_path)
}

fn create_mrhost_command(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.create_command(artifacts::get_host_path());
    command.args(arguments.split_whitespace());
    command
}

#[test]
fn a_dash_is_stdin_wherever_it_occurs_and_a_file_needs_a_prefix() {
    let sandbox = Sandbox::with_files(&[("in", "a b\n"), ("-", "c\n")]);
    run_job(&sandbox, "wordcount", "wordcount - ./-,- out", "in").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "a\t2\nb\t2\nc\t1\n");
    let run = run_with_stdin(&sandbox, create_mrhost_command(&sandbox, "cat ./- - ./-"), "in");
    assert_eq!(run.assert_success().stdout, "c\na b\nc\n");
}

#[test]
fn compressed_stdin_can_be_sampled_and_checked() {
    let sandbox = Sandbox::with_files(&[("in", "b\nc\na\n")]);
    let key = "-Dmapreduce.output.fileoutputformat.compress";
    sandbox
        .run_job(
            "examples",
            &format!("sort {key}=true {key}.codec=org.apache.hadoop.io.compress.GzipCodec in gz"),
        )
        .assert_success();
    let (arguments, stdin_path) = ("sort -Dmapreduce.job.reduces=2 - out", "gz/part-r-00000.gz");
    run_job(&sandbox, "examples", &format!("{arguments} -Dmrhost.check=true"), stdin_path)
        .assert_success();
    run_job(&sandbox, "examples", arguments, stdin_path).assert_success();
    assert_eq!(sandbox.run_mrhost("cat out").stdout, "a\nb\nc\n");
}

#[test]
fn every_table_format_is_identified_on_stdin() {
    let sandbox = Sandbox::with_files(&[("in.csv", "k,n\na,1\na,2\n")]);
    for (class, extension) in [("Csv", "csv"), ("JsonLines", "jsonl"), ("Parquet", "parquet")] {
        let options = format!(
            "-Dmapreduce.job.outputformat.class=mrhost.{class}OutputFormat -Dmrhost.output.columns=k,n"
        );
        sandbox
            .run_job("examples", &format!("totals {options} in.csv {class} k n"))
            .assert_success();
        let path = format!("{class}/part-r-00000.{extension}");
        run_job(&sandbox, "examples", &format!("totals - {class}-out k n"), &path).assert_success();
        assert_eq!(sandbox.read_file(&format!("{class}-out/part-r-00000")), "a\t3\n");
        let run = run_with_stdin(&sandbox, create_mrhost_command(&sandbox, "inspect -"), &path);
        assert!(run.stdout.starts_with(&format!("Format: {extension}\n")), "{}", run.stderr);
    }
}

#[test]
fn an_error_names_stdin() {
    let sandbox = Sandbox::with_files(&[("in", "k,n\na,1\nb,x\n")]);
    run_job(&sandbox, "examples", "totals - out k n", "in")
        .assert_fails_with(&["`stdin`", "line 3"]);
}

#[test]
fn a_job_on_yarn_rejects_stdin() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    run_job(&sandbox, "wordcount", "wordcount -Dmapreduce.framework.name=yarn - out", "in")
        .assert_fails_with(&["stdin", "yarn runner"]);
}

#[test]
fn a_limit_stops_reading_an_endless_pipe() {
    let sandbox = Sandbox::with_files(&[]);
    let mut command = create_mrhost_command(&sandbox, "cat - --limit 2");
    let stdout = File::create(sandbox.resolve_path("stdout")).unwrap();
    let mut child = command.stdin(Stdio::piped()).stdout(stdout).spawn().unwrap();
    // Longer than the first prefix, which then ends inside a record.
    let line = "x".repeat(50_000) + "\n";
    let mut stdin = child.stdin.take().unwrap();
    let written_count = (0..100).take_while(|_| stdin.write_all(line.as_bytes()).is_ok()).count();
    drop(stdin);
    assert!(child.wait().unwrap().success());
    assert!(sandbox.read_file("stdout") == line.repeat(2));
    assert!(written_count < 100);
    assert_eq!(sandbox.list_temporary_files(), [""; 0]);
}
