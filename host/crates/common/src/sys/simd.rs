//! Searches 64 bytes at a time, with the widest instructions that the processor has.

use mrhost_abi::scan::find_byte_mask;

/// An instruction set. A mask has one bit for each byte of a block, lowest first.
pub trait Simd: Copy {
    /// The mask of the bytes that are in `set`.
    fn find_bytes<const N: usize>(self, block: &[u8; 64], set: [u8; N]) -> u64;

    /// Sets each bit to the parity of itself and all lower bits.
    fn prefix_xor(self, mask: u64) -> u64;
}

/// Code that is compiled once for each instruction set.
pub trait SimdKernel {
    /// What it returns.
    type Output;

    /// This and the functions that it calls need `#[inline(always)]` to use the instructions.
    fn run(self, simd: impl Simd) -> Self::Output;
}

/// Runs `kernel` with the best instruction set of this processor.
pub fn run_simd_kernel<K: SimdKernel>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = x86::Avx2::detect() {
        return avx2.run(kernel);
    }
    kernel.run(Baseline)
}

/// The instructions that every processor of the target has.
#[derive(Clone, Copy)]
pub struct Baseline;

impl Simd for Baseline {
    #[inline(always)]
    fn find_bytes<const N: usize>(self, block: &[u8; 64], set: [u8; N]) -> u64 {
        find_byte_mask(block, set)
    }

    #[inline(always)]
    fn prefix_xor(self, mask: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(mask, |mask, shift| mask ^ mask << shift)
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Simd, SimdKernel};

    /// Exists only if the processor has all features that [`run_kernel`] enables.
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            let is_supported = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("movbe")
                && is_x86_feature_detected!("pclmulqdq")
                && is_x86_feature_detected!("popcnt");
            is_supported.then_some(Self(()))
        }

        pub fn run<K: SimdKernel>(self, kernel: K) -> K::Output {
            // SAFETY: `self` proves that the processor has the features.
            unsafe { run_kernel(self, kernel) }
        }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,movbe,pclmulqdq,popcnt")]
    fn run_kernel<K: SimdKernel>(avx2: Avx2, kernel: K) -> K::Output {
        kernel.run(avx2)
    }

    impl Simd for Avx2 {
        #[inline(always)]
        fn find_bytes<const N: usize>(self, block: &[u8; 64], set: [u8; N]) -> u64 {
            let mut mask = 0;
            for (index, half) in block.as_chunks::<32>().0.iter().enumerate() {
                // SAFETY: `self` proves that the processor has AVX2, and the load reads `half`.
                let half_mask = unsafe {
                    let bytes = _mm256_loadu_si256(half.as_ptr().cast());
                    let mut matches = _mm256_setzero_si256();
                    for byte in set {
                        let is_equal =
                            _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte.cast_signed()));
                        matches = _mm256_or_si256(matches, is_equal);
                    }
                    _mm256_movemask_epi8(matches)
                };
                mask |= u64::from(half_mask.cast_unsigned()) << (32 * index);
            }
            mask
        }

        #[inline(always)]
        fn prefix_xor(self, mask: u64) -> u64 {
            // SAFETY: `self` proves that the processor has carry-less multiplication.
            unsafe {
                let (mask, ones) = (_mm_cvtsi64_si128(mask.cast_signed()), _mm_set1_epi8(-1));
                _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(mask, ones)).cast_unsigned()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct FindQuoted<'a>(&'a [u8; 64]);

    impl SimdKernel for FindQuoted<'_> {
        type Output = u64;

        fn run(self, simd: impl Simd) -> u64 {
            simd.prefix_xor(simd.find_bytes(self.0, [b'"', 0xFF]))
        }
    }

    #[test]
    fn every_instruction_set_finds_the_bytes_between_two_quotes() {
        for (start, end) in [(0, 1), (3, 40), (31, 32), (33, 63)] {
            let mut block = [b'a'; 64];
            (block[start], block[end]) = (b'"', 0xFF);
            let expected = (1 << end) - (1 << start);
            assert_eq!(run_simd_kernel(FindQuoted(&block)), expected);
            assert_eq!(FindQuoted(&block).run(Baseline), expected);
        }
    }
}
