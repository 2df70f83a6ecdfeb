//! Reuse of a stateless operator across tasks.

use std::sync::Arc;

use anyhow::Result;
use mrhost_common::record::Source;

use super::{Operator, OperatorStage, Sink, TaskId};
use crate::JobContext;

/// Runs each task on a new instance of a stage, or on the previous one if the stage is stateless.
pub(crate) struct OperatorCache<'a> {
    stage: &'a dyn OperatorStage,
    job_context: &'a Arc<JobContext>,
    cached: Option<Box<dyn Operator>>,
}

impl<'a> OperatorCache<'a> {
    pub fn new(stage: &'a dyn OperatorStage, job_context: &'a Arc<JobContext>) -> Self {
        Self { stage, job_context, cached: None }
    }

    pub fn run(
        &mut self,
        task: TaskId,
        source: &mut dyn Source,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let mut operator = match self.cached.take() {
            Some(operator) => operator,
            None => self.stage.create_operator(self.job_context)?,
        };
        operator.run(task, source, sink)?;
        self.cached = self.stage.is_stateless().then_some(operator);
        Ok(())
    }
}
