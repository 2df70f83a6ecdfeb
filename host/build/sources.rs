//! Embeds the sources that a job's package is built with.
//!
//! `src/cli/vendor.rs` describes where the sources go.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, table, value};
use twox_hash::XxHash3_64;
use walkdir::WalkDir;

/// File contents by their `/`-separated paths relative to the workspace's root.
type Files = BTreeMap<String, Vec<u8>>;

const SDK_PATHS: [&str; 3] = ["Cargo.toml", "LICENSE", "plugin-api"];
const HOST_PATHS: [&str; 4] =
    ["host/Cargo.toml", "host/adapter/adapter.jar", "host/crates", "host/src"];
/// All other host crates depend on this one, so its build script runs before any is compiled.
const LOWEST_HOST_CRATE: &str = "host/crates/common";

pub fn write_embedded_sources() -> Result<()> {
    // A package from a registry has no workspace around it.
    let sources = match Path::new("../plugin-api").is_dir() {
        true => format!("Some({})", format_embedded_sources()?),
        false => "None".to_owned(),
    };
    let out_directory = env::var_os("OUT_DIR").context("OUT_DIR is not set")?;
    Ok(fs::write(Path::new(&out_directory).join("embedded_sources.rs"), sources)?)
}

/// An `EmbeddedSources` as a Rust expression.
fn format_embedded_sources() -> Result<String> {
    let mut host_files = read_files(&HOST_PATHS)?;
    let manifests = Files::from_iter(host_files.extract_if(.., |path, _| path.ends_with(".toml")));
    let host_table = format_file_table(&host_files)?;
    let link_name = format!("host-{:016x}", XxHash3_64::oneshot(host_table.as_bytes()));

    let mut vendor_files = read_files(&SDK_PATHS)?;
    vendor_files.retain(|path, _| !path.starts_with("plugin-api/include/"));
    remove_unit_tests(&mut vendor_files)?;
    remove_absent_members(vendor_files.get_mut("Cargo.toml").context("expected Cargo.toml")?)?;
    for (path, contents) in manifests {
        let manifest = redirect_manifest(&path, str::from_utf8(&contents)?, &link_name)?;
        vendor_files.insert(path, manifest.into());
    }
    let check_script = include_str!("../templates/rust/check_host_link.rs");
    vendor_files.extend([
        ("check_host_link.rs".into(), check_script.replace("LINK_NAME", &link_name).into()),
        (".gitignore".into(), b"/host-*\n".into()),
    ]);
    let vendor_table = format_file_table(&vendor_files)?;
    let lock_table = format_file_table(&read_files(&["Cargo.lock"])?)?;
    Ok(format!(
        "EmbeddedSources {{ link_name: {link_name:?}, host_files: {host_table}, \
         vendor_files: {vendor_table}, initial_files: {lock_table} }}"
    ))
}

/// Removes the modules' declarations too, because `cargo fmt --all` looks for their files.
fn remove_unit_tests(files: &mut Files) -> Result<()> {
    files.retain(|path, _| !path.ends_with("/tests.rs") && !path.contains("/tests/"));
    for contents in files.values_mut() {
        *contents = str::from_utf8(contents)?.replace("#[cfg(test)]\nmod tests;\n", "").into();
    }
    Ok(())
}

/// `cargo fmt --all` reads every member of the workspace that `manifest` declares.
fn remove_absent_members(manifest: &mut Vec<u8>) -> Result<()> {
    let mut document: DocumentMut = str::from_utf8(manifest)?.parse()?;
    let members = document["workspace"]["members"].as_array_mut().context("expected members")?;
    members.retain(|member| {
        member
            .as_str()
            .is_some_and(|path| path.starts_with("host") || path.starts_with("plugin-api"))
    });
    *manifest = document.to_string().into();
    Ok(())
}

/// Makes the manifest at `path` build only its library, from the sources behind `link_name`.
fn redirect_manifest(path: &str, text: &str, link_name: &str) -> Result<String> {
    let (crate_directory, _) = path.rsplit_once('/').context("expected a manifest under host/")?;
    let vendor_directory = "../".repeat(crate_directory.split('/').count());
    let mut manifest: DocumentMut = text.parse()?;
    manifest.entry("lib").or_insert_with(table)["path"] =
        value(format!("{vendor_directory}{link_name}/{crate_directory}/src/lib.rs"));
    if crate_directory == LOWEST_HOST_CRATE {
        manifest["package"]["build"] = value(format!("{vendor_directory}check_host_link.rs"));
    }
    manifest.remove("bin");
    // The feature `cli` needs this build script, which the package does not get.
    if let Some(features) = manifest.get_mut("features").and_then(|all| all.get_mut("default"))
        && let Some(features) = features.as_array_mut()
    {
        features.retain(|feature| feature.as_str() != Some("cli"));
    }
    Ok(manifest.to_string())
}

fn read_files(paths: &[&str]) -> Result<Files> {
    let mut files = Files::new();
    for path in paths {
        println!("cargo::rerun-if-changed=../{path}");
        for entry in WalkDir::new(Path::new("..").join(path)) {
            let entry = entry?;
            if entry.file_type().is_file() {
                let name = entry.path().strip_prefix("..")?.to_string_lossy().replace('\\', "/");
                files.insert(name, fs::read(entry.path())?);
            }
        }
    }
    Ok(files)
}

/// A `&[(&str, &[u8])]` as a Rust expression.
fn format_file_table(files: &Files) -> Result<String> {
    let mut rows = String::new();
    for (path, contents) in files {
        writeln!(rows, "({path:?}, b\"{}\"),", contents.escape_ascii())?;
    }
    Ok(format!("&[\n{rows}]"))
}
