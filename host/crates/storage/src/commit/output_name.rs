//! Decides which names a job may give to its output files. They can come from its data.

use std::ffi::OsStr;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::uri::starts_with_drive_letter;
use mrhost_common::diagnostics::quote_path;

use crate::names::is_hidden;
use crate::platform;

/// Rejects an output path that the user meant as stdout or as a flag.
pub fn check_output_path(path: &OsStr) -> Result<()> {
    ensure!(
        path != "-",
        "the output cannot be `-`: a job writes a directory, not stdout; \
         print that with `mrhost cat`, or write `./-` for a directory of this name"
    );
    let text = path.to_string_lossy();
    ensure!(
        !text.starts_with("--") && !["-h", "-q", "-v"].contains(&&*text),
        "the output would be {}; mrhost's own flags go before the library, and such a path after `./`",
        quote_path(path)
    );
    Ok(())
}

/// Accepts a relative name with `/` separators that stays in the output directory and is not
/// hidden.
pub(crate) fn check_file_name(name: &str) -> Result<()> {
    check_relative_path(name)
        .with_context(|| format!("{} cannot be an output file's name", quote_path(name)))
}

fn check_relative_path(name: &str) -> Result<()> {
    ensure!(!name.starts_with('/'), "it is absolute");
    ensure!(!name.contains(['\\', '\0']), "it has a backslash or a NUL");
    name.split('/').try_for_each(check_component)
}

fn check_component(component: &str) -> Result<()> {
    ensure!(!component.is_empty(), "a file or directory in it has no name");
    ensure!(component != "..", "`..` could escape the output directory");
    ensure!(
        !is_hidden(component.as_bytes()),
        "a name that starts with `_` or `.` is hidden, so the next job would skip it"
    );
    ensure!(!starts_with_drive_letter(component.as_bytes()), "it has a drive letter");
    ensure!(!is_windows_device(component), "Windows reserves that name for a device");
    platform::check_name(component)
}

fn is_windows_device(component: &str) -> bool {
    let stem =
        component.split(['.', ':']).next().unwrap_or(component).trim_end().to_ascii_uppercase();
    match stem.strip_prefix("COM").or_else(|| stem.strip_prefix("LPT")) {
        Some(port) => matches!(port.parse(), Ok('1'..='9' | '¹' | '²' | '³')),
        None => ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_names_pass() {
        for name in ["part-r-00000", "day=1/北京 a.b_", "a..b", "console", "con-r-00000", "com10"]
        {
            assert!(check_relative_path(name).is_ok(), "{name}");
        }
    }

    #[test]
    fn names_that_escape_the_directory_or_are_hidden_are_rejected() {
        let escaping = ["/a", "..", "a/../../b", r"..\a", "C:/a", "a/c:b", "a\0"];
        let hidden_or_empty = ["", "a/", "a//b", ".", "_SUCCESS", "a/.b", "_a/b"];
        let devices = ["NUL", "a/con.txt", "aux /a", "Com1", "lpt².gz"];
        for name in [escaping.as_slice(), &hidden_or_empty, &devices].concat() {
            assert!(check_relative_path(name).is_err(), "{name}");
        }
    }

    #[test]
    fn windows_own_limits_apply_only_there() {
        for name in ["at 12:30", "why?", "end."] {
            assert_eq!(check_relative_path(name).is_err(), cfg!(windows), "{name}");
        }
    }
}
