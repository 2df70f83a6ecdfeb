//! Buffers a stage's output into batches.

use std::any::TypeId;
use std::cell::OnceCell;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::bail;
use mrhost_abi::batch::{BatchBuf, Record};

use crate::abi::{self, Slice};
use crate::data::{Data, to_datum};
use crate::host::describe_type;
use crate::{Error, Result, Task};

/// Output that has not reached the host yet.
#[derive(Default)]
pub(crate) struct OutputBuffer {
    pub batch: BatchBuf,
    named: Vec<NamedBatch>,
    pub allows_partial_values: bool,
    pub input_file: OnceCell<PathBuf>,
    /// The error that left an `emit_text` value incomplete.
    poison_cause: Option<String>,
}

impl OutputBuffer {
    pub fn begin(&mut self, flags: u32) {
        self.allows_partial_values = flags & abi::PARTIAL_VALUES != 0;
        self.input_file.take();
    }

    pub fn flush(&mut self, task: Task) -> Result {
        self.named.iter_mut().try_for_each(|named| named.flush(task))?;
        self.flush_main(task)
    }

    #[inline(always)]
    pub fn push(&mut self, record: Record, task: Task) -> Result {
        self.batch.records.push(record);
        if self.batch.is_full() { self.flush_main(task) } else { Ok(()) }
    }

    #[inline(never)]
    pub fn flush_main(&mut self, task: Task) -> Result {
        if let Some(cause) = &self.poison_cause {
            self.batch.clear();
            bail!("`emit_text` left a value unfinished: {cause}");
        }
        let result = task.host.emit(self.batch.as_batch());
        self.batch.clear();
        result
    }

    /// Makes every later flush fail, even if the stage ignores `error`.
    #[cold]
    pub fn poison(&mut self, error: Error) -> Error {
        self.poison_cause.get_or_insert_with(|| format!("{error:#}"));
        error
    }

    #[inline(always)]
    pub fn push_named(
        &mut self,
        name: &str,
        key: &impl Data,
        value: &impl Data,
        task: Task,
    ) -> Result {
        let named = self.get_named_batch(key, value);
        let heap = &mut named.batch.heap;
        let record = Record { key: to_datum(key, heap), value: to_datum(value, heap) };
        named.batch.records.push(record);
        named.names.push(heap.len()..heap.len() + name.len());
        heap.extend_from_slice(name.as_bytes());
        if named.batch.is_full() { named.flush(task) } else { Ok(()) }
    }

    /// The batch for named records of these types. It is looked up by Rust type and not by the
    /// schemas, which are too slow to build for each record.
    fn get_named_batch<K: Data, V: Data>(&mut self, _: &K, _: &V) -> &mut NamedBatch {
        let rust_types = typeid::of::<(K, V)>();
        let existing_index = self.named.iter().position(|named| named.rust_types == rust_types);
        let index = existing_index.unwrap_or_else(|| {
            let schemas = [describe_type::<K>(), describe_type::<V>()];
            let (batch, names) = Default::default();
            self.named.push(NamedBatch { rust_types, schemas, batch, names });
            self.named.len() - 1
        });
        &mut self.named[index]
    }
}

struct NamedBatch {
    rust_types: TypeId,
    schemas: [String; 2],
    batch: BatchBuf,
    /// Each record's name, in the batch's heap.
    names: Vec<Range<usize>>,
}

impl NamedBatch {
    fn flush(&mut self, task: Task) -> Result {
        let [key, value] = self.schemas.each_ref().map(|schema| schema.as_str().into());
        let names = self.names.drain(..).map(|name| Slice::new(&self.batch.heap[name]));
        let names = Vec::from_iter(names);
        let result = task.host.emit_named(abi::Types { key, value }, &names, self.batch.as_batch());
        self.batch.clear();
        result
    }
}
