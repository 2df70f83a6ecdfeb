//! Windows path syntaxes, and the shells' parsing of a command line.

use std::fs;

use crate::artifacts;
use crate::sandbox::{CommandResult, Sandbox};

fn create_sandbox() -> Sandbox {
    Sandbox::with_files(&[("我的 文档/甲.txt", "山 a\r\n"), ("我的 文档/乙.log", "山\r\n")])
}

fn format_absolute_path(sandbox: &Sandbox, name: &str) -> String {
    sandbox.resolve_path(name).display().to_string()
}

#[track_caller]
fn run_wordcount(sandbox: &Sandbox, arguments: &[&str]) -> CommandResult {
    sandbox.run_command(sandbox.create_job_command("wordcount", "wordcount").args(arguments))
}

#[test]
fn every_path_syntax_resolves_to_the_same_directory() {
    let path_syntaxes: [fn(&str) -> String; 9] = [
        |path| path.into(),
        |path| format!(r"{path}\"),
        |path| path.replace('\\', "/"),
        |path| path.to_lowercase(),
        |path| path[2..].into(),
        |path| format!(r"{}.\{}", &path[..2], path.rsplit('\\').next().unwrap()),
        |path| format!("file:///{}", path.replace('\\', "/")),
        |path| format!(r"\\?\{path}"),
        |path| format!(r"\\localhost\{}", path.replacen(':', "$", 1)),
    ];
    for convert_path in path_syntaxes {
        let sandbox = create_sandbox();
        let [input, output] =
            ["我的 文档", "结果 1"].map(|name| convert_path(&format_absolute_path(&sandbox, name)));
        run_wordcount(&sandbox, &[&input, &output]).assert_success();
        assert_eq!(sandbox.read_file("结果 1/part-r-00000"), "a\t1\n山\t2\n", "{output}");
        assert_eq!(sandbox.list_directory(""), ["我的 文档", "结果 1"]);
    }
}

/// Under Wine, the sandbox is on `C:` and the program on `Z:`.
#[test]
fn a_list_of_patterns_may_span_drives() {
    let (sandbox, other_directory) =
        (create_sandbox(), tempfile::tempdir_in(artifacts::get_host_path().parent().unwrap()));
    let other_directory = other_directory.unwrap();
    fs::write(other_directory.path().join("1.txt"), "b").unwrap();
    let (sandbox_pattern, other_path) =
        (format_absolute_path(&sandbox, "我的*"), other_directory.path().display());
    let inputs = format!(r"{sandbox_pattern}\*.txt,{other_path}\[0-9].{{txt,csv}}");
    run_wordcount(&sandbox, &[&inputs, r".\我的 文档\?.log", &format!(r"{other_path}\out")])
        .assert_success();
    let counts = fs::read_to_string(other_directory.path().join(r"out\part-r-00000")).unwrap();
    assert_eq!(counts, "a\t1\nb\t1\n山\t2\n");
}

#[test]
fn paths_may_exceed_260_characters() {
    let (sandbox, long_prefix) =
        (Sandbox::with_files(&[]), r"a directory with a long name\".repeat(12));
    sandbox.write_file(&format!("{long_prefix}in"), "a");
    run_wordcount(&sandbox, &[&format!("{long_prefix}i?"), &format!("{long_prefix}out")])
        .assert_success();
    assert_eq!(sandbox.read_file(&format!(r"{long_prefix}out\part-r-00000")), "a\t1\n");
    assert_eq!(sandbox.list_directory(&long_prefix), ["in", "out"]);
}

#[test]
fn options_accept_windows_paths_even_when_powershell_splits_them() {
    let site = "\u{feff}<configuration><property><name>mapreduce.output.basename</name>\r\n\
                <value>城市</value></property></configuration>";
    let files = [("配 置/site.xml", site), ("配 置/表", "1\t北京\r\n"), ("in", "1\ta\r\n")];
    let sandbox = Sandbox::with_files(&files);
    let directory = format_absolute_path(&sandbox, "配 置");
    let mut command = sandbox.create_job_command("examples", "mapjoin in out");
    command.args([
        "-conf",
        &format!(r"{directory}\site.xml"),
        "-files",
        &format!(r"{directory}\表#table"),
    ]);
    sandbox
        .run_command(command.args(["-Dmrhost", &format!(".tmp.dir={directory}")]))
        .assert_success();
    assert_eq!(sandbox.read_file("out/城市-m-00000"), "1\t北京\ta\n");
}

#[test]
fn spills_go_to_a_temporary_directory_of_any_name_and_leave_nothing() {
    let words = Vec::from_iter((0..20_000).map(|index| format!("{index:08}")));
    let sandbox = Sandbox::with_files(&[("in", &words.join("\r\n")), ("张 三/kept", "")]);
    let mut command =
        sandbox.create_job_command("wordcount", "wordcount -Dmrhost.memory=64k in out");
    sandbox
        .run_command(command.env("TMP", sandbox.resolve_path("absent")))
        .assert_fails_with(&["absent"]);
    let run = sandbox.run_command(command.env("TMP", sandbox.resolve_path("张 三")));
    assert!(run.assert_success().get_counter("Spilled Records") > Some(0), "{}", run.stderr);
    assert_eq!(sandbox.read_file("out/part-r-00000"), words.join("\t1\n") + "\t1\n");
    assert_eq!(sandbox.list_directory("张 三"), ["kept"]);
}

#[test]
fn a_path_that_windows_would_reinterpret_is_rejected() {
    for (output, expected_substring) in [
        (r"new\c:out", "':'"),
        ("at 12:30", "':'"),
        ("out.", "end in a dot"),
        // The argument that the program receives for `"my out\"`.
        ("my out\"", "'\"'"),
        ("out?", "cannot create"),
        ("nul", "nul"),
    ] {
        run_wordcount(&create_sandbox(), &["我的 文档", output])
            .assert_fails_with(&[expected_substring]);
    }
}

#[test]
fn an_archives_entry_cannot_name_a_drive() {
    let sandbox = Sandbox::with_files(&[("in", "a")]);
    let mut archive = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(0);
    archive.append_data(&mut header, "deep/c:note", &[][..]).unwrap();
    sandbox.write_file("p.tar", archive.into_inner().unwrap());
    let run = sandbox.run_job("fixtures", "side -files in#note -archives p.tar#pack in out");
    run.assert_fails_with(&["c:note", "':'"]);
}
