//! `mrhost run --check` finds jobs whose result depends on their execution, and writes nothing.

use crate::examples::{self, EXAMPLES};
use crate::sandbox::{CommandResult, Sandbox};

const SCORES: &str = "a\t0.5\nbb\t1\nbb\t2\nbb\t6\nc\t0.1\nc\t0.2\nc\t0.3\nccc\t4\nd\t1\n";

fn run_check(bug: &str) -> CommandResult {
    Sandbox::with_files(&[("in", SCORES)]).run_job_with_flag(
        "--check",
        "fixtures",
        &format!("incorrect {bug} in out"),
    )
}

#[test]
fn a_sum_of_floats_passes_despite_its_rounding() {
    assert!(run_check("none").assert_success().stderr.contains("passed its check"));
}

#[test]
fn an_invalid_combiner_is_reported_with_the_first_incorrect_key() {
    run_check("mean").assert_fails_with(&[
        r#"key "bb" has "3.0""#,
        r#""3.75""#,
        "Mean` applied several",
    ]);
    run_check("count").assert_fails_with(&[
        r#"key "bb" has "3.0""#,
        r#""1.0""#,
        "Count` applied once",
    ]);
}

#[test]
fn an_inconsistent_comparator_is_reported_with_a_counterexample() {
    run_check("never-equal").assert_fails_with(&["NeverEqual` is inconsistent", r#""a" < "a""#]);
    run_check("circular").assert_fails_with(&["Circular` is inconsistent", r#"but "bb" > "a""#]);
    run_check("inconsistent-grouping")
        .assert_fails_with(&["ByLength` is inconsistent with the sort order"]);
}

#[test]
fn a_group_in_two_partitions_is_reported() {
    for reducer_count in [1, 2] {
        run_check(&format!("split-group -Dmapreduce.job.reduces={reducer_count}"))
            .assert_fails_with(&[
                "ByInitial` sends one group to two reducers",
                r#"key "a" to reducer 1, and key "d" to reducer 0"#,
            ]);
    }
}

#[test]
fn a_group_that_the_default_hash_splits_is_reported_with_any_reducer_count() {
    for reducer_count in [1, 2] {
        let run =
            run_check(&format!("default-partitioner -Dmapreduce.job.reduces={reducer_count}"));
        let expected = r#"default partitioner sends one group to two reducers: key "a""#;
        assert!(run.assert_success().stderr.contains(expected), "{}", run.stderr);
    }
}

#[test]
fn the_outputs_of_earlier_jobs_are_not_sampled() {
    // A sample would take only some of the 20 parts, and leave links without their targets.
    let links = String::from_iter((0..100).map(|page| format!("{page} {}\n", (page + 1) % 100)));
    let arguments = "pagerank -Dmapreduce.job.reduces=20 in out";
    let run =
        Sandbox::with_files(&[("in", &links)]).run_job_with_flag("--check", "examples", arguments);
    assert_eq!(run.assert_success().stderr.matches("Reduce output records=100\n").count(), 3);
}

#[test]
fn a_split_dependent_mapper_is_reported_unless_splitting_is_disabled() {
    run_check("header")
        .assert_fails_with(&["the result differs: key ", "each split divided into 3 parts"]);
    run_check("header -Dmapreduce.input.fileinputformat.split.minsize=1t").assert_success();
}

#[test]
fn a_nondeterministic_result_is_not_attributed_to_the_splits() {
    run_check("nondeterministic").assert_fails_with(&[r#"key "a""#, "simply runs again"]);
}

#[test]
fn every_example_passes_and_writes_nothing() {
    let sandbox = examples::create_inputs(300);
    let initial_files = sandbox.list_directory("");
    for (package, arguments) in EXAMPLES {
        let run = sandbox.run_job_with_flag("--check", package, arguments);
        assert!(run.assert_success().stderr.contains("passed its check"), "{}", run.stderr);
        assert_eq!(sandbox.list_directory(""), initial_files, "{arguments}");
    }
}

#[test]
fn only_a_sample_is_read_and_an_old_output_stays() {
    let sandbox = Sandbox::with_files(&[
        ("out/_SUCCESS", ""),
        ("in", &format!("{}\n", "x".repeat(99)).repeat(50_000)),
    ]);
    let run = sandbox.run_job_with_flag(
        "--check",
        "wordcount",
        "wordcount -Dmrhost.output.overwrite=true in out",
    );
    assert!(
        run.assert_success().get_counter("Map input records").is_some_and(|count| count < 11_000)
    );
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS"]);
}

#[test]
fn an_output_that_a_real_run_would_reject_is_rejected() {
    let sandbox = Sandbox::with_files(&[("in", "a\n"), ("out/part-r-00000", "b\n")]);
    for (arguments, expected_substring) in [
        ("in out", "`out` already exists"),
        ("-Dmrhost.output.overwrite=true out out", "holds the input"),
        ("in out --overwrite", "flags go before the library"),
    ] {
        let run =
            sandbox.run_job_with_flag("--check", "wordcount", &format!("wordcount {arguments}"));
        run.assert_fails_with(&[expected_substring]);
    }
}

#[test]
fn a_job_gets_the_side_file_that_the_tool_wrote_and_not_an_earlier_runs() {
    let sandbox =
        Sandbox::with_files(&[("in", "a\n"), ("pack/deep/note", "two"), ("note", "stale")]);
    let arguments = "side -Dmapreduce.job.cache.files=note,pack -Dside.write=fresh in out";
    let run = sandbox.run_job_with_flag("--check", "fixtures", arguments);
    assert!(run.assert_success().stdout.contains("a\tfresh and two\n"), "{}", run.stdout);
    assert_eq!(sandbox.read_file("note"), "stale");
}

#[test]
fn file_operations_are_visible_only_to_the_tool() {
    let sandbox = Sandbox::with_files(&[("data/old.txt", "old"), ("data/sub/file", "")]);
    let stdout = sandbox.run_job_with_flag("--check", "fixtures", "files").stdout;
    for line in
        ["exists after: true", "read: second", "onto a file: false", "delete: true then false"]
    {
        assert!(stdout.contains(line), "{stdout}");
    }
    assert_eq!(sandbox.list_directory("data"), ["old.txt", "sub"]);
    assert_eq!(sandbox.read_file("data/old.txt"), "old");
}

#[test]
fn the_sample_shrinks_for_a_job_with_large_output() {
    let lines = format!("key\t{}\n", "v".repeat(2000)).repeat(500);
    let run = Sandbox::with_files(&[("in", &lines)]).run_job_with_flag(
        "--check",
        "examples",
        "join in in out",
    );
    let pair_count = run.assert_success().get_counter("Reduce output records").unwrap();
    assert!((1..500 * 500 / 16).contains(&pair_count), "{pair_count}");
}
