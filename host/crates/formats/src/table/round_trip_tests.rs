//! Every type reads back exactly from each table format.

use std::fs;

use anyhow::Result;
use fastrand::Rng;
use mrhost_abi::data::{Data, Encoder};
use mrhost_common::config::Configuration;
use mrhost_common::executor::Executor;
use mrhost_common::record::{BatchBuf, Type};
use mrhost_storage::InputFile;
use tempfile::TempDir;

use crate::testing::{parse_types, write_batches};
use crate::{create_input_format, create_output_format};

const COLUMN_TYPES: [&str; 35] = [
    "text",
    "blob",
    "bool",
    "i8",
    "i16",
    "i32",
    "i64",
    "i128",
    "u8",
    "u16",
    "u32",
    "u64",
    "u128",
    "f32",
    "f64",
    "date",
    "timestamp",
    "decimal<0>",
    "decimal<2>",
    "decimal<38>",
    "desc<text>",
    "desc<option<i64>>",
    "option<desc<text>>",
    "enum{None(),Red()}",
    "enum{Point(),Circle(f64),Label(text,option<i8>)}",
    "list<text>",
    "list<option<blob>>",
    "list<list<date>>",
    "map<text,f64>",
    "map<i32,list<text>>",
    "map<(i8,text),bool>",
    "(i8,text)",
    "(x:option<(y:text,z:list<u8>)>,w:timestamp)",
    "list<(x:f32,y:option<text>)>",
    "desc<list<desc<(text,i16)>>>",
];
/// `a` and `b` are the names of the columns.
const TEXT_FRAGMENTS: [&str; 28] = [
    "a",
    "b",
    " ",
    ",",
    ";",
    "\t",
    "|",
    "\"",
    "'",
    "\\",
    "\\N",
    "\n",
    "\r",
    "\r\n",
    "#",
    "\u{feff}",
    "NULL",
    "NA",
    "=",
    "-1",
    "{",
    "[",
    "北京",
    "😀",
    "\u{a0}",
    "0123456789abcde",
    "a longer run of ordinary words",
    "\u{1}",
];

/// Appends the encoding of a random value.
pub(crate) fn generate_value(value_type: &Type, is_last: bool, rng: &mut Rng, out: &mut Vec<u8>) {
    let generate_magnitude = |rng: &mut Rng| rng.u128(..10u128.pow(38)) >> rng.u32(..128);
    match value_type {
        Type::Unit => {}
        Type::Bool => rng.bool().encode(out, is_last),
        Type::Int { signed: false, bytes: 16 } => generate_magnitude(rng).encode(out, is_last),
        Type::Int { bytes: 16, .. } | Type::Decimal { .. } => {
            (generate_magnitude(rng).cast_signed() * if rng.bool() { 1 } else { -1 })
                .encode(out, is_last);
        }
        Type::Int { bytes, .. } => {
            out.extend((0..*bytes).map(|_| [0, 128, 255, rng.u8(..)][rng.usize(..4)]))
        }
        Type::F32 => [f32::from_bits(rng.u32(..)), f32::INFINITY, 0.1, -0.0][rng.usize(..4)]
            .encode(out, is_last),
        Type::F64 => {
            let price = f64::from(rng.i32(..) >> rng.u32(..32)) / 100.0;
            [f64::from_bits(rng.u64(..)), f64::NEG_INFINITY, f64::NAN, -0.0, price][rng.usize(..5)]
                .encode(out, is_last);
        }
        Type::Date => (rng.i32(..) >> rng.u32(..32)).encode(out, is_last),
        Type::Timestamp => (rng.i64(..) >> rng.u32(..24)).encode(out, is_last),
        Type::Text | Type::Blob => {
            let fragments =
                (0..rng.usize(..4)).map(|_| TEXT_FRAGMENTS[rng.usize(..TEXT_FRAGMENTS.len())]);
            out.put_text(String::from_iter(fragments).as_bytes(), is_last);
        }
        Type::Option(_) if rng.u8(..3) == 0 => out.push(0),
        Type::Option(inner) => {
            out.push(1);
            generate_value(inner, is_last, rng, out);
        }
        Type::List(item) => {
            // A map has one entry at most, so that its keys are distinct and sorted.
            let is_map = matches!(&**item, Type::Tuple(entry) if entry.is_map_entry());
            for _ in 0..rng.usize(..if is_map { 2 } else { 4 }) {
                out.push(1);
                generate_value(item, false, rng, out);
            }
            out.push(0);
        }
        Type::Desc(inner) => out.put_descending(|out| generate_value(inner, false, rng, out)),
        Type::Tuple(fields) => {
            for (index, field) in fields.iter().enumerate() {
                generate_value(field, is_last && index + 1 == fields.len(), rng, out);
            }
        }
        Type::Enum(variants) => {
            let index = rng.usize(..variants.len());
            out.push(index as u8);
            generate_value(&variants[index].1, is_last, rng, out);
        }
    }
}

