//! Builds the binaries under test. `cargo test` by itself builds no other package's program or
//! dynamic library.

use std::collections::BTreeSet;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

/// The outputs of `cargo build`. Where Cargo cannot run, `BUILT_IN` names their directory.
static ARTIFACTS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| match std::env::var_os("BUILT_IN") {
    Some(directory) => {
        std::fs::read_dir(directory).unwrap().map(|file| file.unwrap().path()).collect()
    }
    None => run_cargo_build(&["--workspace"]),
});

fn run_cargo_build(arguments: &[&str]) -> Vec<PathBuf> {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(arguments)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let files = messages.filter_map(|message| message.unwrap()["filenames"].as_array().cloned());
    files.flatten().map(|file| file.as_str().unwrap().into()).collect()
}

fn find_artifact(name: &str) -> &'static Path {
    let file = ARTIFACTS.iter().find(|file| file.ends_with(name));
    file.unwrap_or_else(|| panic!("cargo built no {name}"))
}

pub fn get_host_path() -> &'static Path {
    find_artifact(&format!("mrhost{EXE_SUFFIX}"))
}

pub fn get_library_path(package: &str) -> &'static Path {
    find_artifact(&format!("{DLL_PREFIX}{package}{DLL_SUFFIX}"))
}

/// Builds the `fixtures` library with `panic = "abort"`.
#[cfg(target_os = "linux")]
pub fn build_aborting_fixtures() -> PathBuf {
    let profile = ["profile.aborting.inherits='dev'", "profile.aborting.panic='abort'"];
    let files = run_cargo_build(&[
        "-p",
        "fixtures",
        "--profile=aborting",
        "--config",
        profile[0],
        "--config",
        profile[1],
    ]);
    files.into_iter().find(|file| file.ends_with("libfixtures.so")).unwrap()
}

/// The `rustc` arguments that let a source file use the crates in `crate_names`.
pub fn format_extern_arguments(crate_names: &[&str]) -> Vec<String> {
    // Cargo builds each crate in a directory of its own.
    let directories = BTreeSet::from_iter(ARTIFACTS.iter().filter_map(|file| file.parent()));
    let mut arguments =
        Vec::from_iter(directories.iter().map(|path| format!("-Ldependency={}", path.display())));
    for name in crate_names {
        // The file of a crate from a registry has a hash after its name.
        let library = ARTIFACTS.iter().find(|file| {
            let stem = file.file_stem().unwrap().to_str().unwrap();
            file.extension().is_some_and(|extension| extension == "rlib")
                && stem.split('-').next() == Some(&format!("lib{name}"))
        });
        let library = library.unwrap_or_else(|| panic!("cargo built no crate {name}"));
        arguments.push(format!("--extern={name}={}", library.display()));
    }
    arguments
}
