//! The summary of a job, and log levels.

use super::generate_skewed_input;
use crate::sandbox::Sandbox;

#[test]
fn the_summary_names_phases_spills_and_skew() {
    let sandbox = Sandbox::with_files(&[("in", &generate_skewed_input("the"))]);
    let run = sandbox.run_job("wordcount", "wordcount-by-length -Dmrhost.memory=64k in out");
    for expected_substring in [
        "  Time: plan ",
        " s, commit ",
        "at peak, a budget of 64.00 KiB, ",
        "KiB spilled",
        "  Skew: partition 1 has 20,000 records, 2.0 times the mean",
        "  Hot keys: \"the\" 50% of the records",
    ] {
        assert!(
            run.assert_success().stderr.contains(expected_substring),
            "no {expected_substring:?} in: {}",
            run.stderr
        );
    }
}

#[test]
fn a_balanced_job_reports_no_skew() {
    let lines = String::from_iter((0..20_000).map(|index| format!("{index}\n")));
    let run = Sandbox::with_files(&[("in", &lines)])
        .run_job("wordcount", "wordcount -Dmapreduce.job.reduces=3 in out");
    assert!(run.assert_success().stderr.contains("nothing spilled"), "{}", run.stderr);
    assert!(!run.stderr.contains("Skew") && !run.stderr.contains("Hot keys"), "{}", run.stderr);
}

#[test]
fn quiet_leaves_warnings_and_stdout_and_verbose_adds_details() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    let quiet =
        sandbox.run_job_with_flag("-q", "fixtures", "lifecycle -Dwho=you -Dunread=1 in quiet");
    assert_eq!(quiet.stderr.trim_end(), "[WARN fixtures::lifecycle] a warning from reducer 0");
    assert_eq!(quiet.stdout, "the mapper says hello you\nthe tool saw 1 map calls\n");

    let verbose = sandbox.run_job_with_flag("-v", "fixtures", "lifecycle -Dwho=you in verbose");
    assert!(verbose.stderr.contains("a detail from the reducer"), "{}", verbose.stderr);
    assert!(verbose.stderr.contains("2 bytes in 1 splits"), "{}", verbose.stderr);
    assert_eq!(verbose.stdout, quiet.stdout);
}
