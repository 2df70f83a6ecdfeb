//! Hadoop's `hashCode`, which the default partitioner uses.

use anyhow::Result;
use mrhost_abi::data::{Date, Decoder, Timestamp};

use super::Type;
use super::types::Visitor;

impl Type {
    /// The hash of a value that starts with `fields`. One field hashes as its Writable does, and
    /// several combine as `31 * hash + next`.
    #[inline]
    pub fn hash_fields(fields: &[Self], input: &mut Decoder, is_last: bool) -> Result<i32> {
        let mut hash = JavaHash(0);
        Self::walk_fields(fields, input, is_last, &mut hash)?;
        Ok(hash.0)
    }
}

struct JavaHash(i32);

impl JavaHash {
    fn add(&mut self, part: i32) {
        self.0 = self.0.wrapping_mul(31).wrapping_add(part);
    }

    /// Whole seconds and round prices are multiples of ten, so their low bits would select only
    /// some of the partitions.
    fn add_mixed(&mut self, part: i64) {
        const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
        self.add((part.cast_unsigned().wrapping_mul(GOLDEN_RATIO) >> 32) as i32);
    }
}

// The Writables for numbers all hash to their low 32 bits, unlike Java's own `Long` and `Double`.
impl Visitor for JavaHash {
    fn visit_text(&mut self, text: &[u8]) {
        let mut hash = Self(1);
        text.iter().for_each(|byte| hash.add(byte.cast_signed().into()));
        self.add(hash.0);
    }

    fn visit_blob(&mut self, bytes: &[u8]) {
        self.visit_text(bytes);
    }

    fn visit_bool(&mut self, value: bool) {
        self.add((!value).into());
    }

    fn visit_signed(&mut self, number: i64) {
        self.add(number as i32);
    }

    fn visit_unsigned(&mut self, number: u64) {
        self.add(number as i32);
    }

    fn visit_int128(&mut self, is_negative: bool, magnitude: u128) {
        self.add(if is_negative { magnitude.wrapping_neg() } else { magnitude } as i32);
    }

    fn visit_f32(&mut self, number: f32) {
        self.add(number.to_bits() as i32);
    }

    fn visit_f64(&mut self, number: f64) {
        self.add(number.to_bits() as i32);
    }

    fn visit_date(&mut self, date: Date) {
        self.add(date.unix_days());
    }

    fn visit_timestamp(&mut self, timestamp: Timestamp) {
        self.add_mixed(timestamp.unix_micros());
    }

    fn visit_decimal(&mut self, units: i128, _scale: u8) {
        self.add_mixed(units as i64);
    }
}
