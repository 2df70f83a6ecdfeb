//! Exact decimal numbers.

mod operators;
#[cfg(test)]
mod tests;
mod text;
mod units;

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

pub use self::text::{append_decimal, parse_decimal};
pub use self::units::MAX_DECIMAL_DIGITS;
use self::units::{MAX_UNITS, POWERS_OF_TEN, divide_scaled, multiply};
use super::number::impl_data_as;

const OVERFLOW_MESSAGE: &str = "decimal overflow: the result has over 38 digits";

/// An exact number with `SCALE` digits after the point, and 38 digits in all.
///
/// `+` and `-` take a decimal of the same scale, or an integer. `*` takes any decimal or integer,
/// and the product's scale is the sum of the scales. Only [`rescale`](Self::rescale) and
/// [`divide`](Self::divide) round, half away from zero. Overflow panics in every build profile,
/// which fails the job.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// const DISCOUNT: Decimal = Decimal::new("0.15");
/// let price: Decimal = "19.99".parse()?;
/// let exact: Decimal<4> = price * 3 * (1 - DISCOUNT);
/// assert_eq!(exact.to_string(), "50.9745");
/// assert_eq!(exact.rescale::<2>().to_string(), "50.97");
/// assert_eq!(exact.divide::<3>(7).to_string(), "7.282");
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const SCALE: u8 = 2>(i128);

impl_data_as!([const SCALE: u8] Decimal<SCALE>, i128, format!("decimal<{}>", Self::CHECKED_SCALE));

impl<const SCALE: u8> Decimal<SCALE> {
    /// Zero.
    pub const ZERO: Self = Self(0);
    /// The largest value, which has 38 nines.
    pub const MAX: Self = Self(MAX_UNITS);
    /// The smallest value, which is `-MAX`.
    pub const MIN: Self = Self(-MAX_UNITS);

    const CHECKED_SCALE: u8 = {
        assert!(SCALE <= MAX_DECIMAL_DIGITS, "the scale of a Decimal is from 0 to 38");
        SCALE
    };

    /// Parses a literal such as `"19.99"`. It panics, or in a `const` does not compile, if the
    /// number would be rounded. For text from data, use [`str::parse`].
    #[track_caller]
    pub const fn new(literal: &str) -> Self {
        let units = parse_decimal(literal.as_bytes(), Self::CHECKED_SCALE);
        Self(
            units.expect(
                "the literal is not a number of at most 38 digits, with SCALE after the point",
            ),
        )
    }

    /// The number whose digits, without the point, are `units`: cents at a scale of 2.
    #[inline]
    #[track_caller]
    pub const fn from_units(units: i128) -> Self {
        Self::checked_from_units(units).expect(OVERFLOW_MESSAGE)
    }

    /// [`Decimal::from_units`], which returns `None` for over 38 digits.
    #[inline]
    pub const fn checked_from_units(units: i128) -> Option<Self> {
        if -MAX_UNITS <= units && units <= MAX_UNITS { Some(Self(units)) } else { None }
    }

    /// The digits without the point.
    pub const fn units(self) -> i128 {
        self.0
    }

    /// The absolute value.
    #[inline]
    pub const fn abs(self) -> Self {
        Self::from_units(self.0.wrapping_abs())
    }

    /// The integer part, rounded toward zero.
    #[inline]
    pub const fn to_integer(self) -> i128 {
        self.0 / POWERS_OF_TEN[Self::CHECKED_SCALE as usize] as i128
    }

    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        // Both operands are then exact, so the division rounds only once.
        if SCALE <= 22 && self.0.unsigned_abs() <= 1 << 53 {
            return self.0 as i64 as f64 / POWERS_OF_TEN[usize::from(SCALE)] as f64;
        }
        self.to_string().parse().expect("a decimal's text is a float's too")
    }

    /// The same number at another scale. Digits that it drops are rounded half away from zero.
    #[inline]
    #[track_caller]
    pub fn rescale<const NEW_SCALE: u8>(self) -> Decimal<NEW_SCALE> {
        self.checked_rescale().expect(OVERFLOW_MESSAGE)
    }

    /// [`Decimal::rescale`], which returns `None` on overflow.
    #[inline]
    pub fn checked_rescale<const NEW_SCALE: u8>(self) -> Option<Decimal<NEW_SCALE>> {
        self.checked_divide(1)
    }

    /// The quotient by a decimal or an integer, rounded half away from zero to `NEW_SCALE` digits.
    /// Panics if `divisor` is zero.
    #[inline]
    #[track_caller]
    pub fn divide<const NEW_SCALE: u8>(self, divisor: impl DecimalOperand) -> Decimal<NEW_SCALE> {
        assert!(divisor.to_decimal().0 != 0, "decimal division by zero");
        self.checked_divide(divisor).expect(OVERFLOW_MESSAGE)
    }

    /// [`Decimal::divide`], which returns `None` on overflow or if `divisor` is zero.
    #[inline]
    pub fn checked_divide<const NEW_SCALE: u8>(
        self,
        divisor: impl DecimalOperand,
    ) -> Option<Decimal<NEW_SCALE>> {
        let (divisor, divisor_scale) = divisor.to_decimal();
        let exponent = i32::from(NEW_SCALE) + i32::from(divisor_scale) - i32::from(SCALE);
        Decimal::checked_from_units(divide_scaled(self.0, exponent, divisor)?)
    }

    /// `self + other`, or `None` on overflow.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        Self::checked_from_units(self.0.checked_add(other.0)?)
    }

    /// `self - other`, or `None` on overflow.
    #[inline]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        Self::checked_from_units(self.0.checked_sub(other.0)?)
    }

    /// `self * factor`, or `None` on overflow.
    #[inline]
    pub fn checked_mul<F: DecimalOperand, const PRODUCT_SCALE: u8>(
        self,
        factor: F,
    ) -> Option<Decimal<PRODUCT_SCALE>>
    where
        F::AsDecimal: AddScale<SCALE, Output = Decimal<PRODUCT_SCALE>>,
    {
        multiply(self.0, factor.to_decimal().0).map(Decimal)
    }
}

