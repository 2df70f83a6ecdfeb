//! Round-trip and layout tests for SequenceFiles.

use mrhost_abi::data::{Data, Desc};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::COMPRESS_OUTPUT;
use mrhost_common::executor::Executor;
use mrhost_common::record::BatchBuf;
use mrhost_storage::InputFile;
use proptest::prelude::*;

use super::{SYNC_ESCAPE, read_stored_types, vint};
use crate::codec::{BlockCompressor, Codec};
use crate::create_output_format;
use crate::testing::{Job, create_proptest_config, get_error_message, parse_types, write_batches};

const COMPRESSION_TYPES: [&str; 3] = ["NONE", "RECORD", "BLOCK"];
const MARKER: [u8; 16] = *b"0123456789abcdef";

fn create_input_job(key: &str, value: &str) -> Job {
    Job::new("SequenceFileInputFormat", key, value)
}

fn create_output_job(key: &str, value: &str) -> Job {
    Job::new("SequenceFileOutputFormat", key, value)
}

fn encode_value(data: impl Data) -> Vec<u8> {
    let mut bytes = Vec::new();
    data.encode(&mut bytes, true);
    bytes
}

/// Writer settings for a file of text records.
#[derive(Clone, Copy, Debug)]
struct Layout {
    compression_type: &'static str,
    codec: Codec,
    block_size: usize,
    thread_count: usize,
    batch_len: usize,
}

impl Layout {
    fn new(compression_type: &'static str) -> Self {
        Self {
            compression_type,
            codec: Codec::Deflate,
            block_size: 30,
            thread_count: 1,
            batch_len: 500,
        }
    }

    fn write<T: AsRef<[u8]>>(self, records: &[(String, T)]) -> anyhow::Result<Vec<u8>> {
        let mut config = Configuration::default();
        config.set(COMPRESS_OUTPUT.name(), "true");
        config.set(format!("{COMPRESS_OUTPUT}.type"), self.compression_type);
        config.set(format!("{COMPRESS_OUTPUT}.codec"), self.codec.get_class_name());
        config.set("io.seqfile.compress.blocksize", self.block_size.to_string());
        let class = Some("SequenceFileOutputFormat");
        let format = create_output_format(
            &config,
            class,
            &parse_types("text", "text"),
            &Executor::new(self.thread_count),
        )?;
        let batches = records.chunks(self.batch_len).map(|records| {
            let mut batch = BatchBuf::default();
            records.iter().for_each(|(key, value)| batch.push(key.as_bytes(), value.as_ref()));
            batch
        });
        write_batches(&*format, &Vec::from_iter(batches))
    }
}

fn generate_records(count: usize) -> Vec<(String, String)> {
    (0..count).map(|n| (format!("键{n}"), "v".repeat(n % 40))).collect()
}

fn format_records(records: &[(String, String)]) -> Vec<String> {
    records.iter().map(|(key, value)| format!("{key}={value}")).collect()
}

/// Builds a header with a null key and no metadata, independently of the writer.
fn build_header(value_class: &str, compression: &[u8]) -> Vec<u8> {
    let mut file = b"SEQ\x06".to_vec();
    vint::write_length_prefixed(b"org.apache.hadoop.io.NullWritable", &mut file);
    vint::write_length_prefixed(
        value_class.replace('~', "org.apache.hadoop.io.").as_bytes(),
        &mut file,
    );
    [&file, compression, &[0; 4], &MARKER].concat()
}

fn build_record(value: &[u8]) -> Vec<u8> {
    [&(value.len() as u32).to_be_bytes(), &[0; 4], value].concat()
}

/// Builds an uncompressed file with one `value`. `~` in `class` expands to Hadoop's package.
fn build_file(class: &str, value: &[u8]) -> Vec<u8> {
    [build_header(class, &[0, 0]), build_record(value)].concat()
}

fn read_type_names(bytes: &[u8]) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let file = InputFile::local(file.path().into(), bytes.len() as u64);
    read_stored_types(&file).unwrap().map(|types| types.to_string())
}

