//! Inserts map output into tables, and flushes their buffers to runs.

use anyhow::{Result, ensure};
use mrhost_abi::Fold;
use mrhost_common::record::{Batch, BatchBuf};

use super::Table;
use super::flush::RunBuilder;
use crate::counters::FrameworkCounter;
use crate::partition::RangeBoundary;
use crate::{Combiner, Engine, Shuffle};

/// One thread's state for writing to any [`Table`].
pub(crate) struct TableWriter<'a> {
    pub engine: Engine<'a>,
    shuffle: &'a Shuffle,
    /// The combiner, if it can fold values in place within a buffer.
    combiner: Option<Box<dyn Combiner>>,
    folds: Vec<Fold>,
    residuals: BatchBuf,
    run_builder: RunBuilder<'a>,
}

impl<'a> TableWriter<'a> {
    pub fn new(
        engine: Engine<'a>,
        shuffle: &'a Shuffle,
        boundaries: &'a [RangeBoundary],
    ) -> Result<Self> {
        let combiner = shuffle.combiner.as_ref().filter(|_| super::can_fold(shuffle));
        Ok(Self {
            engine,
            shuffle,
            combiner: combiner
                .map(|combiner| combiner.create_combiner(engine.job_context))
                .transpose()?,
            folds: Vec::new(),
            residuals: BatchBuf::default(),
            run_builder: RunBuilder::new(engine, shuffle, boundaries)?,
        })
    }

    pub fn write(&mut self, table: &mut Table, batch: Batch) -> Result<()> {
        if table.needs_flush(batch, self.engine.settings) {
            self.flush_to_runs(table)?;
        }
        self.insert(table, batch)
    }

    /// [`TableWriter::write`] for a table that needs no flush.
    pub fn insert(&mut self, table: &mut Table, batch: Batch) -> Result<()> {
        table.buffer.insert(batch, &mut self.folds);
        if let Some(combiner) = self.combiner.as_mut().filter(|_| !self.folds.is_empty()) {
            let locate = |index: usize| {
                self.shuffle.format_key_location(batch.records[index].key.get(batch.heap))
            };
            combiner.fold(
                batch,
                &self.folds,
                table.buffer.totals(),
                &mut self.residuals,
                &locate,
            )?;
        }
        if !self.residuals.records.is_empty() {
            let (step_count, row_count) = (self.folds.len(), table.buffer.row_count());
            table.buffer.insert_residuals(self.residuals.as_batch(), &mut self.folds);
            ensure!(
                self.residuals.records.len() <= step_count && table.buffer.row_count() == row_count,
                "a combiner may emit at most one residual for each step, with that step's key"
            );
            self.residuals.clear();
        }
        Ok(())
    }

    pub fn flush_to_runs(&mut self, table: &mut Table) -> Result<()> {
        let Table { buffer, runs, .. } = table;
        let (record_count, job_context) = (buffer.record_count, self.engine.job_context);
        if record_count == 0 {
            return Ok(());
        }
        job_context.increment_counter(FrameworkCounter::MapOutput, record_count as u64);
        if buffer.is_hashing() && self.combiner.is_some() {
            job_context.increment_counter(FrameworkCounter::CombineInput, record_count as u64);
            job_context
                .increment_counter(FrameworkCounter::CombineOutput, buffer.count_values() as u64);
        }
        let has_many_residuals = buffer.log.len() > buffer.row_count();
        let (new_runs, key_count) = self.run_builder.build_runs(buffer)?;
        for run in new_runs {
            let may_shrink =
                if self.combiner.is_some() { has_many_residuals } else { key_count < record_count };
            runs.push(if may_shrink { self.run_builder.combine(run)? } else { run });
        }
        table.reset(self.shuffle, key_count);
        Ok(())
    }
}
