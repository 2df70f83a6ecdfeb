//! Converts offsets and bytes to the mapper's types.

use anyhow::{Error, anyhow};
use mrhost_common::record::{Datum, PairType, Type};

/// Converts an offset to a `u64`, `i64` or unit key, without branching.
#[derive(Clone, Copy)]
pub(super) struct OffsetKey {
    sign_bit: u64,
    /// All ones, or zero for a unit key.
    mask: u64,
}

impl OffsetKey {
    /// Returns `None` if an offset cannot be converted to `expected_type`.
    pub fn new(expected_type: &Type) -> Option<Self> {
        match *expected_type {
            Type::Unit => Some(Self { sign_bit: 0, mask: 0 }),
            Type::Int { signed, bytes: 8 } => {
                Some(Self { sign_bit: u64::from(signed) << 63, mask: u64::MAX })
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn to_datum(self, offset: u64) -> Datum {
        const LENGTH: u64 = 8 << 56;
        Datum::from_words(
            [(offset ^ self.sign_bit).swap_bytes(), LENGTH].map(|word| word & self.mask),
        )
    }
}

/// Converts bytes to a text, blob or unit field, without branching.
#[derive(Clone, Copy)]
pub(super) struct BytesField {
    /// All ones, or zero for a unit field.
    mask: u64,
}

impl BytesField {
    /// Returns `None` if bytes cannot be converted to `expected_type`.
    pub fn new(expected_type: &Type) -> Option<Self> {
        match expected_type {
            Type::Unit => Some(Self { mask: 0 }),
            Type::Text | Type::Blob => Some(Self { mask: u64::MAX }),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn on_heap(self, offset: usize, len: usize) -> Datum {
        Datum::from_words(Datum::on_heap(offset, len).words().map(|word| word & self.mask))
    }
}

/// The error for a `format` whose `produced_types` cannot be converted to `expected_types`.
pub(super) fn build_type_mismatch_error(
    format: &str,
    produced_types: &str,
    expected_types: &PairType,
) -> Error {
    anyhow!("{format} produces {produced_types}, but the mapper expects {expected_types}")
}