#[test]
fn primitive_types_are_serialized_as_writables() {
    let cases: [(_, _, _, &[u8], _); _] = [
        ("unit", encode_value(()), "~NullWritable", &[], ""),
        ("bool", encode_value(true), "~BooleanWritable", &[1], "true"),
        ("i8", encode_value(-2i8), "~ByteWritable", &[0xFE], "-2"),
        ("i16", encode_value(258i16), "~ShortWritable", &[1, 2], "258"),
        ("i32", encode_value(-1), "~IntWritable", &[0xFF; 4], "-1"),
        ("i64", encode_value(-1i64), "~LongWritable", &[0xFF; 8], "-1"),
        ("u8", encode_value(255u8), "~ShortWritable", &[0, 0xFF], "255"),
        ("u16", encode_value(65535u16), "~IntWritable", &[0, 0, 0xFF, 0xFF], "65535"),
        ("u32", encode_value(7u32), "~LongWritable", &[0, 0, 0, 0, 0, 0, 0, 7], "7"),
        ("f32", encode_value(-2f32), "~FloatWritable", &[0xC0, 0, 0, 0], "-2.0"),
        ("f64", encode_value(2f64), "~DoubleWritable", &[0x40, 0, 0, 0, 0, 0, 0, 0], "2.0"),
        ("text", encode_value("hi"), "~Text", b"\x02hi", "hi"),
        ("blob", encode_value("hi"), "~BytesWritable", b"\0\0\0\x02hi", "68 69"),
    ];
    for (signature, value, class, serialized, text) in cases {
        let mut file = create_output_job("unit", signature).write(&[(&[], &value)]).unwrap();
        assert_eq!(create_input_job("unit", signature).read(&file).unwrap(), [format!("={text}")]);
        let header_len = build_header(class, &[0, 0]).len();
        file[header_len - MARKER.len()..header_len].copy_from_slice(&MARKER);
        assert_eq!(file, build_file(class, serialized), "{signature}");
    }
}

#[test]
fn integers_convert_to_any_type_whose_range_includes_them() {
    let minus_300 = build_file("~VLongWritable", &[0x86, 1, 0x2B]);
    for expected_type in ["i16", "i32", "i64", "i128"] {
        assert_eq!(create_input_job("unit", expected_type).read(&minus_300).unwrap(), ["=-300"]);
    }
    for expected_type in ["i8", "u64", "u128"] {
        let error =
            get_error_message(create_input_job("unit", expected_type).read_as("n.seq", &minus_300));
        assert!(
            ["n.seq", "-300", expected_type].iter().all(|word| error.contains(word)),
            "{error}"
        );
    }
    assert_eq!(
        create_input_job("unit", "u128").read(build_file("~VIntWritable", &[5])).unwrap(),
        ["=5"]
    );
}

#[test]
fn u64_max_requires_the_native_encoding() {
    let record: [(&[u8], &[u8]); 1] = [(b"k", &encode_value(u64::MAX))];
    assert!(
        get_error_message(create_output_job("text", "u64").write(&record))
            .contains("18446744073709551615")
    );
    let file = create_output_job("text", "u64")
        .set("mrhost.sequence.native", "true")
        .write(&record)
        .unwrap();
    assert_eq!(create_input_job("text", "u64").read(&file).unwrap(), ["k=18446744073709551615"]);
}

/// Later releases must read these bytes.
#[test]
fn other_types_use_the_native_encoding_and_a_signature() {
    let file = [
        &b"SEQ\x06\x19org.apache.hadoop.io.Text\x22org.apache.hadoop.io.BytesWritable\0\0"[..],
        b"\0\0\0\x01\x11mrhost.value.type\x0f(text,desc<i8>)",
        &MARKER,
        b"\0\0\0\x09\0\0\0\x02\x01k\0\0\0\x03a\0\x7e",
    ];
    let signature = "(text,desc<i8>)";
    let written = create_output_job("text", signature)
        .write(&[(b"k", &encode_value(("a", Desc(1i8))))])
        .unwrap();
    assert!(written.starts_with(&file[..2].concat()) && written.ends_with(file[3]));

    let mut file = file.concat();
    assert_eq!(create_input_job("text", signature).read(&file).unwrap(), ["k=a\t1"]);
    assert_eq!(read_type_names(&file).unwrap(), "(text, (text,desc<i8>))");
    let error = get_error_message(create_input_job("text", "(text,i8)").read(&file));
    assert!(error.contains(signature) && error.contains("as (text,i8)"), "{error}");
    let terminator = file.len() - 2;
    file[terminator] = b'b';
    assert!(get_error_message(create_input_job("text", signature).read(&file)).contains("damaged"));
}

