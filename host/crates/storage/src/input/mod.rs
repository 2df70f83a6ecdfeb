//! Reads one version of a file, exactly as far as it was listed.

pub(crate) mod checksum_file;
mod read_log;
mod verify;
mod version;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use self::checksum_file::{ChecksummedFile, get_checksum_path};
use self::read_log::{LogPosition, ReadLog};
pub use self::verify::{verify_reads, verify_versions};
use self::version::{Version, build_change_error};
use crate::error::add_path_context;
use crate::file_system::{FileKind, FileStatus, ReadAt, Revision};
use crate::location::Location;
use crate::remote::RemoteFiles;

/// The path of stdin in messages. No listed file has it, as it is relative.
pub(crate) const STDIN_NAME: &str = "stdin";

/// A file that a job reads.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// Its path, or its URI if it is remote. Links are not resolved, so it ends in the name that
    /// the user knows.
    pub path: PathBuf,
    /// Its length when it was listed. Splits are planned on this, and no more is ever read.
    pub len: u64,
    /// `None` for a local file.
    pub remote: Option<Remote>,
    /// Whether it has a sibling `.crc` file from Hadoop, against which reads are verified.
    pub has_checksum_file: bool,
    /// Only in the process that listed the file.
    listing: Option<(Location, Version)>,
    /// For a local file, in the process that listed it.
    read_log: Option<Arc<ReadLog>>,
    read_counter: OnceLock<Arc<AtomicU64>>,
}

/// The storage of a remote file.
#[derive(Clone, Debug)]
pub struct Remote {
    /// The service that opens it.
    pub files: Arc<dyn RemoteFiles>,
    /// The size of its blocks, if that is known.
    pub block_size: Option<u64>,
}

impl InputFile {
    /// A local file of `len` bytes.
    pub fn local(path: PathBuf, len: u64) -> Self {
        Self::new(path, len, None)
    }

    /// A file of `len` bytes that this process has not listed.
    pub fn new(path: PathBuf, len: u64, remote: Option<Remote>) -> Self {
        Self {
            path,
            len,
            remote,
            has_checksum_file: false,
            listing: None,
            read_log: None,
            read_counter: OnceLock::new(),
        }
    }

    /// Makes streams that are opened from now on add the bytes that they read to `counter`.
    ///
    /// Only the first call has an effect.
    pub fn set_read_counter(&self, counter: &Arc<AtomicU64>) {
        self.read_counter.get_or_init(|| Arc::clone(counter));
    }

    /// Records the file's version. Rejects a file whose length is unknown, such as a pipe.
    pub(crate) fn from_listing(location: &Location, status: FileStatus) -> Result<Self> {
        let result = match location.is_local() {
            true => Self::capture_local(location, status.kind),
            false => Self::capture_remote(location, status),
        };
        Ok(result.map_err(|error| add_path_context("read input", location.as_path(), error))?)
    }

    /// The local file at `location`, under the name of stdin.
    pub(crate) fn from_stdin_copy(location: &Location) -> Result<Self> {
        let result = Self::capture_local(location, FileKind::File);
        let file = result.map_err(|error| add_path_context("read", location.as_path(), error))?;
        Ok(Self { path: STDIN_NAME.into(), ..file })
    }

    /// Whether it is the copy of stdin, whose `path` names no file.
    pub fn is_stdin(&self) -> bool {
        self.path.as_os_str() == STDIN_NAME
    }

    fn open_local(&self) -> io::Result<File> {
        File::open(self.listing.as_ref().map_or(&*self.path, |(location, _)| location.as_path()))
    }

    /// Makes reads verify the file against Hadoop's `.crc` file, if it is local and has one.
    pub(crate) fn find_checksum_file(&mut self) {
        self.has_checksum_file = self.remote.is_none() && get_checksum_path(&self.path).is_file();
    }

