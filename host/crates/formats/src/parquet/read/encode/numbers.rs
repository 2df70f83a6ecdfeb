//! The fast paths to numbers, dates and timestamps, for values that fit 64 bits.
//!
//! Each gives the same result as [`Conversion::encode`]. It returns `None`, with arbitrary cells, if
//! it does not apply to all values of a range.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type};
use mrhost_abi::data::{Data, InPlace};
use mrhost_common::record::Type;
use parquet::basic::TimeUnit;

use super::cells::{Cells, Span};
use super::scalar::get_i64_values;
use crate::parquet::read::conversion::Conversion;
use crate::parquet::read::scalar::{MICROS_PER_DAY, ScalarKind};

/// Integers below this are exact as an `f64`, and decimals below it have distinct `f64`s.
const MAX_EXACT_UNITS: i64 = 1_000_000_000_000_000;

/// `integers` is scratch space.
pub(super) fn encode_numbers(
    conversion: &Conversion,
    is_optional: bool,
    array: &dyn Array,
    range: Range<usize>,
    integers: &mut Vec<i64>,
    cells: &mut Cells,
) -> Option<()> {
    let (source, target) = (conversion.source, &conversion.target);
    let writer = FixedWriter { cells, is_optional, width: target.fixed_width()? };
    let target_scale = if let Type::Decimal { scale } = *target { scale } else { 0 };
    if let Some(floats) = array.as_primitive_opt::<Float32Type>() {
        let floats = &floats.values()[range];
        return match target {
            Type::F32 => writer.write(floats, Some),
            Type::F64 => writer.write(floats, |number| Some(f64::from(number))),
            _ => None,
        };
    }
    let (units, scale) = match (array.as_primitive_opt::<Float64Type>(), source) {
        (Some(floats), _) => match target {
            Type::F64 => return writer.write(&floats.values()[range], Some),
            Type::F32 => {
                return writer.write(&floats.values()[range], |number| {
                    Some(number as f32).filter(|number| number.is_finite())
                });
            }
            _ => (convert_floats(&floats.values()[range], target_scale, integers)?, target_scale),
        },
        (_, ScalarKind::Decimal { scale, .. }) => {
            (load_integers(source, array, range, integers)?, scale)
        }
        (
            _,
            ScalarKind::Bool | ScalarKind::Int { .. } | ScalarKind::Date | ScalarKind::Timestamp(_),
        ) => (load_integers(source, array, range, integers)?, 0),
        _ => return None,
    };
    // Above `i64::MAX`, these are negative.
    let is_u64 = source == ScalarKind::Int { signed: false, bytes: 8 };
    match (source, target) {
        (_, Type::Int { signed: false, bytes: 8 }) if is_u64 => {
            writer.write(units, |bits| Some(bits.cast_unsigned()))
        }
        _ if is_u64 && units.iter().fold(0, |bits, number| bits | number) < 0 => None,
        (ScalarKind::Date, Type::Date) => writer.write_integers(units, true),
        (ScalarKind::Date, Type::Timestamp) => {
            writer.write(units, |day_count| day_count.checked_mul(MICROS_PER_DAY))
        }
        (ScalarKind::Timestamp(unit), Type::Timestamp) => match unit {
            TimeUnit::MILLIS => writer.write(units, |millis| millis.checked_mul(1000)),
            TimeUnit::MICROS => writer.write(units, Some),
            TimeUnit::NANOS => writer.write(units, |nanos| Some(nanos.div_euclid(1000))),
        },
        (_, Type::Bool) => {
            writer.write(units, |number| matches!(number, 0 | 1).then_some(number == 1))
        }
        (_, &Type::Int { signed, bytes: ..=8 }) if scale == 0 => {
            writer.write_integers(units, signed)
        }
        (_, Type::Decimal { .. } | Type::Int { signed: true, bytes: 16 }) => {
            let factor = 10i64.checked_pow(scale.abs_diff(target_scale).into())?;
            match scale <= target_scale {
                true => writer.write(units, |units| Some(i128::from(units) * i128::from(factor))),
                false => writer.write(units, |units| {
                    (units % factor == 0).then(|| i128::from(units / factor))
                }),
            }
        }
        (_, Type::F64) => {
            // Both operands are exact, so only the division rounds.
            let divisor = 10i64.checked_pow(scale.into())? as f64;
            writer.write(units, |units| {
                (units.unsigned_abs() < MAX_EXACT_UNITS as u64).then(|| units as f64 / divisor)
            })
        }
        _ => None,
    }
}

