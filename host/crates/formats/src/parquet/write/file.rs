//! Encodes the row groups of one file as executor tasks, and writes them in order.

use std::collections::{BTreeMap, VecDeque};
use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use mrhost_common::executor::{Executor, TaskHandle};
use parking_lot::Mutex;
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::file::writer::SerializedFileWriter;

use super::buffer::{BufferPool, RowGroupBuffer, RowGroupRecords};
use super::row_group::{RowGroupEncoder, unwrap_error};
use crate::PartWriter;

pub(super) struct ParquetWriter {
    encoder: Arc<RowGroupEncoder>,
    buffer: RowGroupBuffer,
    file: Arc<Mutex<OrderedFile>>,
    row_group_count: usize,
    executor: Executor,
    pending_tasks: VecDeque<TaskHandle<Result<()>>>,
}

/// Tasks write their own results, so that a file that gets no more records holds no row group.
struct OrderedFile {
    writer: SerializedFileWriter<Box<dyn Write + Send>>,
    /// Row groups that wait for an earlier one, by index.
    finished: BTreeMap<usize, Vec<ArrowColumnChunk>>,
}

impl OrderedFile {
    fn submit_row_group(
        &mut self,
        index: usize,
        columns: Vec<ArrowColumnChunk>,
    ) -> parquet::errors::Result<()> {
        self.finished.insert(index, columns);
        while let Some(columns) = self.finished.remove(&self.writer.flushed_row_groups().len()) {
            let mut row_group = self.writer.next_row_group()?;
            for column in columns {
                column.append_to_row_group(&mut row_group)?;
            }
            row_group.close()?;
        }
        Ok(())
    }
}

impl ParquetWriter {
    pub fn new(
        file: Box<dyn Write + Send>,
        encoder: &Arc<RowGroupEncoder>,
        buffer_pool: &Arc<BufferPool>,
        executor: &Executor,
    ) -> Result<Self> {
        let file =
            OrderedFile { writer: encoder.create_file_writer(file)?, finished: BTreeMap::new() };
        Ok(Self {
            encoder: Arc::clone(encoder),
            buffer: RowGroupBuffer::new(buffer_pool),
            file: Mutex::new(file).into(),
            row_group_count: 0,
            executor: executor.clone(),
            pending_tasks: VecDeque::new(),
        })
    }

    /// Returns the work of encoding and writing the next row group.
    fn create_task(&mut self, records: RowGroupRecords) -> impl FnOnce() -> Result<()> + use<> {
        let (encoder, file, index) =
            (Arc::clone(&self.encoder), Arc::clone(&self.file), self.row_group_count);
        self.row_group_count += 1;
        move || {
            let columns = encoder.encode(index, records.load_blocks()?)?;
            file.lock().submit_row_group(index, columns).map_err(unwrap_error)
        }
    }

    /// Queues a row group. Blocks while too many are pending.
    fn submit(&mut self, records: RowGroupRecords) -> Result<()> {
        let task = self.create_task(records);
        while self.pending_tasks.len() > self.executor.thread_count()
            || self.pending_tasks.front().is_some_and(TaskHandle::is_finished)
        {
            self.join_oldest()?;
        }
        loop {
            if let Some(permit) = self.executor.try_acquire_permit() {
                self.pending_tasks.push_back(permit.spawn_task(task)?);
                return Ok(());
            }
            if !self.join_oldest()? {
                return task();
            }
        }
    }

    /// Returns `false` if no task is pending.
    fn join_oldest(&mut self) -> Result<bool> {
        self.pending_tasks.pop_front().map_or(Ok(false), |task| task.join().map(|()| true))
    }
}

impl PartWriter for ParquetWriter {
    fn write(&mut self, mut chunk: &[u8]) -> Result<()> {
        while !chunk.is_empty() {
            if let Some(records) = self.buffer.fill(&mut chunk)? {
                self.submit(records)?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let last_result =
            self.buffer.take_records().map_or(Ok(()), |records| self.create_task(records)());
        // The error of an earlier row group comes first.
        while self.join_oldest()? {}
        last_result?;
        self.file.lock().writer.finish().map_err(unwrap_error)?;
        Ok(())
    }
}

/// After an error, no task may keep the file open while its directory is being deleted.
impl Drop for ParquetWriter {
    fn drop(&mut self) {
        self.executor.wait_until(|| self.pending_tasks.iter().all(TaskHandle::is_finished));
    }
}