    fn capture_remote(location: &Location, status: FileStatus) -> io::Result<Self> {
        let mut file = location.file_system().open_file(location.as_path())?;
        let remote = Remote { files: Arc::new(location.clone()), block_size: status.block_size };
        Ok(Self {
            listing: Some((location.clone(), Version::capture(status.revision, true, &mut *file)?)),
            ..Self::new(location.as_path().into(), status.revision.len, Some(remote))
        })
    }

    fn capture_local(location: &Location, kind: FileKind) -> io::Result<Self> {
        let path = location.as_path();
        let build_unknown_length_error = || {
            io::Error::other(
                "it is a pipe, a device or another file of unknown length; \
                 copy its content to an ordinary file first",
            )
        };
        // Before opening it, which blocks on a pipe.
        if kind != FileKind::File {
            return Err(build_unknown_length_error());
        }
        let mut file = File::open(path)?;
        let revision = Revision::from(&file.metadata()?);
        // Files such as those in `/proc` have content at a length of 0.
        if revision.len == 0 && file.read(&mut [0])? > 0 && file.metadata()?.len() == 0 {
            return Err(build_unknown_length_error());
        }
        Ok(Self {
            listing: Some((location.clone(), Version::capture(revision, false, &mut file)?)),
            read_log: Some(Arc::default()),
            ..Self::local(path.into(), revision.len)
        })
    }

    /// Opens an independent stream at offset 0.
    pub fn open(&self) -> Result<InputStream> {
        let open_verified = || {
            let file = match (&self.listing, &self.read_log) {
                (Some((_, version)), Some(read_log)) => Box::new(VersionedFile {
                    file: self.open_local()?,
                    version: *version,
                    verified_revision: version.revision,
                    read_log: Arc::clone(read_log),
                    log_position: LogPosition::default(),
                }),
                _ => self.open_unverified()?,
            };
            match self.has_checksum_file {
                true => ChecksummedFile::wrap(file, &self.path, self.len),
                false => Ok(file),
            }
        };
        let file =
            open_verified().map_err(|error| add_path_context("open input", &self.path, error))?;
        Ok(InputStream { file, input_file: self.clone(), position: 0 })
    }

    /// Fails unless this process's streams have all read the listed version.
    pub(crate) fn verify_reads(&self) -> Result<()> {
        let Some(read_log) = &self.read_log else { return self.verify_version() };
        let verify = || match read_log.is_consistent()? {
            true => Ok(()),
            false => Err(build_change_error("rewritten")),
        };
        Ok(verify().map_err(|error| add_path_context("read input", &self.path, error))?)
    }

    /// Fails if the file is no longer the version that was listed.
    ///
    /// This is for remote files, and those that other processes have read. A file that is gone
    /// passes, since opening it would have failed.
    pub fn verify_version(&self) -> Result<()> {
        let Some((location, version)) = &self.listing else { return Ok(()) };
        let get_revision =
            || Ok(location.get_status()?.map_or(version.revision, |status| status.revision));
        let verify = || {
            if get_revision()? != version.revision {
                version.verify(get_revision, &mut *self.open_unverified()?)?;
            }
            Ok(())
        };
        Ok(verify().map_err(|error| add_path_context("read input", &self.path, error))?)
    }

    fn open_unverified(&self) -> io::Result<Box<dyn ReadAt>> {
        match &self.remote {
            Some(remote) => remote.files.open(&self.path.to_string_lossy()),
            None => Ok(Box::new(self.open_local()?)),
        }
    }
}

/// A local file whose reads fail once it is not the listed version.
struct VersionedFile {
    file: File,
    version: Version,
    verified_revision: Revision,
    read_log: Arc<ReadLog>,
    log_position: LogPosition,
}

