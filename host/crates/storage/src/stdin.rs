//! The input `-`, which is a temporary copy of stdin.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::TEMP_DIRECTORY;
use mrhost_common::diagnostics::quote_path;

use crate::input::{InputFile, STDIN_NAME};
use crate::listing::{list_inputs, split_list};
use crate::platform;
use crate::scratch::{create_scratch_directory, get_scratch_root};
use crate::temp_directory::LockedTempDirectory;

const STDIN_PATTERN: &str = "-";

/// Copies stdin to a file, which can be divided and read repeatedly, and deletes it on drop.
#[derive(Default)]
pub struct StdinSpool {
    /// The file is first, so that it is closed before its directory is deleted.
    copy: Option<(File, LockedTempDirectory)>,
    state: State,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Open,
    Complete,
    /// Bytes may have been lost.
    Failed,
}

impl StdinSpool {
    /// Returns all of stdin.
    pub fn read_to_end(&mut self, config: &Configuration) -> Result<InputFile> {
        self.read_more(config, u64::MAX)
    }

    /// Copies up to `max_len` more bytes, and returns all that has been copied.
    pub fn read_more(&mut self, config: &Configuration, max_len: u64) -> Result<InputFile> {
        ensure!(self.state != State::Failed, "an earlier read of stdin has failed");
        let (file, directory) = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(create_copy(config)?),
        };
        if self.state == State::Open {
            self.state = State::Failed;
            let len = io::copy(&mut io::stdin().lock().take(max_len), file).with_context(|| {
                let path = quote_path(directory.path());
                format!("cannot copy stdin to {path}; see {TEMP_DIRECTORY}")
            })?;
            self.state = if len < max_len { State::Complete } else { State::Open };
        }
        InputFile::from_stdin_copy(&directory.location().join(STDIN_NAME))
    }

    /// Whether stdin has reached its end.
    pub fn is_complete(&self) -> bool {
        self.state == State::Complete
    }
}

fn create_copy(config: &Configuration) -> Result<(File, LockedTempDirectory)> {
    if io::stdin().is_terminal() {
        let keys = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
        log::info!("Reading stdin from the terminal; end it with {keys}");
    }
    let directory = create_scratch_directory(&get_scratch_root(config)?)?;
    let path = directory.path().join(STDIN_NAME);
    let file =
        File::create_new(&path).with_context(|| format!("cannot create {}", quote_path(&path)))?;
    Ok((file, directory))
}

/// Whether one of `patterns`, each a comma list, has the item `-`.
pub fn includes_stdin(patterns: &[OsString]) -> bool {
    let mut items = patterns.iter().flat_map(|list| split_list(list.as_encoded_bytes()));
    items.any(|item| item == STDIN_PATTERN.as_bytes())
}

/// [`list_inputs`], in which `-` is `stdin`.
pub fn list_inputs_with_stdin(
    config: &Configuration,
    patterns: &[OsString],
    stdin: &InputFile,
) -> Result<Vec<InputFile>> {
    let mut items = Vec::new();
    for list in patterns {
        if includes_stdin(std::slice::from_ref(list)) {
            for item in split_list(list.as_encoded_bytes()) {
                items.push(platform::os_string(item)?);
            }
        } else {
            items.push(list.clone());
        }
    }
    let mut files = Vec::new();
    for (index, other_items) in items.split(|item| item == STDIN_PATTERN).enumerate() {
        files.extend((index > 0).then(|| stdin.clone()));
        if !other_items.is_empty() {
            files.append(&mut list_inputs(config, other_items)?);
        }
    }
    Ok(files)
}
