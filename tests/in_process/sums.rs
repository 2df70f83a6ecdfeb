//! `Sum` is exact, however the engine divides and combines the values.

use std::collections::BTreeMap;
use std::fmt::Debug;

use fastrand::Rng;
use mrhost::Harness;
use mrhost_plugin_api::__export::{Listed, combiners};
use mrhost_plugin_api::data::Owned;
use mrhost_plugin_api::prelude::*;

use crate::mrhost_library;

fn create_harnesses() -> [Harness; 3] {
    [(1, "1g"), (3, "64k"), (2, "2m")].map(|(thread_count, memory)| {
        Harness::new(mrhost_library)
            .set("mrhost.threads", thread_count)
            .set("mrhost.memory", memory)
    })
}

/// Compares debug text, which distinguishes -0.0 from 0.0 and finds NaN equal to itself.
#[track_caller]
fn assert_sums<N>(records: &[(u32, N)], expected: &[(u32, N)])
where
    N: Owned + Copy + Debug,
    Sum<N>: Combiner<Value = N> + Listed<combiners>,
{
    for harness in create_harnesses() {
        let records = || records.iter().copied();
        let aggregated = harness.job::<(u32, N), _, _>(records(), |job| job.aggregate::<Sum<N>>());
        let combined = harness.job::<(u32, N), _, _>(records(), |job| job.combine::<Sum<N>>());
        for actual in [aggregated.unwrap().records(), combined.unwrap().records()] {
            assert_eq!(actual.len(), expected.len());
            for (actual, expected) in actual.iter().zip(expected) {
                assert_eq!(format!("{actual:?}"), format!("{expected:?}"));
            }
        }
    }
}

/// Uses one key for each list of values.
#[track_caller]
fn assert_listed_sums<N>(cases: &[(&[N], N)])
where
    N: Owned + Copy + Debug,
    Sum<N>: Combiner<Value = N> + Listed<combiners>,
{
    let cases = || (0..).zip(cases);
    let records =
        cases().flat_map(|(key, (values, _))| values.iter().map(move |&value| (key, value)));
    assert_sums(
        &Vec::from_iter(records),
        &Vec::from_iter(cases().map(|(key, case)| (key, case.1))),
    );
}

/// Random floats whose exact sums an `i128` holds, among pairs of any magnitude that cancel.
macro_rules! test_random_floats {
    ($name:ident, $float:ident, $random_bits:ident) => {
        #[test]
        fn $name() {
            let mut rng = Rng::with_seed(1);
            let unit = $float::from(1u16) / (1u64 << 60) as $float;
            for (key_count, max_shift, has_pairs) in
                [(3, 8, false), (5, 55, true), (1500, 55, true)]
            {
                let (mut records, mut sums) = (Vec::new(), BTreeMap::<u32, i128>::new());
                for _ in 0..6000 {
                    let key = rng.u32(..key_count);
                    let mantissa = rng.i64(..) >> (64 - $float::MANTISSA_DIGITS);
                    let units = i128::from(mantissa) << rng.u32(..max_shift);
                    *sums.entry(key).or_default() += units;
                    records.push((key, units as $float * unit));
                    let other = $float::from_bits(rng.$random_bits(..));
                    if has_pairs && other.is_finite() && rng.bool() {
                        records.extend([(key, other), (key, -other)]);
                    }
                }
                rng.shuffle(&mut records);
                let expected = sums.into_iter().map(|(key, units)| (key, units as $float * unit));
                assert_sums(&records, &Vec::from_iter(expected));
            }
        }
    };
}

test_random_floats!(a_sum_of_f64_is_correctly_rounded, f64, u64);
test_random_floats!(a_sum_of_f32_is_correctly_rounded, f32, u32);

#[test]
fn a_sum_of_floats_is_defined_at_the_limits_of_its_type() {
    const INFINITY: f64 = f64::INFINITY;
    let half_ulp = f64::EPSILON / 2.0;
    assert_listed_sums::<f64>(&[
        (&[0.1; 10], 1.0),
        (&[1e308, 1e308, -1e308], 1e308),
        (&[f64::MAX, f64::MAX, f64::MAX, 5e-324, f64::MIN, f64::MIN, f64::MIN], 5e-324),
        (&[1e308, 1e308], INFINITY),
        (&[f64::MIN; 3000], -INFINITY),
        (&[1.0, half_ulp], 1.0),
        (&[1.0, half_ulp, 1e-300], 1.0 + f64::EPSILON),
        (&[-1.0, -half_ulp, 1e-300], -1.0),
        (&[1e300, 1.0, 1e-300, -1e300, -1.0, -1e-300], 0.0),
        (&[-0.0, -0.0, -0.0], -0.0),
        (&[-0.0, 0.0], 0.0),
        (&[1e308, 1e308, -INFINITY], -INFINITY),
        (&[INFINITY, 1.0, -INFINITY], f64::NAN),
        (&[1.0, f64::NAN, 2.0], f64::NAN),
    ]);
    assert_listed_sums::<f32>(&[
        (&[f32::MAX, f32::MAX, f32::MIN], f32::MAX),
        (&[f32::MAX, f32::MAX], f32::INFINITY),
        (&[1.0, f32::EPSILON / 2.0, 1e-45], 1.0 + f32::EPSILON),
        (&[1e30, 1e10, 1.0, 1e-20, 1e-45, -1e30, -1e10, -1.0, -1e-20], 1e-45),
    ]);
}

