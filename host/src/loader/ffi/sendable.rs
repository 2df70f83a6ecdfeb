//! The only kind of stage instance that may move between threads.

use std::sync::Arc;

use anyhow::Result;
use mrhost_abi as abi;
use mrhost_engine::JobContext;

use super::Stream;
use crate::loader::PluginStage;
use crate::loader::stage::PluginInstance;

/// An instance of an output format.
pub struct SendableInstance(PluginInstance);

// SAFETY: `create` takes only output formats, whose instances the ABI lets move between threads.
unsafe impl Send for SendableInstance {}

impl SendableInstance {
    pub fn create(stage: &PluginStage, job_context: &Arc<JobContext>) -> Result<Self> {
        assert_eq!(stage.declared_role(), abi::OUTPUT_FORMAT);
        PluginInstance::create(stage, job_context).map(Self)
    }

    pub fn run_stream(&mut self, stream: Stream, flags: u32) -> Result<()> {
        self.0.run_stream(stream, flags)
    }
}
