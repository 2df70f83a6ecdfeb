//! Files on Windows.

use std::ffi::OsString;
use std::fs::{self, DirEntry, File, Metadata};
use std::os::windows::fs::{FileExt, FileTypeExt};
use std::path::{self, Component, Path, PathBuf, Prefix};
use std::time::Duration;
use std::{io, thread};

use anyhow::{Context, bail, ensure};
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};

/// The delays between the attempts at a rename, in milliseconds.
const RETRY_DELAYS_MS: [u64; 8] = [10, 40, 100, 250, 500, 600, 1000, 1500];

pub fn os_string(bytes: &[u8]) -> anyhow::Result<OsString> {
    Ok(str::from_utf8(bytes).context("the path is not valid Unicode")?.into())
}

/// Windows drops a final dot or space, and reads what precedes a colon as a drive or another file.
pub fn check_name(name: &str) -> anyhow::Result<()> {
    ensure!(!name.ends_with(['.', ' ']), "on Windows, a name cannot end in a dot or a space");
    match name.chars().find(|&c| c < ' ' || "<>:\"|?*".contains(c)) {
        Some(invalid_char) => bail!("on Windows, a name cannot have {invalid_char:?}"),
        None => Ok(()),
    }
}

/// The entry's own size lags while a file is being written.
pub fn get_target_metadata(entry: &DirEntry) -> io::Result<Metadata> {
    fs::metadata(entry.path())
}

/// The standard library does not expose the file index.
pub fn get_file_id(_: &Metadata) -> Option<u64> {
    None
}

/// One read at `offset`, which may be short.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

/// Reads at an offset, which several threads may do at once.
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    io::Read::read_exact(&mut FileCursor(file, offset), buffer)
}

/// Writes at an offset, while other threads may read.
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    io::Write::write_all(&mut FileCursor(file, offset), bytes)
}

struct FileCursor<'a>(&'a File, u64);

impl io::Read for FileCursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.seek_read(buffer, self.1).inspect(|&count| self.1 += count as u64)
    }
}

impl io::Write for FileCursor<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.seek_write(bytes, self.1).inspect(|&count| self.1 += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The read-only attribute does not protect a directory, and the rename reports a denial.
pub fn check_writable(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_owned_by_user(_: &Metadata) -> bool {
    true
}

/// The sync reports a failed write.
pub fn close(_: File) -> io::Result<()> {
    Ok(())
}

pub fn sync_file(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.sync_all()
}

/// Windows has no such call; the rename writes through instead.
pub fn sync_directory(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    retry_with_backoff(|| fs::rename(from, to))
}

pub fn rename_no_replace(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (to_verbatim_path(from)?, to_verbatim_path(to)?);
    retry_with_backoff(|| {
        // An existing directory at `to` can be reported as a denied access.
        atomicwrites::move_atomic(&from, &to).map_err(|error| match to.symlink_metadata() {
            Ok(_) => io::ErrorKind::AlreadyExists.into(),
            Err(_) => error,
        })
    })
}

/// An open file keeps its directory from moving, and virus scanners open each new one for a moment.
fn retry_with_backoff(rename: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let in_use_codes = [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION].map(|code| Some(code as i32));
    let mut delays = RETRY_DELAYS_MS.into_iter();
    loop {
        match rename() {
            Err(error) if in_use_codes.contains(&error.raw_os_error()) => {
                let Some(delay) = delays.next() else {
                    let hint = "another program may have it, or a file in it, open";
                    return Err(io::Error::new(error.kind(), format!("{error}; {hint}")));
                };
                thread::sleep(Duration::from_millis(delay));
            }
            result => return result,
        }
    }
}

/// Returns the form of `path` that may exceed 260 characters, which `atomicwrites` does not apply.
pub(super) fn to_verbatim_path(path: &Path) -> io::Result<PathBuf> {
    let path = path::absolute(path)?;
    let (Some(Component::Prefix(prefix)), Some(text)) = (path.components().next(), path.to_str())
    else {
        return Ok(path);
    };
    Ok(match prefix.kind() {
        Prefix::Disk(_) => format!(r"\\?\{text}").into(),
        Prefix::UNC(..) => format!(r"\\?\UNC{}", &text[1..]).into(),
        _ => path,
    })
}

pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn remove_file_or_link(path: &Path) -> io::Result<()> {
    let is_directory_link = path.symlink_metadata()?.file_type().is_symlink_dir();
    if is_directory_link { fs::remove_dir(path) } else { fs::remove_file(path) }
}

pub fn set_unix_mode(_: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drives_and_shares_have_a_verbatim_form() {
        for (path, expected) in [
            ("C:/a/b", r"\\?\C:\a\b"),
            (r"\\server\share\a", r"\\?\UNC\server\share\a"),
            (r"\\?\C:\a", r"\\?\C:\a"),
        ] {
            assert_eq!(to_verbatim_path(path.as_ref()).unwrap().as_os_str(), expected);
        }
    }
}
