//! Keys that a job finds equal reach one reducer call, or the job fails and names two of them.

use std::cmp::Ordering;

use mrhost::Harness;
use mrhost_plugin_api::prelude::*;
use mrhost_plugin_api::step::Mapped;

use crate::grouping::{CaseInsensitiveDescending, FirstByte};
use crate::mrhost_library;
use crate::partitioning::ByFirstByte;
use crate::stages::{Join, Pair};

const WORDS: [&str; 6] = ["apple", "Apple", "APPLE", "pear", "Pear", "PEAR"];

/// The values of each reducer call, in the order of the parts.
fn run_grouped(
    reducer_count: usize,
    configure: fn(Job<Pair>) -> Job<Pair, Mapped>,
) -> Result<Vec<String>> {
    let records = WORDS.map(|word| (word.as_bytes(), word.as_bytes()));
    let output = Harness::new(mrhost_library)
        .job(records, move |job| configure(job).reducers(reducer_count).reduce::<Join>())?;
    Ok(output.records().iter().map(|(_, words)| words.escape_ascii().to_string()).collect())
}

#[track_caller]
fn assert_fails_with<T: std::fmt::Debug>(result: Result<T>, expected_substrings: &[&str]) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(expected_substrings.iter().all(|expected| message.contains(expected)), "{message}");
}

#[test]
fn keys_equal_under_the_sort_comparator_are_grouped_with_any_reducer_count() -> Result {
    for reducer_count in [1, 2, 3, 16] {
        let groups = run_grouped(reducer_count, |job| job.sort_by::<CaseInsensitiveDescending>())?;
        assert_eq!(groups, ["PEAR,Pear,pear", "APPLE,Apple,apple"]);
    }
    Ok(())
}

/// Tests only equality, as many of Hadoop's grouping comparators do.
#[derive(Default)]
pub struct SameFirstByte;

impl Comparator for SameFirstByte {
    type Key = Bytes;

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        if a.first() == b.first() { Ordering::Equal } else { Ordering::Greater }
    }
}

#[test]
fn keys_equal_under_the_grouping_comparator_are_grouped_with_any_reducer_count() -> Result {
    for reducer_count in [1, 2, 3, 16] {
        for mut groups in [
            run_grouped(reducer_count, |job| job.group_by::<FirstByte>())?,
            run_grouped(reducer_count, |job| job.group_by::<SameFirstByte>())?,
            run_grouped(reducer_count, |job| job.group_by::<FirstByte>().total_order())?,
        ] {
            groups.sort();
            assert_eq!(groups, ["APPLE,Apple", "PEAR,Pear", "apple", "pear"]);
        }
    }
    Ok(())
}

#[test]
fn a_partitioner_that_splits_a_group_fails_the_job() {
    let result =
        run_grouped(3, |job| job.sort_by::<CaseInsensitiveDescending>().partition::<ByFirstByte>());
    assert_fails_with(
        result,
        &[
            "ByFirstByte` sends one group to two reducers",
            r#"key "PEAR" to reducer 2, and key "pear" to reducer 1 of 3"#,
        ],
    );
}

#[test]
fn a_sort_order_that_splits_a_group_fails_the_job() {
    let expected = [r#"key "PEAR" and key "pear" are one group"#];
    assert_fails_with(run_grouped(1, |job| job.group_by::<CaseInsensitiveDescending>()), &expected);
    let result = run_grouped(3, |job| job.group_by::<CaseInsensitiveDescending>());
    assert_fails_with(result, &["inconsistent with the sort order", "are one group"]);
}

#[derive(Default)]
pub struct BySecondField;

impl Partitioner for BySecondField {
    type Key = (u8, u8);

    fn partition(&self, (_, second): (u8, u8), reducer_count: usize) -> Result<usize> {
        Ok(usize::from(second) % reducer_count)
    }
}

#[test]
fn a_partitioner_that_splits_a_group_of_leading_fields_fails_the_job() {
    let result = Harness::new(mrhost_library)
        .job([((7, 0), ()), ((7, 1), ())], |job: Job<(_, ())>| {
            job.group_by_first(1).partition::<BySecondField>().reducers(2)
        });
    assert_fails_with(result, &["BySecondField` sends one group to two reducers"]);
}
