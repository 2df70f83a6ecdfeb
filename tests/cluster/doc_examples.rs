//! The commands of the manual's page on clusters.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use crate::case::{Case, STRIPPED_HOST};
use crate::{artifacts, markdown};

#[test]
fn the_documented_commands_run_in_sequence() {
    let case = Case::new("manual");
    case.write_file("/input/text", "pear fig\npear\n");
    fs::hard_link(&*STRIPPED_HOST, case.resolve_local_path("mrhost")).unwrap();
    symlink(artifacts::get_library_path("wordcount"), case.resolve_local_path("libwordcount.so"))
        .unwrap();
    let path = format!("{}:{}", case.resolve_local_path("").display(), env::var("PATH").unwrap());

    let mut stdout = String::new();
    for script in markdown::parse_scripts("docs/cluster.md") {
        // `end_to_end/doc_examples.rs` lists this one among those that cannot run.
        if script.commands.starts_with("mrhost run wordcount.dll") {
            continue;
        }
        let mut shell = Command::new("bash");
        shell.args(["-e", "-c", &script.commands.replace("//namenode", "//localhost")]);
        shell
            .current_dir(case.resolve_local_path(""))
            .env("PATH", &path)
            .env("TMPDIR", case.resolve_local_path("tmp"));
        let run = case.run_command(&mut shell);
        // The lines after the first have ids and times.
        run.assert_success(&Vec::from_iter(script.expected_output.lines().take(1)));
        stdout += &run.stdout;
    }
    assert_eq!(stdout, "fig\t1\npear\t2\n");
}