#[test]
fn a_sum_of_integers_ignores_intermediate_overflow() {
    let long = [[i64::MAX; 3000], [-i64::MAX; 3000]].concat();
    assert_listed_sums::<i64>(&[(&long, 0), (&[i64::MIN, -1, 1], i64::MIN), (&[7], 7)]);
    assert_listed_sums::<i32>(&[(&[i32::MAX, i32::MAX, i32::MIN, 1], i32::MAX)]);
    assert_listed_sums::<i128>(&[(&[i128::MAX, i128::MAX, i128::MIN, i128::MIN], -2)]);
}

#[test]
fn a_sum_of_decimals_is_exact_at_any_scale_and_fails_only_if_its_final_value_overflows() {
    let long = [[Decimal::MAX; 3000], [Decimal::MIN; 3000]].concat();
    assert_listed_sums::<Decimal>(&[
        (&long, Decimal::ZERO),
        (&[Decimal::new("0.1"); 10], 1.into()),
    ]);
    assert_listed_sums::<Decimal<38>>(&[(
        &[Decimal::MIN, Decimal::MIN, Decimal::MAX],
        Decimal::MIN,
    )]);
    for harness in create_harnesses() {
        let records = [((), Decimal::MAX), ((), Decimal::new("0.01"))];
        let result =
            harness.job::<((), Decimal), _, _>(records, |job| job.aggregate::<Sum<Decimal>>());
        assert!(
            format!("{:#}", result.unwrap_err()).contains("does not fit in a decimal of 38 digits")
        );
    }
}

#[test]
fn a_final_sum_that_does_not_fit_fails_with_any_threads_and_memory() {
    for harness in create_harnesses() {
        let records = || (0..20_000).map(|index| (index % 2000, u32::MAX / 9));
        let unsigned = harness.job::<(u32, u32), _, _>(records(), |job| job.combine::<Sum<u32>>());
        assert!(format!("{:#}", unsigned.unwrap_err()).contains("the sum does not fit in u32"));
        // It wraps to exactly 0.
        let signed =
            harness.job::<((), i64), _, _>([((), i64::MIN); 2], |job| job.aggregate::<Sum<i64>>());
        assert!(format!("{:#}", signed.unwrap_err()).contains("the sum does not fit in i64"));
    }
}

#[derive(Default)]
pub struct ListTotals;

impl StatelessReducer for ListTotals {
    type In = ((u32, u32), f64);
    type Out = (u32, Vec<f64>);

    fn reduce(
        &self,
        key: (u32, u32),
        totals: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        out.emit(key.0, totals.into_iter().collect())
    }
}

#[test]
fn a_reducer_gets_one_final_sum_for_each_key_of_its_group() -> Result {
    for harness in create_harnesses() {
        let records = (0..21_000).map(|index| ((index % 3, index % 700), 0.1));
        let output = harness.job(records, |job| {
            job.combine::<Sum<f64>>().group_by_first(1).reduce::<ListTotals>()
        })?;
        assert_eq!(output.records(), [0, 1, 2].map(|group| (group, vec![1.0; 700])));
    }
    Ok(())
}

#[test]
fn a_table_that_threads_share_keeps_every_part_of_a_sum() -> Result {
    const KEY_COUNT: u32 = 300_000;
    let values = [1e100, 1.0, 1e-100, -1e100, -1.0];
    // Some keys get all of their values at once, so the sample has slots and residuals to transfer.
    let keys = (0..2 * KEY_COUNT).flat_map(|index| {
        let values = if index % 50 == 0 { &values[..] } else { &values[1..2] };
        values.iter().map(move |&value| (index % KEY_COUNT, value))
    });
    let harness = Harness::new(mrhost_library).set("mrhost.threads", 2).set("mrhost.memory", "1g");
    let output = harness.job::<(u32, f64), _, _>(keys, |job| job.aggregate::<Sum<f64>>())?;
    let expected = (0..KEY_COUNT).map(|key| (key, if key % 50 == 0 { 2e-100 } else { 2.0 }));
    assert!(output.records().into_iter().eq(expected));
    Ok(())
}
