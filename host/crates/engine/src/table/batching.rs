//! Copies a buffer's keys and values into batches, for a stage or another table.

use anyhow::Result;
use mrhost_common::record::{Batch, BatchBuf, Datum, Record, Span};

/// Copies `pairs` of key and value into batches, and calls `consume` with each nonempty batch. A
/// value of `None` becomes an empty value.
pub(crate) fn try_for_each_batch<'a>(
    mut pairs: impl Iterator<Item = (Span<'a>, Option<Span<'a>>)>,
    mut consume: impl FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let mut batch = BatchBuf::default();
    pairs.try_for_each(|(key, value)| {
        let key = key.store(&mut batch.heap);
        let value = value.map_or(Datum::EMPTY, |value| value.store(&mut batch.heap));
        batch.records.push(Record { key, value });
        if batch.is_full() {
            consume(batch.as_batch())?;
            batch.clear();
        }
        anyhow::Ok(())
    })?;
    if batch.records.is_empty() { Ok(()) } else { consume(batch.as_batch()) }
}
