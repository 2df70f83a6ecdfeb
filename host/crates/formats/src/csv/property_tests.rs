//! The records depend on neither the division of a file nor the path that parses a row.

use std::sync::Arc;

use anyhow::Result;
use csv_core::{ReadRecordResult, Reader};
use mrhost_common::config::Configuration;
use proptest::prelude::*;

use super::EmptyText;
use super::dialect::CsvSettings;
use super::layout::Layout;
use super::parser::CsvSyntax;
use crate::is_wrong_row_boundary;
use crate::table::text::RowSyntax;
use crate::table::{RowRequest, Rows};
use crate::testing::{Job, create_proptest_config, encode_gzip, get_error_message};

/// Cells that may contain whole rows, and so mislead a guess.
const CELL: &str = "([,\"\r\n \0\x01山亅|]|a{40}|(\n1,b,c){12}){0,4}";

fn create_job() -> Job {
    Job::new("CsvInputFormat", "unit", "list<text>").set("mrhost.csv.header", "true")
}

/// Reads as a job does, which runs again after a wrong guess.
fn read_with_rerun(job: &Job, bytes: &[u8]) -> Result<Vec<String>> {
    match job.read(bytes) {
        Err(error) if is_wrong_row_boundary(&error) => {
            job.clone().set("mrhost.table.split", "false").read(bytes)
        }
        result => result,
    }
}

fn parse_with_reference(mut text: &[u8]) -> Vec<String> {
    let (mut reader, mut records) = (Reader::new(), Vec::new());
    let (mut cells, mut ends) = (vec![0; text.len()], [0; 4]);
    while let (ReadRecordResult::Record, len, _, 3) =
        reader.read_record(text, &mut cells, &mut ends)
    {
        let cells = [0..ends[0], ends[0]..ends[1], ends[1]..ends[2]].map(|range| &cells[range]);
        records.push(format!("={}", String::from_utf8(cells.join(&b',')).unwrap()));
        text = &text[len..];
    }
    records
}

fn format_row(id: usize, cells: &[(String, bool); 2]) -> String {
    let [first, second] = cells.each_ref().map(|(cell, is_quoted)| {
        // A quote inside an unquoted cell is literal.
        match *is_quoted
            || cell.contains([',', '\r', '\n'])
            || cell.trim_start_matches(' ').starts_with('"')
        {
            true => format!("\"{}\"", cell.replace('"', "\"\"")),
            false => cell.clone(),
        }
    });
    format!("{id},{first},{second}")
}

type ParsedRows = (Vec<(u64, Vec<u8>)>, Vec<(u64, String)>);

fn parse_all(syntax: CsvSyntax, text: &[u8]) -> ParsedRows {
    let (mut parser, mut len, mut parsed) =
        (Arc::new(syntax).create_parser(), 0, ParsedRows::default());
    while len < text.len() {
        let mut rows = Rows::default();
        len += parser.parse_rows(&text[len..], len as u64, true, &mut rows);
        let values = rows.batch.as_batch().pairs().map(|(_, value)| value.to_vec());
        parsed.0.extend(rows.positions.iter().copied().zip(values));
        parsed.1.extend(rows.bad_rows.into_iter().map(|row| (row.position, row.cause)));
    }
    parsed
}

