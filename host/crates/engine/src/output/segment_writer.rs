//! The output of one segment of a task.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use mrhost_common::record::{Batch, PairType};
use mrhost_formats::RecordEncoder;

use super::files::TaskFiles;
use super::router::Router;
use super::task::PendingChunks;
use super::{OutputTarget, TaskOutput};
use crate::spool::{Spiller, Spool};
use crate::{Engine, Sink};

/// Chunks are flushed at this total size, which amortizes a write and still fits in the CPU cache.
const CHUNK_SIZE: usize = 256 << 10;
/// The initial capacity for a segment's pending chunks. Untouched pages take no memory.
const EXPECTED_PENDING_BYTES: usize = 4 << 20;

/// Encodes a segment's records, and writes or buffers them.
pub(crate) struct SegmentWriter<'a, 'job, 'spill> {
    main: Chunk<'job>,
    /// For a partitioned output, whose partitions take turns as the target of `main`.
    router: Option<Router<'job>>,
    named: HashMap<&'job str, Chunk<'job>>,
    named_byte_count: usize,
    record_count: u64,
    destination: Destination<'a, 'job, 'spill>,
}

/// Encoded records for one target.
struct Chunk<'job> {
    target: &'job OutputTarget,
    encoder: Box<dyn RecordEncoder + 'job>,
    bytes: Vec<u8>,
    /// Records may encode to no bytes and still require a file.
    has_records: bool,
}

struct Destination<'a, 'job, 'spill> {
    engine: Engine<'a>,
    task: &'a TaskOutput<'job>,
    segment_index: usize,
    /// `Some` once all earlier segments have been written.
    files: Option<TaskFiles<'job>>,
    pending: Option<PendingChunks<'job>>,
    spiller: &'a mut Spiller<'spill>,
}

impl<'a, 'job, 'spill> SegmentWriter<'a, 'job, 'spill> {
    pub fn new(
        engine: Engine<'a>,
        task: &'a TaskOutput<'job>,
        segment_index: usize,
        spiller: &'a mut Spiller<'spill>,
    ) -> Result<Self> {
        Ok(Self {
            main: Chunk::new(&task.output.main)?,
            router: task
                .output
                .partition_columns
                .as_ref()
                .map(|columns| Router::new(task.output, columns)),
            named: HashMap::new(),
            named_byte_count: 0,
            record_count: 0,
            destination: Destination {
                engine,
                task,
                segment_index,
                files: None,
                pending: None,
                spiller,
            },
        })
    }

    /// Ends the segment, and returns the number of its records in the main output.
    pub fn finish(self) -> Result<u64> {
        let task = self.destination.task;
        self.flush_and_submit().with_context(|| format!("in {}", task.format_name()))
    }

    fn flush_and_submit(mut self) -> Result<u64> {
        self.flush_main()?;
        self.flush_named()?;
        let Destination { engine, task, segment_index, files, pending, .. } = self.destination;
        let executor = &engine.job_context.executor;
        match files {
            Some(files) => task.drain_and_release_files(files, segment_index + 1, executor)?,
            None => {
                let mut pending = pending.unwrap_or_else(|| create_pending_chunks(engine, 0));
                pending.chunks.finish();
                task.submit_pending_chunks(segment_index, pending, executor)?;
            }
        }
        Ok(self.record_count)
    }

    fn flush_main(&mut self) -> Result<()> {
        let Some(router) = &mut self.router else {
            return self.destination.flush_chunk(&mut self.main);
        };
        router.drain(|target, batches| {
            self.main.target = target;
            for batch in batches {
                self.main.encode(batch)?;
            }
            self.destination.flush_chunk(&mut self.main)
        })
    }

    fn flush_named(&mut self) -> Result<()> {
        self.named_byte_count = 0;
        self.named.values_mut().try_for_each(|chunk| {
            self.destination.flush_chunk(chunk)?;
            chunk.bytes = Vec::new();
            Ok(())
        })
    }
}

impl Sink for SegmentWriter<'_, '_, '_> {
    fn write(&mut self, batch: Batch) -> Result<()> {
        self.destination.engine.job_context.cancellation.check_cancelled_and_heartbeat()?;
        self.record_count += (batch.records.len() - usize::from(batch.continues)) as u64;
        let is_full = match &mut self.router {
            Some(router) => router.add_batch(batch).map(|()| router.is_full())?,
            None => self.main.encode(batch).map(|()| self.main.bytes.len() >= CHUNK_SIZE)?,
        };
        if is_full { self.flush_main() } else { Ok(()) }
    }

    fn write_named(&mut self, name: &str, types: &PairType, batch: Batch) -> Result<()> {
        let chunk = match self.named.get_mut(name) {
            Some(chunk) => chunk,
            None => {
                let target = self.destination.task.output.get_or_create_named(name, types)?;
                self.named.entry(&target.name).or_insert(Chunk::new(target)?)
            }
        };
        let expected_types = &chunk.target.types;
        ensure!(
            expected_types == types,
            "the named output {name:?} got records of both {expected_types} and {types}"
        );
        let old_len = chunk.bytes.len();
        chunk.encode(batch)?;
        self.named_byte_count += chunk.bytes.len() - old_len;
        // With many names, a higher limit keeps each chunk large enough for an efficient write.
        let limit = CHUNK_SIZE * (1 + self.named.len() / 256).min(8);
        if self.named_byte_count >= limit { self.flush_named() } else { Ok(()) }
    }

    fn accepts_partial_values(&self) -> bool {
        self.router.is_none() && self.main.target.format.accepts_partial_values()
    }
}

impl<'job> Chunk<'job> {
    fn new(target: &'job OutputTarget) -> Result<Self> {
        Ok(Self {
            target,
            encoder: target.format.create_encoder()?,
            bytes: Vec::new(),
            has_records: false,
        })
    }

    fn encode(&mut self, batch: Batch) -> Result<()> {
        self.has_records |= !batch.records.is_empty();
        self.encoder.encode(batch, &mut self.bytes)
    }
}

impl<'job> Destination<'_, 'job, '_> {
    /// Writes `chunk` or adds it to the pending chunks, and clears it.
    fn flush_chunk(&mut self, chunk: &mut Chunk<'job>) -> Result<()> {
        if !std::mem::take(&mut chunk.has_records) {
            return Ok(());
        }
        if self.files.is_none() {
            self.files = self.task.try_acquire_files(self.segment_index);
        }
        if let Some(files) = &mut self.files {
            self.pending.take().map_or(Ok(()), |pending| pending.write_to(files))?;
            files.write(chunk.target, &chunk.bytes)?;
        } else {
            let expected_bytes =
                if chunk.bytes.len() >= CHUNK_SIZE { EXPECTED_PENDING_BYTES } else { 0 };
            let pending = self
                .pending
                .get_or_insert_with(|| create_pending_chunks(self.engine, expected_bytes));
            pending.chunks.append(&chunk.bytes, self.spiller)?;
            pending.targets.push(chunk.target);
            // Compressing earlier output takes priority over buffering more.
            self.engine.job_context.executor.run_queued_tasks();
        }
        chunk.bytes.clear();
        Ok(())
    }
}

fn create_pending_chunks<'job>(engine: Engine, expected_bytes: usize) -> PendingChunks<'job> {
    PendingChunks {
        chunks: Spool::new(&engine.job_context.memory_pool, expected_bytes),
        targets: Vec::new(),
    }
}
