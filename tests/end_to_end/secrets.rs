//! The values of sensitive keys reach the job, and are redacted from every message.

use crate::artifacts;
use crate::sandbox::Sandbox;

#[test]
fn a_secret_is_masked_in_host_and_library_messages() {
    let site = "<configuration><property><name>db.password</name>\
                <value>open\"sesame</value></property></configuration>";
    let sandbox = Sandbox::with_files(&[("in", "a\n"), ("site.xml", site)]);
    for options in [
        // In the host's error, the library's error, a log line and a crash report.
        "-Dmrhost.threads=${db.password}",
        "-Dfault.in=map -Dfault.kind=${db.password}",
        "-Dmapreduce.job.name=${db.password}",
        "-Dmapreduce.job.name=${db.password} -Dfault.in=map -Dfault.kind=abort",
        "-Dhadoop.security.sensitive-config-keys=kind$ -Dfault.in=map -Dfault.kind=sesame",
    ] {
        let arguments = format!("faulty -conf site.xml {options} in out");
        let stderr = sandbox.run_job_with_flag("--overwrite", "fixtures", &arguments).stderr;
        assert!(stderr.contains("<redacted>") && !stderr.contains("sesame"), "{stderr}");
    }
    let run = sandbox.run_job("examples", "printconf -conf site.xml");
    assert!(run.stdout.contains("sesame"), "{}", run.stdout);
}

#[test]
fn a_mistyped_definition_shows_only_its_key() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    for option in ["-Ddb.password:sesame", "-D db.password:sesame"] {
        let run = sandbox.run_job_with_flag(
            "--report=r.json",
            "wordcount",
            &format!("wordcount {option} in out"),
        );
        let messages = run.stderr + &sandbox.read_file("r.json");
        assert!(messages.contains("db.password") && !messages.contains("sesame"), "{messages}");
    }
}

#[test]
fn a_secret_from_the_environment_is_masked_in_messages_and_reports() {
    let url = "postgres://me:open%20sesame@db/sales";
    for (variable, value, options) in [
        ("DATABASE_URL", url, "-Dfault.kind=${env.DATABASE_URL}"),
        ("DATABASE_URL", url, "-Dname=DATABASE -Durl=${env.${name}_URL} -Dmrhost.threads=${url}"),
        // The library prints the password alone.
        ("DATABASE_URL", url, "-Durl=${env.DATABASE_URL} -Dfault.kind=open+sesame"),
        ("DB_PASSWORD", "sesame", "-Dfault.kind=${env.DB_PASSWORD}"),
        ("DB_PASSWORD", "sesame", "-Dmapreduce.job.name=${env.DB_PASSWORD} -Dfault.kind=abort"),
        ("PLAIN", "sesame", "-Ddb.password=1${env.PLAIN} -Dfault.kind=${env.PLAIN}"),
    ] {
        let sandbox = Sandbox::with_files(&[("in", "a\n")]);
        let (flags, library) =
            (["--report=r.json", "--report=r.html"], artifacts::get_library_path("fixtures"));
        let arguments = format!("faulty -Dfault.in=map {options} in out");
        let mut command = sandbox.create_job_command_with_flags(&flags, library, &arguments);
        let stderr = sandbox.run_command(command.env(variable, value)).stderr;
        for text in [stderr, sandbox.read_file("r.json"), sandbox.read_file("r.html")] {
            assert!(text.contains("redacted") && !text.contains("sesame"), "{options}: {text}");
        }
    }
}

#[test]
fn a_short_secret_is_masked_in_a_library_error() {
    let arguments = "faulty -Ddb.password=q7 -Dfault.in=map -Dfault.kind=${db.password} in out";
    let run = Sandbox::with_files(&[("in", "a\n")]).run_job("fixtures", arguments);
    run.assert_fails_with(&["unknown fault.kind \"<redacted>\""]);
}

#[test]
fn a_secret_that_is_an_ordinary_word_or_number_corrupts_no_message_or_report() {
    let sandbox = Sandbox::with_files(&[("in", &"a\n".repeat(1000))]);
    for secret in ["input", "1000", "1", "count", "succeeded", "local", "default"] {
        let arguments = format!("wordcount -Dsplit.token={secret} in out-{secret}");
        let run = sandbox.run_job_with_flag("--report=r.json", "wordcount", &arguments);
        assert_eq!(run.get_counter("Map input records"), Some(1000), "{}", run.stderr);
        assert!(!run.stderr.contains("<redacted>"), "{}", run.stderr);
        assert_eq!(sandbox.read_file("r.json").matches("<redacted>").count(), 1, "{secret}");
    }
    let run = sandbox.run_job("wordcount", "wordcount -Dsplit.token=output in out-1");
    run.assert_fails_with(&["the output `out-1` already exists"]);
}

#[test]
fn a_secret_in_a_job_setting_or_an_input_setting_is_masked() {
    let sandbox = Sandbox::with_files(&[("in", "fail\n")]);
    let mut command = sandbox.create_job_command("fixtures", "settings in out");
    command.env("FIXTURE_PASSWORD", "sesame").env("FIXTURE_INPUT_URL", "postgres://me:barley@db");
    sandbox
        .run_command(&mut command)
        .assert_fails_with(&["cannot log in with <redacted> and <redacted>"]);
}
