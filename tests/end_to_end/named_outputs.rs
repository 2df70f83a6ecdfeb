//! Output files whose names come from the data.

use crate::sandbox::Sandbox;

#[test]
fn route_writes_each_line_to_the_directory_of_its_first_word() {
    let sandbox = Sandbox::with_files(&[("in", "北京 1\n2024/05 2\n\n北京 3\n")]);
    sandbox.run_job("examples", "route in out").assert_success();
    assert_eq!(sandbox.list_directory("out"), ["2024", "_SUCCESS", "北京"]);
    assert_eq!(sandbox.read_file("out/北京/part-m-00000"), "北京 1\n北京 3\n");
    assert_eq!(sandbox.read_file("out/2024/05/part-m-00000"), "2024/05 2\n");
}

#[test]
fn a_name_cannot_escape_the_output_directory() {
    let sandbox = Sandbox::with_files(&[("deep/er/kept", "")]);
    let absolute = sandbox.resolve_path("deep/escaped").display().to_string();
    for name in ["../escaped", "a/../../escaped", r"..\escaped", &absolute] {
        sandbox.write_file("in", format!("fine line\n{name} line\n"));
        sandbox.run_job("examples", "route in deep/er/out").assert_fails_with(&["escaped"]);
        assert_eq!(
            [sandbox.list_directory("deep"), sandbox.list_directory("deep/er")],
            [["er"], ["kept"]]
        );
    }
}

#[cfg(unix)]
#[test]
fn ten_thousand_names_fit_a_limit_of_1024_open_files() {
    let lines =
        ["first", "second"].map(|round| (0..10_000).map(move |index| format!("{index} {round}\n")));
    let sandbox = Sandbox::with_files(&[("in", &String::from_iter(lines.into_iter().flatten()))]);
    let job_command = sandbox.create_job_command("examples", "route in out");
    let mut limited_command = sandbox.create_command("sh");
    limited_command.args(["-c", r#"ulimit -n 1024 && exec "$@""#, "sh"]);
    sandbox
        .run_command(limited_command.arg(job_command.get_program()).args(job_command.get_args()))
        .assert_success();
    assert_eq!(sandbox.list_directory("out").len(), 10_001);
    for index in 0..10_000 {
        assert_eq!(
            sandbox.read_file(&format!("out/{index}/part-m-00000")),
            format!("{index} first\n{index} second\n")
        );
    }
}
