//! The fast path from strings to text.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use mrhost_common::record::Type;

use super::cells::{Cells, Span, copy_cell};
use crate::parquet::read::conversion::Conversion;

/// A view is a length and either this many bytes, or a prefix, a buffer's index and an offset.
const MAX_INLINE_LEN: usize = 12;

/// Returns `None`, with arbitrary `cells`, if the general path is needed.
pub(super) fn encode_strings(
    conversion: &Conversion,
    is_optional: bool,
    array: &dyn Array,
    range: Range<usize>,
    cells: &mut Cells,
) -> Option<()> {
    let array = array
        .as_binary_view_opt()
        .filter(|_| matches!(conversion.target, Type::Text | Type::Blob))?;
    let (views, buffers) = (&array.views()[range], array.data_buffers());
    let (prefix_len, terminator_len) = (usize::from(is_optional), usize::from(!conversion.is_last));
    let framing_len = views.len() * (prefix_len + terminator_len);
    let total_len = framing_len + views.iter().map(|&view| view as u32 as usize).sum::<usize>();
    cells.reset(total_len);
    cells.spans.resize(views.len(), Span::NONE);
    let (bytes, mut offset) = (cells.bytes.as_mut_slice(), Cells::START);
    for (&view, span) in views.iter().zip(&mut cells.spans) {
        let (len, start) = (view as u32 as usize, offset + prefix_len);
        // The next write replaces a prefix or a terminator that is not needed.
        bytes[offset] = 1;
        if len <= MAX_INLINE_LEN {
            bytes[start..start + 16].copy_from_slice(&(view >> 32).to_le_bytes());
        } else {
            copy_cell(
                &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..],
                len,
                &mut bytes[start..],
            );
        }
        bytes[start + len] = 0;
        *span = Span::new(offset, prefix_len + len + terminator_len);
        offset = start + len + terminator_len;
    }
    // Before a terminator, the bytes 0 and 1 need escapes. They are rare, so one pass counts them.
    (conversion.is_last || count_escapable_bytes(&bytes[Cells::START..offset]) == framing_len)
        .then_some(())
}

fn count_escapable_bytes(bytes: &[u8]) -> usize {
    // Sums of 8 bits are vectorized well.
    bytes
        .chunks(224)
        .map(|chunk| usize::from(chunk.iter().map(|&byte| u8::from(byte <= 1)).sum::<u8>()))
        .sum()
}
