use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn encode_to_bytes<T: Data>(data: &T) -> Vec<u8> {
    let mut heap = Vec::new();
    to_datum(data, &mut heap).get(&heap).to_vec()
}

fn assert_order_and_round_trip<T: Data + Debug>(a: &T, b: &T, order: Ordering)
where
    for<'a> T::At<'a>: Debug,
{
    let bytes = encode_to_bytes(a);
    assert_eq!(bytes.cmp(&encode_to_bytes(b)), order, "{a:?} against {b:?}");
    assert!(T::WIDTH.is_none_or(|width| width == bytes.len()));
    let mut scratch = Vec::new();
    let decoded = Decoder::new(&bytes, &mut scratch).whole::<T>().unwrap();
    assert_eq!(format!("{decoded:?}"), format!("{a:?}"));
    for padding in [0, b'a'] {
        let (heap, mut scratch) = ([&bytes[..], &[padding; 32]].concat(), Vec::new());
        let decoder = Decoder::new(&heap[..bytes.len()], &mut scratch).with_heap(&heap);
        assert_eq!(format!("{:?}", decoder.whole::<T>().unwrap()), format!("{a:?}"));
    }
}

/// Checks the type alone, followed by another field, and descending.
macro_rules! assert_in_all_positions {
    ($a:expr, $b:expr) => {
        assert_in_all_positions!($a, $b, Ord::cmp(&$a, &$b))
    };
    ($a:expr, $b:expr, $order:expr) => {{
        let order = $order;
        assert_order_and_round_trip(&$a, &$b, order);
        assert_order_and_round_trip(
            &($a.clone(), 255u8),
            &($b.clone(), 0u8),
            order.then(Ordering::Greater),
        );
        assert_order_and_round_trip(&Desc($a.clone()), &Desc($b.clone()), order.reverse());
    }};
}

/// Few distinct bytes, so that prefixes, ties and escapes are common.
fn generate_edge_case_bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(prop::sample::select(vec![0, 1, 2, 2, 2, b'a', 254, 255]), 0..20)
}

const EDGE_CASE_TEXT: &str = "[\0\u{1}a山]{0,9}";

pub(super) fn create_proptest_config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(create_proptest_config())]

    #[test]
    fn integers_round_trip_and_keep_their_order(a: i128, b: i128) {
        macro_rules! assert_for_types { ($($type:ty)*) => { $(assert_in_all_positions!(a as $type, b as $type);)* } }
        assert_for_types!(u8 u16 u32 u64 u128 i8 i16 i32 i64);
        assert_in_all_positions!(a, b);
        assert_in_all_positions!(a > 0, b > 0);
        assert_in_all_positions!(Date::from_unix_days(a as i32), Date::from_unix_days(b as i32));
        assert_in_all_positions!(Timestamp::from_unix_micros(a as i64), Timestamp::from_unix_micros(b as i64));
        assert_in_all_positions!(Decimal::<2>::from_units(a / 2), Decimal::<2>::from_units(b / 2));
    }

    #[test]
    fn floats_round_trip_and_sort_as_in_java(a in prop::num::f64::ANY, b in prop::num::f64::ANY) {
        let order = |a: f64, b: f64| match (a.is_nan(), b.is_nan()) {
            (false, false) => a.total_cmp(&b),
            (a_is_nan, b_is_nan) => a_is_nan.cmp(&b_is_nan),
        };
        assert_in_all_positions!(a, b, order(a, b));
        let (a, b) = (a as f32, b as f32);
        assert_in_all_positions!(a, b, order(a.into(), b.into()));
    }

    #[test]
    fn bytes_round_trip_and_keep_their_order(a in generate_edge_case_bytes(), b in generate_edge_case_bytes()) {
        let (a, b) = (&a[..], &b[..]);
        assert_order_and_round_trip(&a, &b, a.cmp(b));
        assert_in_all_positions!(Blob(a), Blob(b));
        assert_in_all_positions!(Box::<[u8]>::from(a), Box::<[u8]>::from(b));
        assert_in_all_positions!((Desc(a), b, a), (Desc(b), a, b));
    }

    #[test]
    fn text_round_trips_and_keeps_its_order(a in EDGE_CASE_TEXT, b in EDGE_CASE_TEXT) {
        assert_order_and_round_trip(&a.as_str(), &b.as_str(), a.cmp(&b));
        assert_in_all_positions!(a, b);
    }

    #[test]
    fn containers_round_trip_and_keep_their_order(
        a in vec(prop::option::of(EDGE_CASE_TEXT), 0..4),
        b in vec(prop::option::of(EDGE_CASE_TEXT), 0..4),
    ) {
        assert_in_all_positions!(a, b);
        assert_in_all_positions!(a.first().cloned(), b.first().cloned());
        assert_in_all_positions!(BTreeSet::from_iter(a.clone()), BTreeSet::from_iter(b.clone()));
        let map = |keys: &Vec<_>| BTreeMap::from_iter(keys.iter().cloned().zip(0i32..));
        assert_in_all_positions!(map(&a), map(&b));
    }

    #[test]
    fn any_bytes_decode_or_fail_without_a_panic(bytes in generate_edge_case_bytes()) {
        type Mixed = (Bytes, Desc<Vec<Bytes>>, Option<i16>);
        let mut scratch = Vec::new();
        if let Ok(decoded) = Decoder::new(&bytes, &mut scratch).whole::<Mixed>() {
            prop_assert!(decoded.0.len() < bytes.len());
        }
    }
}

#[test]
fn invalid_utf8_is_rejected_with_its_offset() {
    let error = Decoder::new(b"ab\xb1\xb1", &mut Vec::new()).whole::<String>().unwrap_err();
    assert!(error.to_string().contains("at byte offset 2"), "{error}");
}
