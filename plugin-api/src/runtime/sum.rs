//! The batch loops of [`Sum`].

use std::marker::PhantomData;

use mrhost_abi::batch::Batch;

use super::export::{Exports, Listed, combiners, describe_combiner_types};
use super::ffi::{FoldInPlace, Run, StageTableBuilder};
use crate::data::Decoder;
use crate::host::BatchReader;
use crate::stage::output_buffer::OutputBuffer;
use crate::stage::sum::Addend;
use crate::stage::values::GroupReader;
use crate::{Bytes, Create, Decimal, Emitter, Result, Sum, Task, abi};

macro_rules! export_sums {
    ($($number:ident)*) => {
        $(impl Listed<combiners> for Sum<$number> {
            const NAME: &str = concat!("Sum<", stringify!($number), ">");
        })*

        pub(super) fn export_all(exports: &mut Exports) {
            $(exports.add_stage(Sum::<$number>::NAME, SumStage::<$number>::describe(describe_combiner_types::<$number>()));)*
            // Empty signatures accept a decimal of any scale.
            exports.add_stage(Sum::<Decimal>::NAME, SumStage::<Decimal<0>>::describe(Default::default()));
        }
    };
}

export_sums!(u32 u64 i32 i64 u128 i128 f32 f64);

impl<const SCALE: u8> Listed<combiners> for Sum<Decimal<SCALE>> {
    const NAME: &str = "Sum<Decimal>";
}

struct SumStage<N> {
    output_buffer: OutputBuffer,
    key_heap: Vec<u8>,
    number: PhantomData<N>,
}

impl<N: Addend> SumStage<N> {
    fn describe(types: [abi::Types<'static>; 2]) -> abi::Stage {
        StageTableBuilder::<Self>::new(abi::COMBINER, abi::STATELESS, types)
            .with_run()
            .with_accumulate(N::SLOT_COUNT)
            .finish()
    }

    #[cold]
    fn emit_residual(&mut self, task: Task, key: &[u8], residual: N) -> Result {
        Emitter::<(Bytes, N)>::new(task, &mut self.output_buffer, &[]).emit_any(&key, &residual)
    }
}

impl<N: Addend> Create for SumStage<N> {
    fn create(_task: &Task) -> Result<Self> {
        Ok(Self {
            output_buffer: OutputBuffer::default(),
            key_heap: Vec::new(),
            number: PhantomData,
        })
    }
}

impl<N: Addend> Run for SumStage<N> {
    fn run(&mut self, task: Task, reader: BatchReader, flags: u32) -> Result {
        let Self { output_buffer, key_heap, .. } = self;
        let mut out = Emitter::<(Bytes, N)>::new(task, output_buffer, &[]);
        let mut groups = GroupReader::new(reader, task.record_index);
        while let Some(key) = groups.next_group(key_heap)? {
            let key = key.get(key_heap);
            let mut values = groups.values::<(Bytes, N)>().into_iter();
            let Some(first) = values.next() else { continue };
            if flags & abi::PARTIAL_TOTALS == 0 {
                out.emit_any(&key, &N::compute_sum(first, values)?)?;
            } else {
                N::emit_partial_sums(first, values, |sum| out.emit_any(&key, &sum))?;
            }
        }
        task.record_index.set(abi::NO_RECORD);
        output_buffer.flush(task)
    }
}

impl<N: Addend> FoldInPlace for SumStage<N> {
    fn fold(&mut self, task: Task, batch: Batch, steps: &[abi::Fold], totals: &mut [u8]) -> Result {
        let total_width = N::WIDTH.ok_or_else(Decoder::malformed)? * N::SLOT_COUNT;
        for step in steps {
            task.record_index.set(step.record);
            let record = &batch.records[step.record];
            let next = N::decode_slot(record.value.get(batch.heap))?;
            if let Some(residual) = N::accumulate(&mut totals[step.total..][..total_width], next)? {
                self.emit_residual(task, record.key.get(batch.heap), residual)?;
            }
        }
        self.output_buffer.flush(task)
    }
}
