//! Arithmetic on a decimal's digits without the point.

/// The most digits that a [`Decimal`](super::Decimal) has, as in SQL and Parquet.
pub const MAX_DECIMAL_DIGITS: u8 = 38;

pub(super) const MAX_UNITS: i128 = 10i128.pow(MAX_DECIMAL_DIGITS as u32) - 1;

pub(super) const POWERS_OF_TEN: [u128; MAX_DECIMAL_DIGITS as usize + 1] = {
    let (mut powers, mut exponent) = ([1; _], 1);
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// Returns `None` if the product has over 38 digits.
#[inline]
pub(super) fn multiply(left: i128, right: i128) -> Option<i128> {
    match (i64::try_from(left), i64::try_from(right)) {
        // 2^126 has 38 digits.
        (Ok(left), Ok(right)) => Some(i128::from(left) * i128::from(right)),
        _ => left.checked_mul(right).filter(|product| (-MAX_UNITS..=MAX_UNITS).contains(product)),
    }
}

/// `dividend * 10^exponent / divisor`, rounded half away from zero. Returns `None` if `divisor` is
/// zero, or the result does not fit in `i128`.
#[inline]
pub(super) fn divide_scaled(dividend: i128, exponent: i32, divisor: i128) -> Option<i128> {
    let is_negative = (dividend < 0) != (divisor < 0);
    let (mut dividend, mut divisor) = (dividend.unsigned_abs(), divisor.unsigned_abs());
    let scale_up =
        |number: u128| number.checked_mul(*POWERS_OF_TEN.get(exponent.unsigned_abs() as usize)?);
    let mut remaining_digit_count = 0;
    if exponent < 0 {
        // A divisor beyond `u128` is over twice the dividend.
        let Some(scaled) = scale_up(divisor) else { return Some(0) };
        divisor = scaled;
    } else if let Some(scaled) = scale_up(dividend) {
        dividend = scaled;
    } else {
        remaining_digit_count = exponent;
    }
    let (mut quotient, mut remainder) = match (u64::try_from(dividend), u64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => {
            (dividend.checked_div(divisor)?.into(), (dividend % divisor).into())
        }
        _ => (dividend.checked_div(divisor)?, dividend % divisor),
    };
    for _ in 0..remaining_digit_count {
        let digit;
        (digit, remainder) = compute_next_digit(remainder, divisor);
        quotient = quotient.checked_mul(10)?.checked_add(digit)?;
    }
    let magnitude =
        i128::try_from(quotient.checked_add((remainder >= divisor - remainder).into())?).ok()?;
    Some(if is_negative { -magnitude } else { magnitude })
}

/// Divides `10 * remainder`, which may not fit in `u128`, by a `divisor` of at most 2^127.
#[cold]
fn compute_next_digit(remainder: u128, divisor: u128) -> (u128, u128) {
    (0..10).fold((0, 0), |(digit, sum), _| match (sum + remainder).checked_sub(divisor) {
        Some(difference) => (digit + 1, difference),
        None => (digit, sum + remainder),
    })
}
