//! An instance of a library's stage, which turns the status of each callback into a `Result`.

use std::cmp::Ordering;
use std::sync::Arc;

use anyhow::{Result, bail};
use mrhost_abi::{self as abi, Status};
use mrhost_common::record::{Batch, BatchBuf, Source};
use mrhost_common::worker_state;
use mrhost_engine::{
    Combiner, Comparator, JobContext, Locate, Operator, Partitioner, Sink, TaskId,
};

use super::{PluginStage, format_datum};
use crate::loader::batch_validator::BatchValidator;
use crate::loader::failure::build_stage_error;
use crate::loader::ffi::{Call, RawInstance, Stream};

pub(in crate::loader) struct PluginInstance {
    stage: PluginStage,
    job_context: Arc<JobContext>,
    validator: Option<BatchValidator>,
    /// `None` only while it is dropped.
    raw: Option<RawInstance>,
}

impl PluginInstance {
    pub fn create(stage: &PluginStage, job_context: &Arc<JobContext>) -> Result<Self> {
        let mut call = create_call(stage, job_context);
        match stage.state_entry.run_in_stage(|| RawInstance::create(stage.table, &mut call)) {
            None => Err(build_stage_error(stage, call, |_| None)),
            raw => {
                let validator = BatchValidator::new(&stage.table, stage.to_string());
                Ok(Self {
                    stage: stage.clone(),
                    job_context: Arc::clone(job_context),
                    validator,
                    raw,
                })
            }
        }
    }

    pub fn run_stream(&mut self, stream: Stream, flags: u32) -> Result<()> {
        self.invoke_with_stream(stream, |raw, call| raw.run(call, flags))
    }

    fn invoke_with_stream(
        &mut self,
        stream: Stream,
        callback: impl FnOnce(&mut RawInstance, &mut Call) -> Status,
    ) -> Result<()> {
        let Stream { task, source, sink } = stream;
        let stream = Some(Stream { task, source, sink });
        let mut call = Call {
            stream,
            validator: self.validator.as_mut(),
            ..create_call(&self.stage, &self.job_context)
        };
        let status = self
            .stage
            .state_entry
            .run_in_stage(|| self.raw.as_mut().map(|raw| callback(raw, &mut call)));
        if status == Some(abi::OK) && call.host_error.is_none() {
            return call.validator.map_or(Ok(()), BatchValidator::finish);
        }
        Err(build_stage_error(&self.stage, call, |_| None))
    }

    #[inline(always)]
    fn invoke(
        &mut self,
        callback: impl FnOnce(&mut RawInstance, &mut Call) -> Status,
        locate: impl FnOnce(usize) -> Option<String>,
    ) -> Result<()> {
        let mut call = create_call(&self.stage, &self.job_context);
        match self
            .stage
            .state_entry
            .run_in_stage(|| self.raw.as_mut().map(|raw| callback(raw, &mut call)))
        {
            Some(abi::OK) => Ok(()),
            _ => Err(build_stage_error(&self.stage, call, locate)),
        }
    }
}

impl Operator for PluginInstance {
    fn run(&mut self, task: TaskId, source: &mut dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let partial = if sink.accepts_partial_values() { abi::PARTIAL_VALUES } else { 0 };
        let mut flags = abi::FIRST_RUN | abi::LAST_RUN | partial;
        if self.stage.role == abi::COMBINER
            && self.stage.has_partial_totals()
            && !self.stage.is_final
        {
            flags |= abi::PARTIAL_TOTALS;
        }
        let stream = Stream { task: Some(task), source, sink };
        match self.stage.role {
            // The engine publishes the state of map tasks, since it knows their byte ranges.
            abi::REDUCER => worker_state::run_in_task(format!("{} in {task}", self.stage), || {
                self.run_stream(stream, flags)
            }),
            _ => self.run_stream(stream, flags),
        }
    }
}

impl Combiner for PluginInstance {
    fn fold(
        &mut self,
        batch: Batch,
        steps: &[abi::Fold],
        totals: &mut [u8],
        residuals: &mut BatchBuf,
        locate: Locate,
    ) -> Result<()> {
        let stream =
            Stream { task: None, source: &mut FoldInput { batch, locate }, sink: residuals };
        self.invoke_with_stream(stream, |raw, call| raw.fold(call, batch, steps, totals))
    }
}

impl Partitioner for PluginInstance {
    fn partition(
        &mut self,
        batch: Batch,
        reducer_count: u32,
        partitions: &mut [i64],
        locate: Locate,
    ) -> Result<()> {
        self.invoke(
            |raw, call| raw.partition(call, batch, reducer_count, partitions),
            locate_in_bounds(batch, locate),
        )
    }
}

impl Comparator for PluginInstance {
    fn compare(&mut self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        let mut order = 0;
        let key = self.stage.table.input.key;
        let locate =
            |_| Some(format!("keys {} and {}", format_datum(key, a), format_datum(key, b)));
        self.invoke(|raw, call| raw.compare(call, a, b, &mut order), locate)?;
        Ok(order.cmp(&0))
    }
}

/// The input of a fold, which receives its one batch as an argument.
struct FoldInput<'a> {
    batch: Batch<'a>,
    locate: Locate<'a>,
}

impl Source for FoldInput<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        bail!("a library streamed records outside `run`")
    }

    fn locate(&self, index: usize) -> Option<String> {
        locate_in_bounds(self.batch, self.locate)(index)
    }
}

/// Restricts `locate` to the indices of `batch`, since a library may report any index.
fn locate_in_bounds(batch: Batch, locate: Locate) -> impl FnOnce(usize) -> Option<String> {
    move |record| (record < batch.records.len()).then(|| locate(record))
}

impl Drop for PluginInstance {
    fn drop(&mut self) {
        let mut call = create_call(&self.stage, &self.job_context);
        if self.raw.take().is_some_and(|raw| {
            self.stage.state_entry.run_in_stage(|| raw.destroy(&mut call)) != abi::OK
        }) {
            self.job_context.cancellation.cancel(build_stage_error(&self.stage, call, |_| None));
        }
    }
}

#[inline]
fn create_call<'a>(stage: &'a PluginStage, job_context: &'a JobContext) -> Call<'a> {
    Call { job_context: Some(job_context), ..Call::new(&stage.environment) }
}
