//! Inputs large enough for the engine to change its strategy during the job.

use mrhost_plugin_api::prelude::*;

use crate::case::{Case, KeyDistribution, ValueDistribution};
use crate::combiners::{
    compute_expected_hash, compute_expected_wide_hash, hash_values, hash_values_wide,
};
use crate::model::{assert_same_files, get_key, join_values, map_reduce, map_reduce_by_key};
use crate::partitioning::get_first_byte;
use crate::stages::{Join, read_and_parse};
use crate::{host, stages};

/// The engine stops hashing after 262,144 distinct keys. Here some 330,000 come before the repeats.
const MANY_KEYS: Case = Case {
    record_count: 440_000,
    keys: KeyDistribution::DistinctThenFew,
    thread_count: 1,
    memory: "1g",
    ..Case::TYPICAL
};

/// Counts its calls: one for each key while the buffer hashes, and else one for each record.
pub struct CountCalls(Counter);

impl Create for CountCalls {
    fn create(task: &Task) -> Result<Self> {
        Ok(Self(task.counter("partitioner", "CALLS")))
    }
}

impl Partitioner for CountCalls {
    type Key = Bytes;

    fn partition(&self, key: &[u8], reducer_count: usize) -> Result<usize> {
        self.0.add(1);
        Ok(get_first_byte(key) as usize % reducer_count)
    }
}

#[test]
fn keys_that_repeat_after_hashing_has_stopped_are_still_grouped() {
    let output = MANY_KEYS.run_job(|driver, input, output| {
        read_and_parse(driver, input).partition::<CountCalls>().reduce::<Join>().write(output)
    });
    let call_count = output.get_user_counter("partitioner", "CALLS");
    assert!(
        call_count > output.get_counter("Reduce input groups") + 100_000,
        "hashing did not stop"
    );
    let expected =
        map_reduce(&MANY_KEYS, |record| get_first_byte(&record.key), get_key, get_key, join_values);
    assert_same_files(&output.files, &expected);
}

#[test]
fn keys_that_repeat_after_hashing_has_stopped_are_still_combined() {
    let output = MANY_KEYS.run_job(hash_values);
    let uncombined_count =
        output.get_counter("Reduce input records") - output.get_counter("Reduce input groups");
    assert!(uncombined_count > 100_000, "hashing did not stop");
    assert_same_files(&output.files, &map_reduce_by_key(&MANY_KEYS, compute_expected_hash));
}

#[test]
fn one_keys_values_may_be_many_times_the_budget() {
    let case = Case {
        record_count: 100_000,
        keys: KeyDistribution::AllEqual,
        thread_count: 3,
        ..Case::TYPICAL
    };
    assert_same_files(
        &case.run_job(stages::run_join).files,
        &map_reduce_by_key(&case, join_values),
    );
}

/// A buffer is sorted at 8 MiB however large the budget is.
#[test]
fn several_full_buffers_merge_in_memory() {
    let case = Case {
        record_count: 400_000,
        keys: KeyDistribution::Short,
        values: ValueDistribution::MixedSizes,
        ..MANY_KEYS
    };
    let output = case.run_job(stages::run_join);
    assert_eq!(output.get_counter("Spilled Records"), 0);
    assert_same_files(&output.files, &map_reduce_by_key(&case, join_values));
}

/// Each thread's input has enough keys for a sample, after which the threads share one table.
const SHARED_TABLE: Case = Case {
    record_count: 1_200_000,
    keys: KeyDistribution::Many,
    thread_count: 3,
    file_count: 3,
    ..MANY_KEYS
};

#[test]
fn threads_that_share_a_table_combine_each_key_once_and_in_input_order() {
    let case = SHARED_TABLE;
    let output = case.run_job(hash_values_wide);
    assert_same_files(&output.files, &map_reduce_by_key(&case, compute_expected_wide_hash));
    assert_eq!(
        output.get_counter("Reduce input records"),
        output.get_counter("Reduce input groups")
    );
    assert_eq!(output.get_counter("Map output records"), case.record_count);
    assert_eq!(output.get_counter("Combine input records"), case.record_count);
}

#[test]
fn a_failure_cancels_the_threads_that_wait_for_a_shared_table() {
    let mut lines = Vec::from_iter(
        Case { record_count: 900_000, ..SHARED_TABLE }
            .generate_records()
            .iter()
            .map(|record| record.to_line()),
    );
    let settings = ["mrhost.threads=2", "mrhost.memory=1g"].map(String::from);
    // Only a shared table leaves one record for each key.
    let control = host::run_job(hash_values_wide, &[lines.concat()], &settings);
    assert_eq!(
        control.get_counter("Reduce input records"),
        control.get_counter("Reduce input groups")
    );

    lines[440_000] = b"no value\n".into();
    let error = host::try_run_job(hash_values_wide, &[lines.concat()], &settings).err().unwrap();
    let message = format!("{error:#}");
    assert!(
        message.contains("\"no value\"") && message.ends_with("the line has no key field"),
        "{message}"
    );
}
