//! `mrhost cat`.

use crate::artifacts;
use crate::sandbox::Sandbox;

#[test]
fn an_output_directory_prints_in_part_order_whatever_its_format() {
    let sequence_format = "-Dmapreduce.job.outputformat.class=\
                     org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat";
    let compressed = "-Dmapreduce.output.fileoutputformat.compress=true";
    for options in ["", sequence_format, compressed, &format!("{sequence_format} {compressed}")] {
        let sandbox = Sandbox::with_files(&[("in", "a 山 longer a")]);
        sandbox
            .run_job("wordcount", &format!("wordcount-by-length {options} in out"))
            .assert_success();
        assert_eq!(
            sandbox.run_mrhost("cat out").assert_success().stdout,
            "longer\t1\na\t2\n山\t1\n"
        );
    }
}

#[test]
fn text_in_another_encoding_prints_as_utf8() {
    let sandbox = Sandbox::with_files(&[]);
    sandbox.write_file("gbk", b"\xc9\xbd\n");
    sandbox.write_file("utf16", b"\xff\xfe\x71\x5c\n\0");
    for arguments in ["cat -Dmrhost.input.encoding=gbk gbk", "cat utf16"] {
        assert_eq!(sandbox.run_mrhost(arguments).assert_success().stdout, "山\n");
    }
}

#[test]
fn a_missing_path_is_named() {
    Sandbox::with_files(&[]).run_mrhost("cat absent").assert_fails_with(&["absent"]);
}

#[test]
fn the_output_codec_setting_is_ignored() {
    let key = "-Dmapreduce.output.fileoutputformat.compress";
    let run = Sandbox::with_files(&[("in", "a\n")])
        .run_mrhost(&format!("cat {key}=true {key}.codec=com.hadoop.compression.lzo.LzopCodec in"));
    assert_eq!(run.assert_success().stdout, "a\n");
}

#[track_caller]
fn print_files(files: &[(&str, &str)], arguments: &str) -> String {
    let run = Sandbox::with_files(files).run_mrhost(&format!("cat {arguments}"));
    run.assert_success().stdout.clone()
}

#[test]
fn only_a_repeated_csv_header_is_omitted() {
    for (extension, first, second, options, expected) in [
        ("csv", "k,n\na,1\n", "k,n\r\nb,2\r\n", "", "k,n\na,1\nb,2\r\n"),
        ("csv", "\"k\nk\",n\n", "\u{feff}\"k\nk\",n\nb,2", "", "\"k\nk\",n\nb,2\n"),
        ("tsv", "k\tn\n", "k\tm\n", "", "k\tn\nk\tm\n"),
        ("txt", "k,n\n", "k,n\n", "", "k,n\nk,n\n"),
        ("csv", "a;1\n", "a;1\n", "", "a;1\na;1\n"),
        ("csv", "a,b\n", "a,b\n", "-Dmrhost.csv.header=false", "a,b\na,b\n"),
        ("csv", "k,2024\n", "k,2024\n", "-Dmrhost.csv.header=true", "k,2024\n"),
        ("csv", "\"a\nb\n", "\"a\nb\n", "", "\"a\nb\n\"a\nb\n"),
    ] {
        let names = ["a", "b"].map(|name| format!("in/{name}.{extension}"));
        let files = [(&*names[0], first), (&*names[1], second)];
        assert_eq!(print_files(&files, &format!("in {options}")), expected);
    }
}

#[test]
fn a_limit_counts_records_across_files_and_opens_no_further_file() {
    let files = [
        ("a.csv", "k,n\n5\" disk,1\n\"x\"\"\n\ny\",2\n"),
        ("b.csv", "k,n\nb,3\nc,4\n"),
        ("damaged.parquet", "PAR1"),
        ("text", "\"1\n\n3\n"),
    ];
    for (arguments, expected) in [
        ("--limit 0 a.csv", "k,n\n"),
        ("a.csv --limit=1", "k,n\n5\" disk,1\n"),
        ("-Da=b --limit 3 a.csv b.csv damaged.parquet", "k,n\n5\" disk,1\n\"x\"\"\n\ny\",2\nb,3\n"),
        ("--limit 2 text", "\"1\n\n"),
    ] {
        assert_eq!(print_files(&files, arguments), expected, "{arguments}");
    }
}

