//! Sums of integers.

use std::any::type_name;

use super::Addend;
use crate::{Error, Result};

/// Adds `$next` to `$total`. On overflow it starts a new total, and evaluates to the old one.
macro_rules! add_or_restart {
    ($number:ident, $total:ident, $next:ident) => {
        match $total.checked_add($next) {
            Some(sum) => {
                $total = sum;
                None
            }
            // No later value can make an unsigned sum smaller.
            None if $number::MIN == 0 => return Err(create_overflow_error::<$number>()),
            None => Some(std::mem::replace(&mut $total, $next)),
        }
    };
}

macro_rules! impl_integer_addends {
    ($($number:ident)*) => {$(
        impl Addend for $number {
            const SLOT_COUNT: usize = 1;

            #[inline(always)]
            fn accumulate(slots: &mut [u8], next: Self) -> Result<Option<Self>> {
                let mut total = Self::decode_slot(slots)?;
                let residual = add_or_restart!($number, total, next);
                total.encode_slot(slots);
                Ok(residual)
            }

            #[inline(always)]
            fn emit_partial_sums(
                mut total: Self,
                rest: impl Iterator<Item = Self>,
                mut emit: impl FnMut(Self) -> Result,
            ) -> Result {
                for next in rest {
                    add_or_restart!($number, total, next).map_or(Ok(()), &mut emit)?;
                }
                emit(total)
            }

            #[inline(always)]
            fn compute_sum(mut total: Self, rest: impl Iterator<Item = Self>) -> Result<Self> {
                // The exact sum is `total + carry * 2^BITS`.
                let mut carry = 0i64;
                for next in rest {
                    let (sum, has_wrapped) = total.overflowing_add(next);
                    if has_wrapped {
                        carry += if sum < total { 1 } else { -1 };
                    }
                    total = sum;
                }
                if carry == 0 { Ok(total) } else { Err(create_overflow_error::<Self>()) }
            }
        }
    )*};
}

impl_integer_addends!(u32 u64 i32 i64 u128 i128);

#[cold]
fn create_overflow_error<N>() -> Error {
    Error::msg(format!("the sum does not fit in {}", type_name::<N>()))
}
