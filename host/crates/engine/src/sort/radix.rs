//! Radix-sorts rows by the leading bits in which their words differ.
//!
//! Most bits of keys are constant: decimal digits vary in four of eight, and small integers only in
//! their last bytes. Without those, enough bits to distinguish a million keys usually fit beside
//! the row index in 64 bits, and are sorted in four passes.

const DIGIT_BITS: u32 = 11;
const BUCKET_COUNT: usize = 1 << DIGIT_BITS;
const MAX_PASS_COUNT: usize = 4;
/// For fewer rows, counting costs more than a comparison sort.
pub(crate) const MIN_ROW_COUNT: usize = BUCKET_COUNT;

#[derive(Default)]
pub(crate) struct RadixSort {
    /// The caller fills this with a word for each row.
    pub words: Vec<u64>,
    entries: Vec<u64>,
}

impl RadixSort {
    /// Frees the capacity that `row_count` rows do not need.
    pub fn shrink_to(&mut self, row_count: usize) {
        for items in [&mut self.words, &mut self.entries] {
            items.truncate(row_count);
            items.shrink_to(row_count + row_count / 8);
        }
    }

    /// Sorts `rows` stably. Calls `on_tie` for each range of tied rows with its start index, its
    /// rows, and whether all varying bits were compared.
    pub fn sort(&mut self, rows: &mut [u32], mut on_tie: impl FnMut(usize, &mut [u32], bool)) {
        let varying = self.words.iter().fold(0, |varying, word| varying | (word ^ self.words[0]));
        let row_bits = u32::BITS - rows.iter().fold(0, |all, row| all | row).leading_zeros();
        let max_bit_count = (u64::BITS - row_bits).min(DIGIT_BITS * MAX_PASS_COUNT as u32);
        let (fields, covers_all_bits) = BitField::cover_bits(varying, max_bit_count);
        self.entries.clear();
        for (words, rows) in self.words.chunks(512).zip(rows.chunks(512)) {
            let start = self.entries.len();
            self.entries.extend(rows.iter().copied().map(u64::from));
            for BitField { shift, mask } in &fields {
                let entries = self.entries[start..].iter_mut();
                entries.zip(words).for_each(|(entry, word)| *entry |= word << shift & mask);
            }
        }
        let bit_count: u32 = fields.iter().map(|field| field.mask.count_ones()).sum();
        self.sort_entries(bit_count.div_ceil(DIGIT_BITS) as usize);

        let row_mask = !(u64::MAX << row_bits);
        rows.iter_mut()
            .zip(&self.entries)
            .for_each(|(row, entry)| *row = (entry & row_mask) as u32);
        let mut start = 0;
        for tied_entries in self.entries.chunk_by(|a, b| a ^ b <= row_mask) {
            if tied_entries.len() > 1 {
                on_tie(start, &mut rows[start..][..tied_entries.len()], covers_all_bits);
            }
            start += tied_entries.len();
        }
    }

    /// Sorts by the first `pass_count` digits, least significant first.
    fn sort_entries(&mut self, pass_count: usize) {
        let get_digit = |entry: u64, pass: usize| {
            (entry >> (u64::BITS - DIGIT_BITS * (pass as u32 + 1))) as usize % BUCKET_COUNT
        };
        let mut counts = [[0u32; BUCKET_COUNT]; MAX_PASS_COUNT];
        for &entry in &self.entries {
            (0..MAX_PASS_COUNT).for_each(|pass| counts[pass][get_digit(entry, pass)] += 1);
        }
        for (pass, bucket_offsets) in counts[..pass_count].iter_mut().enumerate().rev() {
            let mut start = 0;
            bucket_offsets.iter_mut().for_each(|offset| start += std::mem::replace(offset, start));
            let sorted = &mut self.words[..];
            for &entry in &self.entries {
                let offset = &mut bucket_offsets[get_digit(entry, pass)];
                sorted[*offset as usize] = entry;
                *offset += 1;
            }
            std::mem::swap(&mut self.words, &mut self.entries);
        }
    }
}

/// A contiguous bit field of a word: its left shift, and its mask after the shift.
struct BitField {
    shift: u32,
    mask: u64,
}

impl BitField {
    /// The fields that pack up to `max_bit_count` of the highest `varying` bits at the top of a
    /// word, and whether they cover all varying bits.
    fn cover_bits(mut varying: u64, max_bit_count: u32) -> (Vec<Self>, bool) {
        let (mut fields, mut used_bit_count) = (Vec::new(), 0);
        while varying != 0 && used_bit_count < max_bit_count {
            let leading_zero_count = varying.leading_zeros();
            let width =
                (varying << leading_zero_count).leading_ones().min(max_bit_count - used_bit_count);
            let bits = !(u64::MAX >> width);
            fields.push(Self {
                shift: leading_zero_count - used_bit_count,
                mask: bits >> used_bit_count,
            });
            varying &= !(bits >> leading_zero_count);
            used_bit_count += width;
        }
        (fields, varying == 0)
    }
}
