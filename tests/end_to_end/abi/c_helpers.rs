//! Jobs on `mrhost/job.h`.

use serde_json::{Value, json};

use super::{INCLUDE, STRICT_FLAGS, resolve_repository_path};
use crate::artifacts;
use crate::sandbox::Sandbox;

const SOURCE: &str = "tests/end_to_end/abi/every_helper.c";

fn create_sandbox(input: &str) -> Sandbox {
    let sandbox = Sandbox::with_files(&[("in", input)]);
    // Traps need no libubsan, whose RPATH the loader reads in a way that valgrind reports.
    let options = "-std=c11 -fsanitize=undefined -fsanitize-trap=undefined";
    sandbox.compile_c_library(resolve_repository_path(SOURCE), INCLUDE, options);
    sandbox
}

/// Runs a tool that must succeed, use no freed memory and leak none.
fn run_under_valgrind(sandbox: &Sandbox, arguments: &str) {
    let mut valgrind = sandbox.create_command("valgrind");
    valgrind.args([
        "--quiet",
        "--error-exitcode=9",
        "--leak-check=full",
        "--undef-value-errors=no",
    ]);
    valgrind.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
    valgrind
        .arg(artifacts::get_host_path())
        .args(["run", "--single-process", "job.so"])
        .args(arguments.split(' '));
    sandbox.run_command(&mut valgrind).assert_success();
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs a C++ compiler")]
fn fields_of_every_type_round_trip_in_c_and_in_cpp() {
    let escaped = "\0a long name\x01";
    let sandbox = create_sandbox(&format!("b,-3,1.5\n{escaped},1,nan\nb,7,-0\n,+0,1e10\nb,-4,2\n"));
    let expected = [
        ("", 0, 36, "1.0E10\t-1.0E10"),
        (escaped, 1, 9, "NaN\tNaN"),
        ("b", 7, 29, "-0.0\t0.0"),
        ("b", -3, 0, "1.5\t-1.5"),
    ];
    let expected = String::from_iter(expected.map(|(name, rank, offset, scores)| {
        let fixed = format!("{}\t200\t60000\t4000000000\t-100", rank < 0);
        format!("{name}\t{rank}\t{offset}\t{scores}\t{fixed}\t{rank}\t{name}\t{name}\n")
    }));
    let run = sandbox.run_c_job("run -Dlimit=2 in c");
    assert_eq!(run.assert_success().get_counter("hooks"), Some(2));
    assert_eq!(sandbox.read_file("c/part-r-00000"), expected);

    let mut cpp = sandbox.create_command("c++");
    cpp.args(["-std=c++17", "-xc++", "-shared", "-fPIC", "-o", "job.so", "-I"]);
    sandbox
        .run_command(cpp.args([INCLUDE, SOURCE].map(resolve_repository_path)).args(STRICT_FLAGS))
        .assert_success();
    sandbox.run_c_job("run -Dlimit=2 in cpp").assert_success();
    assert_eq!(sandbox.read_file("cpp/part-r-00000"), expected);
}

#[test]
fn a_group_may_span_batches_and_be_left_early() {
    let lines = |name| (0..3000).map(move |number| format!("{name},{number},0\n"));
    let sandbox = create_sandbox(&String::from_iter(lines("a").chain(lines("a long second name"))));
    for (limit, expected_line_count) in [(0, 0), (1, 2), (1500, 3000), (9999, 6000)] {
        sandbox.run_c_job(&format!("run -Dlimit={limit} in {limit}")).assert_success();
        assert_eq!(
            sandbox.read_file(&format!("{limit}/part-r-00000")).lines().count(),
            expected_line_count
        );
    }
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs valgrind")]
fn combiners_comparators_and_partitioners_work_and_leak_nothing() {
    let sandbox = create_sandbox(&"a,1\nbb,-2\na,1\na,30\n".repeat(300));
    run_under_valgrind(&sandbox, "run -Djob=join in join");
    let joined = format!("bb\t{}\na\t{}\n", "-2".repeat(300), "1130".repeat(300));
    assert_eq!(sandbox.read_file("join/part-r-00000"), joined);

    sandbox.run_c_job("run -Djob=sum -Dmapreduce.job.reduces=2 in sum").assert_success();
    assert_eq!(sandbox.read_file("sum/part-r-00000"), "a\t9600\n");
    assert_eq!(sandbox.read_file("sum/part-r-00001"), "bb\t-600\n");
}

fn create_lifetimes_sandbox(input: &str) -> Sandbox {
    let sandbox = Sandbox::with_files(&[("in", input)]);
    sandbox.compile_c_library(
        resolve_repository_path("tests/end_to_end/abi/lifetimes.c"),
        INCLUDE,
        "",
    );
    sandbox
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs valgrind")]
fn chained_jobs_keep_their_settings_and_free_each_values_copies() {
    let distinct = String::from_iter((1000..1600).map(|number| format!("a,{number}\n")));
    let sandbox = create_lifetimes_sandbox(&(distinct + &"b,7\n".repeat(50)));
    sandbox.write_file("[a,b]/a name that is no glob", "");
    run_under_valgrind(&sandbox, "chain -Dtag=set -Dmrhost.tmp.dir=[a,b] in out");
    assert_eq!(sandbox.read_file("out/part-r-00000"), "a\tset set 1000\nb\tset set 7\n");
}

#[test]
fn a_second_field_in_a_lone_text_fails_the_job() {
    create_lifetimes_sandbox("a\n")
        .run_c_job("twice in out")
        .assert_fails_with(&["PutTwice", "mr_append_text"]);
}

#[test]
fn a_failure_in_c_reads_like_one_in_rust() {
    let sandbox = create_sandbox("ann,1,1\nbob,x,1\n");
    let expected_substrings = ["mapper `Parse`", "byte 8", "bob has no rank or no score"];
    sandbox.run_c_job("run in out").assert_fails_with(&expected_substrings);
    let usage = sandbox.run_c_job("run in");
    usage.assert_fails_with(&["Usage: run <in>... <out>"]);
    assert_eq!(usage.exit_code, 2);
    sandbox.write_file("in", "ann,1,1\n");
    let mut command =
        sandbox.create_job_command_with_flags(&[], "job.so".as_ref(), "run in spaced");
    sandbox.run_command(command.arg("-Dlimit= 5\n")).assert_success();
    sandbox.run_c_job("run -Dlimit=few in out").assert_fails_with(&["Rebuild", "limit is \"few\""]);
    for (input, expected_message) in [
        ("a,-9223372036854775808\na,-1\n", "does not fit in i64"),
        ("a,9223372036854775808\n", "`SplitNumber` emitted a bad value"),
    ] {
        sandbox.write_file("in", input);
        sandbox.run_c_job("run -Djob=sum in out").assert_fails_with(&[expected_message]);
    }
}

#[test]
fn inspect_shows_the_version_the_tools_and_the_stages() {
    let sandbox = create_sandbox("");
    let stdout = sandbox.run_mrhost("inspect job.so").stdout;
    assert!(stdout.starts_with("ABI 1.1\nTools:\n  run <in>... <out>\nStages:\n"), "{stdout}");
    assert!(
        stdout.contains("  mapper Split: (unit, text) -> (text, text), stateless\n"),
        "{stdout}"
    );
    assert!(stdout.contains("  comparator LongestFirst: (text, _)\n"), "{stdout}");

    let json: Value =
        serde_json::from_str(&sandbox.run_mrhost("inspect job.so --json").stdout).unwrap();
    assert_eq!(json["abi"], json!({"major": 1, "minor": 1}));
    assert_eq!(json["tools"], json!([{"name": "run", "usage": "<in>... <out>"}]));
    let any_key = json!({"key": null, "value": "text"});
    let join = json!({"role": "combiner", "name": "Join", "stateless": false,
                      "input": any_key, "output": any_key});
    assert_eq!(json["stages"][2], join);
}

/// A sandbox in which `job.so` is the manual's sample at `sample_index`.
fn create_manual_sandbox(sample_index: usize, input: &str) -> Sandbox {
    let page =
        std::fs::read_to_string(resolve_repository_path("docs/writing-jobs-in-c.md")).unwrap();
    let source = page.split("```").filter_map(|block| block.strip_prefix("c\n")).nth(sample_index);
    let sandbox = Sandbox::with_files(&[("job.c", source.unwrap()), ("in", input)]);
    sandbox.compile_c_library("job.c", INCLUDE, "");
    sandbox
}

#[test]
fn the_manuals_table_job_runs() {
    let orders = "city,price,day\n北京,-0.5,2024-02-29\nOslo,,1969-12-31\n北京,19.99,2024-02-01\n";
    let sandbox = create_manual_sandbox(1, orders);
    sandbox.run_c_job("revenue in out").assert_success();
    let expected = "month,city,revenue\n1969-12-01,Oslo,0.00\n2024-02-01,北京,19.49\n";
    assert_eq!(sandbox.run_mrhost("cat out").stdout, expected);
    sandbox.write_file("in", "city,price,day\nOslo,92233720368547758.08,2024-01-01\n");
    sandbox.run_c_job("revenue in large").assert_fails_with(&["ByMonth", "mr_take_i128"]);
}

#[test]
fn the_manuals_job_runs() {
    let sandbox = create_manual_sandbox(0, "Oslo,-3.5\n北京,12\nOslo,8\n");
    sandbox.run_c_job("ranges -Dmapreduce.job.reduces=2 in out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "Oslo\t-3.5\t8.0\n");
    assert_eq!(sandbox.read_file("out/part-r-00001"), "北京\t12.0\t12.0\n");
}

#[test]
fn new_accepts_an_empty_directory_and_rejects_any_other_existing_path() {
    let sandbox = Sandbox::with_files(&[("mine/job.c", "kept")]);
    for existing_path in ["mine", "mine/job.c"] {
        sandbox
            .run_mrhost(&format!("new --c {existing_path}"))
            .assert_fails_with(&[existing_path, "already exists"]);
    }
    assert_eq!(sandbox.read_file("mine/job.c"), "kept");
    std::fs::create_dir(sandbox.resolve_path("empty")).unwrap();
    sandbox.run_mrhost("new --c empty").assert_success();
    assert_eq!(sandbox.list_directory("empty"), ["Makefile", "include", "job.c"]);
}

#[test]
fn a_sum_fails_only_if_its_final_value_does_not_fit() {
    let large = "x,9000000000000000000\n".repeat(3000);
    let sandbox = create_sandbox(&format!("{large}y,5\n{}x,1\n", large.replace(',', ",-")));
    for memory in ["64k", "1g"] {
        let arguments = format!("run -Djob=sum -Dmrhost.memory={memory} in {memory}");
        sandbox.run_c_job(&arguments).assert_success();
        assert_eq!(sandbox.read_file(&format!("{memory}/part-r-00000")), "x\t1\ny\t5\n");
    }
    sandbox.write_file("in", large);
    sandbox.run_c_job("run -Djob=sum in out").assert_fails_with(&["the sum does not fit in i64"]);
}
