//! The operators of [`Decimal`], which panic on overflow.

use std::iter;
use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::units::{POWERS_OF_TEN, multiply};
use super::{AddScale, Decimal, DecimalOperand, Integer, OVERFLOW_MESSAGE};

/// Panics if the integer has over `38 - SCALE` digits.
impl<I: Integer, const SCALE: u8> From<I> for Decimal<SCALE> {
    #[inline]
    #[track_caller]
    fn from(integer: I) -> Self {
        let one = POWERS_OF_TEN[usize::from(Self::CHECKED_SCALE)].cast_signed();
        Self(multiply(integer.to_decimal().0, one).expect(OVERFLOW_MESSAGE))
    }
}

impl<const SCALE: u8> Neg for Decimal<SCALE> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

macro_rules! impl_additive_operator {
    ($trait:ident $method:ident, $assign_trait:ident $assign_method:ident, $checked_method:ident) => {
        impl<const SCALE: u8> $trait for Decimal<SCALE> {
            type Output = Self;

            #[inline]
            #[track_caller]
            fn $method(self, other: Self) -> Self {
                self.$checked_method(other).expect(OVERFLOW_MESSAGE)
            }
        }

        impl<I: Integer, const SCALE: u8> $trait<I> for Decimal<SCALE> {
            type Output = Self;

            #[inline]
            #[track_caller]
            fn $method(self, other: I) -> Self {
                self.$method(Self::from(other))
            }
        }

        impl<T, const SCALE: u8> $assign_trait<T> for Decimal<SCALE>
        where
            Self: $trait<T, Output = Self>,
        {
            #[inline]
            #[track_caller]
            fn $assign_method(&mut self, other: T) {
                *self = self.$method(other);
            }
        }
    };
}

impl_additive_operator!(Add add, AddAssign add_assign, checked_add);
impl_additive_operator!(Sub sub, SubAssign sub_assign, checked_sub);

impl<const SCALE: u8, const FACTOR_SCALE: u8, const PRODUCT_SCALE: u8> Mul<Decimal<FACTOR_SCALE>>
    for Decimal<SCALE>
where
    Decimal<FACTOR_SCALE>: AddScale<SCALE, Output = Decimal<PRODUCT_SCALE>>,
{
    type Output = Decimal<PRODUCT_SCALE>;

    #[inline]
    #[track_caller]
    fn mul(self, factor: Decimal<FACTOR_SCALE>) -> Self::Output {
        self.checked_mul(factor).expect(OVERFLOW_MESSAGE)
    }
}

impl<I: Integer, const SCALE: u8> Mul<I> for Decimal<SCALE> {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn mul(self, factor: I) -> Self {
        Self(multiply(self.0, factor.to_decimal().0).expect(OVERFLOW_MESSAGE))
    }
}

impl<I: Integer, const SCALE: u8> MulAssign<I> for Decimal<SCALE> {
    #[inline]
    #[track_caller]
    fn mul_assign(&mut self, factor: I) {
        *self = *self * factor;
    }
}

macro_rules! impl_left_operand {
    ($integer:ty, $trait:ident $method:ident, |$left:ident, $right:ident| $result:expr) => {
        impl<const SCALE: u8> $trait<Decimal<SCALE>> for $integer {
            type Output = Decimal<SCALE>;

            #[inline]
            #[track_caller]
            fn $method(self, $right: Decimal<SCALE>) -> Decimal<SCALE> {
                let $left = self;
                $result
            }
        }
    };
}

// With a second integer type, the type of `price * (1 - discount)` would be inferred too late for a
// method call on it.
impl_left_operand!(i64, Add add, |integer, decimal| decimal + integer);
impl_left_operand!(i64, Sub sub, |integer, decimal| -decimal + integer);

macro_rules! impl_integers {
    ($($integer:ty)*) => {$(
        impl Integer for $integer {}
        impl_left_operand!($integer, Mul mul, |integer, decimal| decimal * integer);
    )*};
}

impl_integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);

impl<const SCALE: u8> iter::Sum for Decimal<SCALE> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

impl<'a, const SCALE: u8> iter::Sum<&'a Self> for Decimal<SCALE> {
    fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
        terms.copied().sum()
    }
}
