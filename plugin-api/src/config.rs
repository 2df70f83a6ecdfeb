//! Read access to the configuration.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, anyhow};

use crate::host::{HostHandle, parse_path};
use crate::{Result, abi};

/// The configuration: Hadoop's site files, the generic options and, in a task, what the job set.
#[derive(Clone, Copy)]
pub struct Config<'a>(pub(crate) HostHandle<'a>);

impl Config<'_> {
    /// The key's value, with `${...}` expanded.
    pub fn get(&self, key: &str) -> Result<Option<String>> {
        let value = self.0.request(abi::CONFIG_GET, &[key.as_bytes()])?.pop();
        Ok(value.map(String::from_utf8).transpose()?)
    }

    /// The key's value, trimmed and parsed. The error for a bad value names the key and the value.
    pub fn parse<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>> {
        let parse = |value: String| {
            value.trim().parse().map_err(|cause| anyhow!("{key} is {value:?}: {cause}"))
        };
        self.get(key)?.map(parse).transpose()
    }

    /// The value of a key that must be set.
    pub fn require(&self, key: &str) -> Result<String> {
        self.get(key)?.with_context(|| format!("{key} is not set; pass -D{key}=<value>"))
    }

    /// All keys, sorted.
    pub fn keys(&self) -> Result<Vec<String>> {
        self.0.request(abi::CONFIG_KEYS, &[])?.into_iter().map(|key| Ok(key.try_into()?)).collect()
    }

    /// The local path of a file from `-files`, or of the directory that an `-archives` entry was
    /// unpacked into, by its `#alias` or else its base name.
    pub fn side_file(&self, name: &str) -> Result<PathBuf> {
        Ok(parse_path(&self.0.request(abi::SIDE_FILE, &[name.as_bytes()])?.concat()))
    }

    /// A side file's text, read as input is: decompressed, decoded, and with each line ended by LF.
    pub fn side_text(&self, name: &str) -> Result<String> {
        let text = self.0.request(abi::SIDE_TEXT, &[name.as_bytes()])?.pop().unwrap_or_default();
        Ok(crate::as_str(&text)
            .with_context(|| format!("cannot read the side file {name:?}"))?
            .into())
    }
}
