use std::panic::catch_unwind;

use num_bigint::{BigInt, Sign};
use proptest::prelude::*;

use super::*;
use crate::data::tests::create_proptest_config;

/// Every magnitude, with many exact halves and many values at the limit.
fn generate_units() -> impl Strategy<Value = i128> {
    let any_length = (-MAX_UNITS..=MAX_UNITS, 0..128u32).prop_map(|(units, shift)| units >> shift);
    let round = (-9..10i128, 0..38u32).prop_map(|(digit, exponent)| digit * 10i128.pow(exponent));
    let limits = [MAX_UNITS, -MAX_UNITS, i64::MAX.into(), i64::MIN.into()];
    prop_oneof![4 => any_length, 2 => round, 1 => prop::sample::select(limits.to_vec())]
}

fn to_units(number: BigInt) -> Option<i128> {
    i128::try_from(number).ok().filter(|units| units.unsigned_abs() <= MAX_UNITS.cast_unsigned())
}

fn compute_quotient(dividend: i128, exponent: i32, divisor: i128) -> Option<i128> {
    let power = |exponent: i32| BigInt::from(10).pow(exponent.max(0).cast_unsigned());
    let (dividend, divisor) = (dividend * power(exponent), divisor * power(-exponent));
    let sign = if dividend.sign() == divisor.sign() { Sign::Plus } else { Sign::Minus };
    let (dividend, divisor) = (dividend.magnitude(), divisor.magnitude());
    let magnitude = (divisor.bits() > 0).then(|| (2u8 * dividend + divisor) / (2u8 * divisor))?;
    to_units(BigInt::from_biguint(sign, magnitude))
}

proptest! {
    #![proptest_config(create_proptest_config())]

    #[test]
    fn sums_and_products_are_exact_or_overflow(a in generate_units(), b in generate_units()) {
        let (left, right) = (Decimal::<2>(a), Decimal::<2>(b));
        prop_assert_eq!(left.checked_add(right).map(Decimal::units), to_units(BigInt::from(a) + b));
        prop_assert_eq!(left.checked_sub(right).map(Decimal::units), to_units(BigInt::from(a) - b));
        let product = to_units(BigInt::from(a) * b);
        prop_assert_eq!(left.checked_mul(Decimal::<3>(b)), product.map(Decimal::<5>));
        prop_assert_eq!(left.checked_mul(b), product.map(Decimal::<2>));
    }

    #[test]
    fn quotients_round_half_away_from_zero(a in generate_units(), b in generate_units(), exponent in -38..=76) {
        let quotient = divide_scaled(a, exponent, b).and_then(|units| to_units(units.into()));
        prop_assert_eq!(quotient, compute_quotient(a, exponent, b));
        let number = Decimal::<4>(a);
        prop_assert_eq!(number.checked_divide(Decimal::<1>(b)), compute_quotient(a, 3, b).map(Decimal::<6>));
        prop_assert_eq!(number.checked_rescale(), compute_quotient(a, -1, 1).map(Decimal::<3>));
        prop_assert_eq!(number.checked_rescale(), compute_quotient(a, 5, 1).map(Decimal::<9>));
    }

    #[test]
    fn text_has_every_digit_and_parses_back(units in generate_units(), scale in 0..=38u8) {
        let mut expected = format!("{:0width$}", units.abs(), width = usize::from(scale) + 1);
        expected.insert(expected.len() - usize::from(scale), '.');
        let expected = format!("={}{}", if units < 0 { "-" } else { "" }, expected.trim_end_matches('.'));
        let mut text = b"=".to_vec();
        append_decimal(&mut text, units, scale);
        prop_assert_eq!(str::from_utf8(&text).unwrap(), expected);
        prop_assert_eq!(parse_decimal(&text[1..], scale), Some(units));
        prop_assert_eq!(parse_decimal(format!("{units}.000E-{scale}").as_bytes(), scale), Some(units));
        prop_assert_eq!(Decimal::<7>(units).to_f64(), format!("{units}e-7").parse::<f64>().unwrap());
    }
}

#[test]
fn text_that_is_malformed_or_would_be_rounded_is_rejected() {
    for text in [
        "",
        ".",
        "-",
        "e1",
        ".e1",
        "1e",
        "1.2.3",
        "--1",
        " 1",
        "1,5",
        "0.001",
        "1e-3",
        "1e36",
        "1e9999999999",
    ] {
        assert!(text.parse::<Decimal>().is_err(), "{text}");
    }
    let zeros = "0".repeat(100);
    for (text, units) in
        [(".5", 50), ("+5.", 500), ("-0e99", 0), (&format!("{zeros}1.{zeros}"), 100)]
    {
        assert_eq!(text.parse::<Decimal>().unwrap().units(), units, "{text}");
    }
}

#[test]
fn operators_take_integers_on_either_side() {
    const PRICE: Decimal = Decimal::new("2.50");
    let mut total: Decimal = 1 - PRICE + 3 * PRICE - 2u64 + (1 + -PRICE).abs();
    total *= 2;
    total += PRICE;
    total -= 1;
    assert_eq!((total, total.to_integer()), (Decimal::new("12.5"), 12));
    assert_eq!((PRICE * 2).to_string(), "5.00");
    assert_eq!((PRICE * (1 - PRICE) * (1 + PRICE)).rescale::<2>().to_string(), "-13.13");
    assert_eq!((PRICE * PRICE * Decimal::<1>::from(2)).to_string(), "12.50000");
    assert_eq!(Decimal::<37>::new("0.5") * Decimal::<1>::new("0.5"), Decimal::<38>::new("0.25"));
    assert_eq!([PRICE; 3].iter().sum::<Decimal>(), Decimal::new("7.5"));
}

#[test]
fn formatting_honors_the_width_and_the_precision() {
    let number = Decimal::<2>::new("-0.25");
    let text =
        format!("{number:>7} {number:.1} {number:.0} {number:07.3} {:+.1}", Decimal::<0>::from(3));
    assert_eq!(text, "  -0.25 -0.3 0 -00.250 +3.0");
}

#[test]
fn overflow_and_division_by_zero_panic() {
    const MAX: Decimal = Decimal::MAX;
    let operations: [fn() -> Decimal; 6] = [
        || MAX + Decimal::from_units(1),
        || -1 - MAX,
        || MAX * 2,
        || Decimal::from(i128::MAX),
        || Decimal::<0>::MAX.rescale(),
        || MAX.divide(0),
    ];
    assert!(operations.into_iter().all(|operation| catch_unwind(operation).is_err()));
}
