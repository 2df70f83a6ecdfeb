use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn scanning_agrees_with_the_standard_library(text in "([ \t\r\n\x0c]{0,3}[a\0\x0b山]{0,40}){0,6}") {
        prop_assert!(words(text.as_str()).eq(text.split_ascii_whitespace()));
        for separator in ['\t', '\0'] {
            let expected = text.split_once(separator).map(|(a, b)| (a.as_bytes(), b.as_bytes()));
            prop_assert_eq!(split_once(text.as_bytes(), separator as u8), expected);
        }
    }
}
