//! Jobs that the YARN runner rejects, without leaving any files.

use std::fs;
use std::net::TcpListener;

use crate::artifacts;
use crate::case::{Case, STRIPPED_HOST, UBER, YARN};

#[track_caller]
fn assert_rejected(case: &Case, options: &str, expected_substrings: &[&str]) {
    case.write_file("in", "some words\n");
    let single_attempt = "-Dmapreduce.map.maxattempts=1";
    let run = case.run_job(
        "wordcount",
        &format!("wordcount {YARN} {UBER} {single_attempt} {options} in new/out"),
    );
    run.assert_fails_with(expected_substrings);
    assert_eq!(case.list_directory("."), ["in"]);
}

#[test]
fn an_unknown_queue_is_named() {
    let queue = "-Dmapreduce.job.queuename=root.absent";
    assert_rejected(&Case::new("queue"), queue, &["unknown queue", "root.absent"]);
}

#[test]
fn a_resource_manager_that_is_down_is_not_waited_for() {
    let closed_address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let expected_substrings =
        ["cannot reach the ResourceManager", &closed_address.port().to_string()];
    assert_rejected(&Case::new("down"), &format!("-jt {closed_address}"), &expected_substrings);
}

#[test]
fn containers_must_fit_the_engine_and_the_nodes() {
    let case = Case::new("sizes");
    assert_rejected(&case, "-Dmapreduce.map.memory.mb=200", &["200 for mapreduce.map.memory.mb"]);
    let huge = "-Dmapreduce.map.memory.mb=900000";
    assert_rejected(&case, huge, &["900000", "more than the supported max"]);
}

#[test]
fn builds_that_the_nodes_cannot_run_are_named() {
    let case = Case::new("builds");
    let [host, library] = [&STRIPPED_HOST, artifacts::get_library_path("wordcount")]
        .map(|path| fs::read(path).unwrap());
    for (name, mut program) in [("s390x-host", host.clone()), ("s390x-library", library)] {
        program[18] = 22;
        case.write_local_file(name, program);
    }
    let foreign_library = "-Dmapreduce.job.jar=s390x-library";
    assert_rejected(&case, foreign_library, &["built for Linux on s390x", "mapreduce.job.jar"]);
    let both = format!("{foreign_library} -Dmrhost.yarn.host=s390x-host");
    assert_rejected(&case, &both, &["another processor than this node's"]);

    let mut future_host = host;
    let version_offset = future_host.windows(8).position(|bytes| bytes == b"GLIBC_2.").unwrap();
    future_host[version_offset + 6] = b'9';
    case.write_local_file("future-host", future_host);
    let expected_substrings = ["GLIBC_9.", "glibc is older", "mrhost.yarn.host"];
    assert_rejected(&case, "-Dmrhost.yarn.host=future-host", &expected_substrings);
}
