//! Passes batches from a producer thread to their consumer, through an executor pipeline.

use anyhow::{Result, ensure};
use mrhost_common::executor::{PipelineReceiver, PipelineSender};
use mrhost_common::record::{Batch, BatchBuf, Source};

use crate::{Cancellation, JobContext, Sink};

/// Batches are sent in groups of at least this size, so that the threads rarely wake each other.
const BATCH_GROUP_BYTES: usize = 256 << 10;

type BatchGroup = Vec<BatchBuf>;

/// Runs `produce` on a producer thread, and `consume` on this thread with the batches that it
/// writes. `locate` implements [`Source::locate`] for the consumer.
pub(crate) fn run_pipelined(
    job_context: &JobContext,
    produce: impl FnOnce(&mut dyn Sink) -> Result<()> + Send,
    locate: &dyn Fn(Batch, usize) -> String,
    consume: impl FnOnce(&mut dyn Source) -> Result<()>,
) -> Result<()> {
    let cancellation = &job_context.cancellation;
    // Each side records its error before the pipeline disconnects, so that is the first error.
    let run_producer = |sender: &PipelineSender<BatchGroup>| {
        let mut sink =
            PipelineSink { sender, free_batches: Vec::new(), group: Vec::new(), byte_count: 0 };
        cancellation.run_and_record_error(|| produce(&mut sink).and_then(|()| sink.send_group()));
    };
    let run_consumer = |receiver: &PipelineReceiver<BatchGroup>| {
        let mut source =
            PipelineSource { receiver, group: Vec::new(), next_index: 0, cancellation, locate };
        cancellation.run_and_record_error(|| {
            consume(&mut source)?;
            while source.next_batch()?.is_some() {}
            Ok(())
        });
    };
    job_context.executor.run_pipeline(run_producer, run_consumer)?;
    cancellation.check_cancelled_and_heartbeat()
}

struct PipelineSink<'a> {
    sender: &'a PipelineSender<BatchGroup>,
    free_batches: Vec<BatchBuf>,
    group: BatchGroup,
    byte_count: usize,
}

impl PipelineSink<'_> {
    fn send_group(&mut self) -> Result<()> {
        ensure!(self.sender.send(&mut self.group), "the consumer failed");
        self.free_batches.append(&mut self.group);
        self.byte_count = 0;
        Ok(())
    }
}

impl Sink for PipelineSink<'_> {
    fn write(&mut self, batch: Batch) -> Result<()> {
        if batch.records.is_empty() {
            return Ok(());
        }
        let mut copy = self.free_batches.pop().unwrap_or_default();
        copy.copy_from(batch);
        self.group.push(copy);
        self.byte_count += size_of_val(batch.records) + batch.heap.len();
        if self.byte_count >= BATCH_GROUP_BYTES { self.send_group() } else { Ok(()) }
    }
}

struct PipelineSource<'a> {
    receiver: &'a PipelineReceiver<BatchGroup>,
    group: BatchGroup,
    next_index: usize,
    cancellation: &'a Cancellation,
    locate: &'a dyn Fn(Batch, usize) -> String,
}

impl Source for PipelineSource<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        while self.next_index == self.group.len() {
            if !self.receiver.receive(&mut self.group) {
                // A failed producer must not look like the end of the records.
                return self.cancellation.check_cancelled_and_heartbeat().map(|()| None);
            }
            self.next_index = 0;
        }
        self.next_index += 1;
        Ok(Some(self.group[self.next_index - 1].as_batch()))
    }

    fn locate(&self, index: usize) -> Option<String> {
        let batch = self.group.get(self.next_index.checked_sub(1)?)?.as_batch();
        (index < batch.records.len()).then(|| (self.locate)(batch, index))
    }
}
