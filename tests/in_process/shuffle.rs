//! Jobs with no combiner: every value arrives, under its key, in input order.

use std::collections::BTreeSet;

use mrhost_plugin_api::prelude::*;

use crate::case::{Case, for_random_cases};
use crate::model::{self, assert_same_files, format_records, join_values, map_reduce_by_key};
use crate::stages::{self, Join, Pair, read_and_parse, split_key_and_value};

#[test]
fn values_reach_the_reducer_in_input_order_and_are_counted() {
    for_random_cases(1, |case| {
        let output = case.run_job(stages::run_join);
        assert_same_files(&output.files, &map_reduce_by_key(&case, join_values));
        for name in ["Map input records", "Map output records", "Reduce input records"] {
            assert_eq!(output.get_counter(name), case.record_count, "{name}");
        }
        let key_count =
            BTreeSet::from_iter(case.generate_records().iter().map(model::get_key)).len();
        for name in ["Reduce input groups", "Reduce output records"] {
            assert_eq!(output.get_counter(name), key_count, "{name}");
        }
    });
}

#[test]
fn a_job_with_no_reducer_is_a_stable_sort() {
    for_random_cases(2, |case| {
        let output =
            case.run_job(|driver, input, output| read_and_parse(driver, input).write(output));
        assert_same_files(&output.files, &map_reduce_by_key(&case, format_records));
    });
}

#[test]
fn only_a_small_budget_spills_and_the_output_is_the_same() {
    let [small_budget, large_budget] =
        ["64k", "256m"].map(|memory| Case { memory, ..Case::TYPICAL }.run_job(stages::run_join));
    assert!(small_budget.get_counter("Spilled Records") > Case::TYPICAL.record_count / 2);
    assert_eq!(large_budget.get_counter("Spilled Records"), 0);
    assert_same_files(&small_budget.files, &large_budget.files);
}

#[test]
fn a_small_sort_factor_takes_more_merge_passes() {
    let [narrow, wide] =
        [2, 100].map(|sort_factor| Case { sort_factor, ..Case::TYPICAL }.run_job(stages::run_join));
    assert!(narrow.get_counter("Spilled Records") > wide.get_counter("Spilled Records"));
    assert_same_files(&narrow.files, &wide.files);
}

#[test]
fn a_second_inputs_values_follow_the_firsts() {
    for_random_cases(3, |case| {
        let output = case.run_job(|driver, input, output| {
            let second = driver.read_key_values(input).map::<DelayByOneRecord>();
            read_and_parse(driver, input).and(second).write(output)
        });
        assert_same_files(
            &output.files,
            &map_reduce_by_key(&case, |group| format_records(group).repeat(2)),
        );
    });
}

#[test]
fn a_chained_job_reads_the_whole_output_of_the_previous_job() {
    for_random_cases(4, |case| {
        let output = case.run_job(|driver, input, output| {
            read_and_parse(driver, input).then()?.reduce::<Join>().then()?.write(output)
        });
        assert_same_files(&output.files, &map_reduce_by_key(&case, join_values));
    });
}

/// Buffers each record until the next, so that `cleanup` must emit a task's last record.
#[derive(Default)]
pub struct DelayByOneRecord(Option<Vec<u8>>);

impl Mapper for DelayByOneRecord {
    type In = Pair;
    type Out = Pair;

    fn map(&mut self, _: &[u8], rest: &[u8], out: &mut Emitter<Pair>) -> Result {
        self.cleanup(out)?;
        self.0 = Some(rest.into());
        Ok(())
    }

    fn cleanup(&mut self, out: &mut Emitter<Pair>) -> Result {
        let Some(rest) = self.0.take() else { return Ok(()) };
        let (key, value) = split_key_and_value(&rest)?;
        out.emit(key, value)
    }
}

/// Counts each group's values, and its task's groups.
#[derive(Default)]
pub struct CountGroups(u64);

impl Reducer for CountGroups {
    type In = Pair;
    type Out = (Bytes, u64);

    fn setup(&mut self, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(b"task", out.task_number()? as u64)
    }

    fn reduce(&mut self, key: &[u8], values: Values<Pair>, out: &mut Emitter<Self::Out>) -> Result {
        self.0 += 1;
        out.emit(key, values.count()?)
    }

    fn cleanup(&mut self, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(b"groups", self.0)
    }
}

#[test]
fn a_stateful_stage_receives_its_whole_task() {
    for_random_cases(5, |case| {
        let output = case.run_job(|driver, input, output| {
            driver
                .read_key_values(input)
                .map::<DelayByOneRecord>()
                .reduce::<CountGroups>()
                .write(output)
        });
        let mut expected = map_reduce_by_key(&case, |group| {
            model::format_line(&group[0].key, group.len().to_string().as_bytes())
        });
        for (task_index, part) in expected.values_mut().enumerate() {
            let group_count = part.iter().filter(|&&byte| byte == b'\n').count();
            part.splice(..0, format!("task\t{task_index}\n").bytes());
            part.extend(format!("groups\t{group_count}\n").bytes());
        }
        assert_same_files(&output.files, &expected);
    });
}

#[derive(Default)]
pub struct FirstTwo;

impl StatelessReducer for FirstTwo {
    type In = Pair;
    type Out = Pair;

    fn reduce(&self, key: &[u8], values: Values<Pair>, out: &mut Emitter<Pair>) -> Result {
        let mut values = values.cursor();
        (0..2).try_for_each(|_| values.next_value()?.map_or(Ok(()), |value| out.emit(key, value)))
    }
}

#[test]
fn values_that_a_reducer_leaves_unread_are_skipped() {
    for_random_cases(6, |case| {
        let output = case.run_job(|driver, input, output| {
            read_and_parse(driver, input).reduce::<FirstTwo>().write(output)
        });
        let expected =
            map_reduce_by_key(&case, |group| format_records(&group[..group.len().min(2)]));
        assert_same_files(&output.files, &expected);
    });
}
