//! The loops that feed batches to an author's stage. They are compiled into the author's library,
//! so the stage's callback is inlined.

use std::cmp::Ordering;
use std::io::{self, BufRead, Read};

use mrhost_abi::batch::Batch;

use super::ffi::{Compare, FoldInPlace, Partition, Run};
use crate::data::{Data, Decoder, InPlace, Key, Pair, Value};
use crate::host::BatchReader;
use crate::stage::output_buffer::OutputBuffer;
use crate::stage::values::GroupReader;
use crate::{
    Bytes, Combiner, Comparator, Create, Emitter, InputFormat, Mapper, OutputFormat, Partitioner,
    RecordPartitioner, Reducer, Result, StatelessReducer, Task, Values, abi,
};

/// An author's stage in role `R`, with the buffers that outlast one callback.
pub(super) struct Adapter<const R: abi::Role, S> {
    stage: S,
    output_buffer: OutputBuffer,
    scratch: [Vec<u8>; 2],
}

impl<const R: abi::Role, S: Create> Create for Adapter<R, S> {
    fn create(task: &Task) -> Result<Self> {
        let (output_buffer, scratch) = Default::default();
        Ok(Self { stage: S::create(task)?, output_buffer, scratch })
    }
}

/// Decodes each record for `visit`. Text within `valid_utf8` is known to be UTF-8.
#[inline(always)]
fn for_each_record<P: Pair>(
    task: Task,
    batch: Batch,
    valid_utf8: &str,
    [key_scratch, value_scratch]: &mut [Vec<u8>; 2],
    mut visit: impl FnMut(usize, Key<P>, Value<P>) -> Result,
) -> Result {
    // A value that is only text is validated with its batch.
    let heap = if P::Value::IS_STR { &[] } else { batch.heap };
    for (index, (key, value)) in batch.pairs().enumerate() {
        task.record_index.set(index);
        let key = Decoder::new(key, key_scratch).with_valid_utf8(valid_utf8).whole::<P::Key>()?;
        let value = Decoder::new(value, value_scratch).with_valid_utf8(valid_utf8).with_heap(heap);
        let value = value.whole::<P::Value>()?;
        visit(index, key, value)?;
    }
    task.record_index.set(abi::NO_RECORD);
    Ok(())
}

/// The longest prefix of `bytes` that is valid UTF-8.
fn find_utf8_prefix(bytes: &[u8]) -> &str {
    simdutf8::compat::from_utf8(bytes)
        .or_else(|error| simdutf8::compat::from_utf8(&bytes[..error.valid_up_to()]))
        .unwrap_or_default()
}

impl<M: Mapper> Run for Adapter<{ abi::MAPPER }, M> {
    fn run(&mut self, task: Task, mut reader: BatchReader, flags: u32) -> Result {
        let Self { stage, output_buffer, scratch } = self;
        output_buffer.begin(flags);
        stage.setup(&mut Emitter::new(task, output_buffer, &[]))?;
        while reader.advance()? {
            let batch = reader.batch();
            let checks_utf8 = <M::In as Pair>::Key::IS_STR || <M::In as Pair>::Value::IS_STR;
            let valid_utf8 = if checks_utf8 { find_utf8_prefix(batch.heap) } else { "" };
            let mut out = Emitter::new(task, output_buffer, batch.heap);
            for_each_record::<M::In>(
                task,
                batch,
                valid_utf8,
                scratch,
                #[inline(always)]
                |_, key, value| stage.map(key, value, &mut out),
            )?;
        }
        stage.cleanup(&mut Emitter::new(task, output_buffer, &[]))?;
        output_buffer.flush(task)
    }
}

impl<R: Reducer> Run for Adapter<{ abi::REDUCER }, R> {
    fn run(&mut self, task: Task, reader: BatchReader, flags: u32) -> Result {
        let Self { stage, output_buffer, scratch: [key_heap, scratch] } = self;
        output_buffer.begin(flags);
        let mut out = Emitter::new(task, output_buffer, &[]);
        stage.setup(&mut out)?;
        let mut groups = GroupReader::new(reader, task.record_index);
        while let Some(key) = groups.next_group(key_heap)? {
            let key = Decoder::new(key.get(key_heap), scratch).whole::<<R::In as Pair>::Key>()?;
            stage.reduce(key, groups.values(), &mut out)?;
        }
        task.record_index.set(abi::NO_RECORD);
        stage.cleanup(&mut out)?;
        output_buffer.flush(task)
    }
}

/// A combiner as a reducer. A key of any type reads and writes as `Bytes`, which are its encoding.
pub(super) struct CombinerAsReducer<C>(C);

impl<C: Combiner> Create for CombinerAsReducer<C> {
    fn create(task: &Task) -> Result<Self> {
        C::create(task).map(Self)
    }
}

impl<C: Combiner> StatelessReducer for CombinerAsReducer<C> {
    type In = (Bytes, C::Value);
    type Out = (Bytes, C::Value);

