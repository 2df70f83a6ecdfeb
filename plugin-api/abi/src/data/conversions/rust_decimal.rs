use anyhow::{Context, Error, Result};

use crate::data::Decimal;

/// Fails if the number would be rounded.
impl<const SCALE: u8> TryFrom<rust_decimal::Decimal> for Decimal<SCALE> {
    type Error = Error;

    fn try_from(number: rust_decimal::Decimal) -> Result<Self> {
        let normalized = number.normalize();
        let convert = || {
            let factor = 10i128.checked_pow(u32::from(SCALE).checked_sub(normalized.scale())?)?;
            Self::checked_from_units(normalized.mantissa().checked_mul(factor)?)
        };
        convert().with_context(|| format!("{number} does not fit in Decimal<{SCALE}>"))
    }
}

/// Keeps the scale, or drops trailing zeros where that is necessary. Fails if the number would be
/// rounded.
impl<const SCALE: u8> TryFrom<Decimal<SCALE>> for rust_decimal::Decimal {
    type Error = Error;

    fn try_from(number: Decimal<SCALE>) -> Result<Self> {
        let (mut units, mut scale) = (number.units(), SCALE.into());
        loop {
            match Self::try_from_i128_with_scale(units, scale) {
                Err(_) if scale > 0 && units % 10 == 0 => (units, scale) = (units / 10, scale - 1),
                result => {
                    return result.ok().with_context(|| {
                        format!("{number} does not fit in rust_decimal::Decimal")
                    });
                }
            }
        }
    }
}
