//! API misuse that compiles, and must not produce an incorrect result.

use mrhost::Harness;
use mrhost_plugin_api::prelude::*;

use crate::mrhost_library;

fn create_harness() -> Harness {
    Harness::new(mrhost_library)
}

#[track_caller]
fn assert_fails_with<T: std::fmt::Debug>(result: Result<T>, expected_substring: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(expected_substring), "{message}");
}

#[derive(Default)]
pub struct Maximum;

impl Combiner for Maximum {
    type Value = u64;

    fn combine(&self, total: &mut u64, next: u64) -> Result {
        *total = next.max(*total);
        Ok(())
    }
}

#[test]
fn a_step_may_be_repeated_but_not_contradicted() -> Result {
    type Counts = (Text, u64);
    let run = |build: fn(Job<Counts>) -> Job<Counts, _>| {
        create_harness().job([("a", 1), ("a", 2)], build).map(|output| output.records())
    };
    assert_eq!(run(|job| job.combine::<Sum>().aggregate::<Sum>())?, [("a", 3)]);
    assert_fails_with(
        run(|job| job.combine::<Maximum>().aggregate::<Sum>()),
        "one combiner, but this has `api_misuse::Maximum` and `Sum<u64>`",
    );
    assert_fails_with(
        run(|job| job.group_by_first(1).group_by_first(2).aggregate::<Sum>()),
        "1 and 2",
    );
    Ok(())
}

#[test]
fn two_inputs_cannot_have_different_combiners() {
    let job: crate::host::BuildJob = |driver, input, output| {
        let read = || driver.read_sequences::<(Text, u64)>(input);
        let both = read().combine::<Maximum>().and(read().combine::<Sum>());
        assert_fails_with(both.write(output), "a job has one combiner");
        read().combine::<Sum>().and(read().combine::<Sum>()).write(output)
    };
    crate::host::run_job(job, &[], &[]);
}

#[test]
fn a_sum_that_overflows_fails_and_a_wider_one_does_not() -> Result {
    let narrow = create_harness()
        .job::<((), i32), _, _>([((), i32::MAX), ((), 1)], |job| job.aggregate::<Sum<i32>>());
    assert_fails_with(narrow, "the sum does not fit in i32");
    let numbers = [i64::MAX, 1, -1].map(|number| ((), number.into()));
    let wide =
        create_harness().job::<((), i128), _, _>(numbers, |job| job.aggregate::<Sum<i128>>())?;
    assert_eq!(wide.records(), [((), i64::MAX.into())]);
    Ok(())
}

/// Copies a line's numbers, and ignores a parse error after it has written part of the value.
#[derive(Default)]
pub struct CopyNumbers;

impl StatelessMapper for CopyNumbers {
    type In = ((), Text);
    type Out = ((), Text);

    fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        let copied = out.emit_text((), |text| {
            words(line).try_for_each(|word| text.integer(word.parse::<i64>()?))
        });
        out.count("lines", "bad", copied.is_err().into());
        Ok(())
    }
}

#[test]
fn a_half_written_value_fails_the_job_though_its_error_is_dropped() -> Result {
    assert_eq!(create_harness().map::<CopyNumbers>([((), "1 2")])?, [((), "12")]);
    let result = create_harness().map::<CopyNumbers>([((), "1 x 2"), ((), "3")]);
    assert_fails_with(result, "left a value unfinished: invalid digit");
    Ok(())
}

/// Emits two types that the compiler gives the same name.
#[derive(Default)]
pub struct EmitSameNamedTypes;

impl StatelessMapper for EmitSameNamedTypes {
    type In = ((), ());
    type Out = ((), ());

    fn map(&self, _: (), _: (), out: &mut Emitter<Self::Out>) -> Result {
        {
            #[derive(Data)]
            struct Row(u64);
            out.emit_to("unsigned", (), Row(1))?;
        }
        #[derive(Data)]
        struct Row(i64);
        out.emit_to("signed", (), Row(-1))
    }
}

#[test]
fn named_outputs_distinguish_types_with_the_same_name() -> Result {
    let output = create_harness().job([((), ())], |job| job.map::<EmitSameNamedTypes>())?;
    assert_eq!(output.named::<((), (u64,))>("unsigned")?, [((), (1,))]);
    assert_eq!(output.named::<((), (i64,))>("signed")?, [((), (-1,))]);
    Ok(())
}

#[test]
fn a_job_cannot_follow_one_whose_reducer_the_user_has_skipped() {
    let chain: crate::host::BuildJob = |driver, input, output| {
        let intermediate_path = output.with_file_name("between");
        crate::stages::run_join(driver, input, &intermediate_path)?;
        driver.read_key_values::<Bytes, Bytes>(&intermediate_path).write(output)
    };
    let result =
        crate::host::try_run_job(chain, &["0\tv\tk\n".into()], &["mapreduce.job.reduces=0".into()]);
    assert_fails_with(result.map(drop), "skipped the reducer of the tool's first job");
}

#[test]
fn a_combiner_without_a_reducer_leaves_one_value_for_each_key() -> Result {
    let harness = create_harness().set("mrhost.memory", "64k").set("mrhost.threads", 3);
    let records = (0..20_000u64).map(|index| (index % 2000, index));
    let output = harness.job::<(u64, u64), _, _>(records, |job| job.combine::<Maximum>())?;
    assert_eq!(output.records(), Vec::from_iter((0..2000).map(|key| (key, key + 18_000))));
    Ok(())
}
