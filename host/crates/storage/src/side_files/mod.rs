//! The files and archives that `-files` and `-archives` give to every task.

#[cfg(feature = "archives")]
mod archive;
mod archive_format;
mod list;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::regular_file;
use parking_lot::Mutex;

use self::archive_format::Format;
use self::list::{LIST_KEYS, get_task_name, split_entries};
pub use self::list::{join_alias, redirect_side_files, split_alias};
use crate::copy::COPY_BUFFER_SIZE;
use crate::file_system::{FileKind, FileStatus};
use crate::input::InputFile;
use crate::location::Location;
use crate::scratch::{create_scratch_directory, get_scratch_root};
use crate::temp_directory::LockedTempDirectory;

/// Side files by name. Local files are read in place; downloaded and unpacked ones are deleted on
/// drop.
#[derive(Debug, Default)]
pub struct SideFiles {
    by_name: BTreeMap<String, SideFile>,
}

/// A file, directory or archive.
#[derive(Debug)]
pub struct SideFile {
    /// Its original location.
    pub source: Location,
    format: Option<Format>,
    downloaded: LazyDirectory,
    unpacked: LazyDirectory,
}

/// A temporary directory that is filled when it is first needed.
#[derive(Debug, Default)]
struct LazyDirectory {
    scratch_root: PathBuf,
    directory: Mutex<Option<LockedTempDirectory>>,
}

impl SideFiles {
    /// Checks that each listed file exists and has a unique name. Reads nothing yet.
    pub fn prepare(config: &Configuration) -> Result<SideFiles> {
        let mut side_files = SideFiles::default();
        for (key, is_archive) in LIST_KEYS {
            let Some(list) = config.get(key)? else { continue };
            for entry in split_entries(&list) {
                side_files
                    .add_entry(config, entry, is_archive)
                    .with_context(|| format!("cannot use the side file {}", quote_path(entry)))?;
            }
        }
        Ok(side_files)
    }

    fn add_entry(&mut self, config: &Configuration, entry: &str, is_archive: bool) -> Result<()> {
        let (path, alias) = split_alias(entry);
        let source = Location::new(config, path.as_ref())?;
        let name = get_task_name(&source, alias);
        ensure!(!name.is_empty(), "it needs a `#name`");
        self.add(config, name, source, is_archive)
    }

    /// Adds `source` as `name`, which no other file may have.
    pub fn add(
        &mut self,
        config: &Configuration,
        name: String,
        source: Location,
        is_archive: bool,
    ) -> Result<()> {
        let real_path = get_real_path(&source)?;
        // As in Hadoop, an archive with an unknown extension is not unpacked.
        let format = Format::from_path(source.as_path()).filter(|_| is_archive);
        if source.is_local() {
            let path = source.as_path();
            match format {
                Some(_) => regular_file::ensure_regular_file(&path.metadata()?)?,
                None => regular_file::reject_special_file(&path.metadata()?)?,
            }
        }
        if let Some(existing) = self.by_name.get(&name) {
            ensure!(
                get_real_path(&existing.source)? == real_path && existing.format == format,
                "the name {} is taken by {}; add `#another-name` to one of them",
                quote_path(&name),
                quote_path(existing.source.as_path())
            );
            return Ok(());
        }
        let create_lazy_directory = |is_needed: bool| match is_needed {
            true => get_scratch_root(config)
                .map(|scratch_root| LazyDirectory { scratch_root, ..LazyDirectory::default() }),
            false => Ok(LazyDirectory::default()),
        };
        let (downloaded, unpacked) =
            (create_lazy_directory(!source.is_local())?, create_lazy_directory(format.is_some())?);
        self.by_name.insert(name, SideFile { source, format, downloaded, unpacked });
        Ok(())
    }

    /// Iterates over the names and their files.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &SideFile)> {
        self.by_name.iter().map(|(name, side_file)| (name.as_str(), side_file))
    }

    /// Returns the local path of `name`: an alias, or the base name of a file that has none.
    /// `name/inner/file` is an entry of an archive or a directory. Archives are unpacked on first
    /// use.
    pub fn resolve_path(&self, name: &str) -> Result<PathBuf> {
        let mut parts = Path::new(name).components().filter(|part| *part != Component::CurDir);
        let first = parts.next().and_then(|first| first.as_os_str().to_str());
        let Some(side_file) = first.and_then(|first| self.by_name.get(first)) else {
            bail!("no side file is named {}; {}", quote_path(name), self.format_known_names());
        };
        let mut path = side_file.prepare_path()?;
        for part in parts {
            ensure!(part != Component::ParentDir, "side file {} has a `..`", quote_path(name));
            path.push(part);
        }
        let metadata = path.metadata().with_context(|| {
            format!(
                "cannot find side file {} in {}",
                quote_path(name),
                quote_path(side_file.source.as_path())
            )
        })?;
        regular_file::reject_special_file(&metadata)
            .with_context(|| format!("cannot use the side file {}", quote_path(name)))?;
        Ok(path)
    }

    /// The files, directories and archives as the user gave them.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.by_name.values().map(|side_file| side_file.source.as_path())
    }

    fn format_known_names(&self) -> String {
        if self.by_name.is_empty() {
            return "pass one with -files or -archives".to_owned();
        }
        let names: Vec<_> = self.by_name.keys().map(quote_path).collect();
        format!("the names are {}", names.join(", "))
    }
}

