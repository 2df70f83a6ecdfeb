//! `mrhost cat`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::slice;

use anyhow::{Result, ensure};
use clap::Args;
use mrhost_abi::Str;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{COMPRESS_OUTPUT, RECORD_DELIMITER};
use mrhost_formats::{PrintOptions, print_files};
use mrhost_storage::{self as storage, InputFile, Location, StdinSpool};

use super::generic_options;
use super::inputs::list_inputs;
use super::stdout::{ControlEscaper, write_to_stdout};

/// The length of stdin that `--limit` first reads.
const MIN_STDIN_PREFIX_LEN: u64 = 1 << 16;

#[derive(Args)]
pub(super) struct Cat {
    /// Stop after this many records; a CSV header is not one
    #[arg(long, value_name = "COUNT")]
    limit: Option<u64>,
    /// Paths, globs or - for stdin, and generic options such as -Dmrhost.input.encoding=gbk
    #[arg(
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "PATH"
    )]
    arguments: Vec<OsString>,
}

impl Cat {
    pub fn run(self) -> Result<()> {
        let (mut config, paths) = generic_options::parse(self.arguments)?;
        ensure!(!paths.is_empty(), "name a file or directory to print");
        if config.get_value(RECORD_DELIMITER)?.is_none() {
            // With this delimiter, a CR is printed unchanged.
            config.set(RECORD_DELIMITER, "\n");
        }
        // A site's output codec applies only to jobs, and may be unsupported.
        config.set(COMPRESS_OUTPUT, "false");
        let mut stdin = StdinSpool::default();
        let files = match self.limit {
            Some(limit) if paths == ["-"] => vec![read_stdin_prefix(&config, limit, &mut stdin)?],
            _ => list_inputs(&config, &paths, &mut stdin)?,
        };
        let options = PrintOptions {
            max_record_count: self.limit.unwrap_or(u64::MAX),
            root_depth: compute_root_depth(&config, &paths, &files),
        };
        write_to_stdout(|stdout| match stdout.is_terminal() {
            true => print_files(&config, &files, options, &mut ControlEscaper(stdout)).map(drop),
            false => print_files(&config, &files, options, stdout).map(drop),
        })?;
        storage::verify_reads(files.iter())
    }
}

/// Reads stdin, which may be endless, until it has more than `record_count` records.
fn read_stdin_prefix(
    config: &Configuration,
    record_count: u64,
    stdin: &mut StdinSpool,
) -> Result<InputFile> {
    // The prefix's last record may be truncated, so it must not be among those that are printed.
    let options = PrintOptions { max_record_count: record_count.saturating_add(1), root_depth: 0 };
    let mut prefix = stdin.read_more(config, MIN_STDIN_PREFIX_LEN)?;
    while !stdin.is_complete()
        && !print_files(config, slice::from_ref(&prefix), options, &mut io::sink())
            .is_ok_and(|printed_count| printed_count > record_count)
    {
        prefix = stdin.read_more(config, prefix.len)?;
    }
    Ok(prefix)
}

/// The number of leading components that all `patterns` and `files` share.
///
/// A `key=value` directory among them, such as the current one, does not distinguish any rows.
fn compute_root_depth(config: &Configuration, patterns: &[OsString], files: &[InputFile]) -> usize {
    let items = patterns.iter().flat_map(|list| storage::split_list(list.as_encoded_bytes()));
    // A pattern need not be a valid path.
    let locations = Vec::from_iter(
        items
            .filter(|item| *item != b"-")
            .filter_map(|item| Location::new(config, &Str::new(item).to_os_string()).ok()),
    );
    let mut paths = files.iter().filter(|file| !file.is_stdin()).map(|file| &*file.path);
    let Some(first_path) = paths.next() else { return 0 };
    let count_shared_components = |path: &Path| {
        path.components().zip(first_path.components()).take_while(|(a, b)| a == b).count()
    };
    let paths = paths.chain(locations.iter().map(Location::as_path));
    paths.map(count_shared_components).min().unwrap_or(usize::MAX)
}