    #[inline(always)]
    fn reduce(&self, key: &[u8], values: Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let mut values = values.cursor();
        let Some(mut total) = values.next_value()? else { return Ok(()) };
        while let Some(next) = values.next_value()? {
            self.0.combine(&mut total, next)?;
        }
        out.emit_any(&key, &total)
    }
}

impl<C: Combiner> FoldInPlace for Adapter<{ abi::REDUCER }, CombinerAsReducer<C>> {
    fn fold(&mut self, task: Task, batch: Batch, steps: &[abi::Fold], totals: &mut [u8]) -> Result {
        let width = C::Value::WIDTH.ok_or_else(Decoder::malformed)?;
        let decode =
            |bytes: &[u8]| C::Value::decode(&mut Decoder::new(bytes, &mut Vec::new()), true);
        for step in steps {
            task.record_index.set(step.record);
            let encoded_total = &mut totals[step.total..][..width];
            let mut total = decode(encoded_total)?;
            let next = decode(batch.records[step.record].value.get(batch.heap))?;
            self.stage.0.combine(&mut total, next)?;
            total.encode(&mut InPlace::new(encoded_total), true);
        }
        Ok(())
    }
}

/// A partitioner of keys as one of records. A value of any type reads as `Bytes`.
pub(super) struct KeyPartitioner<P>(P);

impl<P: Partitioner> Create for KeyPartitioner<P> {
    fn create(task: &Task) -> Result<Self> {
        P::create(task).map(Self)
    }
}

impl<P: Partitioner> RecordPartitioner for KeyPartitioner<P> {
    type In = (P::Key, Bytes);

    #[inline(always)]
    fn partition(&self, key: Key<Self::In>, _: &[u8], reducer_count: usize) -> Result<usize> {
        self.0.partition(key, reducer_count)
    }
}

impl<P: RecordPartitioner> Partition for Adapter<{ abi::PARTITIONER }, P> {
    fn partition(
        &mut self,
        task: Task,
        batch: Batch,
        reducer_count: usize,
        out: &mut [i64],
    ) -> Result {
        for_each_record::<P::In>(task, batch, "", &mut self.scratch, |index, key, value| {
            out[index] = self.stage.partition(key, value, reducer_count)? as i64;
            Ok(())
        })
    }
}

impl<C: Comparator> Compare for Adapter<{ abi::COMPARATOR }, C> {
    #[inline(always)]
    fn compare(&mut self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        let [left_scratch, right_scratch] = &mut self.scratch;
        let a = Decoder::new(a, left_scratch).whole::<C::Key>()?;
        Ok(self.stage.compare(a, Decoder::new(b, right_scratch).whole::<C::Key>()?))
    }
}

impl<F: InputFormat> Run for Adapter<{ abi::INPUT_FORMAT }, F> {
    fn run(&mut self, task: Task, reader: BatchReader, flags: u32) -> Result {
        self.output_buffer.begin(flags);
        let mut file = FileReader { reader, record_index: 0, consumed_len: 0 };
        self.stage.read(&mut file, &mut Emitter::new(task, &mut self.output_buffer, &[]))?;
        self.output_buffer.flush(task)
    }
}

/// The values of a [`BatchReader`]'s records, as one stream.
struct FileReader<'a> {
    reader: BatchReader<'a>,
    record_index: usize,
    consumed_len: usize,
}

impl FileReader<'_> {
    fn get_unread_bytes(&self) -> Option<&[u8]> {
        let batch = self.reader.batch();
        batch
            .records
            .get(self.record_index)
            .map(|record| &record.value.get(batch.heap)[self.consumed_len..])
    }
}

impl BufRead for FileReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        loop {
            (self.record_index, self.consumed_len) = match self.get_unread_bytes().map(<[u8]>::len)
            {
                Some(0) => (self.record_index + 1, 0),
                Some(_) => break,
                None if self.reader.advance().map_err(io::Error::other)? => (0, 0),
                None => break,
            };
        }
        Ok(self.get_unread_bytes().unwrap_or_default())
    }

    fn consume(&mut self, count: usize) {
        self.consumed_len += count;
    }
}

impl Read for FileReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl<F: OutputFormat> Run for Adapter<{ abi::OUTPUT_FORMAT }, F> {
    fn run(&mut self, task: Task, mut reader: BatchReader, flags: u32) -> Result {
        let Self { stage, scratch, .. } = self;
        // Buffers are not kept: a job may have thousands of files open.
        let (mut file, mut output_buffer) = (Vec::new(), OutputBuffer::default());
        if flags & abi::FIRST_RUN != 0 {
            stage.begin(&mut file)?;
        }
        while reader.advance()? {
            for_each_record::<F::In>(task, reader.batch(), "", scratch, |_, key, value| {
                stage.write(key, value, &mut file)
            })?;
        }
        if flags & abi::LAST_RUN != 0 {
            stage.end(&mut file)?;
        }
        Emitter::<((), Bytes)>::new(task, &mut output_buffer, &[]).emit((), &file)?;
        output_buffer.flush(task)
    }
}
