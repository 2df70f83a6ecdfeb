//! The files that YARN localizes into each container's directory.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek};
use std::path::{Path, PathBuf};
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use mrhost_common::config::keys::{NODE_HOST, NODE_LIBRARY};
use mrhost_common::config::{Configuration, Key};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::regular_file;
use mrhost_storage::{self as storage, Location, LockedTempDirectory, SideFile, SideFiles};

use super::descriptor::{JobDescriptor, SideFileDescriptor};
use crate::loader::{Library, Target};

/// `Child.java` has this name too.
const HOST_FILE: &str = "mrhost-host";
pub(super) const LIBRARY_FILE: &str = "mrhost-library.so";
pub(super) const DESCRIPTOR_FILE: &str = "mrhost-job";
const ADAPTER_FILE: &str = "adapter.jar";

/// Files are copied under ASCII names, because Java can open other names only in some locales.
pub(super) struct LocalResources {
    directory: LockedTempDirectory,
    /// Each file, and its name in a container.
    pub files: Vec<(Location, String)>,
}

impl LocalResources {
    /// Adds the adapter, the host and the library, and checks that the last two can run on Linux.
    pub fn new(config: &Configuration, library: &Library) -> Result<Self> {
        let directory = storage::create_scratch_directory(&storage::get_scratch_root(config)?)?;
        let mut local_resources = Self { directory, files: Vec::new() };
        fs::write(local_resources.adapter_path(), include_bytes!("../../../adapter/adapter.jar"))?;

        let default_host = match library.file() {
            Some(_) => Some(env::current_exe()?),
            // A program with a library linked in is not `mrhost`, and cannot run tasks.
            None => which::which("mrhost").ok(),
        };
        let default_host = default_host.map(File::open).transpose()?;
        let host_target =
            local_resources.add_program(config, NODE_HOST, default_host.as_ref(), HOST_FILE)?;
        let library_target =
            local_resources.add_program(config, NODE_LIBRARY, library.file(), LIBRARY_FILE)?;
        library.check_unchanged()?;
        ensure!(
            library_target == host_target,
            "the library for the nodes is built for {library_target}, \
             but their mrhost for {host_target}; see {NODE_LIBRARY} and {NODE_HOST}"
        );
        Ok(local_resources)
    }

    /// Adds the file that `key` names, or else `default_file`, as `name`. Returns its platform.
    fn add_program(
        &mut self,
        config: &Configuration,
        key: Key<String>,
        default_file: Option<&File>,
        name: &str,
    ) -> Result<Target> {
        let configured_path = config.get_value(key)?.filter(|path| !path.trim().is_empty());
        let copy_path = self.register_file(name);
        let copy_and_check = || {
            let mut source = match &configured_path {
                Some(path) => regular_file::open(&storage::resolve(
                    &Configuration::default(),
                    path.trim().as_ref(),
                )?)?,
                None => {
                    default_file.context("this program has its library linked in")?.try_clone()?
                }
            };
            source.rewind()?;
            io::copy(&mut source, &mut File::create_new(&copy_path)?)?;
            let target =
                Target::from_file(&copy_path)?.context("it is not a native program or library")?;
            ensure!(target.is_linux(), "it is built for {target}, and nodes run Linux");
            Ok(target)
        };
        copy_and_check().with_context(|| match &configured_path {
            Some(path) => format!("cannot ship {key}={}", quote_path(path)),
            None => format!("{key} must name a build for the nodes"),
        })
    }

    pub fn add_side_files(&mut self, side_files: &SideFiles) -> Result<Vec<SideFileDescriptor>> {
        let descriptors = side_files.iter().enumerate().map(|(index, (name, side_file))| {
            let (localized_name, is_archive) = self
                .add_side_file(index, side_file)
                .with_context(|| format!("cannot ship the side file {}", quote_path(name)))?;
            Ok(SideFileDescriptor { name: name.into(), localized_name, is_archive })
        });
        descriptors.collect()
    }

    /// Returns the file's name in a container, and whether it must be extracted there.
    fn add_side_file(&mut self, index: usize, side_file: &SideFile) -> Result<(String, bool)> {
        let (source, is_archive) = (&side_file.source, side_file.is_archive());
        let name = format!("mrhost-side-{index}{}", get_extensions(source.as_path()));
        if !source.is_local() && source.to_uri().is_ascii() {
            self.files.push((source.clone(), name.clone()));
            return Ok((name, is_archive));
        }
        let local = side_file.localize()?;
        if !local.is_dir() {
            io::copy(&mut File::open(local)?, &mut File::create_new(self.register_file(&name))?)?;
            return Ok((name, is_archive));
        }
        let name = name + ".tar";
        let mut archive =
            tar::Builder::new(BufWriter::new(File::create_new(self.register_file(&name))?));
        archive.append_dir_all("", local)?;
        archive.into_inner()?.into_inner()?;
        Ok((name, true))
    }

    pub fn add_descriptor(&mut self, descriptor: &JobDescriptor) -> Result<()> {
        Ok(fs::write(self.register_file(DESCRIPTOR_FILE), descriptor.encode()?)?)
    }

    pub fn adapter_path(&self) -> PathBuf {
        self.directory.path().join(ADAPTER_FILE)
    }

    /// Registers the file `name`, and returns the local path to which the caller must write it.
    fn register_file(&mut self, name: &str) -> PathBuf {
        let path = self.directory.path().join(name);
        self.files.push((Location::local(path.clone()), name.into()));
        path
    }
}

/// Returns up to two extensions of `path`, such as `.tar.gz`, which select its format and codec.
fn get_extensions(path: &Path) -> String {
    let stems = iter::successors(Some(path), |path| path.file_stem().map(Path::new));
    let is_alphanumeric =
        |extension: &&str| extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let extensions = stems.map_while(|stem| stem.extension()?.to_str().filter(is_alphanumeric));
    extensions.take(2).fold(String::new(), |suffix, extension| format!(".{extension}{suffix}"))
}
