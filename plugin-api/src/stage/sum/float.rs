//! Exact sums of floats.
//!
//! The rounding error of an addition is itself a float. Each slot accumulates the errors of the
//! slot before it, so the slots' exact sum is that of the values. The last slot's error is a
//! residual, which arises only if the values span more bits than the slots hold.

use std::ops::{Add, Sub};

use super::Addend;
use super::fixed_point::FixedPointSum;
use crate::Result;

/// `f32` or `f64`.
pub(super) trait Float:
    Copy + Default + PartialEq + Add<Output = Self> + Sub<Output = Self> + Into<f64>
{
    const MANTISSA_DIGITS: u32;
    const MAX: Self;

    /// The nearest float, with ties to even.
    fn round_f64(value: f64) -> Self;

    /// The nearest float, with ties to even.
    fn round_u64(value: u64) -> Self;

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.into().is_finite()
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self == Self::default()
    }
}

/// The rounded sum and its exact error, by Knuth's TwoSum. The error is NaN or infinite if an
/// operand is, or on overflow.
#[inline(always)]
fn add_with_error<F: Float>(a: F, b: F) -> (F, F) {
    let sum = a + b;
    let rounded_b = sum - a;
    (sum, (a - (sum - rounded_b)) + (b - rounded_b))
}

/// An unevaluated sum. Only the first slot can be NaN or infinite, and it then is the sum.
#[derive(Clone, Copy)]
struct Slots<F, const COUNT: usize>([F; COUNT]);

impl<F: Float, const COUNT: usize> Slots<F, COUNT> {
    /// Adds `next`, and returns the residual that the slots cannot hold.
    #[inline(always)]
    fn add(&mut self, next: F) -> Option<F> {
        let (mut updated, mut error) = (*self, next);
        for slot in &mut updated.0 {
            (*slot, error) = add_with_error(*slot, error);
        }
        let residual;
        (*self, residual) = if error.is_zero() {
            (updated, None)
        } else {
            self.resolve_error(next, updated, error)
        };
        residual
    }

    /// The slots and the residual after adding `next` has given `updated` and a non-zero `error`.
    #[cold]
    fn resolve_error(mut self, next: F, mut updated: Self, error: F) -> (Self, Option<F>) {
        if !next.is_finite() || !self.0[0].is_finite() {
            self.0[0] = self.0[0] + next;
            return (self, None);
        }
        if !error.is_finite() {
            return (self, Some(next));
        }
        // Moving accumulated errors up frees the low slots' precision for later values.
        for index in (1..COUNT).rev() {
            let (high, low) = add_with_error(updated.0[index - 1], updated.0[index]);
            if low.is_finite() {
                (updated.0[index - 1], updated.0[index]) = (high, low);
            }
        }
        (updated, Some(error))
    }
}

/// The exact sum of any number of floats.
struct ExactSum<F, const COUNT: usize> {
    slots: Slots<F, COUNT>,
    /// Boxed, since few keys have any.
    residuals: Option<Box<FixedPointSum>>,
}

impl<F: Float, const COUNT: usize> ExactSum<F, COUNT> {
    #[inline(always)]
    fn new(first: F, rest: impl Iterator<Item = F>) -> Self {
        let mut sum = Self { slots: Slots([F::default(); COUNT]), residuals: None };
        sum.slots.0[0] = first;
        for next in rest {
            if let Some(residual) = sum.slots.add(next) {
                sum.residuals.get_or_insert_default().add(residual.into());
            }
        }
        sum
    }

    #[inline(always)]
    fn round(self) -> F {
        let slots = self.slots.0;
        if !slots[0].is_finite() {
            return slots[0];
        }
        if self.residuals.is_some() || !slots[2..].iter().all(|slot| slot.is_zero()) {
            return self.into_fixed_point().round();
        }
        // One addition rounds correctly, but adding 0.0 would turn -0.0 into 0.0.
        if slots[1].is_zero() { slots[0] } else { slots[0] + slots[1] }
    }

    fn emit_terms(self, mut emit: impl FnMut(F) -> Result) -> Result {
        let slots = self.slots.0;
        if self.residuals.is_none() || !slots[0].is_finite() {
            emit(slots[0])?;
            return slots[1..].iter().copied().filter(|slot| !slot.is_zero()).try_for_each(emit);
        }
        let mut sum = self.into_fixed_point();
        loop {
            emit(sum.take_leading_term())?;
            if sum.is_zero() {
                return Ok(());
            }
        }
    }

    fn into_fixed_point(self) -> FixedPointSum {
        let mut sum = self.residuals.map_or_else(FixedPointSum::default, |residuals| *residuals);
        self.slots.0.into_iter().for_each(|slot| sum.add(slot.into()));
        sum
    }
}

macro_rules! impl_float_addends {
    ($($float:ident: $slot_count:literal),*) => {$(
        impl Float for $float {
            const MANTISSA_DIGITS: u32 = $float::MANTISSA_DIGITS;
            const MAX: Self = $float::MAX;

            fn round_f64(value: f64) -> Self {
                value as Self
            }

            fn round_u64(value: u64) -> Self {
                value as Self
            }
        }

        impl Addend for $float {
            const SLOT_COUNT: usize = $slot_count;

            #[inline(always)]
            fn accumulate(encoded: &mut [u8], next: Self) -> Result<Option<Self>> {
                const EMPTY: [u8; size_of::<$float>()] = [0; _];
                let (encoded, mut slots) = (encoded.as_chunks_mut().0, Slots([0.0; $slot_count]));
                for index in 0..$slot_count {
                    let value = Self::decode_slot(&encoded[index])?;
                    let is_empty = index > 0 && encoded[index] == EMPTY;
                    slots.0[index] = if is_empty { 0.0 } else { value };
                }
                let residual = slots.add(next);
                for (index, value) in slots.0.into_iter().enumerate() {
                    let mut slot = EMPTY;
                    value.encode_slot(&mut slot);
                    encoded[index] = if index > 0 && value == 0.0 { EMPTY } else { slot };
                }
                Ok(residual)
            }

            fn emit_partial_sums(
                first: Self,
                rest: impl Iterator<Item = Self>,
                emit: impl FnMut(Self) -> Result,
            ) -> Result {
                ExactSum::<_, $slot_count>::new(first, rest).emit_terms(emit)
            }

            #[inline(always)]
            fn compute_sum(first: Self, rest: impl Iterator<Item = Self>) -> Result<Self> {
                Ok(ExactSum::<_, $slot_count>::new(first, rest).round())
            }
        }
    )*};
}

// Either way a total takes 16 bytes, and holds about 100 bits.
impl_float_addends!(f32: 4, f64: 2);