/// A [`Decimal`] or an [`Integer`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `Decimal` or an integer")]
pub trait DecimalOperand: Copy {
    /// The decimal of the same scale.
    #[doc(hidden)]
    type AsDecimal;

    /// The units and the scale.
    #[doc(hidden)]
    fn to_decimal(self) -> (i128, u8);
}

impl<const SCALE: u8> DecimalOperand for Decimal<SCALE> {
    type AsDecimal = Self;

    #[inline]
    fn to_decimal(self) -> (i128, u8) {
        (self.0, SCALE)
    }
}

impl<I: Integer> DecimalOperand for I {
    type AsDecimal = Decimal<0>;

    #[inline]
    fn to_decimal(self) -> (i128, u8) {
        (self.try_into().ok().expect("every Integer fits in i128"), 0)
    }
}

/// The primitive integers, except for `u128`.
#[diagnostic::on_unimplemented(
    message = "a `Decimal` needs an integer or a `Decimal` of the same scale here, not `{Self}`",
    note = "`rescale` changes a scale; for a fraction, write `Decimal::new(\"0.5\")`"
)]
pub trait Integer: Copy + TryInto<i128> {}

/// A [`Decimal`] with `INCREMENT` more digits after the point.
#[doc(hidden)]
pub trait AddScale<const INCREMENT: u8> {
    type Output;
}

/// A [`Decimal`] with one more digit after the point.
#[doc(hidden)]
pub trait NextScale {
    type Next;
}

impl<const SCALE: u8> AddScale<0> for Decimal<SCALE> {
    type Output = Self;
}

/// Stable Rust cannot add const parameters, so the sum is defined by induction.
macro_rules! impl_scales {
    ($($scale:literal)*) => {$(
        impl NextScale for Decimal<$scale> {
            type Next = Decimal<{ $scale + 1 }>;
        }

        impl<T: AddScale<$scale, Output: NextScale>> AddScale<{ $scale + 1 }> for T {
            type Output = <<T as AddScale<$scale>>::Output as NextScale>::Next;
        }
    )*};
}

impl_scales!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37);

/// Parses text such as `-12.50` or `1.25e1`. A number that would be rounded is an error.
impl<const SCALE: u8> FromStr for Decimal<SCALE> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_decimal(text.as_bytes(), Self::CHECKED_SCALE).map(Self).with_context(|| {
            format!("invalid decimal {text:?}: expected at most 38 digits, with at most {SCALE} after the point")
        })
    }
}

/// Prints all `SCALE` digits or, as in `{:.1}`, rounds half away from zero to the precision.
impl<const SCALE: u8> fmt::Display for Decimal<SCALE> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let precision = f.precision().unwrap_or(SCALE.into());
        let scale = precision.min(SCALE.into()) as u8;
        let units = divide_scaled(self.0, i32::from(scale) - i32::from(SCALE), 1).unwrap_or(self.0);
        let mut text = Vec::new();
        append_decimal(&mut text, units, scale);
        text.extend((scale == 0 && precision > 0).then_some(b'.'));
        text.resize(text.len() + precision - usize::from(scale), b'0');
        f.pad_integral(units >= 0, "", String::from_utf8_lossy(&text).trim_start_matches('-'))
    }
}

impl<const SCALE: u8> fmt::Debug for Decimal<SCALE> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
