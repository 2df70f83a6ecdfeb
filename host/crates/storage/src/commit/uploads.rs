//! The files of a remote output, of which only a limited number are open at a time.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use mrhost_common::config::Configuration;
use mrhost_common::diagnostics::quote_path;
use parking_lot::Mutex;

use super::{OutputDirectory, StagedFiles, check_file_name};
use crate::blocking::map_blocking;
use crate::copy::COPY_BUFFER_SIZE;
use crate::file_system::FileWriter;
use crate::location::Location;
use crate::remote::RemoteFiles;
use crate::scratch::{create_scratch_directory, get_scratch_root};
use crate::temp_directory::LockedTempDirectory;

/// An open upload occupies threads and buffers, in this process and on its servers.
const MAX_OPEN_UPLOADS: usize = 32;

/// A remote directory in which any number of files can be written concurrently.
///
/// Files beyond `MAX_OPEN_UPLOADS` are buffered on the local disk until
/// [`RemoteDirectory::finish`].
pub struct RemoteDirectory {
    files: Arc<dyn RemoteFiles>,
    scratch_root: PathBuf,
    deferred: Mutex<Option<DeferredUploads>>,
    state: Arc<UploadState>,
}

/// Local files, each named by the index of its remote name.
struct DeferredUploads {
    directory: LockedTempDirectory,
    names: Vec<String>,
}

#[derive(Default)]
struct UploadState {
    open_count: AtomicUsize,
    first_error: OnceLock<String>,
}

impl RemoteDirectory {
    /// The output directory of `files`, which buffers deferred uploads in `scratch_root`.
    pub fn new(files: Arc<dyn RemoteFiles>, scratch_root: PathBuf) -> Self {
        Self { files, scratch_root, deferred: Mutex::default(), state: Arc::default() }
    }

    /// The existing remote `directory`.
    pub fn for_location(config: &Configuration, directory: &Location) -> Result<Self> {
        Ok(Self::new(Arc::new(directory.clone()), get_scratch_root(config)?))
    }

    /// Uploads the deferred files, once all files have been dropped. Fails if any write did.
    pub fn finish(&self) -> Result<()> {
        if let Some(message) = self.state.first_error.get() {
            bail!("{message}");
        }
        let deferred = self.deferred.lock().take();
        let Some(DeferredUploads { directory, names }) = deferred else { return Ok(()) };
        let upload = |&(index, name): &(usize, &String)| {
            let copy = || {
                let file = File::open(directory.path().join(index.to_string()))?;
                let mut writer = self.files.create(name)?;
                io::copy(&mut BufReader::with_capacity(COPY_BUFFER_SIZE, file), &mut writer)?;
                writer.close()
            };
            copy().with_context(|| format_write_error(name))
        };
        // Each file takes several round trips, and closing one may wait for half a second.
        let names = Vec::from_iter(names.iter().enumerate());
        map_blocking(&names, MAX_OPEN_UPLOADS / 2, upload).map(drop)
    }

    fn create_destination(&self, name: &str) -> Result<Destination> {
        let increment = |count| (count < MAX_OPEN_UPLOADS).then_some(count + 1);
        if self.state.open_count.try_update(Relaxed, Relaxed, increment).is_ok() {
            return Ok(Destination::Remote(self.files.create(name)?));
        }
        let mut deferred = self.deferred.lock();
        let DeferredUploads { directory, names } = match &mut *deferred {
            Some(deferred) => deferred,
            none => none.insert(DeferredUploads {
                directory: create_scratch_directory(&self.scratch_root)?,
                names: vec![],
            }),
        };
        let path = directory.path().join(names.len().to_string());
        File::create_new(&path)?;
        names.push(name.to_owned());
        Ok(Destination::Deferred(path))
    }
}

impl OutputDirectory for RemoteDirectory {
    fn create_file(&self, name: &str) -> Result<Box<dyn Write + Send>> {
        check_file_name(name)?;
        let destination =
            self.create_destination(name).with_context(|| format_write_error(name))?;
        let (name, state) = (name.into(), Arc::clone(&self.state));
        Ok(Box::new(RemoteFile { destination, name, is_flushed: true, state }))
    }
}

impl StagedFiles for RemoteDirectory {
    /// A remote file is durable once its writer has closed it.
    fn register_external_files(&self) -> Result<()> {
        Ok(())
    }

    fn finish(&self, marker_name: Option<&str>) -> Result<()> {
        RemoteDirectory::finish(self)?;
        let Some(name) = marker_name else { return Ok(()) };
        let result = self.files.create(name).and_then(|mut marker| marker.close());
        result.with_context(|| format_write_error(name))
    }
}

