//! CSV in any dialect: splits, read sizes and the choice of parser change no record.

#![no_main]

use mrhost_common::config::Configuration;
use mrhost_fuzz::{read_table, select_option};

const SCHEMAS: [&str; 6] = [
    "list<option<text>>",
    "(a:text,c:option<text>)",
    "(b:option<i16>,c:option<decimal<2>>,a:blob)",
    "(a:option<date>,c:option<timestamp>)",
    "(f64,u64,option<f32>)",
    "(a:option<list<u8>>,b:desc<option<bool>>)",
];

/// Each key is chosen by one byte of the input. The empty value leaves it unset.
const SETTINGS: [(&str, &[&str]); 7] = [
    ("mrhost.input.encoding", &["", "", "gbk", "latin1"]),
    ("mrhost.csv.header", &["true", "", "false"]),
    ("mrhost.csv.separator", &["", "::", " ", "tab"]),
    ("mrhost.csv.quotes", &["", "false"]),
    ("mrhost.csv.escape", &["", "\\"]),
    ("mrhost.csv.comment", &["", "#"]),
    ("mrhost.table.decimal.separator", &["", ",", "."]),
];

/// A shorter text is parsed without an index.
const INDEXED_PADDING: [u8; 2200] = [b'\n'; 2200];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[kind, split_size, read_size, ref rest @ ..] = input else { return };
    let Some((choices, bytes)) = rest.split_at_checked(SETTINGS.len()) else { return };
    let (schema, sizes) = (select_option(kind, &SCHEMAS), [split_size, read_size]);
    let mut config = Configuration::default();
    config.set("mrhost.table.format", "csv");
    // Arbitrary bytes may fail every way, and so would everything with a broken reader.
    let row_count = bytes.len() % 32 + 1;
    let valid_text = format!("a,b,c\n{}", "\"梨,\n\",1,\n".repeat(row_count));
    let records = read_table(config.clone(), SCHEMAS[1], sizes, valid_text.as_bytes());
    assert_eq!(records.unwrap().len(), row_count);

    // The padding would change what a file's first bytes are identified as.
    config.set("mrhost.input.detect.type", "false");
    for ((key, values), &choice) in SETTINGS.iter().zip(choices) {
        match select_option(choice, values) {
            "" => {}
            value => config.set(key, value),
        }
    }
    let has_utf16_bom = matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    let [tokenized, indexed] = [&b"\n\n"[..], &INDEXED_PADDING]
        .map(|padding| read_table(config.clone(), schema, sizes, &[bytes, padding].concat()).ok());
    assert!(has_utf16_bom || tokenized == indexed);
});
