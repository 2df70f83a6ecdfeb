//! Jobs that are switched to the CSV, JSON Lines and Parquet output formats.

use std::fs;

use crate::sandbox::Sandbox;

const FORMAT_OPTION: &str = "-Dmapreduce.job.outputformat.class=mrhost.";

#[test]
fn a_job_writes_each_format_and_overwrites_the_others() {
    let sandbox = Sandbox::with_files(&[("in", "b a,\"x\" b\n")]);
    let run_word_count = |class: &str, options: &str| {
        let arguments = format!(
            "wordcount {FORMAT_OPTION}{class} -Dmrhost.output.columns=word,count {options} in out"
        );
        sandbox.run_job_with_flag("--overwrite", "wordcount", &arguments).assert_success();
    };
    run_word_count("CsvOutputFormat", "");
    assert_eq!(sandbox.read_file("out/part-r-00000.csv"), "word,count\n\"a,\"\"x\"\"\",1\nb,2\n");
    run_word_count("ParquetOutputFormat", "");
    assert!(
        fs::read(sandbox.resolve_path("out/part-r-00000.parquet")).unwrap().starts_with(b"PAR1")
    );
    run_word_count(
        "CsvOutputFormat",
        "-Dmrhost.csv.output.separator=tab -Dmapreduce.output.fileoutputformat.compress=true",
    );
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "part-r-00000.tsv.deflate"]);
    run_word_count("JsonLinesOutputFormat", "");
    let expected = "{\"word\":\"a,\\\"x\\\"\",\"count\":1}\n{\"word\":\"b\",\"count\":2}\n";
    assert_eq!(sandbox.read_file("out/part-r-00000.jsonl"), expected);
    run_word_count("CsvOutputFormat", "");
}

#[test]
fn a_part_without_records_has_a_header_unless_the_output_is_lazy() {
    let sandbox = Sandbox::with_files(&[("in", "")]);
    sandbox
        .run_job("wordcount", &format!("wordcount {FORMAT_OPTION}CsvOutputFormat in out"))
        .assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000.csv"), "key,value\n");
    let inner_option = "-Dmapreduce.output.lazyoutputformat.outputformat=mrhost.CsvOutputFormat";
    sandbox
        .run_job(
            "wordcount",
            &format!("wordcount {FORMAT_OPTION}LazyOutputFormat {inner_option} in lazy"),
        )
        .assert_success();
    assert_eq!(sandbox.list_directory("lazy"), ["_SUCCESS"]);
}

#[test]
fn a_value_that_is_emitted_in_fragments_is_one_cell() {
    let file_names = Vec::from_iter((0..400).map(|index| format!("{index:0200}")));
    let sandbox = Sandbox::with_files(&[]);
    file_names.iter().for_each(|name| sandbox.write_file(&format!("in/{name}"), "word"));
    sandbox
        .run_job("examples", &format!("index {FORMAT_OPTION}CsvOutputFormat in out"))
        .assert_success();
    let expected = format!("key,value\nword,\"{}:1\"\n", file_names.join(":1,"));
    assert_eq!(sandbox.read_file("out/part-r-00000.csv"), expected);
}

#[test]
fn named_outputs_have_the_format_of_the_job() {
    let sandbox = Sandbox::with_files(&[("in", "a 1\nb 2\na 3\n")]);
    let arguments = format!("route {FORMAT_OPTION}CsvOutputFormat in out");
    sandbox.run_job("examples", &arguments).assert_success();
    assert_eq!(sandbox.read_file("out/a/part-m-00000.csv"), "value\na 1\na 3\n");
}

#[test]
fn a_wrong_number_of_column_names_fails_the_job() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    let arguments =
        format!("wordcount {FORMAT_OPTION}ParquetOutputFormat -Dmrhost.output.columns=word in out");
    sandbox
        .run_job("wordcount", &arguments)
        .assert_fails_with(&["mrhost.output.columns", "2 columns"]);
}