impl ReadAt for VersionedFile {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let read_len = self.file.read_at(offset, buffer)?;
        // After the read, since a write changes the metadata before the content.
        let get_revision = || Ok(Revision::from(&self.file.metadata()?));
        if get_revision()? != self.verified_revision {
            self.verified_revision = self.version.verify(get_revision, &mut &self.file)?;
            self.read_log.record_change(&self.file)?;
        }
        self.read_log.record_read(&mut self.log_position, offset, &buffer[..read_len]);
        Ok(read_len)
    }
}

/// An unbuffered stream that ends at the file's listed length, and fails if the file ends sooner.
///
/// Its errors name the file.
pub struct InputStream {
    file: Box<dyn ReadAt>,
    input_file: InputFile,
    position: u64,
}

impl InputStream {
    fn add_context(&self, error: io::Error) -> io::Error {
        add_path_context("read input", &self.input_file.path, error)
    }
}

impl Read for InputStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining_len = self.input_file.len.saturating_sub(self.position);
        let max_len = remaining_len.min(buffer.len() as u64) as usize;
        if max_len == 0 {
            return Ok(0);
        }
        // No error is `UnexpectedEof`, which some decoders treat as the end of their data.
        let read_len = match self.file.read_at(self.position, &mut buffer[..max_len]) {
            Ok(0) => Err(io::Error::other(format!(
                "it had {} bytes when the job started, but now has none at offset {}",
                self.input_file.len, self.position
            ))),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(io::Error::other(error))
            }
            read => read,
        };
        let read_len = read_len.map_err(|error| self.add_context(error))?;
        self.position += read_len as u64;
        if let Some(counter) = self.input_file.read_counter.get() {
            counter.fetch_add(read_len as u64, Relaxed);
        }
        Ok(read_len)
    }
}

