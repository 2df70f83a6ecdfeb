//! `mrhost vendor`: gives a job's package the SDK, and a link to the host's sources.
//!
//! ```text
//! vendor/plugin-api/        the SDK
//! vendor/host/**/Cargo.toml the host's manifests, whose `lib.path` goes through the link
//! vendor/host-<hash>        a link to <user cache>/mrhost/host-<hash>, which Git ignores
//! ```
//!
//! Cargo reads the manifest of every path dependency for any command, but a dev-dependency's
//! sources only for tests and examples. So a fresh clone builds its library, with the same
//! `Cargo.lock`, before the link exists. The manifests refer to the vendored SDK, so the job and
//! the harness share one SDK crate.

use std::io::Write;
#[cfg(unix)]
use std::os::unix::fs::symlink as create_directory_link;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use clap::Args;
// Unlike a symbolic link, a junction needs no privilege.
#[cfg(windows)]
use junction::create as create_directory_link;
use mrhost_common::diagnostics::quote_path;
use tempfile::NamedTempFile;

/// File contents by their relative paths.
type FileTable = &'static [(&'static str, &'static [u8])];

/// The sources that this program was built from.
pub(super) struct EmbeddedSources {
    /// `host-<hash of host_files>`: the name of both the link and the directory in the cache.
    link_name: &'static str,
    host_files: FileTable,
    vendor_files: FileTable,
    /// Files of a new package: the `Cargo.lock` that this program was tested with.
    initial_files: FileTable,
}

/// `None` if this program came from a registry, from which a job gets its crates too.
pub(super) static EMBEDDED_SOURCES: Option<EmbeddedSources> =
    include!(concat!(env!("OUT_DIR"), "/embedded_sources.rs"));

#[derive(Args)]
pub(super) struct Vendor {
    /// The directory of a package from `mrhost new`
    #[arg(default_value = ".")]
    directory: PathBuf,
}

impl Vendor {
    pub fn run(&self) -> Result<()> {
        let sources = EMBEDDED_SOURCES.as_ref().context(
            "this mrhost came from a registry and embeds no sources; \
             depend on mrhost and mrhost-plugin-api by version",
        )?;
        let vendor_directory = self.directory.join("vendor");
        let display_path = quote_path(&vendor_directory);
        ensure!(
            vendor_directory.join("plugin-api/Cargo.toml").is_file(),
            "{display_path} holds no SDK; expected the directory of a package from `mrhost new`"
        );
        remove_vendored_crates(&vendor_directory)
            .and_then(|()| write_files(&vendor_directory, sources.vendor_files))
            .with_context(|| format!("cannot update {display_path}"))?;
        sources.link_host_sources(&self.directory)?;
        log::info!("{display_path} now has this mrhost's SDK, and `cargo test` can run.");
        Ok(())
    }
}

impl EmbeddedSources {
    /// Writes all that a new package keeps in version control besides its own sources.
    pub fn write_initial_files(&self, package_directory: &Path) -> io::Result<()> {
        write_files(package_directory, self.initial_files)?;
        write_files(&package_directory.join("vendor"), self.vendor_files)
    }

    pub fn link_host_sources(&self, package_directory: &Path) -> Result<()> {
        let cache_directory = dirs::cache_dir().context("the user has no cache directory")?;
        let target = cache_directory.join("mrhost").join(self.link_name);
        let link = package_directory.join("vendor").join(self.link_name);
        repair_cached_files(&target, self.host_files).with_context(|| {
            format!("cannot write the host's sources to {}", quote_path(&target))
        })?;
        create_directory_link(&target, &link)
            .with_context(|| format!("cannot link {} to {}", quote_path(link), quote_path(target)))
    }
}

/// Removes the SDK, the manifests and links of any version, and leaves the user's own entries.
fn remove_vendored_crates(vendor_directory: &Path) -> io::Result<()> {
    let is_link_name = |name: &str| {
        let hash = name.strip_prefix("host-").unwrap_or_default();
        hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    for entry in fs::read_dir(vendor_directory)? {
        let entry = entry?;
        let name = entry.file_name();
        if name == "plugin-api" || name == "host" || name.to_str().is_some_and(is_link_name) {
            // This removes a link itself, and not its target.
            fs::remove_dir_all(entry.path())?;
        }
    }
    Ok(())
}

pub(super) fn write_files(directory: &Path, files: &[(&str, impl AsRef<[u8]>)]) -> io::Result<()> {
    for (name, contents) in files {
        let path = directory.join(name);
        fs::create_dir_all(path.parent().unwrap_or(directory))?;
        fs::write(path, contents)?;
    }
    Ok(())
}

/// Writes only missing and changed files, each atomically, as other packages may be compiling them.
fn repair_cached_files(directory: &Path, files: FileTable) -> io::Result<()> {
    for &(name, contents) in files {
        let path = directory.join(name);
        if fs::read(&path).is_ok_and(|cached| cached == contents) {
            continue;
        }
        let parent = path.parent().unwrap_or(directory);
        fs::create_dir_all(parent)?;
        let mut file = NamedTempFile::new_in(parent)?;
        file.write_all(contents)?;
        file.persist(&path)?;
    }
    Ok(())
}
