//! Submitting from an author's own program, into which the library is linked.

use std::process::Command;
use std::{env, fs};

use crate::artifacts;
use crate::case::{Case, STRIPPED_HOST, YARN};

#[path = "../../plugins/wordcount/src/lib.rs"]
mod wordcount;

/// Set in the test's child process, which is the author's program and has `mrhost` on its PATH.
const ARGUMENTS: &str = "LINKED_ARGUMENTS";

#[test]
fn two_settings_send_a_linked_tool_to_the_cluster() {
    if let Ok(arguments) = env::var(ARGUMENTS) {
        return assert_eq!(mrhost::run(wordcount::mrhost_library, arguments.lines()), 0);
    }
    let case = Case::new("linked");
    case.write_file("in", "pear fig\npear\n");
    fs::hard_link(&*STRIPPED_HOST, case.resolve_local_path("mrhost")).unwrap();
    let jar = format!("-Dmapreduce.job.jar={}", artifacts::get_library_path("wordcount").display());
    let arguments = ["wordcount", YARN, &jar, &case.resolve_uri("in"), &case.resolve_uri("out")];

    let mut program = Command::new(env::current_exe().unwrap());
    program.arg("two_settings_send").env(ARGUMENTS, arguments.join("\n"));
    program.env(
        "PATH",
        format!("{}:{}", case.resolve_local_path("").display(), env::var("PATH").unwrap()),
    );
    case.run_command(&mut program).assert_success(&["yarn runner"]);
    assert_eq!(case.read_tree("out")["part-r-00000"], r"fig\t1\npear\t2\n");
}
