use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn integers_parse_as_in_the_standard_library(
        text in "[-+]{0,2}(0{0,25})?[0-9]{0,12}[ /:\0é-]?[0-9]{0,8}",
    ) {
        prop_assert_eq!(parse_integer::<i64>(text.as_bytes()), text.parse().ok());
        prop_assert_eq!(parse_integer::<i32>(text.as_bytes()), text.parse().ok());
        prop_assert_eq!(parse_integer::<u64>(text.as_bytes()), text.parse().ok());
    }

    #[test]
    fn integers_print_as_in_the_standard_library(bits: i128, shift in 0..128u32) {
        let (number, mut text) = (bits >> shift, b"n=".to_vec());
        append_integer(&mut text, number < 0, number.unsigned_abs());
        prop_assert_eq!(text, format!("n={number}").into_bytes());
    }
}

#[test]
fn every_group_of_four_digits_round_trips() {
    for number in (0..10_000).map(|group| group * 10_001) {
        let digits = to_digits(number);
        assert_eq!((digits | ZEROS).to_le_bytes(), format!("{number:08}").as_bytes());
        assert_eq!(from_digits(digits), number);
    }
}
