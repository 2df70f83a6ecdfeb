//! `--overwrite` replaces a job's output, and nothing else.

use crate::sandbox::Sandbox;

fn create_sandbox_with_old_output() -> Sandbox {
    Sandbox::with_files(&[("in", "new\n"), ("out/_SUCCESS", ""), ("out/part-r-00007", "old\n")])
}

#[test]
fn the_flag_or_the_key_replaces_or_creates_an_output() {
    let sandbox = create_sandbox_with_old_output();
    sandbox.run_job("wordcount", "wordcount in out").assert_fails_with(&["exists", "--overwrite"]);
    sandbox.run_job_with_flag("--overwrite", "wordcount", "wordcount in out").assert_success();
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "part-r-00000"]);
    for output in ["out", "first"] {
        let arguments = format!("wordcount -Dmrhost.output.overwrite=true in {output}");
        sandbox.run_job("wordcount", &arguments).assert_success();
        assert_eq!(sandbox.read_file(&format!("{output}/part-r-00000")), "new\t1\n");
    }
    assert_eq!(sandbox.list_directory(""), ["first", "in", "out"]);
}

#[test]
fn a_failure_or_a_crash_leaves_the_old_output() {
    let sandbox = create_sandbox_with_old_output();
    for kind in ["error", "segfault"] {
        let arguments = format!("faulty -Dfault.in=end -Dfault.kind={kind} in out");
        sandbox
            .run_job_with_flag("--overwrite", "fixtures", &arguments)
            .assert_fails_with(&["output format"]);
        assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "part-r-00007"]);
    }
}

#[test]
fn a_users_file_in_a_jobs_output_is_not_lost() {
    for name in ["notes.txt", "part-r-00007.xlsx", "charts/a.png", ".mine"] {
        let (sandbox, path) = (create_sandbox_with_old_output(), format!("out/{name}"));
        sandbox.write_file(&path, "mine");
        let run = sandbox.run_job_with_flag("--overwrite", "wordcount", "wordcount in out");
        run.assert_fails_with(&[name.rsplit('/').next().unwrap(), "move or remove"]);
        assert_eq!(sandbox.read_file(&path), "mine");
    }
}

#[test]
fn an_output_in_the_jobs_own_format_and_any_codec_is_replaced() {
    let sandbox = Sandbox::with_files(&[("in", ">a\nACGT\n"), ("out/part-r-00000.json.gz", "")]);
    sandbox.write_file("out/_SUCCESS", "");
    sandbox.run_job_with_flag("--overwrite", "examples", "fasta in out").assert_success();
    assert!(!sandbox.resolve_path("out/part-r-00000.json.gz").exists());
}

#[test]
fn a_path_that_is_not_a_job_output_or_contains_an_input_is_rejected() {
    let sandbox = create_sandbox_with_old_output();
    sandbox.write_file("thesis/1.tex", "years of work");
    sandbox.write_file("scans/page-r-20240101.pdf", "");
    sandbox.write_file("out/job.xml", "<configuration/>");
    sandbox.write_file("_SUCCESS", "");
    for (package, arguments, expected_substring) in [
        ("wordcount", "wordcount in scans", "not a job's output"),
        ("wordcount", "wordcount -conf out/job.xml in out", "holds the input"),
        ("wordcount", "wordcount in out --overwrite", "flags go before the library"),
        ("wordcount", "wordcount in thesis", "not a job's output"),
        ("wordcount", "wordcount out in", "is a file"),
        ("wordcount", "wordcount in .", "current directory"),
        ("wordcount", "wordcount out out", "holds the input"),
        ("wordcount", "wordcount in,o*/part* out", "holds the input"),
        ("wordcount", "wordcount -files out/part-r-00007 in out", "holds the input"),
        // Only the first of its jobs reads the input, and only the last writes the output.
        ("fixtures", "chain out out", "holds the input"),
    ] {
        sandbox
            .run_job_with_flag("--overwrite", package, arguments)
            .assert_fails_with(&[expected_substring]);
    }
    assert_eq!(sandbox.read_file("out/part-r-00007"), "old\n");
    assert_eq!(sandbox.read_file("thesis/1.tex"), "years of work");
}

#[test]
fn a_directory_without_a_success_marker_is_kept_unless_the_job_writes_none() {
    let no_marker = "-Dmapreduce.fileoutputcommitter.marksuccessfuljobs=false";
    for name in ["invoice-r-20240", "invoice-r-00001", "dt=1/part-00000", "dt=1/part-r-00000"] {
        let sandbox = Sandbox::with_files(&[("in", "a\n"), (&format!("out/{name}"), "mine")]);
        for option in ["", no_marker] {
            let run = sandbox.run_job_with_flag(
                "--overwrite",
                "wordcount",
                &format!("wordcount {option} in out"),
            );
            run.assert_fails_with(&["`out`", "not a job's output"]);
        }
        assert_eq!(sandbox.read_file(&format!("out/{name}")), "mine");
    }
    for (package, tool) in [("wordcount", "wordcount"), ("examples", "route")] {
        let sandbox = Sandbox::with_files(&[]);
        for word in ["old", "new"] {
            sandbox.write_file("in", format!("key {word}\n"));
            sandbox
                .run_job_with_flag("--overwrite", package, &format!("{tool} {no_marker} in out"))
                .assert_success();
        }
        let run = sandbox
            .run_mrhost("cat -Dmapreduce.input.fileinputformat.input.dir.recursive=true out");
        assert!(run.stdout.contains("new") && !run.stdout.contains("old"), "{}", run.stdout);
    }
}

#[test]
#[cfg(unix)]
fn the_replacement_is_no_more_accessible_than_the_old_output() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::with_files(&[("in", "a 1\nb 2\n")]);
    sandbox.run_job("examples", "route in out").assert_success();
    let part_name = sandbox.list_directory("out/a").remove(0);
    let get_part = |directory| format!("out/{directory}/{part_name}");
    let old_modes = [
        ("out".into(), 0o700),
        ("out/a".into(), 0o750),
        ("out/b".into(), 0o711),
        (get_part("a"), 0o640),
        (get_part("b"), 0o604),
    ];
    for (path, mode) in &old_modes {
        fs::set_permissions(sandbox.resolve_path(path), PermissionsExt::from_mode(*mode)).unwrap();
    }
    sandbox.write_file("in", "a 1\nb 2\nc 3\n");
    sandbox.run_job_with_flag("--overwrite", "examples", "route in out").assert_success();
    let added_modes = [("out/c".into(), 0o710), (get_part("c"), 0o600)];
    for (path, expected) in old_modes.iter().chain(&added_modes) {
        let mode = sandbox.resolve_path(path).metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, *expected, "{path}");
    }
}