proptest! {
    #![proptest_config(create_proptest_config(60))]

    #[test]
    fn any_quoting_gives_the_reference_records_at_every_split_size(
        rows in prop::collection::vec([(CELL, any::<bool>()), (CELL, any::<bool>())], 0..80),
        line_end in "\n|\r|\r\n",
        (split_size, range_len, read_size) in (1..3000usize, 100..3000u64, 1..5000usize),
        is_gbk: bool,
    ) {
        let lines = rows.iter().enumerate().map(|(id, cells)| format_row(id, cells) + &line_end);
        let body = String::from_iter(lines);
        let text = format!("id,b,c{line_end}{body}");
        let mut job = create_job().with_split_size(split_size + text.len() / 40).with_range_len(range_len).with_read_size(read_size);
        let mut bytes = text.as_bytes().into();
        if is_gbk {
            (job, bytes) = (job.set("mrhost.input.encoding", "gbk"), encoding_rs::GBK.encode(&text).0);
        }
        prop_assert_eq!(read_with_rerun(&job, &bytes).unwrap(), parse_with_reference(body.as_bytes()));
    }

    #[test]
    fn the_index_and_the_tokenizer_agree_on_any_text(
        lines in prop::collection::vec(
            "((\"?-?[0-9]{0,10}\\.?[0-9]{0,7}\"?|-?[0-9]{1,3}|2024-0[0-3]-[0-3]9( [12]3:[56]0:00)?|\"a\"\"b,\n\"|\\\\N|b|[ \"\r\x01#\\\\]|\u{feff}|),){2,3}[bc7]?\r?\n",
            200..300,
        ),
        row_type in prop::sample::select(&[
            "(text,option<text>,text)", "(option<i8>,option<text>,blob)", "list<option<text>>",
            "(option<f64>,text,option<u64>)", "(option<decimal<3>>,text,text)", "(text,option<i64>,text)",
            "(option<date>,text,text)", "(text,option<timestamp>,text)", "(u16,text,text)",
        ][..]),
        setting in prop::sample::select(&[
            ("null", "b"), ("quotes", "false"), ("escape", "\\"), ("comment", "#"), ("header", "true"),
        ][..]),
        has_trailing_separator: bool,
    ) {
        let mut config = Configuration::default();
        config.set(format!("mrhost.csv.{}", setting.0), setting.1);
        let create_syntax = || {
            let layout = Layout {
                dialect: CsvSettings::new(&config).unwrap().create_dialect(b","),
                header_len: 0,
                names: Some(vec![b"".into(), b"b".into(), b"c".into()]),
                width: 3,
                has_trailing_separator,
                cell_indices: vec![Some(1), Some(0), Some(2)],
                has_redundant_quotes: false,
                is_header_distinct: false,
                is_header_convertible: true,
                cell_syntax: Default::default(),
            };
            let request = RowRequest::new(&config, &row_type.parse().unwrap(), None).unwrap();
            CsvSyntax::new(layout, &request, EmptyText::IsNullUnlessQuoted)
        };
        let (text, mut general_syntax) = (lines.concat(), create_syntax());
        general_syntax.indexed_plan = None;
        prop_assert_eq!(parse_all(create_syntax(), text.as_bytes()), parse_all(general_syntax, text.as_bytes()));
    }
}

#[test]
fn line_ends_in_ordinary_cells_mislead_no_guess() {
    let text = format!("id,review\n{}", "1,\"good,\nbut late, again\"\n".repeat(300));
    let splits = create_job().with_split_size(1000).read_splits("a", text).unwrap();
    assert!(splits.iter().filter(|records| !records.is_empty()).count() >= 7);
    assert_eq!(splits.concat(), ["=1,good,\nbut late, again"; 300]);
}

#[test]
fn a_cell_that_contains_a_table_is_never_read_as_rows() {
    let text = format!("n,text\n1,\"{}\"\n", "x,y\n".repeat(1000));
    let job = Job::new("CsvInputFormat", "unit", "(u8,text)").with_split_size(2000);
    assert!(is_wrong_row_boundary(&job.read(&text).unwrap_err()));
    assert_eq!(read_with_rerun(&job, text.as_bytes()).unwrap().len(), 1);
}

#[test]
fn an_error_in_a_later_split_has_its_line_in_the_file() {
    let job = Job::new("CsvInputFormat", "unit", "(text,u8)").with_split_size(500);
    let text = format!("城市,n\n{}", "北京,1\n".repeat(200));
    let (gbk_job, gbk_text) =
        (job.clone().set("mrhost.input.encoding", "gbk"), encoding_rs::GBK.encode(&text).0);
    for (job, bytes, expected) in [
        (&job, [text.as_bytes(), b"x,y\n"].concat(), "invalid value"),
        (&gbk_job, [&gbk_text[..], b"x,y\n"].concat(), "invalid value"),
        (&gbk_job, [&gbk_text[..], b"\xff,1\n"].concat(), "not valid GBK"),
    ] {
        let error = get_error_message(job.read(bytes));
        assert!(error.contains("line 202") && error.contains(expected), "{error}");
    }
}

#[test]
fn a_compressed_file_has_the_same_records_on_several_threads() {
    let padding = "x".repeat(200);
    for cell in [padding.clone(), format!("\"{padding}\n{padding}\n\"")] {
        let rows =
            String::from_iter((0..(3 << 20) / cell.len()).map(|id| format!("{id},{cell},c\n")));
        let bytes = encode_gzip(format!("id,b,c\n{rows}").as_bytes());
        let records = create_job().with_thread_count(3).read_as("a.gz", bytes).unwrap();
        assert!(records == parse_with_reference(rows.as_bytes()));
    }
}
