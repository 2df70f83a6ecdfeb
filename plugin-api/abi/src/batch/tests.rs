use super::*;

#[test]
fn bytes_of_every_length_round_trip() {
    let bytes: Vec<u8> = (200..240).collect();
    for len in 0..bytes.len() {
        let mut heap = vec![7; 3];
        assert_eq!(Datum::store(&bytes[..len], &mut heap).get(&heap), &bytes[..len]);
    }
}

#[test]
fn both_ways_to_inline_give_the_same_datum() {
    let window = std::array::from_fn(|index| 0xF0 + index as u8);
    for len in 0..=MAX_INLINE {
        assert_eq!(
            Datum::inline_prefix(u128::from_le_bytes(window), len),
            Datum::inline(&window[..len])
        );
    }
}
