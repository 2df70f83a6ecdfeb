//! The interface of a report file's format.

use anyhow::Result;
use mrhost_common::config::Key;

use super::Report;

/// A file format that stores a [`Report`] without loss.
pub(super) trait ReportFormat: Sync {
    /// The configuration key that names a file of this format.
    fn config_key(&self) -> Key<String>;

    /// The text that every such file starts with. It distinguishes reports from a user's files.
    fn signature(&self) -> &'static str;

    fn render(&self, report: &Report) -> Result<String>;

    /// The inverse of [`ReportFormat::render`].
    fn parse(&self, text: &str) -> Result<Report>;
}