#[test]
fn directories_below_the_argument_become_columns() {
    let files = [
        ("run=1/csv/city=a%3Bb/n=1/a.csv", "k;m\r\n\"x\ny\";1\r\n"),
        ("run=1/csv/city=__HIVE_DEFAULT_PARTITION__/n=2/a.csv", "k;m\r\nz;2\r\n"),
        ("own/k=1/a.csv", "K,m\n1,2\n"),
        ("json/id=007/n=1/a.jsonl", "{\"k\":{}}\n\n{}\n"),
        ("json/id=8/n=__HIVE_DEFAULT_PARTITION__/a.jsonl", "{\"k\":1}\n"),
        ("text/n=1/a", "k,m\n"),
    ];
    for (arguments, expected) in [
        ("run=1/csv", "k;m;city;n\r\nz;2;;2\r\n\"x\ny\";1;\"a;b\";1\r\n"),
        ("run=1/csv/city=a%3Bb/n=*", "k;m;n\r\n\"x\ny\";1;1\r\n"),
        ("run=1/csv/city=a%3Bb/n=1/a.csv", "k;m\r\n\"x\ny\";1\r\n"),
        ("own", "K,m\n1,2\n"),
        (
            "json/id=007 json/id=8",
            "{\"k\":{},\"id\":\"007\",\"n\":1}\n\n{\"id\":\"007\",\"n\":1}\n\
             {\"k\":1,\"id\":\"8\",\"n\":null}\n",
        ),
        ("text", "k,m\n"),
    ] {
        assert_eq!(print_files(&files, arguments), expected, "{arguments}");
    }
}

#[test]
fn parquet_prints_as_json_lines() {
    let sandbox = Sandbox::with_files(&[("in.csv", "k,n\n山,1\nb,2\n")]);
    let options = "-Dmapreduce.job.outputformat.class=mrhost.ParquetOutputFormat \
                   -Dmrhost.output.columns=k,n";
    sandbox.run_job("examples", &format!("totals {options} in.csv out/day=8 k n")).assert_success();
    assert_eq!(
        sandbox.run_mrhost("cat out").assert_success().stdout,
        "{\"k\":\"b\",\"n\":2,\"day\":8}\n{\"k\":\"山\",\"n\":1,\"day\":8}\n"
    );
    assert_eq!(sandbox.run_mrhost("cat --limit 1 out/day=8").stdout, "{\"k\":\"b\",\"n\":2}\n");
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let sandbox = Sandbox::with_files(&[("in.csv", "k,n\na,1\n")]);
    let (_, writer) = std::io::pipe().unwrap();
    let mut command = sandbox.create_command(artifacts::get_host_path());
    let run = sandbox.run_command(command.args(["cat", "in.csv"]).stdout(writer));
    assert_eq!(run.assert_success().stderr, "");
}

#[test]
#[cfg(target_os = "linux")]
fn control_characters_are_escaped_only_on_a_terminal() {
    use std::io::{BufRead, BufReader};

    let text = "a\t\x1b[2J\u{9b}\r山\n";
    let sandbox = Sandbox::with_files(&[("in", text)]);
    assert_eq!(sandbox.run_mrhost("cat in").stdout, text);
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut command = sandbox.create_command(artifacts::get_host_path());
    sandbox.run_command(command.args(["cat", "in"]).stdout(terminal.slave)).assert_success();
    let mut line = String::new();
    BufReader::new(std::fs::File::from(terminal.master)).read_line(&mut line).unwrap();
    assert_eq!(line, "a\t\\u{1b}[2J\\u{9b}\\r山\r\n");
}
