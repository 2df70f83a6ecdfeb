//! Each invalid input produces one error message, a non-zero exit code and no output directory.

use std::net::TcpListener;

use crate::sandbox::{CommandResult, Sandbox};

/// The input has a repeated line, so that a combiner runs.
fn run_on_sample_input(package: &str, arguments: &str) -> CommandResult {
    Sandbox::with_files(&[("in", "pear\nfig\npear\n")]).run_job(package, arguments)
}

#[test]
fn a_missing_input_is_named() {
    run_on_sample_input("wordcount", "wordcount in absent out").assert_fails_with(&["absent"]);
    run_on_sample_input("wordcount", "wordcount *.txt out").assert_fails_with(&["*.txt"]);
}

#[test]
fn an_existing_output_is_not_modified() {
    let sandbox = Sandbox::with_files(&[("in", "a"), ("result/old", "kept")]);
    sandbox.run_job("wordcount", "wordcount in result").assert_fails_with(&["result", "exists"]);
    assert_eq!(sandbox.list_directory("result"), ["old"]);
    assert_eq!(sandbox.read_file("result/old"), "kept");
}

#[test]
fn a_malformed_option_is_named() {
    for (option, expected_substrings) in [
        ("-Dnovalue", &["novalue"][..]),
        ("-conf", &["-conf"]),
        ("-conf absent.xml", &["absent.xml"]),
        ("-files absent.txt", &["absent.txt"]),
        ("-Dmapreduce.job.reduces=two", &["mapreduce.job.reduces", "two"]),
        ("-Dmapreduce.job.reduces=-1", &["mapreduce.job.reduces", "-1"]),
        ("-Dmapreduce.task.io.sort.factor=1", &["mapreduce.task.io.sort.factor", "2"]),
        ("-Dmrhost.memory=256", &["mrhost.memory", "256m"]),
        ("-Dmrhost.threads=0", &["mrhost.threads"]),
        ("-Dmapreduce.job.partitioner.class=my.Split", &["my.Split", "Java"]),
    ] {
        run_on_sample_input("wordcount", &format!("wordcount in out {option}"))
            .assert_fails_with(expected_substrings);
    }
}

#[test]
fn only_hadoops_own_default_class_is_accepted_as_the_default() {
    let run_with_option =
        |option: &str| run_on_sample_input("examples", &format!("identity -D{option} in out"));
    for (key, name, package) in [
        ("mapreduce.job.partitioner.class", "HashPartitioner", "mapreduce.lib.partition"),
        ("mapred.reducer.class", "IdentityReducer", "mapred.lib"),
    ] {
        run_with_option(&format!("{key}=com.acme.{name}"))
            .assert_fails_with(&[key, "com.acme", "Java"]);
        run_with_option(&format!("{key}=org.apache.hadoop.{package}.{name}")).assert_success();
    }
}

