//! The combiner that most jobs need.
//!
//! A key's partial sum is a list of numbers whose exact sum is that of the values so far. The list
//! usually has one integer or two floats. Only the final sum is rounded or checked for overflow, so
//! the result does not depend on which values were combined first.

mod decimal;
mod fixed_point;
mod float;
mod integer;

use std::marker::PhantomData;

use crate::data::{Decoder, InPlace, Owned};
use crate::{Combiner, Result};

/// Adds numbers exactly. Every library has it; do not list it in [`export!`](crate::export).
///
/// `N` is an integer of 32, 64 or 128 bits, a [`Decimal`](crate::Decimal) or a float. A key's sum
/// depends only on its values, and not on their order, the splits, threads or memory. After
/// [`Job::combine`](crate::Job::combine), the reducer gets that sum as the key's only value.
///
/// - An integer or decimal sum fails the job if the final sum does not fit in `N`, and only then.
/// - A float sum is the exact sum, rounded once to the nearest `N`, with ties to even. So
///   `1e308 + 1e308 - 1e308` is `1e308`, and an exact sum beyond the range of `N` is an infinity.
///   An infinite value makes the sum infinite; a NaN, or infinities of both signs, make it NaN. It
///   is `-0.0` only if every value is.
///
/// A direct call of [`Combiner::combine`] is one addition in `N`.
#[derive(Default)]
pub struct Sum<N = u64>(PhantomData<N>);

/// A number that [`Sum`] adds.
pub(crate) trait Addend: Owned + Copy {
    /// See [`abi::Stage::slot_count`](crate::abi::Stage::slot_count).
    const SLOT_COUNT: usize;

    /// Adds `next` to the encoded `slots`, and returns the residual that they cannot hold.
    fn accumulate(slots: &mut [u8], next: Self) -> Result<Option<Self>>;

    /// Emits one or more numbers that have the same exact sum as `first` and `rest`.
    fn emit_partial_sums(
        first: Self,
        rest: impl Iterator<Item = Self>,
        emit: impl FnMut(Self) -> Result,
    ) -> Result;

    /// The final sum of `first` and `rest`.
    fn compute_sum(first: Self, rest: impl Iterator<Item = Self>) -> Result<Self>;

    #[inline(always)]
    fn decode_slot(slot: &[u8]) -> Result<Self> {
        Self::decode(&mut Decoder::new(slot, &mut Vec::new()), true)
    }

    #[inline(always)]
    fn encode_slot(self, slot: &mut [u8]) {
        self.encode(&mut InPlace::new(slot), true);
    }
}

macro_rules! impl_combiner {
    ($($number:ident)*) => {$(
        impl Combiner for Sum<$number> {
            type Value = $number;

            fn combine(&self, total: &mut $number, next: $number) -> Result {
                *total = $number::compute_sum(*total, [next].into_iter())?;
                Ok(())
            }
        }
    )*};
}

impl_combiner!(u32 u64 i32 i64 u128 i128 f32 f64);
