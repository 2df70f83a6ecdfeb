//! Messages on stderr. Control characters are escaped, so that user data cannot inject terminal
//! escape sequences, and secrets are masked.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Error;
use log::{Level, LevelFilter};

use crate::redaction::{mask_external_text, mask_message};

/// Sends `log` records to stderr: those at `level` and above, unless `RUST_LOG` overrides it.
pub fn init_logging(level: LevelFilter) {
    let mut builder = env_logger::Builder::new();
    // `hdfs_native` warns about each failed attempt, and the host reports the final result.
    builder.filter_module("hdfs_native", LevelFilter::Error);
    builder.filter_level(level).parse_default_env().format(|out, record| {
        let text = match record.target().starts_with("mrhost::") {
            true => format_message(record.args()),
            false => format_message(mask_external_text(record.args())),
        };
        match (record.level(), record.target()) {
            (Level::Info, target) if is_host_module(target) => writeln!(out, "{text}"),
            (level, target) => writeln!(out, "[{level} {}] {text}", escape_line(target)),
        }
    });
    // A program that embeds the host may have a logger of its own.
    _ = builder.try_init();
}

/// Whether a `log` record's `target` is a module of the host's crates, and not of a job library.
fn is_host_module(target: &str) -> bool {
    let crate_name = target.split("::").next().unwrap_or_default();
    ["mrhost", "mrhost_common", "mrhost_engine", "mrhost_formats", "mrhost_storage"]
        .contains(&crate_name)
}

/// Prints `text` regardless of the log level. A write error on stderr is ignored.
pub fn print(text: &str) {
    _ = writeln!(io::stderr(), "{}", format_message(text));
}

/// Prints an error with its causes.
pub fn print_error(error: &Error) {
    print(&format!("error: {error:#}"));
}

/// Escapes control characters, including newlines, and invalid UTF-8 in `text`.
pub fn escape_line(text: impl AsRef<[u8]>) -> String {
    escape_control_characters(text.as_ref(), &[])
}

/// Formats `path` in backticks, with control characters and invalid UTF-8 escaped.
pub fn quote_path(path: impl AsRef<OsStr>) -> String {
    quote_bytes(path.as_ref().as_encoded_bytes())
}

/// [`quote_path`] for a path given as bytes.
pub fn quote_bytes(path: &[u8]) -> String {
    format!("`{}`", escape_line(path))
}

fn format_message(text: impl Display) -> String {
    escape_control_characters(mask_message(text).as_bytes(), &['\n', '\t'])
}

/// Escapes invalid UTF-8, and the control characters that are not in `allowed`.
fn escape_control_characters(text: &[u8], allowed: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() && !allowed.contains(&character) {
                escaped.extend(character.escape_default())
            } else {
                escaped.push(character)
            }
        }
        escaped.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    escaped
}

/// The cause of an error, if the operation needs the host's Cargo feature `name`.
pub fn format_missing_feature(name: &str) -> String {
    format!("mrhost was compiled without the Cargo feature `{name}`; enable it in Cargo.toml")
}
