//! A table's bad rows, in a directory of their own.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const OUTPUT: &str = "-Dmrhost.table.bad.output=bad";
const LIMIT: &str = "-Dmrhost.table.bad.limit";
const SPLIT_SIZE: &str = "-Dmapreduce.input.fileinputformat.split.maxsize";
const FIRST_PART: &str = "bad/part-m-00000.jsonl";

/// Each row whose index is a multiple of `bad_row_interval` has the cell `x<index>`.
fn generate_table(row_count: usize, bad_row_interval: usize) -> String {
    let rows = (1..=row_count).map(|index| match index % bad_row_interval {
        0 => format!("k,x{index}\n"),
        _ => "k,1\n".into(),
    });
    "key,count\n".to_owned() + &String::from_iter(rows)
}

fn create_sandbox() -> Sandbox {
    Sandbox::with_files(&[
        ("a.csv", &generate_table(12_000, 1000)),
        ("b.csv", "key,count\nb,2\nb,two\n"),
        ("c.csv", "key,count\nc,3,4\nc,3\n"),
        ("good.csv", "key,count\ng,1\n"),
    ])
}

fn read_field(sandbox: &Sandbox, path: &str, field: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str::<Value>(line).unwrap()[field].take();
    sandbox.read_file(path).lines().map(parse).collect()
}

#[test]
fn each_job_of_a_chain_writes_its_bad_rows_once_and_in_input_order() {
    let sandbox = create_sandbox();
    let mut expected_texts = Vec::from_iter((1..=12).map(|index| format!("k,x{index}000")));
    expected_texts.push("b,two".into());
    let mut parts = Vec::new();
    for options in ["-Dmrhost.threads=1", "-Dmrhost.threads=3", &format!("{SPLIT_SIZE}=5000")] {
        let line = format!("table-chain {OUTPUT} {LIMIT}=13 {options} a.csv b.csv c.csv out");
        let run = sandbox.run_job_with_flag("--overwrite", "fixtures", &line);
        let stderr = &run.assert_success().stderr;
        assert!(
            stderr.contains("Bad rows=13\n") && stderr.contains("rejected 13 bad rows"),
            "{stderr}"
        );
        assert!(stderr.contains("rejected 1 bad row; see `bad/part-m-00001.jsonl`"), "{stderr}");
        assert_eq!(sandbox.read_file("out/part-r-00000"), "b\t2\nc\t3\nk\t11988\n");
        assert_eq!(read_field(&sandbox, FIRST_PART, "text"), expected_texts);
        assert_eq!(read_field(&sandbox, "bad/part-m-00001.jsonl", "text"), ["c,3,4"]);
        parts.push(sandbox.read_file(FIRST_PART));
    }
    assert!(parts.iter().all(|part| *part == parts[0]));
    let last: Value = serde_json::from_str(parts[0].lines().last().unwrap()).unwrap();
    assert_eq!((&last["byte"], &last["row"]), (&json!(14), &Value::Null));
    assert!(last["file"].as_str().unwrap().ends_with("b.csv"), "{last}");
    assert!(last["cause"].as_str().unwrap().contains("count"), "{last}");
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "part-r-00000"]);
}

#[test]
fn exceeding_the_limit_names_the_first_bad_row_and_leaves_nothing() {
    let sandbox = create_sandbox();
    for options in [format!("{LIMIT}=12 -Dmrhost.threads=3"), format!("{LIMIT}=0")] {
        let line = format!("table-chain {OUTPUT} {options} a.csv b.csv c.csv out");
        let limit = options[2..].split(' ').next().unwrap();
        sandbox.run_job("fixtures", &line).assert_fails_with(&[
            limit,
            "a.csv` at line 1001",
            "x1000",
        ]);
    }
}

#[test]
fn a_chain_that_fails_later_keeps_the_previous_bad_rows() {
    let sandbox = create_sandbox();
    let run = |inputs: &str| {
        let line = format!("table-chain {OUTPUT} {LIMIT}=1 {inputs} out");
        sandbox.run_job_with_flag("--overwrite", "fixtures", &line)
    };
    assert_eq!(run("c.csv good.csv a.csv").exit_code, 1);
    assert!(!sandbox.resolve_path("bad").exists());
    run("b.csv good.csv good.csv").assert_success();
    assert_eq!(run("c.csv good.csv a.csv").exit_code, 1);
    assert_eq!(read_field(&sandbox, FIRST_PART, "text"), ["b,two"]);
    run("good.csv good.csv good.csv").assert_success();
    assert_eq!(sandbox.list_directory("bad"), ["_SUCCESS"]);
}

