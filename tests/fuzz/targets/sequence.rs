//! SequenceFiles, in every view, whole and in splits.

#![no_main]

use std::io;

use mrhost_common::config::Configuration;
use mrhost_common::executor::Executor;
use mrhost_formats as format;
use mrhost_fuzz::{create_input_file, parse_pair_type, read_all_records};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (file, mut config) = (create_input_file("input", bytes), Configuration::default());
    config.set("mrhost.input.max.record.size", "1m");
    _ = format::print_as_text(&config, &file, &mut io::sink());
    for (class, field, split_count) in [
        ("SequenceFileAsTextInputFormat", "text", 3),
        ("SequenceFileAsBinaryInputFormat", "blob", 1),
    ] {
        let size = bytes.len() / split_count + 1;
        config.set("mapreduce.input.fileinputformat.split.maxsize", size.to_string());
        _ = read_all_records(
            &*format::create_input_format(
                &config,
                Some(class),
                &parse_pair_type(field, field),
                &Executor::default(),
            )
            .unwrap(),
            &file,
        );
    }
});
