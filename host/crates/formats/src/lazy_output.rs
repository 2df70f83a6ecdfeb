//! `LazyOutputFormat`, which omits empty files.

use std::io::Write;

use anyhow::Result;

use super::{OutputFormat, PartWriter, RecordEncoder};

/// Wraps a format so that a task with no records creates no file.
pub(super) struct LazyOutput(pub Box<dyn OutputFormat>);

impl OutputFormat for LazyOutput {
    fn extension(&self) -> Option<&str> {
        self.0.extension()
    }

    fn is_lazy(&self) -> bool {
        true
    }

    fn accepts_partial_values(&self) -> bool {
        self.0.accepts_partial_values()
    }

    fn has_buffering_writer(&self) -> bool {
        self.0.has_buffering_writer()
    }

    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>> {
        self.0.create_encoder()
    }

    fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        self.0.create_writer(file)
    }
}
