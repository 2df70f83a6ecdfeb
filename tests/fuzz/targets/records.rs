//! Lines and fixed-length records in any encoding: splits and read sizes change no record.

#![no_main]

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::executor::Executor;
use mrhost_formats as format;
use mrhost_fuzz::{create_input_file, parse_pair_type, read_all_records, select_option};

/// A class, its key and value types, and a line that is one valid record.
type Format = (&'static str, &'static str, &'static str, &'static str);

const FORMATS: [Format; 5] = [
    ("TextInputFormat", "u64", "text", "梨 a\r\n"),
    ("KeyValueTextInputFormat", "text", "text", "梨\ta\n"),
    ("NLineInputFormat", "u64", "text", "梨\n"),
    ("FixedLengthInputFormat", "u64", "blob", "ab\n"),
    ("WholeFileInputFormat", "unit", "text", "梨\n"),
];

/// Each key is chosen by one byte of the input. The empty value leaves it unset.
const SETTINGS: [(&str, &[&str]); 6] = [
    ("mrhost.input.encoding", &["", "gbk", "utf-16le", "utf-16be", "shift_jis", "latin1"]),
    ("textinputformat.record.delimiter", &["", "\n\n", "aba", "。", "\r\n", "|"]),
    ("mapreduce.input.keyvaluelinerecordreader.key.value.separator", &["", "::", "，"]),
    ("mapreduce.input.linerecordreader.line.maxlength", &["", "", "6"]),
    ("mapreduce.input.lineinputformat.linespermap", &["1", "3"]),
    ("fixedlengthinputformat.record.length", &["1", "3", "20"]),
];

/// The records of `bytes`, or the error, which must not depend on the split size and the read size.
fn read_whole_and_split(
    (class, key, value, _): Format,
    mut config: Configuration,
    [split_size, read_size]: [u8; 2],
    bytes: &[u8],
) -> Result<Vec<[Vec<u8>; 2]>> {
    let file = create_input_file("input", bytes);
    let read_records = |config: &Configuration| {
        read_all_records(
            &*format::create_input_format(
                config,
                Some(class),
                &parse_pair_type(key, value),
                &Executor::default(),
            )?,
            &file,
        )
    };
    let unsplit = read_records(&config);

    let split_size = usize::from(split_size) + bytes.len() / 8 + 1;
    config.set("mapreduce.input.fileinputformat.split.maxsize", split_size.to_string());
    config.set("mrhost.input.read.size", (usize::from(read_size) + 1).to_string());
    assert_eq!(read_records(&config).ok().as_ref(), unsplit.as_ref().ok());
    unsplit
}

/// Arbitrary bytes may fail both ways, and so would everything with a broken reader. These may not.
fn assert_reads_valid_lines(format @ (class, .., line): Format, sizes: [u8; 2], line_count: usize) {
    let mut config = Configuration::default();
    config.set("fixedlengthinputformat.record.length", line.len().to_string());
    let records = read_whole_and_split(format, config, sizes, line.repeat(line_count).as_bytes());
    let expected_count = if class == "WholeFileInputFormat" { 1 } else { line_count };
    assert_eq!(records.unwrap().len(), expected_count, "{class}");
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[kind, split_size, read_size, ref rest @ ..] = input else { return };
    let Some((choices, bytes)) = rest.split_at_checked(SETTINGS.len()) else { return };
    let mut config = Configuration::default();
    for ((key, values), &choice) in SETTINGS.iter().zip(choices) {
        match select_option(choice, values) {
            "" => {}
            value => config.set(key, value),
        }
    }
    let (format, sizes) = (select_option(kind, &FORMATS), [split_size, read_size]);
    _ = read_whole_and_split(format, config, sizes, bytes);
    assert_reads_valid_lines(format, sizes, bytes.len() % 32 + 1);
});
