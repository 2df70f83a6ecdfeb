//! Hadoop's variable-length integers.
//!
//! A value from -112 to 127 is one byte. Otherwise a prefix byte encodes the sign and a length of 1
//! to 8, followed by the big-endian value, complemented if it is negative.

const MIN_SINGLE_BYTE: i8 = -112;
const MIN_POSITIVE_PREFIX: i8 = -120;

/// Returns the encoded length of the integer whose first byte is `first`.
#[inline(always)]
pub fn encoded_len(first: u8) -> usize {
    match first.cast_signed() {
        MIN_SINGLE_BYTE.. => 1,
        prefix @ MIN_POSITIVE_PREFIX.. => 1 + (MIN_SINGLE_BYTE - prefix) as usize,
        prefix => 1 + (MIN_POSITIVE_PREFIX - prefix) as usize,
    }
}

/// Consumes an integer from the start of `bytes`. Returns `None` if it is truncated.
#[inline(always)]
pub fn read(bytes: &mut &[u8]) -> Option<i64> {
    let prefix = *bytes.first()?;
    if prefix.cast_signed() >= MIN_SINGLE_BYTE {
        *bytes = &bytes[1..];
        return Some(prefix.cast_signed().into());
    }
    let digits = &bytes.split_off(..encoded_len(prefix))?[1..];
    let magnitude = digits.iter().fold(0, |high, &low| high << 8 | i64::from(low));
    Some(if prefix.cast_signed() < MIN_POSITIVE_PREFIX { !magnitude } else { magnitude })
}

/// Appends a length or a count.
#[inline(always)]
pub fn write(number: usize, out: &mut Vec<u8>) {
    if number <= i8::MAX as usize {
        return out.push(number as u8);
    }
    let digits = &number.to_be_bytes()[number.leading_zeros() as usize / 8..];
    out.push((MIN_SINGLE_BYTE - digits.len() as i8).cast_unsigned());
    out.extend_from_slice(digits);
}

/// Appends the length of `bytes`, then `bytes`.
#[inline(always)]
pub fn write_length_prefixed(bytes: &[u8], out: &mut Vec<u8>) {
    write(bytes.len(), out);
    out.extend_from_slice(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoding_matches_hadoop() {
        let cases: [(i64, &[u8]); 7] = [
            (127, &[0x7F]),
            (128, &[0x8F, 0x80]),
            (65536, &[0x8D, 1, 0, 0]),
            (-112, &[0x90]),
            (-113, &[0x87, 0x70]),
            (i64::MAX, &[0x88, 0x7F, 255, 255, 255, 255, 255, 255, 255]),
            (i64::MIN, &[0x80, 0x7F, 255, 255, 255, 255, 255, 255, 255]),
        ];
        for (number, bytes) in cases {
            assert_eq!(read(&mut { bytes }), Some(number));
            assert_eq!(read(&mut &bytes[..bytes.len() - 1]), None);
            if let Ok(number) = usize::try_from(number) {
                let mut written = Vec::new();
                write(number, &mut written);
                assert_eq!(written, bytes);
            }
        }
    }
}
