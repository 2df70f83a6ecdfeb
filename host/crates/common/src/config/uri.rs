//! The syntax of URIs as Hadoop's `Path` reads them, with no escapes.

use anyhow::{Result, bail, ensure};

use crate::diagnostics::quote_bytes;

/// Splits `scheme:rest`. A colon that no slash follows is part of a name, such as `at-12:30.log`.
pub fn split_scheme(text: &[u8]) -> Option<(&str, &[u8])> {
    let colon = text.iter().position(|&byte| byte == b':')?;
    let (scheme, rest) = (str::from_utf8(&text[..colon]).ok()?, &text[colon + 1..]);
    let is_well_formed = scheme.starts_with(|character: char| character.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
    let is_drive = cfg!(windows) && scheme.len() == 1;
    let is_uri = rest.starts_with(b"/") || ["file", "hdfs"].contains(&scheme);
    (is_well_formed && is_uri && !is_drive).then_some((scheme, rest))
}

/// Splits the text after a scheme into `host:port`, which may be empty, and the path.
pub fn split_authority(rest: &[u8]) -> (&[u8], &[u8]) {
    let Some(rest) = rest.strip_prefix(b"//") else { return (&[], rest) };
    rest.split_at(rest.iter().position(|&byte| byte == b'/').unwrap_or(rest.len()))
}

/// Extracts the local path from the text after `file:`.
pub fn parse_file_path(rest: &[u8]) -> Result<&[u8]> {
    let path = match rest.strip_prefix(b"//") {
        Some(after_slashes) if !is_on_drive(after_slashes) => {
            let (host, path) = split_authority(rest);
            ensure!(
                host.is_empty() || host.eq_ignore_ascii_case(b"localhost"),
                "the URI names the host {}; a local path starts with `file:///`",
                quote_bytes(host)
            );
            path
        }
        Some(rest) => rest,
        None => rest,
    };
    match path {
        [b'/', on_drive @ ..] if is_on_drive(on_drive) => Ok(on_drive),
        [b'/', ..] => Ok(path),
        _ if is_on_drive(path) => Ok(path),
        _ => bail!("a `file:` path must be absolute, as in `file:///data`"),
    }
}

fn is_on_drive(path: &[u8]) -> bool {
    cfg!(windows) && starts_with_drive_letter(path)
}

/// Whether `path` starts like `C:`, on any platform.
pub fn starts_with_drive_letter(path: &[u8]) -> bool {
    matches!(path, [letter, b':', ..] if letter.is_ascii_alphabetic())
}
