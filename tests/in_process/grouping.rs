//! Groups that are not whole keys: by leading fields, and by comparators.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use mrhost_plugin_api::prelude::*;

use crate::case::{Record, for_random_cases};
use crate::combiners::IdentityReducer;
use crate::model::{
    assert_same_bytes, assert_same_files, concatenate_files, format_line, format_records, get_key,
    hash_text_key, join_values, map_reduce,
};
use crate::partitioning::{ByFirstByte, get_first_byte};
use crate::stages::{Join, Pair, emit_joined, read_and_parse, split_key_and_value};

/// A number with both signs and many ties.
fn compute_rank(value: &[u8]) -> i32 {
    value.last().map_or(0, |&byte| i32::from(byte % 5) - 2)
}

#[derive(Default)]
pub struct TextThenNumber;

impl StatelessMapper for TextThenNumber {
    type In = Pair;
    type Out = ((Bytes, Desc<i32>), Bytes);

    fn map(&self, _: &[u8], rest: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        let (key, value) = split_key_and_value(rest)?;
        out.emit((key, Desc(compute_rank(value))), value)
    }
}

#[derive(Default)]
pub struct JoinByText;

impl StatelessReducer for JoinByText {
    type In = ((Bytes, Desc<i32>), Bytes);
    type Out = Pair;

    fn reduce(
        &self,
        (text, _): (&[u8], Desc<i32>),
        values: Values<Self::In>,
        out: &mut Emitter<Pair>,
    ) -> Result {
        emit_joined(text, values, out)
    }
}

pub fn get_text_then_number(record: &Record) -> impl Ord + use<> {
    (get_key(record), Desc(compute_rank(&record.value)))
}

#[test]
fn a_text_field_groups_and_the_next_field_sorts() {
    for_random_cases(20, |case| {
        let output = case.run_job(|driver, input, output| {
            let mapped = driver.read_key_values(input).map::<TextThenNumber>();
            mapped.group_by_first(1).reduce::<JoinByText>().write(output)
        });
        let expected = map_reduce(&case, hash_text_key, get_text_then_number, get_key, join_values);
        assert_same_files(&output.files, &expected);
    });
}

#[derive(Default)]
pub struct NumberThenText;

impl StatelessMapper for NumberThenText {
    type In = Pair;
    type Out = ((i32, Bytes), Bytes);

    fn map(&self, _: &[u8], rest: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        let (key, value) = split_key_and_value(rest)?;
        out.emit((compute_rank(value), key), value)
    }
}

/// Emits each group's number once, then each record under its own key.
#[derive(Default)]
pub struct ListByNumber;

impl StatelessReducer for ListByNumber {
    type In = ((i32, Bytes), Bytes);
    type Out = Pair;

    fn reduce(
        &self,
        (number, _): (i32, &[u8]),
        values: Values<Self::In>,
        out: &mut Emitter<Pair>,
    ) -> Result {
        out.emit_text(b"group", |text| text.integer(number))?;
        values.for_each_with_key(|(_, text), value| out.emit(text, value))
    }
}

#[test]
fn an_integer_field_groups_and_each_value_has_its_own_key() {
    for_random_cases(21, |case| {
        let output = case.run_job(|driver, input, output| {
            let mapped = driver.read_key_values(input).map::<NumberThenText>();
            mapped.group_by_first(1).reduce::<ListByNumber>().write(output)
        });
        let number = |record: &Record| compute_rank(&record.value);
        let order = |record: &Record| (number(record), get_key(record));
        let expected = map_reduce(&case, number, order, number, |group| {
            let heading = format_line(b"group", number(&group[0]).to_string().as_bytes());
            [heading, format_records(group)].concat()
        });
        assert_same_files(&output.files, &expected);
    });
}

#[derive(Default)]
pub struct CaseInsensitiveDescending;

impl CaseInsensitiveDescending {
    pub fn get_group_key(record: &Record) -> Desc<Vec<u8>> {
        Desc(record.key.to_ascii_lowercase())
    }

    pub fn get_sort_key(record: &Record) -> impl Ord + use<> {
        (Self::get_group_key(record), get_key(record))
    }
}

impl Comparator for CaseInsensitiveDescending {
    type Key = Bytes;

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        // Only what follows the common prefix can differ, and the tests are not optimized.
        let chunk_pairs = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
        let equal_chunk_count = chunk_pairs.take_while(|(a, b)| a == b).count();
        b[32 * equal_chunk_count..]
            .to_ascii_lowercase()
            .cmp(&a[32 * equal_chunk_count..].to_ascii_lowercase())
    }
}

#[test]
fn a_sort_comparator_orders_keys_and_groups_its_ties() {
    for_random_cases(22, |case| {
        let output = case.run_job(|driver, input, output| {
            let sorted = read_and_parse(driver, input).sort_by::<CaseInsensitiveDescending>();
            sorted.combine_with_reducer::<IdentityReducer>().reduce::<Join>().write(output)
        });
        let (order, group) =
            (CaseInsensitiveDescending::get_sort_key, CaseInsensitiveDescending::get_group_key);
        let mut partitions = BTreeMap::new();
        let is_split_by_hash = case.generate_records().iter().any(|record| {
            let partition = (hash_text_key(record) & i32::MAX) as usize % case.reducer_count;
            *partitions.entry(group(record)).or_insert(partition) != partition
        });
        if is_split_by_hash {
            let expected = map_reduce(&case, |_| 0, order, group, join_values);
            assert_same_bytes(
                "the output",
                &concatenate_files(output.files),
                &concatenate_files(expected),
            );
        } else {
            assert_same_files(
                &output.files,
                &map_reduce(&case, hash_text_key, order, group, join_values),
            );
        }
    });
}

#[derive(Default)]
pub struct FirstByte;

impl Comparator for FirstByte {
    type Key = Bytes;

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        a.first().cmp(&b.first())
    }
}

#[test]
fn a_grouping_comparator_groups_adjacent_keys_but_not_for_the_combiner() {
    for_random_cases(23, |case| {
        let output = case.run_job(|driver, input, output| {
            let grouped =
                read_and_parse(driver, input).partition::<ByFirstByte>().group_by::<FirstByte>();
            grouped.combine_with_reducer::<Join>().reduce::<Join>().write(output)
        });
        let group = |record: &Record| record.key.first().copied();
        let expected =
            map_reduce(&case, |record| get_first_byte(&record.key), get_key, group, join_values);
        assert_same_files(&output.files, &expected);
    });
}
