//! Custom partitioners and total order.

use std::path::Path;

use mrhost_plugin_api::prelude::*;

use crate::case::{Case, KeyDistribution, Record, for_random_cases};
use crate::grouping::{
    CaseInsensitiveDescending, JoinByText, TextThenNumber, get_text_then_number,
};
use crate::host::BuildJob;
use crate::model::{
    assert_same_bytes, assert_same_files, concatenate_files, format_records, get_key, join_values,
    map_reduce,
};
use crate::stages::{Join, Pair, read_and_parse};

pub fn get_first_byte(key: &[u8]) -> i32 {
    key.first().map_or(0, |&byte| byte.into())
}

#[derive(Default)]
pub struct ByFirstByte;

impl Partitioner for ByFirstByte {
    type Key = Bytes;

    fn partition(&self, key: &[u8], reducer_count: usize) -> Result<usize> {
        ensure!(reducer_count > 1, "one reducer needs no partitioner");
        Ok(get_first_byte(key) as usize % reducer_count)
    }
}

#[test]
fn a_partitioner_assigns_keys_to_reducers() {
    for_random_cases(30, |case| {
        let output = case.run_job(|driver, input, output| {
            read_and_parse(driver, input).partition::<ByFirstByte>().write(output)
        });
        let expected = map_reduce(
            &case,
            |record| get_first_byte(&record.key),
            get_key,
            get_key,
            format_records,
        );
        assert_same_files(&output.files, &expected);
    });
}

#[derive(Default)]
pub struct ByValueLength;

impl RecordPartitioner for ByValueLength {
    type In = Pair;

    fn partition(&self, _: &[u8], value: &[u8], reducer_count: usize) -> Result<usize> {
        Ok(value.len() % reducer_count)
    }
}

#[test]
fn a_record_partitioner_sees_each_value_before_it_is_combined() {
    for_random_cases(31, |case| {
        let output = case.run_job(|driver, input, output| {
            let partitioned = read_and_parse(driver, input).partition_records::<ByValueLength>();
            partitioned.combine_with_reducer::<Join>().reduce::<Join>().write(output)
        });
        let expected =
            map_reduce(&case, |record| record.value.len() as i32, get_key, get_key, join_values);
        assert_same_files(&output.files, &expected);
    });
}

/// The concatenated parts must equal the output of one reducer, and the range boundaries must not
/// depend on the thread count or the memory budget.
fn assert_total_order<Order: Ord, Group: Eq>(
    case: Case,
    job: BuildJob,
    order: impl Fn(&Record) -> Order,
    group: impl Fn(&Record) -> Group,
) {
    let case = Case { reducer_count: case.reducer_count + 1, ..case };
    let files = case.run_job(job).files;
    assert_eq!(files.len(), case.reducer_count);
    assert_same_files(&files, &Case { thread_count: 1, memory: "1g", ..case }.run_job(job).files);
    let expected = map_reduce(&Case { reducer_count: 1, ..case }, |_| 0, order, group, join_values);
    assert_same_bytes("the output", &concatenate_files(files), &concatenate_files(expected));
}

fn sort_in_total_order(driver: &Driver, input: &Path, output: &Path) -> Result<Finished> {
    read_and_parse(driver, input).total_order().reduce::<Join>().write(output)
}

#[test]
fn a_total_order_sorts_across_parts() {
    for_random_cases(32, |case| assert_total_order(case, sort_in_total_order, get_key, get_key));
}

#[test]
fn a_total_order_keeps_a_group_of_leading_fields_in_one_part() {
    let job: BuildJob = |driver, input, output| {
        let mapped = driver.read_key_values(input).map::<TextThenNumber>();
        mapped.group_by_first(1).total_order().reduce::<JoinByText>().write(output)
    };
    for_random_cases(33, |case| assert_total_order(case, job, get_text_then_number, get_key));
}

#[test]
fn a_total_order_follows_the_sort_comparator() {
    let job: BuildJob = |driver, input, output| {
        let sorted = read_and_parse(driver, input).sort_by::<CaseInsensitiveDescending>();
        sorted.total_order().reduce::<Join>().write(output)
    };
    let (order, group) =
        (CaseInsensitiveDescending::get_sort_key, CaseInsensitiveDescending::get_group_key);
    for_random_cases(34, |case| assert_total_order(case, job, order, group));
}

#[test]
fn a_total_order_gives_parts_of_similar_size_and_does_not_count_its_sample() {
    let case = Case { keys: KeyDistribution::AllDistinct, reducer_count: 4, ..Case::TYPICAL };
    let output = case.run_job(sort_in_total_order);
    assert_eq!(output.get_counter("Map input records"), case.record_count);
    let sizes = Vec::from_iter(output.files.values().map(Vec::len));
    assert!(sizes.iter().all(|size| sizes.iter().all(|other| *size < 2 * other)), "{sizes:?}");
}
