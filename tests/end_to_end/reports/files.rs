//! `--report`, as JSON.

use serde_json::{Value, json};

use super::generate_skewed_input;
use crate::sandbox::Sandbox;

fn run_with_report(sandbox: &Sandbox, package: &str, arguments: &str) -> Value {
    let run = sandbox.run_job_with_flag("--report=r.json", package, arguments);
    let report: Value = serde_json::from_str(&sandbox.read_file("r.json")).unwrap();
    assert_eq!(report["exit_code"], run.exit_code, "{}", run.stderr);
    report
}

fn get_column<'a>(rows: &'a Value, field: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[field]).collect()
}

#[test]
fn a_report_has_the_jobs_metrics_and_no_secrets() {
    let sandbox = Sandbox::with_files(&[("in", &generate_skewed_input("sesame"))]);
    let options =
        "-Ddb.password=${part}! -Dpart=sesame -Dpin.secret=1 -Durl=a:sesame@b -Dmrhost.threads=1";
    let report =
        run_with_report(&sandbox, "wordcount", &format!("wordcount-by-length {options} in out"));
    assert!(!sandbox.read_file("r.json").contains("sesame"));
    assert_eq!(report["status"], "succeeded");

    let job = &report["jobs"][0];
    assert_eq!(get_column(&job["phases"], "phase"), ["plan", "map", "reduce", "commit"]);
    assert_eq!(job["threads"][0][0]["phase"], "map");
    assert!(job["writing_seconds"].as_f64().unwrap() > 0.0);
    let partitions =
        json!([{"groups": 1, "records": 10_000}, {"groups": 10_000, "records": 10_000}]);
    assert_eq!(job["partitions"], partitions);
    assert_eq!(job["heaviest_keys"], json!([{"key": "\"<redacted>\"", "records": 10_000}]));
    assert_eq!(job["counters"][0]["name"], "Map input records");
    assert_eq!(job["counters"][0]["total"], 10_000);
    assert_eq!(job["settings"]["mrhost.threads"], "1");
    assert_eq!(job["settings"]["pin.secret"], "<redacted>");
}

#[test]
fn values_from_a_file_are_shown_only_for_known_keys() {
    let site = "<configuration><property name='vendor.login' value='sesame'/>\
                <property name='top.k' value='1'/>\
                <property name='mapred.reduce.tasks' value='2'/></configuration>";
    let sandbox = Sandbox::with_files(&[("in", "a\n"), ("site.xml", site)]);
    let options = "-conf site.xml -Dtop.k=3 -Dapi.key=sesame1 -Ddb.url=jdbc:db?password=sesame2";
    let report = run_with_report(&sandbox, "wordcount", &format!("wordcount {options} in out"));
    assert!(!sandbox.read_file("r.json").contains("sesame"));
    let values = ["vendor.login", "top.k", "mapreduce.job.reduces", "db.url"]
        .map(|key| &report["jobs"][0]["settings"][key]);
    assert_eq!(values, ["<from a file>", "3", "2", "<redacted>"]);
}

#[test]
fn hot_keys_are_counted_exactly() {
    // Distinct values make a group span batches, and equal ones make it a single item.
    let group = |key: usize| {
        let values = (0..key * 300).map(move |index| if key.is_multiple_of(2) { index } else { 0 });
        values.map(move |value| format!("{key} {value}\n"))
    };
    let small_groups = (100..3000).map(|key| format!("{key} 1\n"));
    let sandbox = Sandbox::with_files(&[(
        "in",
        &String::from_iter((1..=15).flat_map(group).chain(small_groups)),
    )]);
    let report = run_with_report(&sandbox, "examples", "secondarysort in out");
    let expected = Vec::from_iter((6..=15).rev().map(|key| json!(key * 300)));
    assert_eq!(
        get_column(&report["jobs"][0]["heaviest_keys"], "records"),
        Vec::from_iter(&expected)
    );
}

#[test]
fn a_chain_has_an_entry_for_each_job() {
    let report =
        run_with_report(&Sandbox::with_files(&[("in", "a\n")]), "examples", "grep in out a");
    assert_eq!(get_column(&report["jobs"], "name"), ["grep-count", "grep-rank"]);
}

#[test]
fn every_kind_of_failure_replaces_the_earlier_report() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    for (arguments, json_pointer, expected_substring) in [
        ("faulty -Dfault.in=reduce -Dfault.kind=error in out", "/jobs/0/error", "planned fault"),
        ("faulty -Dfault.in=map -Dfault.kind=segfault in out", "/error", "map task 0"),
        ("faulty missing out", "/jobs/0/error", "`missing`"),
        ("nothing", "/error", "No such tool"),
    ] {
        let report = run_with_report(&sandbox, "fixtures", arguments);
        assert_eq!(report["status"], "failed");
        let error = report.pointer(json_pointer).and_then(Value::as_str);
        assert!(error.is_some_and(|error| error.contains(expected_substring)), "{report:#}");
    }
}

#[test]
fn after_a_crash_a_report_has_the_earlier_jobs_and_the_settings_of_the_last() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    let crash_arguments = "chain -Dfault.in=reduce -Dfault.kind=segfault in out";
    let jobs = &run_with_report(&sandbox, "fixtures", crash_arguments)["jobs"];
    assert_eq!(get_column(jobs, "status"), ["succeeded", "succeeded", "unfinished"]);
    assert_eq!(jobs[2]["settings"]["fault.kind"], "segfault");
    assert_eq!(run_with_report(&sandbox, "fixtures", "nothing")["jobs"], json!([]));

    assert_eq!(
        sandbox.run_job_with_flag("--report=r.html", "fixtures", crash_arguments).exit_code,
        1
    );
    let page = sandbox.read_file("r.html");
    assert!(page.contains("in reducer `") && page.matches("<h2>Job").count() == 3, "{page}");
}

#[test]
#[cfg(unix)]
fn a_report_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with_files(&[("in", "a\n"), ("r.json", "")]);
    std::fs::set_permissions(sandbox.resolve_path("r.json"), PermissionsExt::from_mode(0o600))
        .unwrap();
    run_with_report(&sandbox, "wordcount", "wordcount in out");
    assert_eq!(
        sandbox.resolve_path("r.json").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_second_report_of_one_format_is_rejected() {
    let run = Sandbox::with_files(&[]).run_mrhost("run --report x.json --report y.json lib tool");
    run.assert_fails_with(&["one .json and one .html"]);
}

#[test]
fn an_invalid_path_is_rejected_before_the_job() {
    let sandbox = Sandbox::with_files(&[("in.json", "{\"mine\": 1}\n")]);
    for (path, expected_substring) in
        [("in.json", "is not a report"), ("r.txt", ".json or .html"), ("no/r.html", "cannot write")]
    {
        let run = sandbox.run_job_with_flag(
            &format!("--report={path}"),
            "wordcount",
            "wordcount in.json out",
        );
        assert!(run.exit_code != 0 && run.stderr.contains(expected_substring), "{}", run.stderr);
        assert_eq!(sandbox.list_directory(""), ["in.json"]);
    }
    assert_eq!(sandbox.read_file("in.json"), "{\"mine\": 1}\n");
}

#[test]
fn a_report_never_counts_as_input() {
    let sandbox = Sandbox::with_files(&[("in/a", "a\n")]);
    sandbox
        .run_job_with_flag("--report=in/r.json", "wordcount", "wordcount in out")
        .assert_fails_with(&["among the inputs"]);
}
