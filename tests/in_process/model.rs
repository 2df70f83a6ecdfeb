//! A reference model that computes a job's expected output in memory.

use crate::case::{Case, Record};
use crate::host::Files;

/// MapReduce: partition each record by `hash`, sort by `order` with ties in input order, and reduce
/// adjacent records that have the same `group`.
pub fn map_reduce<Order: Ord, Group: Eq>(
    case: &Case,
    hash: impl Fn(&Record) -> i32,
    order: impl Fn(&Record) -> Order,
    group: impl Fn(&Record) -> Group,
    reduce: impl Fn(&[Record]) -> Vec<u8>,
) -> Files {
    let mut partitions = Vec::from_iter((0..case.reducer_count).map(|_| Vec::new()));
    for record in case.generate_records() {
        partitions[(hash(&record) & i32::MAX) as usize % case.reducer_count].push(record);
    }
    let files = partitions.iter_mut().enumerate().map(|(partition, records)| {
        records.sort_by_cached_key(&order);
        let groups = records.chunk_by(|a, b| group(a) == group(b));
        (format!("part-r-{partition:05}"), groups.flat_map(&reduce).collect())
    });
    files.collect()
}

/// The usual job, which partitions, sorts and groups by the whole key.
pub fn map_reduce_by_key(case: &Case, reduce: impl Fn(&[Record]) -> Vec<u8>) -> Files {
    map_reduce(case, hash_text_key, get_key, get_key, reduce)
}

pub fn get_key(record: &Record) -> Vec<u8> {
    record.key.clone()
}

/// `Text.hashCode()` of the key.
pub fn hash_text_key(record: &Record) -> i32 {
    let bytes = record.key.iter().map(|byte| i32::from(byte.cast_signed()));
    bytes.fold(1, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte))
}

pub fn format_line(key: &[u8], value: &[u8]) -> Vec<u8> {
    [key, b"\t", value, b"\n"].concat()
}

/// The group's first key, then its values with commas between them.
pub fn join_values(group: &[Record]) -> Vec<u8> {
    format_line(
        &group[0].key,
        &Vec::from_iter(group.iter().map(|record| &*record.value)).join(&b','),
    )
}

/// The group's records, one to a line.
pub fn format_records(group: &[Record]) -> Vec<u8> {
    group.iter().flat_map(|record| format_line(&record.key, &record.value)).collect()
}

#[track_caller]
pub fn assert_same_files(actual: &Files, expected: &Files) {
    assert_eq!(Vec::from_iter(actual.keys()), Vec::from_iter(expected.keys()));
    actual.iter().for_each(|(name, bytes)| assert_same_bytes(name, bytes, &expected[name]));
}

/// Shows only the first difference, since the inputs may be megabytes long.
#[track_caller]
pub fn assert_same_bytes(name: &str, actual: &[u8], expected: &[u8]) {
    if actual != expected {
        let offset = actual.iter().zip(expected).take_while(|(a, b)| a == b).count();
        let [actual, expected] = [actual, expected].map(|bytes| {
            bytes[offset.saturating_sub(40)..bytes.len().min(offset + 40)].escape_ascii()
        });
        panic!("{name} differs at byte {offset}:\n  actual: {actual}\nexpected: {expected}");
    }
}

/// The files' bytes in the order of their names.
pub fn concatenate_files(files: Files) -> Vec<u8> {
    files.into_values().flatten().collect()
}
