//! How a file's cells are separated and quoted.

use anyhow::{Result, bail, ensure};
use mrhost_common::config::keys::{
    CSV_COMMENT, CSV_ESCAPE, CSV_HEADER, CSV_NULL, CSV_QUOTES, CSV_SEPARATOR,
    CSV_SKIPPED_LINE_COUNT,
};
use mrhost_common::config::{Configuration, Key};
use mrhost_common::record::format_excerpt;

use crate::separator::get_separator;

/// The separators that are recognized without a setting.
pub(crate) const COMMON_SEPARATORS: [u8; 5] = *b",\t;|\x01";

/// The syntax of one file.
#[derive(Clone)]
pub(crate) struct Dialect {
    pub separator: Vec<u8>,
    /// Whether `"` encloses cells, or is a literal character.
    pub quotes: bool,
    /// Whether `quotes` is only a default, for a kind of file that is often written without them.
    pub has_uncertain_quotes: bool,
    pub escape: Option<u8>,
    pub comment: Option<Vec<u8>>,
    pub null_text: Option<Vec<u8>>,
    /// Whether a space after a separator belongs to it.
    pub has_space_after_separator: bool,
}

/// The configured syntax.
#[derive(Default)]
pub(crate) struct CsvSettings {
    pub separator: Option<Vec<u8>>,
    pub has_header: Option<bool>,
    pub skipped_line_count: u64,
    quotes: Option<bool>,
    escape: Option<u8>,
    comment: Option<Vec<u8>>,
    null_text: Option<Vec<u8>>,
}

impl CsvSettings {
    pub fn new(config: &Configuration) -> Result<Self> {
        let separator = get_cell_separator(config, CSV_SEPARATOR)?;
        let escape = match get_separator(config, CSV_ESCAPE)?.as_deref() {
            None | Some(b"" | b"\"") => None,
            Some(&[byte]) if byte.is_ascii_punctuation() => Some(byte),
            Some(other) => bail!(
                "invalid value {} for {CSV_ESCAPE}: expected one ASCII punctuation character",
                format_excerpt(other)
            ),
        };
        Ok(Self {
            separator,
            has_header: config.get_value(CSV_HEADER)?,
            skipped_line_count: config.get_value(CSV_SKIPPED_LINE_COUNT)?.unwrap_or(0),
            quotes: config.get_value(CSV_QUOTES)?,
            escape,
            comment: get_separator(config, CSV_COMMENT)?.filter(|prefix| !prefix.is_empty()),
            null_text: config.get_value(CSV_NULL)?.map(Vec::from),
        })
    }

    pub fn create_dialect(&self, separator: &[u8]) -> Dialect {
        Dialect {
            separator: separator.into(),
            quotes: self.quotes.unwrap_or(true),
            has_uncertain_quotes: self.quotes.is_none()
                && matches!(separator, b"\t" | b"|" | b"\x01"),
            escape: self.escape,
            comment: self.comment.clone(),
            null_text: self.null_text.clone(),
            has_space_after_separator: false,
        }
    }
}

/// The text between cells under `key`, if that is set.
pub(super) fn get_cell_separator(
    config: &Configuration,
    key: Key<String>,
) -> Result<Option<Vec<u8>>> {
    let Some(separator) = get_separator(config, key)? else { return Ok(None) };
    ensure!(
        !separator.is_empty() && !separator.iter().any(|byte| b"\"\r\n".contains(byte)),
        "invalid value {} for {key}: expected `tab`, or characters other than a quote or a line end",
        format_excerpt(&separator)
    );
    Ok(Some(if separator == b"tab" { b"\t".into() } else { separator }))
}
