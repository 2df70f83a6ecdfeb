//! Groups and sums whose records are in different containers.

use crate::case::{Case, UBER, YARN};

const REDUCER_OPTIONS: &str = "-Dmapreduce.job.reduces=2 -Dmapreduce.reduce.maxattempts=1";

fn create_case(name: &str) -> Case {
    let case = Case::new(name);
    case.write_file("in/1", "a\t1e308\na\t1e308\na\t0.1\nbb\t0.1\n");
    case.write_file("in/2", "a\t-1e308\na\t-1e308\nbb\t0.2\nbb\t0.3\nd\t1\n");
    case
}

#[test]
fn keys_that_the_default_hash_separates_are_grouped_as_in_a_local_run() {
    let case = create_case("hashed-group");
    let run = case.compare_runners(
        "fixtures",
        &format!("incorrect default-partitioner {REDUCER_OPTIONS} in OUT"),
    );
    run.assert_success(&["the default partitioner sends one group to two reducers"]);
    assert_eq!(String::from_iter(case.read_tree("yarn").into_values()), "a\\t6.0\\nbb\\t3.0\\n");
}

#[test]
fn a_partitioner_that_splits_a_group_fails_the_job() {
    let line = format!("incorrect split-group {YARN} {REDUCER_OPTIONS} in out");
    let run = create_case("split-group").run_job("fixtures", &line);
    run.assert_fails_with(&[r#"key "a" to reducer 1, and key "d" to reducer 0"#]);
}

#[test]
fn a_sum_of_floats_is_exact_across_map_tasks() {
    let case = create_case("exact-sum");
    let line = format!("incorrect exact-sum {YARN} {UBER} -Dmrhost.yarn.bundle.size=1 in out");
    case.run_job("fixtures", &line).assert_success(&["yarn runner"]);
    assert_eq!(
        String::from_iter(case.read_tree("out").into_values()),
        "a\\t0.1\\nbb\\t0.6\\nd\\t1.0\\n"
    );
}
