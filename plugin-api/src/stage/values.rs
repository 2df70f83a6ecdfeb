//! A reducer's input: groups of values, streamed batch by batch.

use std::cell::Cell;
use std::iter;
use std::marker::PhantomData;

use mrhost_abi::batch::{Datum, STARTS_GROUP};

use crate::data::{Decoder, Key, Owned, Pair, Value};
use crate::host::BatchReader;
use crate::{Error, Result};

/// The values of one group, in key order and, for one key, in input order.
///
/// They may not fit in memory, so they can be visited only once, and a borrowed value lasts only
/// until the next. Values that borrow nothing, such as numbers, work in a `for` loop.
pub struct Values<'a, 'run, P> {
    groups: &'a mut GroupReader<'run>,
    types: PhantomData<P>,
}

impl<'a, 'run, P: Pair> Values<'a, 'run, P> {
    /// Visits each value.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(Value<P>) -> Result) -> Result {
        let mut cursor = self.cursor();
        while let Some(value) = cursor.next_value()? {
            visit(value)?;
        }
        Ok(())
    }

    /// Visits each value with its own key. Keys differ within a group only if the job groups by a
    /// part of the key.
    #[inline(always)]
    pub fn for_each_with_key(self, mut visit: impl FnMut(Key<P>, Value<P>) -> Result) -> Result {
        let mut cursor = self.cursor();
        while let Some((key, value)) = cursor.next_record()? {
            visit(key, value)?;
        }
        Ok(())
    }

    /// The number of values.
    #[inline]
    pub fn count(self) -> Result<u64> {
        let mut count = 0;
        while let Some(repeat_count) = self.groups.next_repeat_count()? {
            count += u64::from(repeat_count);
        }
        Ok(count)
    }

    /// For taking values one at a time, or stopping early.
    #[inline(always)]
    pub fn cursor(self) -> Cursor<'a, 'run, P> {
        Cursor { groups: self.groups, remaining_repeats: 0, types: PhantomData }
    }
}

/// Steps through [`Values`].
pub struct Cursor<'a, 'run, P> {
    groups: &'a mut GroupReader<'run>,
    remaining_repeats: u32,
    types: PhantomData<P>,
}

impl<P: Pair> Cursor<'_, '_, P> {
    /// The next value, if the group has one.
    #[inline(always)]
    pub fn next_value(&mut self) -> Result<Option<Value<'_, P>>> {
        self.advance()?
            .then(|| self.groups.get_current_decoders().1.whole::<P::Value>())
            .transpose()
    }

    /// The next value and its own key, if the group has one.
    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<(Key<'_, P>, Value<'_, P>)>> {
        if !self.advance()? {
            return Ok(None);
        }
        let (key, value) = self.groups.get_current_decoders();
        Ok(Some((key.whole::<P::Key>()?, value.whole::<P::Value>()?)))
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        if self.remaining_repeats == 0 {
            let Some(repeat_count) = self.groups.next_repeat_count()? else { return Ok(false) };
            self.remaining_repeats = repeat_count;
        }
        self.remaining_repeats -= 1;
        Ok(true)
    }
}

// The compiler's message for a `for` loop cannot be changed, but it quotes the next line.
impl<'a, 'run, P: Pair<Value: Owned /* and Clone, or use `for_each` */>> IntoIterator
    for Values<'a, 'run, P>
{
    type Item = P::Value;
    type IntoIter = OwnedValues<'a, 'run, P>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        OwnedValues(self.cursor())
    }
}

/// The iterator over [`Values`] that borrow nothing. If the input fails, it ends early, and the
/// task fails when the reducer returns.
pub struct OwnedValues<'a, 'run, P>(Cursor<'a, 'run, P>);

impl<P: Pair<Value: Owned>> Iterator for OwnedValues<'_, '_, P> {
    type Item = P::Value;

    #[inline(always)]
    fn next(&mut self) -> Option<P::Value> {
        self.0.next_value().unwrap_or_else(|error| {
            self.0.groups.deferred_error.get_or_insert(error);
            None
        })
    }

    /// Decodes a repeated value once, which lets the compiler turn a sum into a product.
    #[inline(always)]
    fn fold<B, F: FnMut(B, P::Value) -> B>(mut self, mut total: B, mut add: F) -> B {
        while let Some(value) = self.next() {
            let count = 1 + std::mem::take(&mut self.0.remaining_repeats) as usize;
            total = iter::repeat_n(value, count).fold(total, &mut add);
        }
        total
    }
}

/// A position in a reducer's input.
pub(crate) struct GroupReader<'run> {
    reader: BatchReader<'run>,
    /// The batch index of the first unread record.
    next_index: usize,
    /// Whether that record starts the group being reduced.
    is_at_group_start: bool,
    current_record_index: &'run Cell<usize>,
    scratch: [Vec<u8>; 2],
    deferred_error: Option<Error>,
}

impl<'run> GroupReader<'run> {
    pub fn new(reader: BatchReader<'run>, current_record_index: &'run Cell<usize>) -> Self {
        Self {
            reader,
            next_index: 0,
            is_at_group_start: false,
            current_record_index,
            scratch: Default::default(),
            deferred_error: None,
        }
    }

    /// Moves to the next group. Its key is copied, using `heap`, as it may outlast its batch.
    #[inline(always)]
    pub fn next_group(&mut self, heap: &mut Vec<u8>) -> Result<Option<Datum>> {
        if let Some(error) = self.deferred_error.take() {
            return Err(error);
        }
        while self.next_repeat_count()?.is_some() {}
        if self.next_index == self.reader.batch().records.len() && !self.advance()? {
            return Ok(None);
        }
        self.is_at_group_start = true;
        self.current_record_index.set(self.next_index);
        let batch = self.reader.batch();
        let key = batch.records[self.next_index].key;
        heap.clear();
        Ok(Some(if key.is_inline() { key } else { Datum::store(key.get(batch.heap), heap) }))
    }

    #[inline(always)]
    pub fn values<P>(&mut self) -> Values<'_, 'run, P> {
        Values { groups: self, types: PhantomData }
    }

    /// Reads the group's next record, and returns its repeat count.
    #[inline(always)]
    fn next_repeat_count(&mut self) -> Result<Option<u32>> {
        let batch = self.reader.batch();
        if self.next_index == batch.records.len() && !(batch.continues && self.advance()?) {
            return Ok(None);
        }
        let mark = self.reader.batch().marks[self.next_index];
        if mark & STARTS_GROUP != 0 && !self.is_at_group_start {
            return Ok(None);
        }
        self.is_at_group_start = false;
        self.next_index += 1;
        Ok(Some(mark & !STARTS_GROUP))
    }

    #[inline(never)]
    fn advance(&mut self) -> Result<bool> {
        self.next_index = 0;
        self.current_record_index.set(0);
        self.reader.advance()
    }

    /// The key and value of the record last read.
    #[inline(always)]
    fn get_current_decoders(&mut self) -> (Decoder<'_>, Decoder<'_>) {
        let batch = self.reader.batch();
        let record = &batch.records[self.next_index - 1];
        let [key_scratch, value_scratch] = &mut self.scratch;
        (
            Decoder::new(record.key.get(batch.heap), key_scratch),
            Decoder::new(record.value.get(batch.heap), value_scratch),
        )
    }
}