#[test]
fn a_type_mismatch_names_the_file_class_and_expected_type() {
    let file = build_file("~LongWritable", &[0; 8]);
    let error = get_error_message(create_input_job("unit", "text").read_as("n.seq", &file));
    assert!(
        ["n.seq", "LongWritable", "as text"].iter().all(|word| error.contains(word)),
        "{error}"
    );
    assert_eq!(create_input_job("unit", "unit").read(&file).unwrap(), ["="]);
}

#[test]
fn an_unknown_class_is_read_as_bytes() {
    let file = build_file("com.example.Point", &[1, 2]);
    assert_eq!(read_type_names(&file).unwrap(), "(unit, blob)");
    assert_eq!(create_input_job("unit", "blob").read(&file).unwrap(), ["=01 02"]);
    let as_text = Job::new("SequenceFileAsTextInputFormat", "text", "text");
    assert!(get_error_message(as_text.read(&file)).contains("com.example.Point"));
}

#[test]
fn the_variants_read_text_and_serialized_bytes() {
    let file = build_file("~IntWritable", &[0, 0, 1, 0]);
    let read =
        |class, expected_type| Job::new(class, expected_type, expected_type).read(&file).unwrap();
    assert_eq!(read("SequenceFileAsTextInputFormat", "text"), ["(null)=256"]);
    assert_eq!(read("SequenceFileAsBinaryInputFormat", "blob"), ["=00 00 01 00"]);
}

#[test]
fn other_file_types_are_rejected() {
    for text in ["", "SEQ", "SEQ\tNAME\n", "SEQUENCE"] {
        assert_eq!(read_type_names(text.as_bytes()), None);
        let error = get_error_message(create_input_job("text", "text").read_as("t.seq", text));
        assert!(error.contains("t.seq") && error.contains("not a SequenceFile"), "{error}");
    }
}

