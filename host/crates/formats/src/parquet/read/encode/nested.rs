//! The encoders that combine or adapt others.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::rc::Rc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use mrhost_abi::data::Encoder;

use super::ArrayEncoder;
use super::cells::{BLOCK_LEN, Cells, Failure, Span, copy_cell};

pub(in crate::parquet::read) struct StructEncoder {
    /// Each with its index in the Arrow struct, if it has a column.
    fields: Vec<(Option<usize>, Box<dyn ArrayEncoder>)>,
    is_optional: bool,
    /// For each struct, the offset at which its next field goes.
    cursors: Vec<u32>,
    cells: Cells,
}

impl StructEncoder {
    pub fn new(fields: Vec<(Option<usize>, Box<dyn ArrayEncoder>)>, is_optional: bool) -> Self {
        Self { fields, is_optional, cursors: Vec::new(), cells: Cells::default() }
    }
}

fn get_field_array(array: &dyn Array, index: Option<usize>) -> &dyn Array {
    index.map_or(array, |index| array.as_struct().column(index))
}

impl ArrayEncoder for StructEncoder {
    fn estimate_len(&mut self, array: &dyn Array, range: Range<usize>) -> usize {
        let lengths = (self.fields.iter_mut()).map(|(index, encoder)| {
            encoder.estimate_len(get_field_array(array, *index), range.clone())
        });
        lengths.sum::<usize>() + range.len() * BLOCK_LEN
    }

    fn encode(&mut self, array: &dyn Array, range: Range<usize>) -> &mut Cells {
        let Self { fields, is_optional, cursors, cells } = self;
        let fields = Vec::from_iter(fields.iter_mut().map(|(index, encoder)| {
            &*encoder.encode(get_field_array(array, *index), range.clone())
        }));
        // The cursors first hold the lengths.
        cursors.clear();
        cursors.resize(range.len(), u32::from(*is_optional));
        for field in &fields {
            cursors.iter_mut().zip(&field.spans).for_each(|(len, span)| *len += span.len);
        }
        cells.reset(
            cursors.iter().map(|&len| len as usize).sum::<usize>() + range.len() * BLOCK_LEN,
        );
        let mut offset = Cells::START as u32;
        cells.spans.extend(cursors.iter_mut().map(move |cursor| {
            let span = Span { start: offset, len: *cursor };
            (*cursor, offset) = (offset, offset + span.len + BLOCK_LEN as u32);
            span
        }));
        if *is_optional {
            for cursor in cursors.iter_mut() {
                cells.bytes[*cursor as usize] = 1;
                *cursor += 1;
            }
        }
        for field in fields {
            scatter_cells(&field.bytes, &field.spans, cursors, &mut cells.bytes);
            cells.failures.extend_from_slice(&field.failures);
        }
        cells.sort_failures();
        cells
    }
}

/// Copies each cell to its cursor in `destination`, and advances that.
#[inline(never)]
fn scatter_cells(source: &[u8], spans: &[Span], cursors: &mut [u32], destination: &mut [u8]) {
    for (span, cursor) in spans.iter().zip(cursors) {
        let (from, to, len) = (span.start as usize, *cursor as usize, span.len as usize);
        *cursor += span.len;
        if len <= BLOCK_LEN / 2 {
            destination[to..to + BLOCK_LEN / 2]
                .copy_from_slice(&source[from..from + BLOCK_LEN / 2]);
        } else {
            copy_cell(&source[from..], len, &mut destination[to..]);
        }
    }
}

/// Encodes a list or a map.
pub(in crate::parquet::read) struct ListEncoder {
    item: Box<dyn ArrayEncoder>,
    is_optional: bool,
    cells: Cells,
}

impl ListEncoder {
    pub fn new(item: Box<dyn ArrayEncoder>, is_optional: bool) -> Self {
        Self { item, is_optional, cells: Cells::default() }
    }
}

/// The array of all items, the range of it that the lists in `range` cover, and their offsets in it.
fn get_items(array: &dyn Array, range: Range<usize>) -> (&dyn Array, Range<usize>, &[i32]) {
    let (items, offsets): (&dyn Array, _) = match array.as_map_opt() {
        Some(map) => (map.entries(), map.value_offsets()),
        None => (array.as_list::<i32>().values(), array.as_list::<i32>().value_offsets()),
    };
    (
        items,
        offsets[range.start] as usize..offsets[range.end] as usize,
        &offsets[range.start..=range.end],
    )
}

