//! The driver API: exit codes, file operations and job chains.

use crate::sandbox::Sandbox;

#[test]
fn a_tools_exit_code_is_the_programs() {
    for code in [0, 7, 255] {
        assert_eq!(
            Sandbox::with_files(&[]).run_job("fixtures", &format!("exit {code}")).exit_code,
            code
        );
    }
}

#[test]
fn file_operations_modify_the_users_files() {
    let sandbox = Sandbox::with_files(&[("data/old.txt", "old"), ("data/sub/deep/file", "")]);
    let run = sandbox.run_job("fixtures", "files");
    let expected = [
        "exists before: false",
        "exists after: true",
        "read: second",
        "rename onto a file: false",
        "list: moved.txt Some(6)",
        "list: old.txt Some(3)",
        "list: sub None",
        "delete: true then false",
    ];
    assert_eq!(Vec::from_iter(run.stdout.lines()), expected);
    run.assert_fails_with(&["absent"]);
    assert_eq!(sandbox.list_directory("data"), ["moved.txt", "old.txt"]);
    assert_eq!(sandbox.read_file("data/old.txt"), "old");
}

#[test]
fn chained_jobs_leave_only_the_last_output() {
    let sandbox = Sandbox::with_files(&[("in", "b\na\nb\n"), ("scratch/kept", "")]);
    let run = sandbox.run_job("fixtures", "chain -Dmrhost.tmp.dir=scratch in out");
    assert_eq!(run.assert_success().stderr.matches("succeeded").count(), 3);
    assert_eq!(sandbox.read_file("out/part-r-00000"), "a\t1\nb\t2\n");
    assert_eq!(sandbox.list_directory(""), ["in", "out", "scratch"]);
    assert_eq!(sandbox.list_directory("scratch"), ["kept"]);
}

#[test]
fn a_chain_that_fails_at_its_end_leaves_nothing() {
    let run =
        Sandbox::with_files(&[("in", "a")]).run_job("fixtures", "chain -Dfault.in=reduce in out");
    assert_eq!(run.stderr.matches("succeeded").count(), 2);
    run.assert_fails_with(&["planned fault in reduce"]);
}

#[test]
fn options_for_input_and_output_apply_to_the_ends_of_a_chain() {
    let sandbox = Sandbox::with_files(&[]);
    sandbox.write_file("in", b"\xc9\xbd \xc9\xbd");
    let options = "-Dmrhost.input.encoding=gbk -Dmapreduce.output.fileoutputformat.compress=true";
    sandbox.run_job("examples", &format!("grep {options} in out 山")).assert_success();
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "part-r-00000.deflate"]);
    assert_eq!(sandbox.run_mrhost("cat out").stdout, "2\t山\n");
}

#[test]
fn a_side_file_may_have_a_hash_in_its_name() {
    let files = [("in", "a\n"), ("s", "wrong"), ("s#note", "other"), ("note", "right")];
    let sandbox = Sandbox::with_files(&files);
    sandbox.write_file("pack/deep/note", "two");
    sandbox.run_job("fixtures", "side -files s%23note,note,pack in out").assert_success();
    assert_eq!(sandbox.run_mrhost("cat out").stdout, "a\tright and two\n");
}
