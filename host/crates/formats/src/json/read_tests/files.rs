//! The layouts of files, and the checks on whole files.

use std::fs;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::executor::Executor;
use mrhost_storage::InputFile;
use tempfile::TempDir;

use super::{create_parser, encode, parse_in_steps, parse_rows};
use crate::InputFormat;
use crate::table::TableInput;
use crate::testing::{Job, encode_gzip, get_error_message, parse_types};

fn create_job(schema: &str) -> Job {
    Job::new("mrhost.TableInputFormat", "unit", schema)
}

fn run_on_files<T>(
    schema: &str,
    texts: &[&str],
    run: impl FnOnce(&TableInput, &[InputFile]) -> Result<T>,
) -> Result<T> {
    let directory = TempDir::new()?;
    let files = Vec::from_iter(texts.iter().enumerate().map(|(index, text)| {
        let path = directory.path().join(format!("{index}.jsonl"));
        fs::write(&path, text).unwrap();
        InputFile::local(path, text.len() as u64)
    }));
    run(
        &TableInput::new_table(
            &Configuration::default(),
            &parse_types("unit", schema),
            &Executor::default(),
        )?,
        &files,
    )
}

#[test]
fn split_size_and_read_size_do_not_change_the_records() {
    let text = concat!(
        "\u{feff}{\"n\":1,\"s\":\"梨\"}\r\n\r\n{\"s\": \"a\\n\", \"n\": 2}{\"n\":3} \n",
        "{\n  \"items\": [\n    {\"n\": 9},\n    {\"n\": 9}\n  ],\n  \"n\": 4\n}\n",
    )
    .repeat(6);
    let expected = ["=1\t梨", "=2\ta\n", "=3\t", "=4\t"].repeat(6);
    let create_job = || create_job("(n:u8,s:option<text>)");
    for size in 1..=text.len() / 5 {
        assert_eq!(create_job().with_split_size(size).read(&text).unwrap(), expected, "{size}");
        assert_eq!(create_job().with_read_size(size).read(&text).unwrap(), expected, "{size}");
    }
    assert_eq!(create_job().read_as("a.gz", encode_gzip(text.as_bytes())).unwrap(), expected);
}

#[test]
fn a_malformed_row_costs_only_its_first_line() {
    let row = r#"{"n":1,"x":{"y":[true,-1.5e3,"\u4e2d\n",null]}}"#;
    for (len, line_end) in (1..row.len()).zip(["\n", "\r\n", "\r"].iter().cycle()) {
        let text = format!("{}{line_end}{row}\n{row}\r\n{}", &row[..len], &row[..len]);
        let rows = parse_rows("(n:u8)", &text);
        let values = Vec::from_iter(rows.iter().map(|row| row.clone().ok()));
        assert_eq!(values, [None, Some(encode(1u8)), Some(encode(1u8)), None], "{text}");
        assert_eq!(parse_in_steps(&mut *create_parser("(n:u8)"), text.as_bytes(), 1), rows);
    }
}

#[test]
fn an_error_names_the_file_the_line_and_the_cause() {
    let cases = [
        (
            "(n:u8)",
            "{\"n\":1}\n{\"n\":\"x\"}\n",
            &["line 2", r#"field "n" has invalid value "x""#][..],
        ),
        ("(n:u8)", "{\"n\":1}\n{\"n\":1,}\n", &["line 2", "unexpected `}` after 7 bytes"]),
        ("(n:u8)", "{\"n\":1\n{\"n\":1}\n", &["line 1", "its line 2 has an unexpected `{`"]),
        ("(n:u8)", "[INFO] started\n", &["line 1", "expected a JSON object"]),
        ("(n:u8)", " [\n {\"n\":1}\n]", &["is a JSON array", "one object per line"]),
        ("(n:u8)", "[1,2]\n[3,4]\n", &["is a JSON array"]),
        ("(u8,u8)", "{\"n\":1}", &["no positions", "mrhost.table.columns"]),
        ("list<u8>", "{\"n\":1}", &["cannot be read as a list"]),
    ];
    for (schema, text, expected_substrings) in cases {
        let message = get_error_message(create_job(schema).read_as("a.json", text));
        assert!(message.contains("a.json"), "{message}");
        assert!(
            expected_substrings.iter().all(|substring| message.contains(substring)),
            "{message}"
        );
    }
}

#[test]
fn a_column_must_occur_in_some_row_of_each_file() {
    let check = |texts: &[&str]| {
        run_on_files("(n:u8,city:option<text>)", texts, |input, files| {
            input.check_file_consistency(files)
        })
    };
    let text = "{\"n\":1}\nbad\n{\"n\":2,\"town\":\"a\"}\n";
    let message = get_error_message(check(&["", text]));
    assert!(message.contains(r#"there is no column "city" among "n", "town""#), "{message}");
    assert!(message.contains("1.jsonl"), "{message}");
    check(&[&(text.repeat(1000) + "{\"City\":null}")]).unwrap();
    check(&["\n"]).unwrap();
}

#[test]
fn inferred_types_can_read_the_sample() {
    let text = r#"{"id":1,"price":1.5,"day":"2024-01-31","zip":"10001","any":1,"tags":[],"at":{"x":true}}
        {"id":2,"price":2,"day":"","zip":"10002","any":"a","tags":[1,null],"at":{"x":false,"y":1e-9},"no":null}"#;
    let fields =
        run_on_files("unit", &[text], |input, files| input.infer_columns(&files[0])).unwrap();
    let schema = format!("{:#}", mrhost_common::record::Type::Tuple(fields));
    assert_eq!(
        schema.replace('"', ""),
        "(id:i64,price:decimal<2>,day:option<date>,zip:text,any:text,tags:list<option<i64>>,\
         at:(x:bool,y:option<f64>),no:option<text>)"
    );
    assert_eq!(create_job(&schema).read(text).unwrap().len(), 2);
}

#[test]
fn keys_that_never_repeat_do_not_change_the_records() {
    let padding = "k".repeat(1000);
    let text = String::from_iter(
        (0..1200).map(|index| format!("{{\"{padding}{index}\":0,\"n\":{index}}}\n")),
    );
    assert_eq!(
        parse_rows("(n:u16)", text),
        Vec::from_iter((0..1200u16).map(|index| Ok(encode(index))))
    );
}

#[test]
fn a_nested_csv_cell_is_json() {
    let create_job =
        || create_job("(tags:option<list<u8>>,shape:enum{Dot(),Circle(u8)},rank:desc<option<u8>>)");
    let rows = "\"[1, 2]\",Dot,\n,\"{\"\"Circle\"\":[3]}\",4\n".repeat(20);
    let records = create_job().read(format!("tags,shape,rank\n{rows}")).unwrap();
    assert_eq!(records, ["=1,2\tDot\t", "=\tCircle\t3\t4"].repeat(20));
    let message = get_error_message(create_job().read("tags,shape,rank\n[-1],Dot,1\n"));
    assert!(message.contains(r#"column "tags""#) && message.contains(r#""[0]""#), "{message}");
}
