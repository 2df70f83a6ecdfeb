//! The `unsafe` code of the ABI and the engine, as the examples use it.

use super::child_process::wrap_command;
use crate::examples::{self, EXAMPLES};

const MEMCHECK: [&str; 6] = [
    "valgrind",
    "--quiet",
    "--error-exitcode=99",
    "--leak-check=full",
    "--errors-for-leak-kinds=definite",
    "--show-leak-kinds=definite",
];

/// Every other example gets so little memory that it spills.
#[test]
#[cfg_attr(feature = "quick", ignore = "needs valgrind")]
fn memcheck_finds_nothing_in_any_example() {
    let sandbox = examples::create_inputs(1500);
    for ((package, arguments), memory) in EXAMPLES.iter().zip(["64k", "64m"].iter().cycle()) {
        let options = "-Dmrhost.threads=2 -Dmrhost.memory";
        let command =
            sandbox.create_job_command(package, &format!("{arguments} {options}={memory}"));
        let run = sandbox.run_command(&mut wrap_command(&sandbox, &MEMCHECK, &command));
        assert!(!run.assert_success().stderr.contains("=="), "{arguments}\n{}", run.stderr);
        std::fs::remove_dir_all(sandbox.resolve_path("out")).unwrap();
    }
}
