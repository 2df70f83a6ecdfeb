//! All that needs the feature `reports`: progress, the summary's metrics, and the file formats.

mod json;
pub(super) mod live;
mod metrics;
mod page;
pub(super) mod status_line;

use std::path::Path;

use anyhow::{Result, bail};

pub use self::live::run_with_progress;
use super::format::ReportFormat;

/// Returns the format that the extension of `path` names.
pub(super) fn select_format(path: &Path) -> Result<&'static dyn ReportFormat> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("json") => Ok(&json::JsonFormat),
        Some("html") => Ok(&page::HtmlFormat),
        _ => bail!("the file name must end in .json or .html"),
    }
}