impl ArrayEncoder for ListEncoder {
    fn estimate_len(&mut self, array: &dyn Array, range: Range<usize>) -> usize {
        let (items, item_range, offsets) = get_items(array, range);
        2 * offsets.len() + item_range.len() + self.item.estimate_len(items, item_range)
    }

    fn encode(&mut self, array: &dyn Array, range: Range<usize>) -> &mut Cells {
        let (items, item_range, offsets) = get_items(array, range.clone());
        let items = self.item.encode(items, item_range);
        self.cells.fill(range.len(), |index, out| {
            let [start, end] =
                [index, index + 1].map(|index| (offsets[index] - offsets[0]) as usize);
            out.extend(self.is_optional.then_some(1));
            for item_index in start..end {
                out.push(1);
                out.put_varying(items.get(item_index));
            }
            out.push(0);
            items.check_range(start, end)
        });
        &mut self.cells
    }
}

/// Encodes a `Desc`, or an option of an option.
pub(in crate::parquet::read) struct WrapperEncoder {
    inner: Box<dyn ArrayEncoder>,
    is_optional: bool,
    /// What the inner encoding is XORed with.
    mask: u8,
    cells: Cells,
}

impl WrapperEncoder {
    pub fn new_descending(inner: Box<dyn ArrayEncoder>, is_optional: bool) -> Self {
        Self { inner, is_optional, mask: u8::MAX, cells: Cells::default() }
    }

    pub fn new_option(inner: Box<dyn ArrayEncoder>) -> Self {
        Self { inner, is_optional: true, mask: 0, cells: Cells::default() }
    }
}

impl ArrayEncoder for WrapperEncoder {
    fn estimate_len(&mut self, array: &dyn Array, range: Range<usize>) -> usize {
        range.len() + self.inner.estimate_len(array, range)
    }

    fn encode(&mut self, array: &dyn Array, range: Range<usize>) -> &mut Cells {
        let inner = self.inner.encode(array, range.clone());
        self.cells.fill(range.len(), |index, out| {
            out.extend(self.is_optional.then_some(1));
            out.extend(inner.get(index).iter().map(|byte| byte ^ self.mask));
            inner.check_range(index, index + 1)
        });
        &mut self.cells
    }
}

/// Replaces the cells of an array's nulls with `None`, or with failures.
pub(in crate::parquet::read) struct NullEncoder {
    inner: Box<dyn ArrayEncoder>,
    /// `None` if the field is an option.
    cause: Option<Rc<str>>,
}

impl NullEncoder {
    pub fn new(inner: Box<dyn ArrayEncoder>, cause: Option<String>) -> Self {
        Self { inner, cause: cause.map(Rc::from) }
    }
}

impl ArrayEncoder for NullEncoder {
    fn estimate_len(&mut self, array: &dyn Array, range: Range<usize>) -> usize {
        self.inner.estimate_len(array, range)
    }

    fn encode(&mut self, array: &dyn Array, range: Range<usize>) -> &mut Cells {
        let cells = self.inner.encode(array, range.clone());
        let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else {
            return cells;
        };
        let validity = nulls.inner().slice(range.start, range.len());
        cells.failures.retain(|failure| validity.value(failure.index));
        if let Some(cause) = &self.cause {
            let null_indices = !&validity;
            cells.failures.extend(
                null_indices.set_indices().map(|index| Failure { index, cause: Rc::clone(cause) }),
            );
            cells.sort_failures();
            return cells;
        }
        for (spans, word) in cells.spans.chunks_mut(64).zip(validity.bit_chunks().iter_padded()) {
            for (bit_index, span) in spans.iter_mut().enumerate() {
                *span = select_unpredictable(word >> bit_index & 1 == 1, *span, Span::NONE);
            }
        }
        cells
    }
}

/// Gives every row the same cell.
pub(in crate::parquet::read) struct ConstantEncoder {
    span: Span,
    cells: Cells,
}

impl ConstantEncoder {
    pub fn new(encoding: &[u8]) -> Self {
        let mut cells = Cells::default();
        cells.reset(encoding.len());
        cells.bytes[Cells::START..][..encoding.len()].copy_from_slice(encoding);
        Self { span: Span::new(Cells::START, encoding.len()), cells }
    }
}

impl ArrayEncoder for ConstantEncoder {
    fn estimate_len(&mut self, _: &dyn Array, range: Range<usize>) -> usize {
        range.len() * self.span.len as usize
    }

    fn encode(&mut self, _: &dyn Array, range: Range<usize>) -> &mut Cells {
        self.cells.failures.clear();
        self.cells.spans.clear();
        self.cells.spans.resize(range.len(), self.span);
        &mut self.cells
    }
}
