//! A report as JSON.

use anyhow::Result;
use mrhost_common::config::Key;
use mrhost_common::config::keys::JSON_REPORT;

use crate::report::Report;
use crate::report::format::ReportFormat;

pub(super) struct JsonFormat;

impl ReportFormat for JsonFormat {
    fn config_key(&self) -> Key<String> {
        JSON_REPORT
    }

    fn signature(&self) -> &'static str {
        "{\n  \"mrhost_report\":"
    }

    fn render(&self, report: &Report) -> Result<String> {
        Ok(serde_json::to_string_pretty(report)? + "\n")
    }

    fn parse(&self, text: &str) -> Result<Report> {
        Ok(serde_json::from_str(text)?)
    }
}