#[test]
fn a_tool_with_only_temporary_outputs_commits_its_bad_rows_when_it_succeeds() {
    let sandbox = create_sandbox();
    sandbox.run_job("fixtures", "table-validation a.csv bad").assert_fails_with(&["bad.limit=1"]);
    sandbox.run_job("fixtures", "table-validation b.csv bad").assert_success();
    assert_eq!(read_field(&sandbox, FIRST_PART, "text"), ["b,two"]);
}

#[test]
fn a_wrongly_guessed_row_boundary_rejects_no_rows() {
    let sandbox = create_sandbox();
    // The lines of this cell look like bad rows.
    sandbox.write_file(
        "cell.csv",
        format!("key,count,note\nk,y,z\nk,1,\"{}\"\n", "k,x,z\n".repeat(20_000)),
    );
    for limit in [1, 100_000] {
        let options = format!("{OUTPUT} {LIMIT}={limit} {SPLIT_SIZE}=10000 -Dmrhost.threads=3");
        let line = format!("table-chain {options} good.csv good.csv cell.csv out");
        let run = sandbox.run_job_with_flag("--overwrite", "fixtures", &line);
        assert!(run.assert_success().stderr.contains("again with undivided files"));
        assert_eq!(read_field(&sandbox, FIRST_PART, "text"), ["k,y,z"]);
    }
}

#[test]
fn a_row_that_is_not_utf8_is_also_stored_exactly() {
    let sandbox = create_sandbox();
    sandbox.write_file("in.csv", b"key,count\na,1\nk,\xff\n");
    sandbox
        .run_job("fixtures", &format!("table-chain {OUTPUT} good.csv good.csv in.csv out"))
        .assert_success();
    assert_eq!(read_field(&sandbox, FIRST_PART, "base64"), ["ayz/"]);
}

#[test]
fn positions_in_an_encoded_file_do_not_depend_on_its_splits() {
    let sandbox = create_sandbox();
    sandbox.write_file(
        "gbk.csv",
        [&b"key,count\n"[..], &b"\xc9\xbd,1\n".repeat(2000), b"k,x\n"].concat(),
    );
    let options = format!("{OUTPUT} -Dmrhost.input.encoding=gbk {SPLIT_SIZE}=1000");
    sandbox
        .run_job("fixtures", &format!("table-chain {options} good.csv good.csv gbk.csv out"))
        .assert_success();
    assert_eq!(read_field(&sandbox, FIRST_PART, "byte"), [10 + 2000 * "山,1\n".len()]);
}

#[test]
fn a_check_applies_the_limit_to_its_sample_and_writes_nothing() {
    let sandbox = create_sandbox();
    let check = |limit: u64| {
        let line = format!("table-chain {OUTPUT} {LIMIT}={limit} b.csv c.csv good.csv out");
        sandbox.run_job_with_flag("--check", "fixtures", &line)
    };
    assert!(check(2).assert_success().stderr.contains("rejected 2 bad rows of the sample"));
    assert!(!sandbox.resolve_path("bad").exists());
    check(1).assert_fails_with(&["bad.limit=1", "b.csv` at line 3"]);
    sandbox.write_file("bad/notes", "");
    check(2).assert_fails_with(&["`bad` already exists"]);
}

#[test]
fn invalid_settings_are_rejected() {
    let sandbox = create_sandbox();
    for (options, expected) in [
        (format!("{LIMIT}=5"), "set mrhost.table.bad.output too"),
        ("-Dmrhost.table.bad.output=out/bad".into(), "overlaps the job's output"),
        ("-Dmrhost.table.bad.output=b.csv".into(), "`b.csv` already exists"),
    ] {
        let line = format!("table-chain {options} good.csv good.csv good.csv out");
        sandbox.run_job("fixtures", &line).assert_fails_with(&[expected]);
    }
}
