//! Combining a sorted run, for combiners that cannot work within the buffer: those whose values
//! vary in size, and reducers. Each key's values are combined in one call, so a growing total is
//! never rebuilt for each value.

use std::slice;

use anyhow::{Result, ensure};
use mrhost_common::record::{Batch, BatchBuf, Span};

use crate::counters::FrameworkCounter;
use crate::key_order::KeyOrder;
use crate::runs::{Cursor, Groups, KeyRange, Merge, Run, RunWriter, Step};
use crate::spool::Spiller;
use crate::stage::OperatorCache;
use crate::{Engine, OperatorStage, Shuffle, Sink, TaskId};

pub(super) fn combine(
    engine: Engine,
    shuffle: &Shuffle,
    combiner: &dyn OperatorStage,
    run: Run,
    order: &mut KeyOrder,
    spiller: &mut Spiller,
) -> Result<Run> {
    let mut writer = RunWriter::new(engine, spiller, run.byte_count());
    let mut instances = OperatorCache::new(combiner, engine.job_context);
    let mut batch = BatchBuf::default();
    for segment in run.segments() {
        writer.start_partition(segment.partition)?;
        let merge =
            Merge::new(slice::from_ref(&run), segment.partition, KeyRange::default(), order)?;
        let mut groups = Groups::new(merge, shuffle, engine.job_context, &mut batch).by_whole_key();
        let input_cursor = Cursor::new(&run, segment)?;
        let mut sink =
            CombinerSink { combiner, shuffle, writer: &mut writer, input_cursor, record_count: 0 };
        let task = TaskId { task_index: segment.partition as usize, input_file: None };
        instances.run(task, &mut groups, &mut sink)?;
        engine.job_context.increment_counter(FrameworkCounter::CombineInput, groups.record_count);
        engine.job_context.increment_counter(FrameworkCounter::CombineOutput, sink.record_count);
    }
    writer.finish()
}

struct CombinerSink<'a, 'run, 'spill> {
    combiner: &'a dyn OperatorStage,
    shuffle: &'a Shuffle,
    writer: &'a mut RunWriter<'run, 'spill>,
    /// Tracks the output's key in the input. Any other key would break the run's order.
    input_cursor: Option<Cursor<'a>>,
    record_count: u64,
}

impl Sink for CombinerSink<'_, '_, '_> {
    fn write(&mut self, batch: Batch) -> Result<()> {
        for record in batch.records {
            let key = Span::from_words(record.key.words(), batch.heap);
            let mut is_same_key = self.record_count > 0;
            while let Some(input_cursor) = self
                .input_cursor
                .as_mut()
                .filter(|input_cursor| input_cursor.key().bytes() != key.bytes())
            {
                is_same_key = false;
                if input_cursor.skip_key()? == Step::End {
                    self.input_cursor = None;
                }
            }
            ensure!(
                self.input_cursor.is_some(),
                "{} emitted {} as a combiner, but a combiner cannot change its key",
                self.combiner,
                self.shuffle.format_key_location(key.bytes())
            );
            self.writer.push(
                key,
                is_same_key,
                Span::from_words(record.value.words(), batch.heap),
                1,
            )?;
            self.record_count += 1;
        }
        Ok(())
    }
}