#[test]
fn a_message_can_locate_a_record() {
    let locations =
        create_input_job("unit", "i8").locate("n.seq", build_file("~ByteWritable", &[7]));
    assert!(
        locations[0].contains("n.seq")
            && locations[0].ends_with(r#" at byte 94: key "", value "7""#),
        "{locations:?}"
    );
}

#[test]
fn a_large_file_is_independent_of_threads_batches_and_splits() {
    let records = generate_records(8000);
    for compression_type in COMPRESSION_TYPES {
        let layout =
            Layout { codec: Codec::Lz4, block_size: 5000, ..Layout::new(compression_type) };
        let file = layout.write(&records).unwrap();
        assert!(
            file == Layout { thread_count: 3, batch_len: 7, ..layout }.write(&records).unwrap()
        );
        let splits =
            create_input_job("text", "text").with_split_size(1).read_splits("a", &file).unwrap();
        assert!(splits.concat() == format_records(&records), "{compression_type}");
        assert!(
            compression_type == "BLOCK" || splits.len() == 3 && !splits[2].is_empty(),
            "{compression_type}"
        );
    }
}

#[test]
fn a_file_may_contain_another_but_not_its_own_marker() {
    let layout = Layout::new("NONE");
    let texts =
        Vec::from_iter(generate_records(8000).into_iter().map(|(k, v)| (k, v.into_bytes())));
    let nested_file = [("inner".to_owned(), layout.write(&texts).unwrap())];
    let outer = layout.write(&[&texts[1..], &nested_file].concat()).unwrap();
    assert_eq!(
        create_input_job("text", "unit").with_range_len(9000).read(outer).unwrap().len(),
        8000
    );
    assert!(
        get_error_message(layout.write(&[&texts[..], &nested_file].concat()))
            .contains("sync marker")
    );
}

#[test]
fn truncation_is_an_error_except_at_a_record_boundary() {
    let records = generate_records(9);
    for compression_type in COMPRESSION_TYPES {
        let file = Layout::new(compression_type).write(&records).unwrap();
        let mut counts = Vec::new();
        for len in 0..=file.len() {
            match create_input_job("text", "text")
                .with_range_len(50)
                .read_as("short.seq", &file[..len])
            {
                Ok(read) => counts.push(read.len()),
                Err(error) => assert!(error.to_string().contains("short.seq"), "{error}"),
            }
        }
        // Each record count occurs at one length: truncation inside a record or block fails.
        let expected =
            if compression_type == "BLOCK" { vec![0, 4, 7, 9] } else { Vec::from_iter(0..=9) };
        assert_eq!(counts, expected, "{compression_type}");
    }
}

#[test]
fn the_record_size_limit_applies_after_decompression() {
    for compression_type in COMPRESSION_TYPES {
        let file =
            Layout::new(compression_type).write(&[("k".to_owned(), "v".repeat(50_000))]).unwrap();
        let job = create_input_job("text", "text").set("mrhost.input.max.record.size", "40000");
        assert!(
            get_error_message(job.read(&file)).contains("mrhost.input.max.record.size"),
            "{compression_type}"
        );
    }
}

#[test]
fn a_block_must_match_its_record_count() {
    let mut compression = vec![1, 1];
    vint::write_length_prefixed(Codec::Lz4.get_class_name().as_bytes(), &mut compression);
    let read_with_count = |count| {
        let header = build_header("~ByteWritable", &compression);
        let mut file = [&header[..], &SYNC_ESCAPE, &MARKER, &[count]].concat();
        for column in [&[0, 0][..], &[], &[1, 1], &[7, 8]] {
            let mut compressed = Vec::new();
            BlockCompressor::new(Codec::Lz4).unwrap().compress(column, &mut compressed).unwrap();
            vint::write_length_prefixed(&compressed, &mut file);
        }
        create_input_job("unit", "i8").read(file)
    };
    assert_eq!(read_with_count(2).unwrap(), ["=7", "=8"]);
    assert!(
        [0, 1, 3]
            .iter()
            .all(|&count| get_error_message(read_with_count(count)).contains("damaged"))
    );
}

#[test]
fn an_unknown_compression_type_is_rejected() {
    assert!(get_error_message(Layout::new("BLOK").write(&generate_records(0))).contains("BLOK"));
}

fn any_layout() -> impl Strategy<Value = Layout> {
    let choices =
        (prop::sample::select(&COMPRESSION_TYPES), prop::sample::select(&Codec::ALL), 0..99usize);
    choices.prop_map(|(compression_type, codec, block_size)| Layout {
        codec,
        block_size,
        ..Layout::new(compression_type)
    })
}

proptest! {
    #![proptest_config(create_proptest_config(150))]

    #[test]
    fn records_round_trip_at_any_range_length(
        layout in any_layout(),
        records in prop::collection::vec((".{0,8}", "[ab]{0,150}"), 0..8),
        (range, read) in (1..99u64, 1..99usize),
    ) {
        let job = create_input_job("text", "text").with_range_len(range).with_read_size(read);
        let file = layout.write(&records).unwrap();
        prop_assert_eq!(job.read(file).unwrap(), format_records(&records));
    }

    #[test]
    fn sync_markers_may_precede_any_record_or_eof(
        marker_counts in prop::collection::vec(0..3usize, 1..12),
        (range, read) in (1..60u64, 1..60usize),
    ) {
        let sync_marker = [&SYNC_ESCAPE[..], &MARKER].concat();
        let mut file = build_header("~ByteWritable", &[0, 0]);
        for (index, &count) in marker_counts.iter().enumerate() {
            file.extend([sync_marker.repeat(count), build_record(&[index as u8])].concat());
        }
        file.extend(sync_marker.repeat(marker_counts[0]));
        let job = create_input_job("unit", "u8").with_range_len(range).with_read_size(read);
        let expected = Vec::from_iter((0..marker_counts.len()).map(|index| format!("={index}")));
        prop_assert_eq!(job.read(file).unwrap(), expected);
    }

    #[test]
    fn a_corrupt_byte_never_changes_the_record_count(
        layout in any_layout(),
        changes in prop::collection::vec((any::<prop::sample::Index>(), 1..=255u8), 8),
    ) {
        let intact = layout.write(&generate_records(9)).unwrap();
        for (index, xor_mask) in changes {
            let mut file = intact.clone();
            *index.get_mut(&mut file) ^= xor_mask;
            match create_input_job("unit", "unit").with_range_len(100).read_as("bad.seq", file) {
                Ok(read) => prop_assert_eq!(read.len(), 9),
                Err(error) => prop_assert!(error.to_string().contains("bad.seq"), "{error}"),
            }
        }
    }
}
