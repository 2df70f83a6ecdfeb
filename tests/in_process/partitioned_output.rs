//! Output that is partitioned into `key=value` directories.

use std::path::Path;

use fastrand::Rng;
use mrhost_plugin_api::prelude::*;

use crate::host::{BuildJob, Files, run_job, try_run_job};
use crate::model::assert_same_files;

const BY_KEY: &str = "mrhost.output.partition.columns=key";
const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress=true";

fn copy_pairs(driver: &Driver, input: &Path, output: &Path) -> Result<Finished> {
    driver.read_key_values::<Bytes, Bytes>(input).write(output)
}

/// Lines with `key_count` keys in random order, and the file that each key gets.
fn generate_input(key_count: usize, line_count: usize, file_name: &str) -> (Vec<u8>, Files) {
    let (mut rng, mut input, mut expected) = (Rng::with_seed(1), Vec::new(), Files::new());
    for line_index in 0..line_count {
        let (key, value) =
            (rng.usize(..key_count), format!("{line_index}{}\n", "x".repeat(rng.usize(..200))));
        input.extend(format!("k/{key}\t{value}").bytes());
        expected.entry(format!("key=k%2F{key}/{file_name}")).or_default().extend(value.bytes());
    }
    (input, expected)
}

fn run_by_key(build: BuildJob, input: &[u8], settings: &str) -> Files {
    let settings = Vec::from_iter(settings.split_whitespace().chain([BY_KEY]).map(String::from));
    let mut files = run_job(build, &[input.into()], &settings).files;
    assert!(files.remove("_partitioning").unwrap().ends_with(b"OutputFormat by key\n"));
    files
}

#[test]
fn each_partition_has_its_records_in_order() {
    for (key_count, reducer_count, settings) in [
        (1, 0, "mrhost.threads=3"),
        (150, 0, "mrhost.threads=3 mrhost.memory=64k"),
        (7, 1, "mrhost.threads=1"),
        (150, 1, "mrhost.threads=3"),
    ] {
        let file_name = if reducer_count == 0 { "part-m-00000" } else { "part-r-00000" };
        let (input, expected) = generate_input(key_count, 20_000, file_name);
        let settings = format!("{settings} mapreduce.job.reduces={reducer_count}");
        assert_same_files(&run_by_key(copy_pairs, &input, &settings), &expected);
    }
}

/// The input exceeds a task's buffers, so that deferred files go through memory or the disk.
#[test]
fn a_compressed_partition_equals_an_output_of_its_own() {
    let (input, uncompressed) = generate_input(12, 100_000, "part-m-00000.lz4");
    let settings = [
        COMPRESS,
        "mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.Lz4Codec",
        "mapreduce.job.reduces=0",
    ];
    let copy_lines: BuildJob =
        |driver, input, output| driver.read::<((), Bytes)>(input).write(output);
    let compress = |lines| {
        run_job(copy_lines, &[lines], &settings.map(String::from)).files.pop_first().unwrap().1
    };
    let expected =
        Files::from_iter(uncompressed.into_iter().map(|(name, lines)| (name, compress(lines))));
    for resources in ["mrhost.threads=1", "mrhost.threads=3 mrhost.memory=2m"] {
        let settings = format!("{} {resources}", settings.join(" "));
        assert_same_files(&run_by_key(copy_pairs, &input, &settings), &expected);
    }
}

#[test]
fn a_job_without_records_writes_no_partition() {
    assert_eq!(run_by_key(copy_pairs, b"", ""), Files::new());
}

#[test]
fn the_number_of_partitions_is_limited() {
    let run = |line_count, settings: &[&str]| {
        let input = String::from_iter((0..line_count).map(|id| format!("{id}\tx\n")));
        let settings =
            Vec::from_iter(settings.iter().chain(&[BY_KEY]).map(|&setting| setting.into()));
        try_run_job(copy_pairs, &[input.into()], &settings).map(|result| result.files.len())
    };
    let limit = ["mrhost.output.partition.max=3"];
    assert_eq!(run(3, &limit).unwrap(), 4);
    assert!(run(4, &limit).is_err());
    assert!(run(10_001, &[]).is_err());
}
