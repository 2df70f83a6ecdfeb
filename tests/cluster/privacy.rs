//! Secrets and permissions on YARN and HDFS.

use crate::case::{Case, UBER, YARN};
use crate::yarn;

#[test]
fn an_input_setting_is_expanded_at_the_client_and_its_secret_is_masked() {
    let case = Case::new("input-settings");
    case.write_file("good", "line\n");
    case.write_file("bad", "fail\n");
    let run = |arguments: &str| {
        let mut job =
            case.create_job_command("fixtures", &format!("settings {YARN} {UBER} {arguments}"));
        job.env("FIXTURE_VALUE", "client").env("FIXTURE_PASSWORD", "sesame");
        case.run_command(job.env("FIXTURE_INPUT_URL", "postgres://me:barley@db"))
    };
    let local_output = case.resolve_local_path("out");
    run(&format!("good file://{}", local_output.display())).assert_success(&[]);
    let part = std::fs::read_to_string(local_output.join("part-r-00000")).unwrap();
    assert_eq!(part, "line\t<client>\n");
    run("bad out").assert_fails_with(&["cannot log in with <redacted> and <redacted>"]);
}

#[test]
fn an_overwritten_output_keeps_its_mode_group_and_acl() {
    let case = Case::new("permissions");
    for file in ["in", "out/_SUCCESS", "out/part-r-00000"] {
        case.write_file(file, "old\n");
    }
    let run_shell = |arguments: &[&str], path| {
        let path = case.resolve_uri(path);
        yarn::run_command("hadoop", &[&["fs"], arguments, &[&path]].concat())
    };
    run_shell(&["-chgrp", "-R", "analysts"], "out");
    run_shell(&["-chmod", "-R", "go-rwx"], "out");
    run_shell(&["-setfacl", "-m", "user:guest:r-x,default:user:guest:r--"], "out");
    let expected = run_shell(&["-getfacl", "-R"], "out");
    assert!(expected.contains("user:guest:r-x"), "{expected}");

    case.run_job("wordcount", "wordcount -Dmrhost.output.overwrite=true in out")
        .assert_success(&[]);
    assert_eq!(case.read_tree("out")["part-r-00000"], r"old\t1\n");
    assert_eq!(run_shell(&["-getfacl", "-R"], "out"), expected);
}
