//! Tables and their bad rows are the same on YARN and locally. Each job writes another format.

use crate::case::{Case, CommandResult, UBER, YARN};

/// Small splits, in a few map tasks.
const SPLIT_OPTIONS: &str =
    "-Dmapreduce.input.fileinputformat.split.maxsize=4000 -Dmapreduce.map.maxattempts=1";
const BAD_ROW_OPTION: &str = "-Dmrhost.table.bad.output=bad-OUT";
const FORMAT_OPTION: &str = "-Dmapreduce.job.outputformat.class";

/// Each row has a quoted line end, and each 250th is bad.
fn generate_csv(row_count: usize) -> String {
    let rows = (1..=row_count).map(|index| {
        let suffix = if index % 250 == 0 { "x" } else { "" };
        format!("k{},\"a \"\"note\"\",\nof two lines\",{index}{suffix}\n", index % 7)
    });
    "key,note,count\n".to_owned() + &String::from_iter(rows)
}

#[track_caller]
fn compare_totals(case: &Case, options: &str, expected_bad_row_count: usize) -> CommandResult {
    let line = format!("totals {SPLIT_OPTIONS} {BAD_ROW_OPTION} {options} in OUT key count");
    let run = case.compare_runners("examples", &line);
    let bad_rows = case.read_tree("bad-yarn");
    assert_eq!(bad_rows, case.read_tree("bad-local"));
    assert_eq!(bad_rows["part-m-00000.jsonl"].matches("cause").count(), expected_bad_row_count);
    run
}

#[test]
fn all_formats_are_split_across_containers() {
    let case = Case::new("tables");
    case.write_file("in/a.csv", generate_csv(1000));
    let lines = (0..1000).map(|index| format!("{{\"key\": \"j{index}\", \"count\": {index}}}\n"));
    case.write_file("in/b.jsonl", String::from_iter(lines) + "{\"key\": \n");
    let parquet =
        format!("{FORMAT_OPTION}=mrhost.ParquetOutputFormat -Dmrhost.output.columns=key,count");
    let conversion = format!("totals {parquet} {BAD_ROW_OPTION} in/b.jsonl parquet key count");
    case.run_job("examples", &conversion).assert_success(&[]);
    case.rename_path("parquet/part-r-00000.parquet", "in/c.parquet");

    let run = compare_totals(&case, &format!("{parquet} -Dmrhost.yarn.bundle.size=24k"), 5);
    run.assert_success(&["Map input records=2996"]);
    assert!(!run.stderr.contains("undivided"), "{}", run.stderr);
}

#[test]
fn a_wrongly_guessed_row_boundary_reruns_the_job() {
    let case = Case::new("row-boundary");
    // The lines of this cell look like bad rows.
    case.write_file("in", format!("{}k,\"{}\",1\n", generate_csv(250), "k,note,x\n".repeat(2000)));
    let options =
        format!("{UBER} -Dmrhost.yarn.bundle.size=1g {FORMAT_OPTION}=mrhost.CsvOutputFormat");
    compare_totals(&case, &options, 1).assert_success(&["again with undivided files"]);
}

#[test]
fn the_limit_of_bad_rows_applies_across_tasks() {
    let case = Case::new("bad-rows");
    case.write_file("in", generate_csv(1000));
    let options = format!(
        "{UBER} -Dmrhost.yarn.bundle.size=1g -Dmapreduce.job.reduces=0 {FORMAT_OPTION}=mrhost.JsonLinesOutputFormat"
    );
    let line = format!(
        "totals {YARN} {SPLIT_OPTIONS} {BAD_ROW_OPTION} {options} -Dmrhost.table.bad.limit=3 in out key count"
    );
    case.run_job("examples", &line).assert_fails_with(&["bad.limit=3", "at line 500,", "250x"]);
    assert_eq!(case.list_directory("."), ["in"]);

    compare_totals(&case, &format!("{options} -Dmrhost.table.bad.limit=4"), 4);
}
