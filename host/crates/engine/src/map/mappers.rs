//! Runs mappers on sub-splits.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::record::{Batch, BatchBuf, Record, Source};
use mrhost_common::worker_state;
use mrhost_formats::SplitReader;

use crate::bad_rows::BadRowWriter;
use crate::counters::FrameworkCounter;
use crate::pipeline::run_pipelined;
use crate::plan::{Plan, SubSplit};
use crate::stage::OperatorCache;
use crate::{JobContext, OperatorStage, Sink};

/// One thread's reader and mapper for each of the job's inputs.
pub(crate) struct Mappers<'a> {
    plan: &'a Plan<'a>,
    job_context: &'a Arc<JobContext>,
    by_input: Vec<(Box<dyn SplitReader + 'a>, OperatorCache<'a>)>,
}

impl<'a> Mappers<'a> {
    pub fn new(plan: &'a Plan, job_context: &'a Arc<JobContext>) -> Self {
        let by_input = plan.inputs.iter().map(|input| {
            (input.format.create_reader(), OperatorCache::new(&*input.mapper, job_context))
        });
        Self { plan, job_context, by_input: by_input.collect() }
    }

    /// Maps at most the size of `max_batch_count` full batches of `sub_split` into `sink`.
    pub fn run(
        &mut self,
        sub_split: &SubSplit,
        max_batch_count: usize,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (task, job_context) = (&self.plan.tasks[sub_split.plan_index], self.job_context);
        let input = &self.plan.inputs[task.input_index];
        let (reader, mapper) = &mut self.by_input[task.input_index];
        let file = quote_path(&task.file.path);
        let describe_task = |stage: &dyn OperatorStage| {
            let Range { start, end } = sub_split.range;
            format!("{stage} in {}, reading bytes {start} to {end} of {file}", task.id())
        };
        let mut map = |source: &mut dyn Source| {
            let mut source = CountingSource {
                source,
                job_context,
                remaining_bytes: max_batch_count.checked_mul(BatchBuf::HEAP),
                record_count: 0,
            };
            worker_state::run_in_task(describe_task(&*input.mapper), || {
                mapper.run(task.id(), &mut source, sink)
            })?;
            job_context.increment_counter(FrameworkCounter::MapInput, source.record_count);
            Ok(())
        };
        let mut bad_rows = BadRowWriter::new(self.plan, sub_split, job_context);
        let Some(parser) = &input.parser else {
            let range = sub_split.range.clone();
            map(&mut *match input.skips_bad_rows {
                true => reader.open_skipping_bad_rows(task.file, range, &mut bad_rows)?,
                false => reader.open(task.file, range)?,
            })?;
            return bad_rows.finish();
        };
        let parse = |sink: &mut dyn Sink| {
            let mut reader = input.format.create_reader();
            let mut byte_source = reader.open(task.file, sub_split.range.clone())?;
            let mut limited_sink =
                LimitedSink { sink, job_context, remaining_batch_count: max_batch_count };
            let parse = || {
                parser.create_operator(job_context)?.run(
                    task.id(),
                    &mut *byte_source,
                    &mut limited_sink,
                )
            };
            let result = worker_state::run_in_task(describe_task(&**parser), parse);
            result
                .or_else(|error| if error.is::<SampleLimitReached>() { Ok(()) } else { Err(error) })
        };
        let locate = |batch: Batch, index: usize| {
            let Record { key, value } = &batch.records[index];
            let excerpt = input.mapper.format_record(key.get(batch.heap), value.get(batch.heap));
            format!(
                "a record of {file}{}",
                excerpt.map_or(String::new(), |excerpt| format!(" ({excerpt})"))
            )
        };
        run_pipelined(job_context, parse, &locate, map)?;
        bad_rows.finish()
    }
}

/// Stops a parser when the job is cancelled, or after `remaining_batch_count` batches.
struct LimitedSink<'a> {
    sink: &'a mut dyn Sink,
    job_context: &'a JobContext,
    remaining_batch_count: usize,
}

#[derive(Debug)]
struct SampleLimitReached;

impl fmt::Display for SampleLimitReached {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the sample has reached its batch limit")
    }
}

impl Sink for LimitedSink<'_> {
    fn write(&mut self, batch: Batch) -> Result<()> {
        self.job_context.cancellation.check_cancelled_and_heartbeat()?;
        self.remaining_batch_count =
            self.remaining_batch_count.checked_sub(1).context(SampleLimitReached)?;
        self.sink.write(batch)
    }
}

struct CountingSource<'a> {
    source: &'a mut dyn Source,
    job_context: &'a JobContext,
    /// `None` unless this is a sample. Its end must not depend on the source's batches, whose sizes
    /// may vary with the threads.
    remaining_bytes: Option<usize>,
    record_count: u64,
}

impl Source for CountingSource<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        const MIN_RECORD_BYTES: usize = BatchBuf::HEAP / BatchBuf::RECORDS;
        self.job_context.cancellation.check_cancelled_and_heartbeat()?;
        if self.remaining_bytes == Some(0) {
            return Ok(None);
        }
        let Some(mut batch) = self.source.next_batch()? else { return Ok(None) };
        if let Some(remaining_bytes) = &mut self.remaining_bytes {
            let last_index = batch.pairs().position(|(key, value)| {
                *remaining_bytes =
                    remaining_bytes.saturating_sub(MIN_RECORD_BYTES.max(key.len() + value.len()));
                *remaining_bytes == 0
            });
            batch.records = last_index.map_or(batch.records, |index| &batch.records[..=index]);
        }
        self.record_count += batch.records.len() as u64;
        Ok(Some(batch))
    }

    fn locate(&self, index: usize) -> Option<String> {
        self.source.locate(index)
    }
}
