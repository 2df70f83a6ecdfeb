//! A stage's output.

use std::marker::PhantomData;
use std::ops::Deref;
use std::path::Path;

use anyhow::Context;
use mrhost_abi::batch::{Datum, MAX_INLINE, Record};

use super::output_buffer::OutputBuffer;
use crate::data::{Data, Key, Pair, TextData, Value, to_datum};
use crate::host::{parse_number, parse_path};
use crate::{Result, Task, TextWriter, abi};

/// Takes the records of types `P` that a stage emits. It also has the methods of [`Task`].
pub struct Emitter<'a, P> {
    task: Task<'a>,
    output_buffer: &'a mut OutputBuffer,
    /// The bytes of the records being read. Emitted text often lies within them.
    input: &'a [u8],
    types: PhantomData<P>,
}

impl<'a, P> Deref for Emitter<'a, P> {
    type Target = Task<'a>;

    fn deref(&self) -> &Task<'a> {
        &self.task
    }
}

impl<'a, P: Pair> Emitter<'a, P> {
    #[inline(always)]
    pub(crate) fn new(
        task: Task<'a>,
        output_buffer: &'a mut OutputBuffer,
        input: &'a [u8],
    ) -> Self {
        Self { task, output_buffer, input, types: PhantomData }
    }

    /// Emits a record. Return its error from the callback: it means that the job is stopping.
    #[inline(always)]
    pub fn emit(&mut self, key: Key<P>, value: Value<P>) -> Result {
        self.emit_ref(&key, &value)
    }

    /// Emits a record without taking an owned key or value, which can then be reused.
    #[inline(always)]
    pub fn emit_ref(&mut self, key: &Key<P>, value: &Value<P>) -> Result {
        self.emit_any(key, value)
    }

    #[inline(always)]
    pub(crate) fn emit_any(&mut self, key: &impl Data, value: &impl Data) -> Result {
        let record = Record { key: self.encode_datum(key), value: self.encode_datum(value) };
        self.output_buffer.push(record, self.task)
    }

    /// Emits a record whose text value `write` produces incrementally. In a job's text output the
    /// value may be larger than memory.
    ///
    /// If `write` fails, so does the job, even if you drop the error: the value's start may already
    /// be in the file. Check the data first where bad records are to be skipped.
    ///
    /// ```
    /// # use mrhost_plugin_api::prelude::*;
    /// fn reduce(
    ///     word: &str,
    ///     pages: Values<(Text, u32)>,
    ///     out: &mut Emitter<(Text, Text)>,
    /// ) -> Result {
    ///     out.emit_text(word, |text| pages.for_each(|page| write!(text, "[{page}]")))
    /// }
    /// ```
    pub fn emit_text(
        &mut self,
        key: Key<P>,
        write: impl FnOnce(&mut TextWriter) -> Result,
    ) -> Result
    where
        P::Value: TextData,
    {
        let key = self.encode_datum(&key);
        let mut text = TextWriter::new(self.task, self.output_buffer, key);
        if let Err(error) = write(&mut text) {
            return Err(self.output_buffer.poison(error));
        }
        let record = text.finish_record();
        self.output_buffer.push(record, self.task)
    }

    /// Writes a record of any types to the named output `name`, bypassing the shuffle: to the file
    /// `name-r-00000` in the job's output directory, or `name-m-00000` from a mapper.
    ///
    /// The name may come from data, and may have directories, as in `2024/part`. One that would
    /// leave the output directory fails the job. All records of one name have the same types.
    ///
    /// ```
    /// # use mrhost_plugin_api::prelude::*;
    /// fn map(line: &str, out: &mut Emitter<(Text, i64)>) -> Result {
    ///     match line.split_once(',').map(|(name, score)| (name, score.parse())) {
    ///         Some((name, Ok(score))) => out.emit(name, score),
    ///         _ => out.emit_to("rejected", (), line),
    ///     }
    /// }
    /// ```
    pub fn emit_to<K: Data, V: Data>(&mut self, name: &str, key: K, value: V) -> Result {
        self.output_buffer.push_named(name, &key, &value, self.task)
    }

    /// The file that the current record came from. Only a map task has one.
    pub fn input_file(&self) -> Result<&Path> {
        if let Some(file) = self.output_buffer.input_file.get() {
            return Ok(file);
        }
        let file = self.task.host.request(abi::INPUT_FILE, &[])?.pop();
        let file = file.context("only a mapper or an input format has an input file")?;
        Ok(self.output_buffer.input_file.get_or_init(|| parse_path(&file)))
    }

    /// The task's number, as in the name of its output file.
    pub fn task_number(&self) -> Result<usize> {
        parse_number(&self.task.host.request(abi::TASK_NUMBER, &[])?.concat())
    }

    #[inline(always)]
    fn encode_datum<T: Data>(&mut self, data: &T) -> Datum {
        if let Some(bytes) = data.encoded()
            && bytes.len() <= MAX_INLINE
        {
            // Inside the input, it is safe to load past the text's end, which needs no branches.
            let offset = bytes.as_ptr().addr().wrapping_sub(self.input.as_ptr().addr());
            if let Some(window) = self.input.get(offset..).and_then(<[u8]>::first_chunk) {
                return Datum::inline_prefix(u128::from_le_bytes(*window), bytes.len());
            }
        }
        to_datum(data, &mut self.output_buffer.batch.heap)
    }
}
