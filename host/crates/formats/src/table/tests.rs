//! What all formats share: names, directories as columns, and filters.

use crate::testing::{Job, get_error_message};

const DAYS: [(&str, &[u8]); 3] = [
    ("day=2024-01-01/city=a%2Fb/part", b"n\n1\n"),
    ("day=2024-01-02/city=__HIVE_DEFAULT_PARTITION__/part", b"n\n2\n3\n"),
    ("day=2024-01-03/city=x/part", b"N,city\n4,y\n"),
];

fn create_job(row: &str) -> Job {
    Job::new("TableInputFormat", "unit", row)
}

fn create_daily_job() -> Job {
    create_job("(city:option<text>,day:date,n:u8)")
}

#[test]
fn a_directory_supplies_the_column_that_a_file_lacks() {
    let expected =
        ["=a/b\t2024-01-01\t1", "=\t2024-01-02\t2", "=\t2024-01-02\t3", "=y\t2024-01-03\t4"];
    assert_eq!(create_daily_job().read_files(&DAYS).unwrap(), expected);
    let headerless_job = create_job("(day:date,n:u8)").set("mrhost.csv.header", "false");
    assert_eq!(headerless_job.read_as("day=2024-01-01/part", "7\n").unwrap(), ["=2024-01-01\t7"]);
    let error = get_error_message(create_job("(city:text)").read_files(&DAYS));
    assert!(error.contains("column \"city\"") && error.contains("Option"), "{error}");
}

#[test]
fn a_filter_skips_directories_and_drops_rows() {
    let files = [("day=2023-12-31/city=x/part", &b"\0\x04\x05 not read"[..]), DAYS[1], DAYS[2]];
    let job = create_daily_job().set("mrhost.table.filter.day.ge", "2024-01-02");
    assert_eq!(job.read_files(&files).unwrap().len(), 3);
    let job = job.set("mrhost.table.filter.n.gt", "2").set("mrhost.table.filter.n.lt", "4");
    assert_eq!(job.read_files(&files).unwrap(), ["=\t2024-01-02\t3"]);
    let job = create_job("(k:option<text>,n:u8)").set("mrhost.table.filter.k.le", "b");
    assert_eq!(job.read("k,n\na,1\nb,2\nba,3\n,4\n").unwrap(), ["=a\t1", "=b\t2"]);
}

#[test]
fn a_directory_neither_excludes_nor_fails_a_file_that_has_the_column() {
    let job = create_job("(k:text,n:u8)").set("mrhost.table.filter.k.ge", "w");
    assert_eq!(job.read_as("k=a/n=big/part", "k,n\nx,1\nb,2\n").unwrap(), ["=x\t1"]);
}

#[test]
fn a_file_of_another_schema_is_not_read_as_nulls() {
    let job = create_job("(k:option<text>,n:option<u8>)");
    let error = get_error_message(
        job.read_files(&[("a", br#"{"k":"a","n":1}"#), ("other", br#"{"k":"a"}"#)]),
    );
    assert!(error.contains("other") && error.contains("no column \"n\""), "{error}");
    let error =
        get_error_message(job.set("mrhost.table.missing.columns.null", "true").read("b,2\nc,3\n"));
    assert!(error.contains("none of the requested columns"), "{error}");
}

#[test]
fn an_invalid_filter_is_rejected() {
    for (key, value, expected) in
        [("m.ge", "1", "not one of"), ("n.eq", "1", ".ge"), ("day.lt", "x", "a date")]
    {
        let job = create_daily_job().set(&format!("mrhost.table.filter.{key}"), value);
        let error = get_error_message(job.read_files(&DAYS));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_missing_column_is_null_only_on_request() {
    let (job, files) =
        (create_job("(a:u8,b:option<u8>)"), [("new", &b"b,a\n1,2\n"[..]), ("old", b"a\n3\n")]);
    let error = get_error_message(job.read_files(&files));
    assert!(error.contains("old") && error.contains("no column \"b\""), "{error}");
    let job = job.set("mrhost.table.missing.columns.null", "true");
    assert_eq!(job.read_files(&files).unwrap(), ["=2\t1", "=3\t"]);
}
