//! Sums of decimals.

use anyhow::Context;

use super::Addend;
use crate::{Combiner, Decimal, Result, Sum};

const OVERFLOW_MESSAGE: &str = "the sum does not fit in a decimal of 38 digits";

impl<const SCALE: u8> Combiner for Sum<Decimal<SCALE>> {
    type Value = Decimal<SCALE>;

    fn combine(&self, total: &mut Self::Value, next: Self::Value) -> Result {
        *total = total.checked_add(next).context(OVERFLOW_MESSAGE)?;
        Ok(())
    }
}

/// The scale does not affect a sum's units, so one stage serves every scale.
impl Addend for Decimal<0> {
    const SLOT_COUNT: usize = 1;

    #[inline(always)]
    fn accumulate(slots: &mut [u8], next: Self) -> Result<Option<Self>> {
        let total = Self::decode_slot(slots)?;
        let sum = total.checked_add(next);
        sum.unwrap_or(next).encode_slot(slots);
        Ok(sum.is_none().then_some(total))
    }

    #[inline(always)]
    fn emit_partial_sums(
        mut total: Self,
        rest: impl Iterator<Item = Self>,
        mut emit: impl FnMut(Self) -> Result,
    ) -> Result {
        for next in rest {
            total = total.checked_add(next).map_or_else(|| emit(total).map(|()| next), Ok)?;
        }
        emit(total)
    }

    #[inline(always)]
    fn compute_sum(first: Self, rest: impl Iterator<Item = Self>) -> Result<Self> {
        let units = i128::compute_sum(first.units(), rest.map(Self::units));
        units.ok().and_then(Self::checked_from_units).context(OVERFLOW_MESSAGE)
    }
}
