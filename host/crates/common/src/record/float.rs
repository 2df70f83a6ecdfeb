//! Floats as text.

use std::fmt::UpperExp;
use std::io::Write;
use std::ops::Range;

use mrhost_abi::batch::append_short;
use zmij::{Buffer, Float};

/// Java uses scientific notation for nonzero magnitudes outside this range. Within it, `zmij`
/// prints the same text as Java.
const POSITIONAL_RANGE: Range<f64> = 1e-3..1e7;

/// Appends the shortest decimal that identifies `number`, as in `0.0001`, `2.0` or `1e-7`.
#[inline]
pub fn append_shortest_float(out: &mut Vec<u8>, number: impl Float + UpperExp + Into<f64>) {
    if number.into().is_finite() {
        append_short(out, Buffer::new().format_finite(number).as_bytes());
    } else {
        append_float(out, number);
    }
}

/// Appends `number` in the format of Java's `Double.toString` and `Float.toString`.
pub fn append_float(out: &mut Vec<u8>, number: impl Float + UpperExp + Into<f64>) {
    let value: f64 = number.into();
    if value.is_nan() {
        out.extend_from_slice(b"NaN");
    } else if value.is_infinite() {
        out.extend_from_slice(if value < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else if value == 0.0 || POSITIONAL_RANGE.contains(&value.abs()) {
        out.extend_from_slice(Buffer::new().format_finite(number).as_bytes());
    } else {
        append_scientific(out, number);
    }
}

/// Appends `number`, which is finite and nonzero, as in `-1.25E-7`.
fn append_scientific(out: &mut Vec<u8>, number: impl Float + UpperExp) {
    let mut buffer = Buffer::new();
    // Either positional, as in `-0.000125`, or scientific, as in `-1.25e-7`.
    let text = buffer.format_finite(number);
    let (sign, magnitude) = text.split_at(text.starts_with('-').into());
    let (mantissa, exponent) = magnitude.split_once('e').unwrap_or((magnitude, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [integer, fraction].concat();
    let exponent = exponent.parse::<isize>().expect("the exponent is an integer")
        + digits.trim_start_matches('0').len().cast_signed()
        - fraction.len().cast_signed()
        - 1;
    match digits.trim_matches('0').split_at(1) {
        // Java rounds to at least two digits, and the second is not 0 for the smallest subnormals.
        (_, "") => write!(out, "{number:.1E}"),
        (first_digit, other_digits) => write!(out, "{sign}{first_digit}.{other_digits}E{exponent}"),
    }
    .expect("writing to a Vec cannot fail");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_float(number: impl Float + UpperExp + Into<f64>) -> String {
        let mut out = Vec::new();
        append_float(&mut out, number);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn floats_print_as_in_java() {
        for expected in [
            "NaN",
            "-Infinity",
            "-0.0",
            "1.0",
            "0.001",
            "9.99E-4",
            "-1.25E-5",
            "1.25E-7",
            "9999999.0",
            "1.0E7",
            "-1.203E9",
            "1.5E30",
        ] {
            assert_eq!(format_float(expected.parse::<f32>().unwrap()), expected);
            assert_eq!(format_float(expected.parse::<f64>().unwrap()), expected);
        }
        assert_eq!(format_float(f32::from_bits(1)), "1.4E-45");
        assert_eq!(format_float(f64::from_bits(1)), "4.9E-324");
        assert_eq!(format_float(f64::MAX), "1.7976931348623157E308");
    }

    #[test]
    fn a_tie_between_two_shortest_decimals_goes_to_the_even_digit() {
        assert_eq!(format_float(353_748.0f32 + 0.125), "353748.12");
        assert_eq!(format_float(1.0f32 / 4096.0), "2.4414062E-4");
        assert_eq!(format_float(1.0f64 / 33_554_432.0), "2.9802322387695312E-8");
    }
}