impl Seek for InputStream {
    fn seek(&mut self, seek_from: SeekFrom) -> io::Result<u64> {
        let target = match seek_from {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.input_file.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position =
            target.ok_or_else(|| self.add_context(io::ErrorKind::InvalidInput.into()))?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;
    use std::path::Path;
    use std::time::UNIX_EPOCH;

    use mrhost_common::config::Configuration;

    use super::*;
    use crate::testing::{TestDirectory, format_error};
    use crate::{list_paths, platform};

    #[test]
    fn a_file_that_grew_is_read_as_far_as_it_was_listed() {
        let directory = TestDirectory::create(&["listed and more"]);
        let mut stream = InputFile::local(directory.join("listed and more"), 6).open().unwrap();
        assert_eq!(io::read_to_string(&mut stream).unwrap(), "listed");
        assert_eq!(stream.seek(SeekFrom::End(-3)).unwrap(), 3);
        assert_eq!(io::read_to_string(&mut stream).unwrap(), "ted");
        stream.seek(SeekFrom::Current(2)).unwrap();
        assert_eq!(io::read_to_string(&mut stream).unwrap(), "");
    }

    #[test]
    fn streams_count_their_bytes_in_the_counter_of_their_file() {
        let directory = TestDirectory::create(&["counted", "other"]);
        let [counted, other] = ["counted", "other"].map(|name| list_file(&directory.join(name)));
        let counter = Arc::default();
        counted.set_read_counter(&counter);
        for file in [&counted, &other, &counted] {
            io::read_to_string(file.open().unwrap()).unwrap();
        }
        assert_eq!(counter.load(Relaxed), 14);
    }

    fn list_file(path: &Path) -> InputFile {
        list_paths(&Configuration::default(), &[path.into()]).unwrap().remove(0)
    }

    /// Reads half of a file of `a`s, calls `change` with its path, and reads the rest.
    fn read_across_change(len: usize, change: impl Fn(&Path)) -> io::Result<String> {
        let directory = TestDirectory::create(&[]);
        let path = directory.join("input");
        fs::write(&path, "a".repeat(len))?;
        File::options().write(true).open(&path)?.set_modified(UNIX_EPOCH)?;
        let file = list_file(&path);
        let first_half = io::read_to_string(file.open().unwrap().take(len as u64 / 2))?;
        change(&path);
        let mut stream = file.open().unwrap();
        stream.seek(SeekFrom::Start(len as u64 / 2))?;
        let second_half = io::read_to_string(stream);
        assert_eq!(file.verify_version().is_ok(), second_half.is_ok());
        let text = first_half + &second_half?;
        file.verify_reads().map_err(io::Error::other)?;
        Ok(text)
    }

    #[test]
    fn appending_does_not_change_what_is_read() {
        for len in [2, 3000, 100_000] {
            let append = |path: &Path| {
                File::options().append(true).open(path).unwrap().write_all(b"more").unwrap()
            };
            assert_eq!(read_across_change(len, append).unwrap(), "a".repeat(len));
        }
    }

    #[test]
    fn a_rewritten_or_replaced_file_is_never_read_as_a_mixture() {
        for (len, new_len) in [(10, 10), (10, 11), (10, 9), (100_000, 100_000), (100_000, 200_000)]
        {
            let rewrite = |path: &Path| fs::write(path, "b".repeat(new_len)).unwrap();
            assert!(
                format_error(read_across_change(len, rewrite)).contains("after the job started")
            );
            let replace = |path: &Path| {
                rewrite(&path.with_extension("new"));
                fs::rename(path.with_extension("new"), path).unwrap();
            };
            assert!(
                format_error(read_across_change(len, replace)).contains("after the job started")
            );
        }
        let change_one_byte = |path: &Path| {
            let file = File::options().write(true).open(path).unwrap();
            platform::write_all_at(&file, b"b", 70_000).unwrap();
        };
        assert!(format_error(read_across_change(100_000, change_one_byte)).contains("rewritten"));
    }

    #[test]
    fn an_edit_between_the_samples_is_found_although_the_file_has_grown() {
        let edit_and_append = |path: &Path| {
            let file = File::options().write(true).open(path).unwrap();
            for offset in [20_000, 70_000, 100_000] {
                platform::write_all_at(&file, b"b", offset).unwrap();
            }
        };
        let error = read_across_change(100_000, edit_and_append).unwrap_err().to_string();
        assert!(error.contains("rewritten"), "{error}");
    }

    #[test]
    fn reads_at_any_offset_are_verified_against_a_checksum_file() {
        let directory = TestDirectory::create(&[]);
        let content = "0123456789";
        let checksums = content.as_bytes().chunks(4).map(crc32fast::hash);
        let checksums = Vec::from_iter(checksums.flat_map(u32::to_be_bytes));
        fs::write(directory.join(".a.crc"), [&b"crc\0\0\0\0\x04"[..], &checksums].concat())
            .unwrap();
        let read_from = |content: &str, offset: usize| {
            fs::write(directory.join("a"), content)?;
            let mut stream = list_file(&directory.join("a")).open()?;
            stream.seek(SeekFrom::Start(offset as u64))?;
            anyhow::Ok(io::read_to_string(stream)?)
        };
        for offset in 0..=content.len() {
            assert_eq!(read_from(content, offset).unwrap(), content[offset..]);
        }
        for damaged in ["0123x56789", "012345678", "01234567", "0123456789x", ""] {
            assert!(format_error(read_from(damaged, 5)).contains(".a.crc"), "{damaged}");
        }
        fs::write(directory.join(".a.crc"), "another program's file").unwrap();
        assert_eq!(read_from("x", 0).unwrap(), "x");
    }

    #[test]
    fn a_file_that_shrank_or_vanished_is_an_error_that_names_it() {
        let directory = TestDirectory::create(&["shrunk"]);
        let stream = InputFile::local(directory.join("shrunk"), 9).open().unwrap();
        let error = format_error(io::read_to_string(stream));
        assert!(error.contains("shrunk") && error.contains("9 bytes"), "{error}");
        assert!(format_error(InputFile::local(directory.join("gone"), 9).open()).contains("gone"));
    }
}