/// Writes `rows` with the format `class`, and reads them back.
fn write_and_read(
    class: &str,
    config: &Configuration,
    schema: &str,
    rows: &[Vec<u8>],
) -> Result<Vec<Vec<u8>>> {
    let (types, executor, directory) =
        (parse_types("unit", schema), Executor::default(), TempDir::new()?);
    let output = create_output_format(config, Some(class), &types, &executor)?;
    let mut batch = BatchBuf::default();
    rows.iter().for_each(|row| batch.push(b"", row));
    let bytes = write_batches(&*output, &[batch])?;
    let path = directory.path().join(format!("part{}", output.extension().unwrap_or_default()));
    fs::write(&path, &bytes)?;
    let file = InputFile::local(path, bytes.len() as u64);
    let input = create_input_format(config, Some("TableInputFormat"), &types, &executor)?;
    let (mut reader, mut read_rows) = (input.create_reader(), Vec::new());
    for split in input.compute_splits(&file)? {
        let mut source = reader.open(&file, split.range)?;
        while let Some(batch) = source.next_batch()? {
            read_rows.extend(batch.pairs().map(|(_, row)| row.to_vec()));
        }
    }
    Ok(read_rows)
}

fn assert_round_trips(
    class: &str,
    settings: &[(&str, &str)],
    column_types: &[&str],
    row_counts: &[usize],
) {
    let mut config = Configuration::default();
    settings.iter().for_each(|&(key, value)| config.set(key, value));
    let (mut rng, mut failures) = (Rng::with_seed(1), Vec::new());
    for column_type in column_types {
        let optional = if column_type.contains("option") {
            column_type.to_string()
        } else {
            format!("option<{column_type}>")
        };
        for schema in [
            format!("(a:{column_type})"),
            format!("(a:{optional})"),
            format!("(a:{column_type},b:{optional})"),
            format!("(a:{optional},b:{optional})"),
        ] {
            let row_type: Type = schema.parse().unwrap();
            for &row_count in row_counts {
                let mut rows = vec![Vec::new(); row_count];
                rows.iter_mut().for_each(|row| generate_value(&row_type, true, &mut rng, row));
                match write_and_read(class, &config, &schema, &rows) {
                    Ok(read_rows) if read_rows == rows => {}
                    Ok(read_rows) => {
                        let index = rows
                            .iter()
                            .zip(&read_rows)
                            .take_while(|(left, right)| left == right)
                            .count();
                        let format_row = |rows: &[Vec<u8>]| {
                            rows.get(index).map(|row| row.escape_ascii().to_string())
                        };
                        failures.push(format!(
                            "{schema}: row {index} is {:?}, not {:?}",
                            format_row(&read_rows),
                            format_row(&rows)
                        ));
                    }
                    Err(error) => failures.push(format!("{schema}: {error:#}")),
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_type_round_trips_through_csv() {
    assert_round_trips("CsvOutputFormat", &[], &COLUMN_TYPES, &[0, 40]);
}

#[test]
fn any_text_round_trips_through_csv_with_any_separator() {
    const OUTPUT_SEPARATOR: &str = "mrhost.csv.output.separator";
    for settings in [
        &[][..],
        &[(OUTPUT_SEPARATOR, "tab"), ("mrhost.csv.quotes", "true")],
        &[(OUTPUT_SEPARATOR, ";"), ("mrhost.csv.separator", ";")],
        &[(OUTPUT_SEPARATOR, " "), ("mrhost.csv.separator", " ")],
    ] {
        assert_round_trips("CsvOutputFormat", settings, &["text", "timestamp"], &[1, 1, 2, 2, 400]);
    }
}

#[cfg(feature = "parquet")]
#[test]
fn every_type_round_trips_through_parquet() {
    assert_round_trips(
        "ParquetOutputFormat",
        &[("parquet.block.size", "1k")],
        &COLUMN_TYPES,
        &[0, 40],
    );
}

#[test]
fn every_type_round_trips_through_json_lines() {
    assert_round_trips("JsonLinesOutputFormat", &[], &COLUMN_TYPES, &[0, 40]);
}

#[test]
fn a_row_that_equals_the_header_round_trips_through_csv() {
    for (schema, row) in [
        ("(a:text,b:text)", &b"a\0b"[..]),
        ("(a:text)", b"a"),
        ("(\"a,\":text,\"b,\":text)", b"a,\0b,"),
    ] {
        let rows = vec![row.to_vec(); 2];
        assert_eq!(
            write_and_read("CsvOutputFormat", &Configuration::default(), schema, &rows).unwrap(),
            rows
        );
    }
}

#[test]
fn a_wide_row_with_long_names_round_trips_through_text() {
    let columns = COLUMN_TYPES.iter().enumerate();
    let columns =
        columns.map(|(index, column_type)| format!("{}:{column_type}", "n".repeat(index + 1)));
    let schema = format!("({})", Vec::from_iter(columns).join(","));
    let (row_type, mut rng): (Type, _) = (schema.parse().unwrap(), Rng::with_seed(1));
    let mut rows = vec![Vec::new(); 12];
    rows.iter_mut().for_each(|row| generate_value(&row_type, true, &mut rng, row));
    for class in ["CsvOutputFormat", "JsonLinesOutputFormat"] {
        assert_eq!(write_and_read(class, &Configuration::default(), &schema, &rows).unwrap(), rows);
    }
}
