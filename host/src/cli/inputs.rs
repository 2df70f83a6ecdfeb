//! The input paths of `mrhost cat` and `mrhost inspect`.

use std::ffi::OsString;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_storage::{self as storage, InputFile, StdinSpool};

/// Lists the files of `patterns`. The file of `-` exists as long as `stdin` does.
pub(super) fn list_inputs(
    config: &Configuration,
    patterns: &[OsString],
    stdin: &mut StdinSpool,
) -> Result<Vec<InputFile>> {
    match storage::includes_stdin(patterns) {
        true => storage::list_inputs_with_stdin(config, patterns, &stdin.read_to_end(config)?),
        false => storage::list_inputs(config, patterns),
    }
}
