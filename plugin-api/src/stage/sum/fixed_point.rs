//! A fixed-point number that holds any sum of finite floats exactly.

use super::float::Float;

/// An `f64` has bits from 2^-1074 to 2^1023. That leaves 77 bits for carries, and the sign.
const LIMB_COUNT: usize = 34;
const UNIT_EXPONENT: i32 = -1074;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// A multiple of 2^[`UNIT_EXPONENT`], in two's complement, with the least significant limb first.
#[derive(Clone)]
pub(super) struct FixedPointSum([u64; LIMB_COUNT]);

impl Default for FixedPointSum {
    fn default() -> Self {
        Self([0; LIMB_COUNT])
    }
}

impl FixedPointSum {
    pub fn is_zero(&self) -> bool {
        self.0 == [0; LIMB_COUNT]
    }

    /// `value` must be finite.
    pub fn add(&mut self, value: f64) {
        let bits = value.abs().to_bits();
        // Subnormal numbers have the scale of the smallest exponent, and no implicit bit.
        let shift = (bits >> FRACTION_BITS).saturating_sub(1);
        let mantissa = bits - (shift << FRACTION_BITS);
        let magnitude = i128::from(mantissa) << (shift % 64);
        let mut carry = if value < 0.0 { -magnitude } else { magnitude };
        for limb in &mut self.0[shift as usize / 64..] {
            carry += i128::from(*limb);
            *limb = carry as u64;
            carry >>= 64;
            if carry == 0 {
                break;
            }
        }
    }

    /// The nearest `F`, with ties to even. All added values must have been of type `F`, which
    /// makes a subnormal result exact.
    pub fn round<F: Float>(&self) -> F {
        let leading = self.get_leading_bits();
        // The lowest bit is below the rounding position, where it only breaks ties.
        let rounded = F::round_u64(leading.bits | u64::from(leading.is_truncated));
        F::round_f64(rounded.into() * leading.scale)
    }

    /// Subtracts and returns the sum rounded toward zero to a finite `F`.
    pub fn take_leading_term<F: Float>(&mut self) -> F {
        let LeadingBits { bits, scale, .. } = self.get_leading_bits();
        let excess_bits = bits.bit_width().saturating_sub(F::MANTISSA_DIGITS);
        let term = (bits >> excess_bits << excess_bits) as f64 * scale;
        let term = term.clamp(-F::MAX.into(), F::MAX.into());
        self.add(-term);
        F::round_f64(term)
    }

    fn get_leading_bits(&self) -> LeadingBits {
        let (mut limbs, is_negative) = (self.0, self.0[LIMB_COUNT - 1].cast_signed() < 0);
        if is_negative {
            let mut carry = true;
            for limb in &mut limbs {
                (*limb, carry) = (!*limb).overflowing_add(carry.into());
            }
        }
        let low_index = limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0).saturating_sub(1);
        let window = u128::from(limbs[low_index + 1]) << 64 | u128::from(limbs[low_index]);
        let shift = limbs[low_index + 1].bit_width();
        let scale = compute_power_of_two(UNIT_EXPONENT + 64 * low_index as i32 + shift as i32);
        LeadingBits {
            bits: (window >> shift) as u64,
            scale: if is_negative { -scale } else { scale },
            is_truncated: window.trailing_zeros() < shift
                || limbs[..low_index].iter().any(|&limb| limb != 0),
        }
    }
}

/// A sum rounded toward zero to 64 significant bits: `bits * scale`.
struct LeadingBits {
    bits: u64,
    scale: f64,
    is_truncated: bool,
}

/// Exact, unlike `powi`. `exponent` is at least [`UNIT_EXPONENT`].
fn compute_power_of_two(exponent: i32) -> f64 {
    match exponent {
        ..-1022 => f64::from_bits(1 << (exponent - UNIT_EXPONENT)),
        1024.. => f64::INFINITY,
        _ => f64::from_bits(((exponent + 1023) as u64) << FRACTION_BITS),
    }
}
