//! Failing or killing the commit of partitions at every step. `strace` injects the faults.

use std::fs;

use super::child_process::{list_staging_directories, wrap_command};
use crate::artifacts::get_library_path;
use crate::sandbox::Sandbox;

const OLD_VALUES: &str = "kept\t\nold\t\n";
const NEW_VALUES: &str = "added\t\nkept\t\nnew\t\n";

/// Returns whether the fault was injected, and whether the job reported its commit.
fn run_with_fault(sandbox: &Sandbox, syscalls: &str, fault: &str) -> (bool, bool) {
    let (flags, arguments) = (
        ["--single-process", "--overwrite"],
        "pairs -Dmrhost.output.partition.columns=key new out",
    );
    let job =
        sandbox.create_job_command_with_flags(&flags, get_library_path("examples"), arguments);
    let options = [format!("--trace={syscalls}"), format!("--inject={syscalls}:{fault}")];
    let mut command =
        wrap_command(sandbox, &["strace", "-f", "-qq", &options[0], &options[1]], &job);
    let output = command.output().expect("this test needs strace, which tests/run installs");
    let stderr = String::from_utf8(output.stderr).unwrap();
    let is_injected = stderr.contains("(INJECTED)") || stderr.contains("killed by SIGKILL");
    (is_injected, output.status.success() || stderr.contains("is complete, but"))
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs strace")]
fn a_reader_gets_all_old_or_all_new_partitions_after_any_fault() {
    for (syscalls, fault) in [
        ("renameat2", "signal=KILL"),
        ("?rename,?renameat", "signal=KILL"),
        ("?unlink,unlinkat", "signal=KILL"),
        ("renameat2", "error=EIO"),
        ("fsync", "error=EIO"),
    ] {
        for call_number in 1.. {
            let sandbox = Sandbox::with_files(&[
                ("new", "2\tnew\n3\tadded\n"),
                ("out/_SUCCESS", ""),
                ("out/_partitioning", "TextOutputFormat by key\n"),
                ("out/key=1/part-r-00000", "kept\n"),
                ("out/key=2/part-r-00001", "old\n"),
            ]);
            let fault = format!("{fault}:when={call_number}");
            let (is_injected, is_committed) = run_with_fault(&sandbox, syscalls, &fault);
            fs::remove_file(sandbox.resolve_path("new")).unwrap();

            sandbox.run_job("examples", "pairs out copy").assert_success();
            let values = sandbox.read_file("copy/part-r-00000");
            let may_be_new = is_committed || fault.contains("KILL");
            assert!(
                may_be_new && values == NEW_VALUES || !is_committed && values == OLD_VALUES,
                "{syscalls}:{fault}\n{values}"
            );
            assert_eq!(sandbox.list_directory("out")[..2], ["_SUCCESS", "_partitioning"]);
            assert_eq!(list_staging_directories(&sandbox), [""; 0], "{syscalls}:{fault}");
            if !is_injected {
                assert!(
                    is_committed && (call_number > 1 || syscalls.starts_with('?')),
                    "{syscalls}"
                );
                break;
            }
        }
    }
}