impl SideFile {
    /// Whether tasks get it unpacked.
    pub fn is_archive(&self) -> bool {
        self.format.is_some()
    }

    /// Returns the source's path, or that of a local copy of it if it is remote.
    pub fn localize(&self) -> Result<PathBuf> {
        let source = &self.source;
        if source.is_local() {
            return Ok(source.as_path().into());
        }
        let downloaded = self.downloaded.get_or_fill(|directory| {
            download(
                source.clone(),
                source.get_status()?.ok_or_else(build_not_found_error)?,
                directory,
            )
        });
        let downloaded =
            downloaded.with_context(|| format!("cannot fetch {}", quote_path(source.as_path())));
        Ok(downloaded?.join(source.name()))
    }

    fn prepare_path(&self) -> Result<PathBuf> {
        let local = self.localize()?;
        let Some(format) = self.format else { return Ok(local) };
        let unpacked = self.unpacked.get_or_fill(|directory| format.unpack(&local, directory));
        unpacked.with_context(|| format!("cannot unpack {}", quote_path(self.source.as_path())))
    }
}

impl LazyDirectory {
    fn get_or_fill(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let mut filled = self.directory.lock();
        if let Some(directory) = &*filled {
            return Ok(directory.path().to_owned());
        }
        let directory = create_scratch_directory(&self.scratch_root)?;
        fill(directory.path())?;
        Ok(filled.insert(directory).path().to_owned())
    }
}

/// Returns a path that is equal for all aliases of `source`, which must exist.
fn get_real_path(source: &Location) -> io::Result<PathBuf> {
    let real_path = source.file_system().get_real_path(source.as_path())?;
    source.get_status()?.map(|_| real_path).ok_or_else(build_not_found_error)
}

fn build_not_found_error() -> io::Error {
    io::ErrorKind::NotFound.into()
}

/// Copies a file or a whole directory into `directory`.
fn download(source: Location, status: FileStatus, directory: &Path) -> Result<()> {
    let target = directory.join(source.name());
    if status.kind != FileKind::Directory {
        let mut content = BufReader::with_capacity(
            COPY_BUFFER_SIZE,
            InputFile::from_listing(&source, status)?.open()?,
        );
        io::copy(&mut content, &mut File::create_new(target)?)?;
        return Ok(());
    }
    fs::create_dir(&target)?;
    let mut entries = source.list_entries(|_| true)?.into_iter();
    entries.try_for_each(|(entry, status)| download(entry, status?, &target))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestDirectory, create_config, format_error};

    /// Prepares one list, in which `@` stands for the directory. Temporary data goes to its `tmp`.
    fn prepare_list(directory: &TestDirectory, key: &str, list: &str) -> Result<SideFiles> {
        let root = directory.join("").display().to_string();
        let (list, tmp) = (list.replace('@', &root), root + "tmp");
        SideFiles::prepare(&create_config(&[(key, &list), ("mrhost.tmp.dir", &tmp)]))
    }

    #[test]
    fn a_file_is_found_by_its_alias_or_base_name() {
        let directory = TestDirectory::create(&["a.txt", "c#/b.txt", "lists/c"]);
        let side_files =
            prepare_list(&directory, "tmpfiles", "file:@a.txt#stop,@c#/b.txt,@lists").unwrap();
        for (name, path) in [("stop", "a.txt"), ("./b.txt", "c#/b.txt"), ("lists/c", "lists/c")] {
            assert_eq!(side_files.resolve_path(name).unwrap(), directory.join(path));
        }
        assert!(
            format_error(side_files.resolve_path("other")).ends_with("`b.txt`, `lists`, `stop`")
        );
        assert!(format_error(side_files.resolve_path("lists/absent")).contains("lists/absent"));
        assert!(format_error(side_files.resolve_path("lists/../a.txt")).contains("has a `..`"));
    }

    #[test]
    fn a_missing_file_or_a_duplicate_name_is_rejected() {
        let directory = TestDirectory::create(&["a/x", "b/x"]);
        let prepare = |list| prepare_list(&directory, "mapreduce.job.cache.files", list);
        assert!(format_error(prepare("@absent")).contains("absent"));
        assert!(format_error(prepare("@a/x,@b/x")).contains("`x` is taken"));
        assert_eq!(
            prepare("@a/x,@a/./x").unwrap().resolve_path("x").unwrap(),
            directory.join("a/x")
        );
    }

    #[test]
    #[cfg(feature = "archives")]
    fn an_archive_is_unpacked_once_and_removed_on_drop() {
        use super::archive::tests::create_zip;
        let directory = TestDirectory::create(&["tmp/", "damaged.zip"]);
        fs::write(directory.join("a.zip"), create_zip(&["inner/file"])).unwrap();
        let side_files =
            prepare_list(&directory, "tmparchives", "@a.zip#dict,@damaged.zip").unwrap();
        let file = side_files.resolve_path("dict/inner/file").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "inner/file");
        assert!(
            file.starts_with(side_files.resolve_path("dict").unwrap())
                && file.starts_with(directory.join("tmp"))
        );
        assert!(format_error(side_files.resolve_path("damaged.zip")).contains("cannot unpack"));
        drop(side_files);
        assert_eq!(directory.list_leaves(), ["a.zip", "damaged.zip", "tmp/"]);
    }
}
