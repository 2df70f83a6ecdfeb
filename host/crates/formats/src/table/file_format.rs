//! Identifies the format of a table's file.

use std::path::Path;

use anyhow::{Result, bail};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::TABLE_FORMAT;
use mrhost_storage::InputFile;

use crate::detection::read_head;
use crate::read_buffer::is_compressed;

/// The file formats of tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileFormat {
    Csv,
    JsonLines,
    Parquet,
}

impl FileFormat {
    pub fn get_configured(config: &Configuration) -> Result<Option<Self>> {
        let name = config.get_value(TABLE_FORMAT)?.unwrap_or_default();
        Ok(match name.trim().to_ascii_lowercase().as_str() {
            "" => None,
            "csv" => Some(Self::Csv),
            "jsonl" => Some(Self::JsonLines),
            "parquet" => Some(Self::Parquet),
            _ => bail!("invalid value {name:?} for {TABLE_FORMAT}: expected csv, jsonl or parquet"),
        })
    }

    /// Its value for [`TABLE_FORMAT`].
    pub fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::JsonLines => "jsonl",
            Self::Parquet => "parquet",
        }
    }

    /// The extension counts too, so that a damaged file is not read as text.
    pub fn is_parquet(file: &InputFile) -> Result<bool> {
        if file.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet"))
        {
            return Ok(true);
        }
        // A page header or the footer follows the signature, so a control byte does too.
        let head = read_head(&mut file.open()?)?;
        Ok(
            matches!(head[..], [b'P', b'A', b'R', b'1' | b'E', byte, ..] if byte < b' ' && !byte.is_ascii_whitespace()),
        )
    }

    /// The format of a text file whose decoded content starts with `head`.
    pub fn identify_text(file: &InputFile, head: &[u8]) -> Self {
        let mut visible = head.iter().filter(|byte| !byte.is_ascii_whitespace());
        // A CSV cell may start with a bracket, as in `[id]` or `{6F9619FF-8B86}`.
        match (visible.next(), visible.next()) {
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{')) => Self::JsonLines,
            _ if matches!(&*get_content_extension(file), "json" | "jsonl" | "ndjson") => {
                Self::JsonLines
            }
            _ => Self::Csv,
        }
    }
}

/// The extension before any codec's, in lower case.
pub(crate) fn get_content_extension(file: &InputFile) -> String {
    let name = if is_compressed(file) { file.path.file_stem() } else { file.path.file_name() };
    let extension = name.and_then(|name| Path::new(name).extension());
    extension.unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
