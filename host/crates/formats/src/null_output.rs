//! `NullOutputFormat`, which writes no files.

use std::io::Write;

use anyhow::Result;
use mrhost_common::record::Batch;

use super::{OutputFormat, PartWriter, RecordEncoder};

/// Discards every record.
pub(super) struct NullOutput;

impl OutputFormat for NullOutput {
    fn extension(&self) -> Option<&str> {
        None
    }

    fn is_lazy(&self) -> bool {
        true
    }

    fn accepts_partial_values(&self) -> bool {
        true
    }

    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>> {
        Ok(Box::new(Self))
    }

    fn create_writer(&self, _file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        Ok(Box::new(Self))
    }
}

impl RecordEncoder for NullOutput {
    fn encode(&mut self, _batch: Batch, _chunk: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }
}

impl PartWriter for NullOutput {
    fn write(&mut self, _chunk: &[u8]) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
