//! JSON Lines as each kind of type: splits and read sizes change no record, and each record decodes.

#![no_main]

use mrhost_common::config::Configuration;
use mrhost_fuzz::{read_table, select_option};

/// A row's schema, and a line that is one valid record.
const SCHEMAS: [(&str, &str); 6] = [
    ("unit", "{\"a\":[{}]}\n"),
    ("(a:option<text>,b:option<text>)", "{\"a\":\"梨\\u4e2d\",\"B\":[1]}\r\n"),
    ("(a:option<i16>,b:option<f64>,c:option<decimal<2>>)", "{\"c\":\"1.5\",\"a\":1,\"b\":1e3}\n"),
    (
        "(a:option<date>,b:option<timestamp>,c:option<blob>)",
        "{\"a\":\"2024-01-31\",\"b\":\"\",\"c\":\"YQ==\"}",
    ),
    ("(a:list<(b:desc<option<text>>,c:option<(u8,bool)>)>)", "{\"a\": [\n{\"c\": [1, true]}\n]}\n"),
    ("(a:map<i8,enum{A(),B(text)}>)", "{\"a\":{\"2\":\"A\",\"1\":{\"B\":[\"x\"]}}}\n"),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[kind, split_size, read_size, ref bytes @ ..] = input else { return };
    let ((schema, line), sizes) = (select_option(kind, &SCHEMAS), [split_size, read_size]);
    let mut config = Configuration::default();
    config.set("mrhost.table.format", "jsonl");
    _ = read_table(config.clone(), schema, sizes, bytes);
    // Arbitrary bytes may fail both ways, and so would everything with a broken reader.
    let line_count = bytes.len() % 32 + 1;
    let records = read_table(config, schema, sizes, line.repeat(line_count).as_bytes());
    assert_eq!(records.unwrap().len(), line_count, "{schema}");
});