#[test]
fn a_cluster_that_cannot_be_used_is_not_replaced_by_a_local_run() {
    let closed_address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let unreachable = format!("cannot reach `hdfs://{closed_address}`");
    for (arguments, expected_substring) in [
        ("-Dmapreduce.framework.name=yarn in out".into(), "needs a Hadoop client"),
        ("-Dmapreduce.framework.name=classic in out".into(), "local or yarn"),
        (format!("-jt {closed_address} in out"), "needs a Hadoop client"),
        (format!("-fs hdfs://{closed_address} in out"), &unreachable),
        (format!("hdfs://{closed_address}/in out"), &unreachable),
        (format!("in hdfs://{closed_address}/out"), &unreachable),
    ] {
        let sandbox = Sandbox::with_files(&[("in", "words\n")]);
        let mut command =
            sandbox.create_job_command("wordcount", &format!("wordcount {arguments}"));
        sandbox.run_command(command.env("PATH", "")).assert_fails_with(&[expected_substring]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_library_for_another_system_or_processor_is_named() {
    let sandbox = Sandbox::with_files(&[("in", "words\n"), ("job.dll", "MZ and so on")]);
    let mut library = std::fs::read(crate::artifacts::get_library_path("wordcount")).unwrap();
    library[18] = 22;
    sandbox.write_file("job.so", library);
    for (library, target) in [("job.dll", "Windows"), ("job.so", "Linux on s390x")] {
        let run = sandbox.run_mrhost(&format!("run {library} wordcount in out"));
        run.assert_fails_with(&[library, &format!("it is built for {target}")]);
    }
}

#[test]
fn an_unknown_tool_gets_the_list_of_tools() {
    let run = run_on_sample_input("wordcount", "wordcuont in out");
    assert_ne!(run.exit_code, 0);
    assert!(run.stderr.contains("No such tool: wordcuont\n"), "{}", run.stderr);
    assert!(run.stderr.contains("  wordcount-by-length <in>... <out>\n"), "{}", run.stderr);
}

#[test]
fn wrong_arguments_get_the_usage_line() {
    let run = run_on_sample_input("wordcount", "wordcount in");
    run.assert_fails_with(&["Usage: wordcount <in>... <out>"]);
    assert_eq!(run.exit_code, 2);
}

#[test]
fn a_file_that_is_not_a_library_is_named() {
    let sandbox = Sandbox::with_files(&[("job.jar", "not a library")]);
    for name in ["job.jar", "absent.so"] {
        sandbox.run_mrhost(&format!("run {name} wordcount in out")).assert_fails_with(&[name]);
    }
}

#[test]
fn invalid_utf8_gets_an_error_that_names_the_encoding_option() {
    let sandbox = Sandbox::with_files(&[]);
    sandbox.write_file("gbk.txt", b"fine\n\xb1\xb1\xbe\xa9\n");
    let run = sandbox.run_job("wordcount", "wordcount-by-length gbk.txt out");
    run.assert_fails_with(&["gbk.txt", "mrhost.input.encoding"]);
}

#[test]
fn a_mapper_error_names_the_record_that_caused_it() {
    let sandbox = Sandbox::with_files(&[("pairs.txt", &("1 2\n".repeat(1000) + "3 four\n5 6\n"))]);
    let run = sandbox.run_job("examples", "secondarysort pairs.txt out");
    run.assert_fails_with(&["expected two 32-bit integers", "pairs.txt", "4000", "3 four"]);
}

#[test]
fn a_sum_that_overflows_fails_the_job() {
    let sandbox = Sandbox::with_files(&[("in", &format!("k,n\nbig,{}\nbig,1\n", i64::MAX))]);
    sandbox
        .run_job("examples", "csvtotals in out k n")
        .assert_fails_with(&["does not fit in i64", "big"]);
}

#[test]
fn the_faulty_job_works_without_a_fault() {
    let sandbox = Sandbox::with_files(&[("in", "pear\nfig\npear\n")]);
    sandbox.run_job("fixtures", "faulty in out").assert_success();
    assert_eq!(sandbox.run_mrhost("cat out").stdout.replace('\n', ""), "pear=2;fig=1;");
}

#[test]
fn an_error_or_a_panic_in_any_callback_fails_the_job() {
    let callbacks = "tool create read map-setup map map-cleanup combine partition compare \
                     reduce-setup reduce reduce-cleanup begin write end";
    // Several tasks fail at once, and still produce one message.
    let lines = "pear\nfig\nplum\npear\n";
    let sandbox = Sandbox::with_files(&[("in/1", lines), ("in/2", lines), ("in/3", lines)]);
    for callback in callbacks.split(' ') {
        for (kind, thread_count) in [("error", 1), ("error", 4), ("panic", 1), ("panic", 4)] {
            let fault = format!("-Dfault.in={callback} -Dfault.kind={kind}");
            let run = sandbox.run_job(
                "fixtures",
                &format!("faulty {fault} -Dmrhost.threads={thread_count} in out"),
            );
            run.assert_fails_with(&[
                &format!("planned fault in {callback}"),
                if callback == "tool" { "tool faulty" } else { "faulty::Faulty" },
                if kind == "panic" { "fault.rs:" } else { "" },
            ]);
            assert_eq!(run.exit_code, 1);
        }
    }
}

#[test]
fn an_error_names_the_tool_the_stage_the_task_and_the_record() {
    let sandbox =
        Sandbox::with_files(&[("in", &format!("\x1b[2J{}\n", "x".repeat(500)).repeat(2))]);
    let key = format!(r#"key "\u{{1b}}[2J{}"..."#, "x".repeat(116));
    for (callback, expected_substrings) in [
        ("map", ["mapper `", "in map task 0, on a record of `"]),
        ("combine", ["combiner `", "in map task 0, reading `"]),
        ("partition", ["partitioner `", ""]),
        ("reduce", ["reducer `", "in reduce task 0"]),
        ("write", ["output format `", "in reduce task 0"]),
    ] {
        let arguments = format!("faulty -Dfault.in={callback} -Dmapreduce.job.name=nightly in out");
        let run = sandbox.run_job("fixtures", &arguments);
        run.assert_fails_with(&["job nightly of tool faulty failed", &key]);
        run.assert_fails_with(&expected_substrings);
    }
    sandbox.write_file("in", "pear\nplum\n");
    let run = sandbox.run_job("fixtures", "faulty -Dfault.in=compare in out");
    run.assert_fails_with(&["comparator `", "on keys ", "\"pear\"", "\"plum\""]);
}

#[test]
fn a_partition_out_of_range_names_the_partitioner_and_both_numbers() {
    run_on_sample_input("fixtures", "invalid-partition -Dmapreduce.job.reduces=3 in out")
        .assert_fails_with(&["OutOfRange", "returned 3", "3 reducers"]);
    run_on_sample_input("fixtures", "invalid-partition -Dmapreduce.job.reduces=1 in out")
        .assert_success();
}

#[test]
fn a_combiner_cannot_change_its_key() {
    run_on_sample_input("fixtures", "key-changing-combiner in out").assert_fails_with(&[
        "UppercaseKeys",
        "FIG",
        "cannot change its key",
    ]);
}

#[test]
fn a_missing_side_file_is_named() {
    run_on_sample_input("examples", "mapjoin in out").assert_fails_with(&["table", "-files"]);
}

#[test]
#[cfg(unix)]
fn a_pipe_or_a_device_instead_of_a_file_is_rejected() {
    let include = "<configuration><include href='pipe.zip'/></configuration>";
    let sandbox =
        Sandbox::with_files(&[("in", "a\n"), ("include.xml", include), ("site/keep", "")]);
    let mut mkfifo = sandbox.create_command("mkfifo");
    sandbox
        .run_command(mkfifo.args(["pipe.zip", "pipe.json", "site/core-site.xml"]))
        .assert_success();
    for option in ["-conf", "-files", "-archives", "-libjars", "-tokenCacheFile", "-D tmpfiles="] {
        let separator = if option.ends_with('=') { "" } else { " " };
        for path in ["pipe.zip", "/dev/zero"] {
            let run = sandbox
                .run_job("wordcount", &format!("wordcount {option}{separator}{path} in out"));
            run.assert_fails_with(&[path, "not a regular file"]);
        }
    }
    let mut command_with_site_files = sandbox.create_job_command("wordcount", "wordcount in out");
    for (run, path) in [
        (sandbox.run_job("wordcount", "wordcount -conf include.xml in out"), "pipe.zip"),
        (
            sandbox.run_command(command_with_site_files.env("HADOOP_CONF_DIR", "site")),
            "core-site.xml",
        ),
        (sandbox.run_mrhost("run pipe.zip wordcount in out"), "pipe.zip"),
        (sandbox.run_mrhost("inspect pipe.zip"), "pipe.zip"),
        (
            sandbox.run_job_with_flag("--report=pipe.json", "wordcount", "wordcount in out"),
            "pipe.json",
        ),
    ] {
        run.assert_fails_with(&[path, "a pipe"]);
    }
}

#[test]
fn a_directory_instead_of_a_file_is_rejected() {
    let sandbox = Sandbox::with_files(&[("in", "a\n"), ("directory.zip/a", "")]);
    for option in ["-conf", "-archives", "-tokenCacheFile"] {
        let run = sandbox.run_job("wordcount", &format!("wordcount {option} directory.zip in out"));
        run.assert_fails_with(&["directory.zip", "is a directory"]);
    }
}

#[test]
fn an_output_named_like_stdout_is_rejected() {
    let sandbox = Sandbox::with_files(&[("in", "a b\n")]);
    for (package, arguments) in [("wordcount", "wordcount in -"), ("examples", "pagerank in -")] {
        sandbox.run_job(package, arguments).assert_fails_with(&["`-`", "stdout"]);
        sandbox
            .run_job_with_flag("--check", package, arguments)
            .assert_fails_with(&["`-`", "stdout"]);
    }
    sandbox.run_job("wordcount", "wordcount in ./-").assert_success();
    assert_eq!(sandbox.read_file("-/part-r-00000"), "a\t1\nb\t1\n");
}

#[test]
fn an_option_with_a_typographic_dash_is_rejected_unless_it_names_a_file() {
    let sandbox = Sandbox::with_files(&[("in", "a\n"), ("–Dk=v", "b\n")]);
    for option in ["–Dmapreduce.job.reduces=2", "—overwrite", "–-check"] {
        sandbox
            .run_job("wordcount", &format!("wordcount in {option}"))
            .assert_fails_with(&["dash"]);
    }
    sandbox
        .run_job_with_flag("—overwrite", "wordcount", "wordcount in out")
        .assert_fails_with(&["dash"]);
    sandbox.run_job("wordcount", "wordcount –Dk=v out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "b\t1\n");
}

#[test]
fn a_run_flag_after_the_tool_name_reaches_the_tool_and_gets_a_hint_on_failure() {
    let sandbox = Sandbox::with_files(&[("in", "a --check b\n")]);
    for (arguments, flag) in [
        ("--overwrite in out", "--overwrite"),
        ("in --check out", "--check"),
        ("in out --report r.json", "--report"),
        ("--single-process in out", "--single-process"),
        ("-q in out", "-q"),
    ] {
        let run = sandbox.run_job("wordcount", &format!("wordcount {arguments}"));
        run.assert_fails_with(&[]);
        let hint =
            format!("{flag} was passed to the tool; mrhost's own flags go before the library");
        assert!(run.stderr.contains(&hint), "{}", run.stderr);
    }
    sandbox.run_job("examples", "grep in out --check").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "1\t--check\n");
}
