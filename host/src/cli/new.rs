//! `mrhost new`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use clap::Args;
use mrhost_common::diagnostics::quote_path;
use mrhost_plugin_api::C_HEADERS;

use super::vendor::{EMBEDDED_SOURCES, write_files};

/// Rust's keywords, and the crates that a job's example or test can see.
const RESERVED_NAMES: &str = "abstract alloc as async await become box break const continue core crate \
    debug do dyn else enum extern false final fn for gen if impl in let loop macro match mod move \
    mrhost mrhost_derive mrhost_plugin_api mut override priv proc_macro pub ref return self static \
    std struct super test trait true try type typeof unsafe unsized use virtual where while yield";

#[derive(Args)]
pub(super) struct New {
    /// Write the job in C, and not in Rust
    #[arg(long)]
    c: bool,
    /// The directory to create, which also names the library
    directory: PathBuf,
}

impl New {
    pub fn run(&self) -> Result<()> {
        let directory = path::absolute(&self.directory)?;
        let (name, display_path) = (derive_library_name(&directory), quote_path(&self.directory));
        let is_available = match fs::read_dir(&directory) {
            Ok(mut entries) => entries.next().is_none(),
            Err(_) => fs::symlink_metadata(&directory).is_err(),
        };
        ensure!(is_available, "{display_path} already exists; name a new or empty directory");
        let library_file = format!("{DLL_PREFIX}{name}{DLL_SUFFIX}");
        if self.c {
            write_c_project(&directory, &library_file)
        } else {
            write_rust_package(&directory, &name)
        }
        .with_context(|| format!("cannot create {display_path}"))?;
        let (source, commands) = match self.c {
            true => ("job.c", format!("make\n  mrhost run {library_file}")),
            false => ("src/lib.rs", "cargo test\n  mrhost run .".into()),
        };
        log::info!(
            "Created {display_path}, with a word count in {source}. In that directory, try:\n  \
             {commands} wordcount {source} out\n  mrhost cat out"
        );
        Ok(())
    }
}

/// The directory's name, converted to a valid crate name.
fn derive_library_name(directory: &Path) -> String {
    let name = directory.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    match Vec::from_iter(words).join("_") {
        name if name.is_empty() => "jobs".into(),
        name if name.starts_with(|c: char| c.is_ascii_digit())
            || RESERVED_NAMES.split(' ').any(|reserved| reserved == name) =>
        {
            format!("jobs_{name}")
        }
        name => name,
    }
}

fn write_rust_package(directory: &Path, name: &str) -> io::Result<()> {
    let format_source = |package| match EMBEDDED_SOURCES {
        Some(_) => format!("path = \"vendor/{package}\""),
        None => format!("version = {:?}", env!("CARGO_PKG_VERSION")),
    };
    let manifest = include_str!("../../templates/rust/Cargo.toml.in")
        .replace("SDK_SOURCE", &format_source("plugin-api"))
        .replace("HOST_SOURCE", &format_source("host"));
    let files = [
        ("Cargo.toml", manifest.as_str()),
        (".gitignore", "/target\n/out\n"),
        ("src/lib.rs", include_str!("../../templates/rust/lib.rs")),
        ("examples/debug.rs", include_str!("../../templates/rust/debug.rs")),
    ];
    write_files(directory, &files.map(|(path, text)| (path, text.replace("NAME", name))))?;
    if let Some(sources) = &EMBEDDED_SOURCES {
        sources.write_initial_files(directory)?;
        // The library builds and runs without the link.
        if let Err(error) = sources.link_host_sources(directory) {
            log::warn!("{error:#}; `cargo test` will fail until `mrhost vendor` succeeds");
        }
    }
    Ok(())
}

fn write_c_project(directory: &Path, library_file: &str) -> io::Result<()> {
    let makefile = include_str!("../../templates/c/Makefile.in").replace("LIBRARY", library_file);
    let source = include_str!("../../templates/c/job.c");
    write_files(directory, &[("Makefile", makefile.as_str()), ("job.c", source)])?;
    write_files(&directory.join("include"), &C_HEADERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_directory_gives_a_name_that_compiles() {
        for (directory, expected_name) in [
            ("a/My Log-jobs", "my_log_jobs"),
            ("作业", "jobs"),
            ("日志etl", "etl"),
            ("2024", "jobs_2024"),
            ("match", "jobs_match"),
            ("mrhost", "jobs_mrhost"),
        ] {
            assert_eq!(derive_library_name(Path::new(directory)), expected_name);
        }
    }
}