fn format_write_error(name: &str) -> String {
    format!("cannot write output file {}", quote_path(name))
}

enum Destination {
    Remote(Box<dyn FileWriter>),
    /// Opened for each write, so that it occupies no descriptor.
    Deferred(PathBuf),
}

/// A file that its drop completes if it was flushed and no write has failed, and otherwise aborts.
struct RemoteFile {
    destination: Destination,
    name: String,
    is_flushed: bool,
    state: Arc<UploadState>,
}

impl RemoteFile {
    fn record_error(&self, error: io::Error) -> io::Error {
        let message = format!("{}: {error}", format_write_error(&self.name));
        self.state.first_error.get_or_init(|| message.clone());
        io::Error::new(error.kind(), message)
    }
}

impl Write for RemoteFile {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.is_flushed = false;
        let result = match &mut self.destination {
            Destination::Remote(writer) => writer.write_all(chunk),
            Destination::Deferred(path) => {
                File::options().append(true).open(path).and_then(|mut file| file.write_all(chunk))
            }
        };
        result.map(|()| chunk.len()).map_err(|error| self.record_error(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.is_flushed = true;
        Ok(())
    }
}

impl Drop for RemoteFile {
    fn drop(&mut self) {
        if !self.is_flushed {
            self.record_error(io::Error::other("it was never flushed"));
        }
        if let Destination::Remote(writer) = &mut self.destination {
            if self.state.first_error.get().is_none() {
                _ = writer.close().map_err(|error| self.record_error(error));
            }
            self.state.open_count.fetch_sub(1, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::file_system::ReadAt;
    use crate::testing::{TestDirectory, format_error};

    /// Keeps the files that were closed, except for one named `failing`.
    #[derive(Clone, Debug, Default)]
    struct Store(Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

    struct StoreWriter(Store, String, Vec<u8>);

    impl RemoteFiles for Store {
        fn open(&self, _: &str) -> io::Result<Box<dyn ReadAt>> {
            Err(io::ErrorKind::Unsupported.into())
        }

        fn create(&self, name: &str) -> io::Result<Box<dyn FileWriter>> {
            Ok(Box::new(StoreWriter(self.clone(), name.into(), Vec::new())))
        }
    }

    impl Write for StoreWriter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.2.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    impl FileWriter for StoreWriter {
        fn close(&mut self) -> io::Result<()> {
            if self.1.ends_with("failing") {
                return Err(io::Error::other("the quota is used up"));
            }
            self.0.0.lock().insert(self.1.clone(), self.2.clone());
            Ok(())
        }
    }

    #[test]
    fn files_beyond_the_open_limit_are_uploaded_by_finish() {
        let (store, scratch) = (Store::default(), TestDirectory::create(&[]));
        let directory = RemoteDirectory::new(Arc::new(store.clone()), scratch.join(""));
        let names = Vec::from_iter((0..3 * MAX_OPEN_UPLOADS).map(|index| format!("file-{index}")));
        let mut files =
            Vec::from_iter(names.iter().map(|name| directory.create_file(name).unwrap()));
        for _ in 0..2 {
            for (file, name) in files.iter_mut().zip(&names) {
                file.write_all(name.as_bytes()).unwrap();
            }
        }
        files.into_iter().for_each(|mut file| file.flush().unwrap());
        assert_eq!(store.0.lock().len(), MAX_OPEN_UPLOADS);

        directory.finish().unwrap();
        let expected = names.iter().map(|name| (name.clone(), name.repeat(2).into()));
        assert_eq!(*store.0.lock(), BTreeMap::from_iter(expected));
        assert_eq!(scratch.list_leaves(), [""; 0]);
    }

    #[test]
    fn a_file_that_was_not_flushed_is_aborted() {
        let store = Store::default();
        let directory = RemoteDirectory::new(Arc::new(store.clone()), PathBuf::new());
        directory.create_file("part").unwrap().write_all(b"partial").unwrap();
        assert!(store.0.lock().is_empty());
        assert!(format_error(directory.finish()).contains("`part`: it was never flushed"));
    }

    #[test]
    fn a_file_that_cannot_be_closed_fails_the_directory() {
        let directory = RemoteDirectory::new(Arc::new(Store::default()), PathBuf::new());
        drop(directory.create_file("failing").unwrap());
        assert!(format_error(directory.finish()).contains("`failing`: the quota is used up"));
    }
}
