//! The schema, the metadata and the bytes of written files. Values are checked by round trips.

use std::fs::{self, File};

use anyhow::Result;
use bytes::Bytes;
use mrhost_common::config::Configuration;
use mrhost_common::executor::Executor;
use mrhost_common::record::BatchBuf;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::statistics::Statistics;
use parquet::schema::printer::print_schema;

use crate::create_output_format;
use crate::table::round_trip_tests::generate_value;
use crate::testing::{Job, get_error_message, parse_types, write_values};

fn create_job(value: &str) -> Job {
    Job::new("mrhost.ParquetOutputFormat", "unit", value)
}

fn parse_metadata(file: Result<Vec<u8>>) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(file.unwrap())).unwrap()
}

#[test]
fn a_file_without_records_has_the_standard_logical_types() {
    let job = create_job(
        "(a:option<text>,b:u64,c:i128,d:decimal<2>,e:date,f:timestamp,g:list<blob>,h:map<text,(i8,bool)>)",
    );
    let metadata = parse_metadata(job.write(&[]));
    assert_eq!((metadata.num_row_groups(), metadata.file_metadata().num_rows()), (0, 0));
    let mut schema = Vec::new();
    print_schema(&mut schema, metadata.file_metadata().schema());
    let expected = "message schema {
        OPTIONAL BYTE_ARRAY a (STRING);
        REQUIRED INT64 b (INTEGER(64,false));
        REQUIRED FIXED_LEN_BYTE_ARRAY (16) c (DECIMAL(38,0));
        REQUIRED FIXED_LEN_BYTE_ARRAY (16) d (DECIMAL(38,2));
        REQUIRED INT32 e (DATE);
        REQUIRED INT64 f (TIMESTAMP(MICROS,false));
        REQUIRED group g (LIST) { REPEATED group list { REQUIRED BYTE_ARRAY element; } }
        REQUIRED group h (MAP) { REPEATED group key_value {
            REQUIRED BYTE_ARRAY key (STRING);
            REQUIRED group value { REQUIRED INT32 _1 (INTEGER(8,true)); REQUIRED BOOLEAN _2; }
        } }
    }";
    let normalize = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    assert_eq!(normalize(str::from_utf8(&schema).unwrap()), normalize(expected));
}

#[test]
fn each_row_group_has_the_range_of_its_values() {
    let job = create_job("i64").set("parquet.block.size", "1k");
    let metadata = parse_metadata(write_values(&job, &Vec::from_iter(0..150i64)));
    let ranges =
        metadata.row_groups().iter().map(|row_group| match row_group.column(0).statistics() {
            Some(Statistics::Int64(values)) => {
                values.min_opt().copied().zip(values.max_opt().copied())
            }
            _ => None,
        });
    assert_eq!(Vec::from_iter(ranges), [(0, 63), (64, 127), (128, 149)].map(Some));
}

#[test]
fn the_codec_follows_the_configuration() {
    const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress";
    let write = |settings: &[(&str, &str)]| {
        write_values(
            &settings.iter().fold(create_job("i64"), |job, (key, value)| job.set(key, value)),
            &[1i64],
        )
    };
    let select_codec =
        |class| [(COMPRESS, "true"), ("mapreduce.output.fileoutputformat.compress.codec", class)];
    for (settings, expected) in [
        (&[][..], "SNAPPY"),
        (&[(COMPRESS, "true")], "SNAPPY"),
        (&[(COMPRESS, "false")], "UNCOMPRESSED"),
        (&select_codec("org.apache.hadoop.io.compress.GzipCodec"), "GZIP"),
        (&[(COMPRESS, "false"), ("parquet.compression", "ZSTD")], "ZSTD"),
        (&[("parquet.compression", "lz4")], "LZ4_RAW"),
    ] {
        let codec =
            parse_metadata(write(settings)).row_group(0).column(0).compression().to_string();
        assert!(codec.starts_with(expected), "{codec} for {settings:?}");
    }
    assert!(
        get_error_message(write(&select_codec("org.apache.hadoop.io.compress.BZip2Codec")))
            .contains("bzip2")
    );
    assert!(get_error_message(write(&[("parquet.compression", "lzo")])).contains("\"lzo\""));
    assert!(get_error_message(write(&[("parquet.block.size", "0")])).contains("1k to 1g"));
}

#[test]
fn a_value_that_parquet_cannot_store_is_rejected() {
    for (result, expected) in [
        (write_values(&create_job("u128"), &[u128::MAX]), "over 38 digits"),
        (write_values(&create_job("i128"), &[i128::MIN]), "over 38 digits"),
        (write_values(&create_job("option<option<u8>>"), &[Some(None::<u8>)]), "Some(None)"),
        (
            create_job("text").write(&[(b"", b"caf\xc3"), (b"", b"\xa9")]),
            r#"UTF-8, but a record has the text "caf\xc3""#,
        ),
    ] {
        let error = get_error_message(result);
        assert!(error.contains("column \"value\"") && error.contains(expected), "{error}");
    }
}

/// Writes the same records to `file_count` files in turn, in chunks of `chunk_len` records.
fn write_files(thread_count: usize, chunk_len: usize, file_count: usize) -> Result<Vec<Vec<u8>>> {
    let (types, mut config) =
        (parse_types("text", "(a:option<f64>,b:list<i16>)"), Configuration::default());
    config.set("parquet.block.size", "16k");
    let format = create_output_format(
        &config,
        Some("ParquetOutputFormat"),
        &types,
        &Executor::new(thread_count),
    )?;
    let directory = tempfile::tempdir()?;
    let paths =
        Vec::from_iter((0..file_count).map(|index| directory.path().join(index.to_string())));
    let writers = paths.iter().map(|path| format.create_writer(Box::new(File::create(path)?)));
    let mut writers = writers.collect::<Result<Vec<_>>>()?;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 / chunk_len {
        let (mut batch, mut chunk) = (BatchBuf::default(), Vec::new());
        for _ in 0..chunk_len {
            let (mut key, mut value) = (Vec::new(), Vec::new());
            generate_value(&types.key, true, &mut rng, &mut key);
            generate_value(&types.value, true, &mut rng, &mut value);
            batch.push(&key, &value);
        }
        format.create_encoder()?.encode(batch.as_batch(), &mut chunk)?;
        writers.iter_mut().try_for_each(|writer| writer.write(&chunk))?;
    }
    writers.into_iter().try_for_each(|writer| writer.finish())?;
    paths.iter().map(|path| Ok(fs::read(path)?)).collect()
}

#[test]
fn the_bytes_do_not_depend_on_threads_chunks_or_spilling() {
    let expected = write_files(1, 3000, 1).unwrap().remove(0);
    assert!(parse_metadata(Ok(expected.clone())).num_row_groups() > 4);
    for (thread_count, chunk_len, file_count) in [(1, 1, 1), (3, 500, 1), (2, 10, 6)] {
        assert!(
            write_files(thread_count, chunk_len, file_count)
                .unwrap()
                .iter()
                .all(|file| *file == expected)
        );
    }
}
