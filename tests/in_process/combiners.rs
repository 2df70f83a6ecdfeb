//! Combiners never change the result. These are associative but not commutative, so a value out
//! of order changes it.

use std::path::Path;

use mrhost_plugin_api::prelude::*;

use crate::case::{Case, Record, for_random_cases};
use crate::model::{
    assert_same_files, format_line, format_records, join_values, map_reduce_by_key,
};
use crate::stages::{Join, Pair, read_and_parse, split_key_and_value};

/// A polynomial hash of some bytes, and the factor by which they shift the hash of earlier ones.
type Polynomial = (u64, u64);

fn compute_polynomial(bytes: &[u8]) -> Polynomial {
    bytes
        .iter()
        .fold((0, 1), |total, &byte| compose_polynomials(total, (u64::from(byte) + 1, 1_000_003)))
}

fn compose_polynomials(
    (hash, factor): Polynomial,
    (next_hash, next_factor): Polynomial,
) -> Polynomial {
    (hash.wrapping_mul(next_factor).wrapping_add(next_hash), factor.wrapping_mul(next_factor))
}

/// Defines a mapper, a combiner, their job and its model for one width of polynomial.
macro_rules! polynomials {
    ($bits:ty, $mapper:ident, $combiner:ident, $job:ident, $model:ident) => {
        #[derive(Default)]
        pub struct $mapper;

        impl StatelessMapper for $mapper {
            type In = Pair;
            type Out = (Bytes, ($bits, $bits));

            fn map(&self, _: &[u8], rest: &[u8], out: &mut Emitter<Self::Out>) -> Result {
                let (key, value) = split_key_and_value(rest)?;
                let (hash, factor) = compute_polynomial(value);
                out.emit(key, (hash as $bits, factor as $bits))
            }
        }

        #[derive(Default)]
        pub struct $combiner;

        impl Combiner for $combiner {
            type Value = ($bits, $bits);

            fn combine(&self, total: &mut Self::Value, next: Self::Value) -> Result {
                let [a, b] = [*total, next].map(|(hash, factor)| (hash.into(), factor.into()));
                let (hash, factor) = compose_polynomials(a, b);
                *total = (hash as $bits, factor as $bits);
                Ok(())
            }
        }

        pub fn $job(driver: &Driver, input: &Path, output: &Path) -> Result<Finished> {
            driver.read_key_values(input).map::<$mapper>().aggregate::<$combiner>().write(output)
        }

        pub fn $model(group: &[Record]) -> Vec<u8> {
            let bytes = Vec::from_iter(group.iter().flat_map(|record| &record.value).copied());
            let (hash, factor) = compute_polynomial(&bytes);
            format_line(&group[0].key, format!("{}\t{}", hash as $bits, factor as $bits).as_bytes())
        }
    };
}

polynomials!(u32, ToPolynomial, Compose, hash_values, compute_expected_hash);
polynomials!(u64, ToWidePolynomial, ComposeWide, hash_values_wide, compute_expected_wide_hash);

#[test]
fn a_fixed_size_combiner_keeps_input_order() {
    for_random_cases(10, |case| {
        assert_same_files(
            &case.run_job(hash_values).files,
            &map_reduce_by_key(&case, compute_expected_hash),
        );
    });
}

#[test]
fn a_fixed_size_combiner_works_on_values_too_wide_to_be_inline() {
    for_random_cases(11, |case| {
        assert_same_files(
            &case.run_job(hash_values_wide).files,
            &map_reduce_by_key(&case, compute_expected_wide_hash),
        );
    });
}

#[derive(Default)]
pub struct ToList;

impl StatelessMapper for ToList {
    type In = Pair;
    type Out = (Bytes, Vec<Box<[u8]>>);

    fn map(&self, _: &[u8], rest: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        let (key, value) = split_key_and_value(rest)?;
        out.emit(key, vec![value.into()])
    }
}

#[derive(Default)]
pub struct Append;

impl Combiner for Append {
    type Value = Vec<Box<[u8]>>;

    fn combine(&self, total: &mut Self::Value, next: Self::Value) -> Result {
        total.extend(next);
        Ok(())
    }
}

fn list_values(driver: &Driver, input: &Path, output: &Path) -> Result<Finished> {
    driver.read_key_values(input).map::<ToList>().aggregate::<Append>().write(output)
}

#[test]
fn a_growing_combiner_keeps_input_order() {
    for_random_cases(12, |case| {
        assert_same_files(&case.run_job(list_values).files, &map_reduce_by_key(&case, join_values));
    });
}

fn join_twice(driver: &Driver, input: &Path, output: &Path) -> Result<Finished> {
    read_and_parse(driver, input).combine_with_reducer::<Join>().reduce::<Join>().write(output)
}

#[test]
fn a_reducer_can_be_the_combiner() {
    for_random_cases(13, |case| {
        assert_same_files(&case.run_job(join_twice).files, &map_reduce_by_key(&case, join_values));
    });
}

#[derive(Default)]
pub struct IdentityReducer;

impl Reducer for IdentityReducer {
    type In = Pair;
    type Out = Pair;

    fn reduce(&mut self, key: &[u8], values: Values<Pair>, out: &mut Emitter<Pair>) -> Result {
        values.for_each(|value| out.emit(key, value))
    }
}

#[test]
fn a_combiner_may_emit_many_values_for_its_key() {
    for_random_cases(14, |case| {
        let output = case.run_job(|driver, input, output| {
            read_and_parse(driver, input).combine_with_reducer::<IdentityReducer>().write(output)
        });
        assert_same_files(&output.files, &map_reduce_by_key(&case, format_records));
    });
}

#[test]
fn every_kind_of_combiner_shrinks_the_reducers_input() {
    let case = Case { memory: "256m", ..Case::TYPICAL };
    for job in [hash_values, list_values, join_twice] {
        let output = case.run_job(job);
        let eliminated_count = output.get_counter("Combine input records")
            - output.get_counter("Combine output records");
        assert!(eliminated_count > case.record_count / 2);
        assert_eq!(
            output.get_counter("Reduce input records"),
            case.record_count - eliminated_count
        );
    }
}
