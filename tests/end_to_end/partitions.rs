//! Writing, rewriting and reading `key=value` directories.

use crate::sandbox::{CommandResult, Sandbox};

const BY_DAY: &str = "-Dmrhost.output.columns=day,text -Dmrhost.output.partition.columns=day";

fn create_sandbox_with_two_days() -> Sandbox {
    let sandbox =
        Sandbox::with_files(&[("first", "1\ta\n2\tb\n1\tc\n"), ("second", "2\td\n3\te\n")]);
    sandbox.run_job("examples", &format!("pairs {BY_DAY} first out")).assert_success();
    sandbox
}

fn run_with_overwrite(sandbox: &Sandbox, arguments: &str) -> CommandResult {
    sandbox.run_job_with_flag("--overwrite", "examples", arguments)
}

fn read_day(sandbox: &Sandbox, day: u32) -> String {
    sandbox.read_file(&format!("out/day={day}/part-r-00000"))
}

#[test]
fn a_rerun_replaces_only_the_partitions_that_it_writes() {
    let (sandbox, arguments) =
        (create_sandbox_with_two_days(), format!("pairs {BY_DAY} second out"));
    sandbox
        .run_job("examples", &arguments)
        .assert_fails_with(&["already exists", "keep the others"]);
    run_with_overwrite(&sandbox, &arguments).assert_success();
    assert_eq!(
        sandbox.list_directory("out"),
        ["_SUCCESS", "_partitioning", "day=1", "day=2", "day=3"]
    );
    assert_eq!([1, 2, 3].map(|day| read_day(&sandbox, day)), ["a\nc\n", "d\n", "e\n"]);

    run_with_overwrite(&sandbox, &format!("{arguments} -Dmrhost.output.overwrite.all=true"))
        .assert_success();
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "_partitioning", "day=2", "day=3"]);
    assert_eq!(sandbox.list_directory(""), ["first", "out", "second"]);
}

#[test]
fn another_layout_is_rejected_before_the_job_runs() {
    let sandbox = create_sandbox_with_two_days();
    let sequence_files =
        format!("{BY_DAY} -Dmapreduce.job.outputformat.class=SequenceFileOutputFormat");
    for options in ["", "-Dmrhost.output.partition.columns=key", &sequence_files] {
        run_with_overwrite(&sandbox, &format!("pairs {options} second out"))
            .assert_fails_with(&["TextOutputFormat by day", "mrhost.output.overwrite.all"]);
    }
    assert_eq!(read_day(&sandbox, 2), "b\n");
}

#[test]
fn a_job_may_read_the_partitions_that_it_keeps() {
    let sandbox = create_sandbox_with_two_days();
    sandbox.write_file("out/day=2/part-r-00000", "1\tfrom day 2\n");
    run_with_overwrite(&sandbox, &format!("pairs {BY_DAY} out/day=2 out")).assert_success();
    assert_eq!(read_day(&sandbox, 1), "from day 2\n");
    run_with_overwrite(&sandbox, &format!("pairs {BY_DAY} out out"))
        .assert_fails_with(&["day=1", "holds the input"]);
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "_partitioning", "day=1", "day=2"]);
}

#[test]
fn only_the_last_job_of_a_chain_is_partitioned() {
    let sandbox = Sandbox::with_files(&[("first", "a b\n"), ("second", "c c\n")]);
    for input in ["first", "second"] {
        run_with_overwrite(
            &sandbox,
            &format!("grep -Dmrhost.output.partition.columns=key {input} out [a-z]"),
        )
        .assert_success();
    }
    assert_eq!(
        ["key=1", "key=2"]
            .map(|name| sandbox.read_file(&format!("out/{name}/part-r-00000")))
            .map(|text| text.lines().count()),
        [2, 1]
    );
}

#[test]
fn a_table_reads_back_with_its_partition_column() {
    let cities = ["", " a ", "%41", "../..", "NULL", "a=b,[c]*", "北京."];
    let sandbox = Sandbox::with_files(&[(
        "in",
        &String::from_iter(cities.map(|city| format!("{city}\t1\n"))),
    )]);
    let options = "-Dmapreduce.job.outputformat.class=mrhost.CsvOutputFormat -Dmrhost.output.columns=city,count -Dmrhost.output.partition.columns=city";
    sandbox.run_job("examples", &format!("pairs {options} in table")).assert_success();
    assert_eq!(sandbox.read_file("table/city=..%2F%2E%2E/part-r-00000.csv"), "count\n1\n");
    sandbox.run_job("examples", "totals table out city count").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), sandbox.read_file("in"));
}

#[test]
fn a_value_or_a_column_that_cannot_be_a_directory_is_an_error() {
    let long_line = format!("{}\t1\n", "x".repeat(300));
    let sandbox =
        Sandbox::with_files(&[("long", &long_line), ("null", "__HIVE_DEFAULT_PARTITION__\t1\n")]);
    for (arguments, expected) in [
        ("key long", "the limit is 255"),
        ("key null", "would read back as a null"),
        ("day null", "columns are [\"key\", \"value\"]"),
    ] {
        let arguments = format!("pairs -Dmrhost.output.partition.columns={arguments} out");
        sandbox.run_job("examples", &arguments).assert_fails_with(&[expected]);
    }
}

#[test]
#[cfg(unix)]
fn replaced_and_new_partitions_are_no_more_accessible_than_the_old_output() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = create_sandbox_with_two_days();
    let old_modes =
        [("", 0o750), ("_partitioning", 0o640), ("day=2", 0o700), ("day=2/part-r-00000", 0o600)];
    let resolve_path = |name| sandbox.resolve_path("out").join(name);
    for (name, mode) in old_modes {
        std::fs::set_permissions(resolve_path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    run_with_overwrite(&sandbox, &format!("pairs {BY_DAY} second out")).assert_success();
    for (name, expected) in
        old_modes.into_iter().chain([("day=3", 0o750), ("day=3/part-r-00000", 0o640)])
    {
        assert_eq!(
            resolve_path(name).metadata().unwrap().permissions().mode() & 0o777,
            expected,
            "{name}"
        );
    }
}
