//! Resolves the `<library>` argument to a file, building it first if it is a Cargo package.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX, DLL_SUFFIX};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, MetadataCommand, Package, PackageId, Target};
use mrhost_common::diagnostics::quote_path;

use crate::loader::has_executable_header;

const LIBRARY_EXTENSIONS: [&str; 4] = ["dll", "dylib", "jar", "so"];

/// Whether `path` is meant as a library or a package, and not as data. The file is not loaded.
pub fn is_library_path(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    match path.metadata() {
        _ if path.as_os_str() == "-" => false,
        Ok(metadata) if metadata.is_dir() => path.join("Cargo.toml").is_file(),
        _ if LIBRARY_EXTENSIONS.iter().any(|name| extension.eq_ignore_ascii_case(name)) => true,
        Ok(metadata) if metadata.is_file() => has_executable_header(path).unwrap_or(false),
        _ => false,
    }
}

/// Returns the absolute path of the dynamic library that `argument` names: a file, or the directory
/// of a package.
pub fn locate_library(argument: &Path) -> Result<PathBuf> {
    let display_path = quote_path(argument);
    let metadata = fs::metadata(argument).with_context(|| {
        match find_platform_library(argument).map(quote_path) {
            Some(other) => {
                format!("cannot find the library {display_path} (did you mean {other}?)")
            }
            None => format!("cannot find the library {display_path}"),
        }
    })?;
    // For a bare name, the system's loader would search its own directories, not the current one.
    let path = path::absolute(argument)?;
    if metadata.is_dir() {
        build_library(&path).with_context(|| format!("cannot build a library from {display_path}"))
    } else {
        Ok(path)
    }
}

/// Finds a sibling of `missing_path` with the same name and this platform's prefix and suffix.
fn find_platform_library(missing_path: &Path) -> Option<PathBuf> {
    let stem = missing_path.file_stem()?.to_str()?.replace('-', "_");
    [stem.as_str(), stem.strip_prefix("lib").unwrap_or(&stem)]
        .map(|name| missing_path.with_file_name(format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")))
        .into_iter()
        .find(|candidate| candidate.is_file())
}

fn build_library(directory: &Path) -> Result<PathBuf> {
    let package_id = find_library_package(directory)?;
    let format = "--message-format=json-render-diagnostics";
    let arguments = ["--release", "--lib", "--package", &package_id.repr, format];
    let stdout = run_cargo(directory, "build", &arguments)?;
    Message::parse_stream(stdout.as_bytes())
        .filter_map(|message| match message {
            Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
            _ => None,
        })
        .filter(|artifact| artifact.package_id == package_id && artifact.target.is_cdylib())
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension() == Some(DLL_EXTENSION))
        .map(PathBuf::from)
        .with_context(|| format!("cargo built no {DLL_SUFFIX} file; is it set to cross-compile?"))
}

/// Returns the ID of the package in `directory`. Fails, before a long build, if it has no cdylib.
fn find_library_package(directory: &Path) -> Result<PackageId> {
    let manifest_path = directory.join("Cargo.toml");
    ensure!(
        manifest_path.is_file(),
        "the directory has no Cargo.toml; name a package or a library file"
    );
    let manifest_path = manifest_path.canonicalize()?;
    let stdout = run_cargo(directory, "metadata", &["--no-deps", "--format-version=1"])?;
    let packages = MetadataCommand::parse(stdout)?.packages;
    let has_library = |package: &Package| package.targets.iter().any(Target::is_cdylib);

    let package = packages
        .iter()
        .find(|package| {
            package.manifest_path.canonicalize().is_ok_and(|path| path == manifest_path)
        })
        .with_context(|| {
            let members = packages.iter().filter(|package| has_library(package));
            let directories = members.filter_map(|package| package.manifest_path.parent());
            format!(
                "it is a workspace, not a package; its members with a cdylib are {}",
                Vec::from_iter(directories.map(quote_path)).join(", ")
            )
        })?;
    ensure!(
        has_library(package),
        "the package \"{}\" has no dynamic library; \
         add `crate-type = [\"cdylib\"]` under `[lib]` in its Cargo.toml",
        package.name
    );
    Ok(package.id.clone())
}

/// Runs cargo and returns its stdout. Its progress and diagnostics go to this process's stderr.
fn run_cargo(directory: &Path, subcommand: &str, arguments: &[&str]) -> Result<String> {
    let program = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let output = Command::new(&program)
        .arg(subcommand)
        .args(arguments)
        // In that directory, the package's own toolchain file and cargo settings apply.
        .current_dir(directory)
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| {
            format!("cannot run {}; install Rust, or name a built library", quote_path(&program))
        })?;
    ensure!(output.status.success(), "`cargo {subcommand}` failed ({})", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    /// A workspace whose one member, in the directory `job`, is the package `my-job`.
    fn create_workspace(crate_type: &str, source: &str) -> TempDir {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("job/src")).unwrap();
        let package = "[package]\nname = 'my-job'\nedition = '2024'";
        for (name, text) in [
            ("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['job']"),
            ("job/Cargo.toml", &format!("{package}\n[lib]\ncrate-type = [{crate_type}]")),
            ("job/src/lib.rs", source),
        ] {
            fs::write(root.path().join(name), text).unwrap();
        }
        root
    }

    fn get_error_message(argument: &Path) -> String {
        format!("{:#}", locate_library(argument).unwrap_err())
    }

    #[test]
    fn a_bare_name_is_a_file_in_the_current_directory() {
        let located = locate_library(Path::new("Cargo.toml")).unwrap();
        assert_eq!(located, env::current_dir().unwrap().join("Cargo.toml"));
    }

    #[test]
    fn another_platforms_file_name_gets_a_suggestion() {
        let directory = tempfile::tempdir().unwrap();
        let name = format!("{DLL_PREFIX}my_job{DLL_SUFFIX}");
        fs::write(directory.path().join(&name), "").unwrap();
        for argument in ["libmy_job.dll", "my_job.so", "my-job.jar"] {
            assert!(
                get_error_message(&directory.path().join(argument)).contains(&name),
                "{argument}"
            );
        }
    }

    #[test]
    fn a_package_is_built_and_its_library_returned() {
        let root = create_workspace("'rlib', 'cdylib'", "");
        let library = locate_library(&root.path().join("job")).unwrap();
        assert!(library.is_file());
        assert!(library.ends_with(format!("release/{DLL_PREFIX}my_job{DLL_SUFFIX}")));
    }

    #[test]
    fn a_directory_without_a_library_fails_with_the_reason() {
        let (rlib_only, broken) =
            (create_workspace("'rlib'", ""), create_workspace("'cdylib'", "not Rust"));
        for (directory, expected_substring) in [
            (rlib_only.path().join("job/src"), "no Cargo.toml"),
            (rlib_only.path().join("job"), "crate-type"),
            (broken.path().to_owned(), "job`"),
            (broken.path().join("job"), "`cargo build` failed"),
        ] {
            let message = get_error_message(&directory);
            assert!(message.contains(expected_substring), "{message}");
        }
    }
}
