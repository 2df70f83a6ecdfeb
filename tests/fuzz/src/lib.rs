//! Helpers for the fuzz targets, which accept any error and report any panic.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::executor::Executor;
use mrhost_common::record::PairType;
use mrhost_formats::{InputFormat, create_input_format, is_wrong_row_boundary};
use mrhost_storage::InputFile;
use tempfile::TempDir;

/// The only directory that a target reads or writes.
pub fn get_temp_directory() -> &'static Path {
    static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    DIRECTORY.path()
}

/// Writes `bytes` to the file `name` in that directory.
pub fn create_input_file(name: &str, bytes: &[u8]) -> InputFile {
    let path = get_temp_directory().join(name);
    fs::write(&path, bytes).unwrap();
    InputFile::local(path, bytes.len() as u64)
}

/// The types that two signatures name.
pub fn parse_pair_type(key: &str, value: &str) -> PairType {
    PairType { key: key.parse().unwrap(), value: value.parse().unwrap() }
}

/// Selects one of `options` by a byte of the fuzzer's input.
pub fn select_option<T: Copy>(byte: u8, options: &[T]) -> T {
    options[usize::from(byte) % options.len()]
}

/// The encoded keys and values of all of a file's splits.
pub fn read_all_records(format: &dyn InputFormat, file: &InputFile) -> Result<Vec<[Vec<u8>; 2]>> {
    let (mut reader, mut records) = (format.create_reader(), Vec::new());
    for split in format.compute_splits(file)? {
        let mut source = reader.open(file, split.range)?;
        while let Some(batch) = source.next_batch()? {
            records.extend(batch.pairs().map(|(key, value)| [key.to_vec(), value.to_vec()]));
            let last = batch.records.len() - 1;
            // Each call reads the file again.
            assert!(records.len() != 3 || source.locate(last).is_some());
        }
    }
    Ok(records)
}

/// The rows of `bytes`, or the error, which must not depend on the split size and the read size.
pub fn read_table(
    mut config: Configuration,
    schema: &str,
    [split_size, read_size]: [u8; 2],
    bytes: &[u8],
) -> Result<Vec<[Vec<u8>; 2]>> {
    let (file, types) = (create_input_file("input", bytes), parse_pair_type("unit", schema));
    let read_records = |config: &Configuration| {
        let format = create_input_format(
            config,
            Some("mrhost.TableInputFormat"),
            &types,
            &Executor::default(),
        )?;
        _ = format.check_file_consistency(std::slice::from_ref(&file));
        read_all_records(&*format, &file)
    };
    let unsplit = read_records(&config);
    for [_, value] in unsplit.iter().flatten() {
        types.value.print(value, &mut Vec::new()).unwrap();
    }

    let split_size = usize::from(split_size) + bytes.len() / 8 + 1;
    config.set("mapreduce.input.fileinputformat.split.maxsize", split_size.to_string());
    config.set("mrhost.input.read.size", (4 * usize::from(read_size) + 16).to_string());
    let split = read_records(&config);
    // After a wrong boundary, a job runs again without splits.
    if !split.as_ref().is_err_and(is_wrong_row_boundary) {
        assert_eq!(split.ok().as_ref(), unsplit.as_ref().ok());
    }
    unsplit
}
