//! Finds and validates a short text in one step.

#![allow(unsafe_code)]

use wide::i8x16;

/// The longest prefix of `window` that is ASCII without the bytes 0 and 1.
#[inline(always)]
pub(super) fn find_plain_prefix(window: &[u8; 32]) -> &str {
    let mut mask = 0;
    for (index, half) in window.as_chunks::<16>().0.iter().enumerate() {
        // As signed numbers, the bytes outside ASCII are negative.
        mask |=
            bytemuck::cast::<_, i8x16>(*half).simd_lt(i8x16::splat(2)).to_bitmask() << (16 * index);
    }
    // SAFETY: no byte before the mask's lowest bit is negative, so all of them are ASCII.
    unsafe { str::from_utf8_unchecked(&window[..mask.trailing_zeros() as usize]) }
}
