//! Hints on user errors that do not fail a job.

use crate::sandbox::Sandbox;

fn collect_hints(package: &str, arguments: &str) -> Vec<String> {
    let run = Sandbox::with_files(&[("in", "a\n")]).run_job(package, arguments);
    run.stderr.lines().filter_map(|line| line.strip_prefix("hint: ")).map(Into::into).collect()
}

#[test]
fn keys_that_were_read_get_no_hint() {
    let options = "-Dmapred.reduce.tasks=${n} -Dn=2 -Dmapreduce.job.queuename=q -Dmrhost.memory=1m";
    assert_eq!(collect_hints("wordcount", &format!("wordcount {options} in out")), [""; 0]);
}

#[test]
fn a_misspelled_known_key_gets_a_hint_even_if_the_job_fails() {
    let expected =
        "-Dmapreduce.job.reducers is not a known key; did you mean mapreduce.job.reduces?";
    for input in ["in", "missing"] {
        let arguments = format!("wordcount -Dmapreduce.job.reducers=2 -Dother=1 {input} out");
        let other_hint = (input == "in").then_some("nothing read -Dother");
        assert_eq!(
            collect_hints("wordcount", &arguments),
            Vec::from_iter([expected].into_iter().chain(other_hint))
        );
    }
}

#[test]
fn a_misspelled_key_of_the_tool_gets_a_hint() {
    let hints = collect_hints("fixtures", "faulty -Dfault.inn=map -Ddb.password=hidden in out");
    assert!(
        hints.contains(&"nothing read -Dfault.inn; did you mean fault.in?".into()),
        "{hints:?}"
    );
    assert!(hints.contains(&"nothing read -Ddb.password".into()), "{hints:?}");
}

#[test]
fn a_partitioner_with_one_reducer_gets_a_hint() {
    let hints = collect_hints("fixtures", "invalid-partition -Dmapreduce.job.reduces=1 in out");
    assert!(
        matches!(&hints[..], [hint] if hint.contains("OutOfRange` is not called")),
        "{hints:?}"
    );
}

#[test]
fn a_misspelled_tool_name_gets_a_suggestion() {
    let sandbox = Sandbox::with_files(&[]);
    let stderr = sandbox.run_job("wordcount", "WordCont in out").stderr;
    assert!(stderr.contains("No such tool: WordCont\nDid you mean wordcount?"), "{stderr}");
    assert!(!sandbox.run_job("wordcount", "sort in out").stderr.contains("Did you mean"));
}