/// The physical values as `i64`s.
fn load_integers<'a>(
    source: ScalarKind,
    array: &'a dyn Array,
    range: Range<usize>,
    integers: &'a mut Vec<i64>,
) -> Option<&'a [i64]> {
    if let Some(values) = get_i64_values(array) {
        return Some(&values[range]);
    }
    integers.clear();
    if let Some(values) = array.as_primitive_opt::<Int32Type>() {
        let mask = if matches!(source, ScalarKind::Int { signed: false, .. }) {
            u32::MAX.into()
        } else {
            -1
        };
        integers.extend(values.values()[range].iter().map(|&number| i64::from(number) & mask));
    } else if let Some(flags) = array.as_boolean_opt() {
        integers.extend(flags.values().slice(range.start, range.len()).iter().map(i64::from));
    } else {
        let array = array.as_fixed_size_binary_opt()?;
        let width = Some(array.value_length() as usize).filter(|width| (1..=16).contains(width))?;
        let (bytes, mut fits) = (array.value_data(), true);
        integers.extend(range.map(|index| {
            // The shift drops the bytes of later values, and extends the sign.
            let tail = &bytes[index * width..];
            let window = tail.first_chunk().copied().unwrap_or_else(|| {
                std::array::from_fn(|index| tail.get(index).copied().unwrap_or(0))
            });
            let units = i128::from_be_bytes(window) >> (128 - 8 * width);
            fits &= i64::try_from(units).is_ok();
            units as i64
        }));
        fits.then_some(())?;
    }
    Some(integers)
}

/// The units of `scale` whose decimals are the shortest texts of `floats`.
fn convert_floats<'a>(floats: &[f64], scale: u8, integers: &'a mut Vec<i64>) -> Option<&'a [i64]> {
    let (factor, mut is_exact) = (10i64.checked_pow(scale.into())? as f64, true);
    integers.clear();
    integers.extend(floats.iter().map(|&number| {
        let units = (number * factor + 0.5f64.copysign(number)) as i64;
        is_exact &=
            (units.unsigned_abs() < MAX_EXACT_UNITS as u64) & (units as f64 / factor == number);
        units
    }));
    is_exact.then_some(integers)
}

/// Writes cells of one width.
struct FixedWriter<'a> {
    cells: &'a mut Cells,
    is_optional: bool,
    width: usize,
}

impl FixedWriter<'_> {
    /// Each cell is the first `width` bytes of the encoding that `convert` returns.
    #[inline(always)]
    fn write<S: Copy, T: Data + Default>(
        self,
        values: &[S],
        convert: impl Fn(S) -> Option<T>,
    ) -> Option<()> {
        // A constant stride needs no bounds checks. The flag of an option precedes the value.
        let (stride, prefix_len) = (1 + T::WIDTH?, usize::from(self.is_optional));
        self.cells.reset(values.len() * stride);
        let mut fits = true;
        for (cell, &value) in self.cells.bytes[Cells::START..].chunks_exact_mut(stride).zip(values)
        {
            let converted = convert(value);
            fits &= converted.is_some();
            cell[0] = 1;
            converted.unwrap_or_default().encode(&mut InPlace::new(&mut cell[1..]), true);
        }
        let (start, len) =
            ((Cells::START + 1 - prefix_len) as u32, (prefix_len + self.width) as u32);
        let starts = (0..values.len() as u32).map(|index| start + index * stride as u32);
        self.cells.spans.extend(starts.map(|start| Span { start, len }));
        fits.then_some(())
    }

    /// For a `width` of at most 8.
    fn write_integers(self, values: &[i64], signed: bool) -> Option<()> {
        let unused_bits = 64 - 8 * self.width as u32;
        let (min, max) = match signed {
            true => (i64::MIN >> unused_bits, i64::MAX >> unused_bits),
            false => (0, (u64::MAX >> unused_bits.max(1)).cast_signed()),
        };
        self.write(values, |number| {
            let biased = number.wrapping_sub(min).cast_unsigned();
            (biased <= max.abs_diff(min)).then_some(biased << unused_bits)
        })
    }
}
