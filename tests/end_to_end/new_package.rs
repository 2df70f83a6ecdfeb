//! The files that `mrhost new` and `mrhost vendor` write. `tests/packaging` builds such a package.

use std::fs;
use std::path::{Path, PathBuf};

use crate::artifacts;
use crate::sandbox::{CommandResult, Sandbox};

const CACHE_DIRECTORY: &str = r"缓存 a\b";

fn run_with_cache(sandbox: &Sandbox, cache_directory: &str, arguments: &[&str]) -> CommandResult {
    let mut command = sandbox.create_command(artifacts::get_host_path());
    command.args(arguments).env("XDG_CACHE_HOME", sandbox.resolve_path(cache_directory));
    sandbox.run_command(&mut command)
}

fn create_package() -> Sandbox {
    let sandbox = Sandbox::with_files(&[]);
    run_with_cache(&sandbox, CACHE_DIRECTORY, &["new", "job"]).assert_success();
    sandbox
}

/// The path of the only link to the host's sources in the package `job`.
fn find_link(sandbox: &Sandbox) -> PathBuf {
    let mut names = sandbox.list_directory("job/vendor");
    names.retain(|name| name.starts_with("host-"));
    assert_eq!(names.len(), 1, "{names:?}");
    sandbox.resolve_path("job/vendor").join(&names[0])
}

/// The regular files under `directory`. Links are not followed.
fn list_files(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap().map(Result::unwrap);
    let files = entries.flat_map(|entry| match entry.file_type().unwrap() {
        file_type if file_type.is_dir() => list_files(&entry.path()),
        file_type => Vec::from_iter(file_type.is_file().then(|| entry.path())),
    });
    files.collect()
}

#[test]
fn a_new_package_holds_the_sdk_and_no_source_of_the_host() {
    let sandbox = create_package();
    let mut sources = list_files(&sandbox.resolve_path("job"));
    sources.retain(|path| path.extension().is_some_and(|suffix| suffix == "rs" || suffix == "h"));
    let count_lines = |path| fs::read_to_string(path).unwrap().lines().count();
    let line_count: usize = sources.iter().map(count_lines).sum();
    assert!((1000..8000).contains(&line_count), "{line_count} lines");
    let has_unit_tests = |path| fs::read_to_string(path).unwrap().contains("mod tests;");
    assert!(!sources.iter().any(|path| path.ends_with("tests.rs") || has_unit_tests(path)));
    let host_directory = sandbox.resolve_path("job/vendor/host");
    assert!(!sources.iter().any(|path| path.starts_with(&host_directory)), "{sources:?}");

    let link = find_link(&sandbox);
    assert!(fs::read_link(&link).unwrap().starts_with(sandbox.resolve_path(CACHE_DIRECTORY)));
    assert!(link.join("host/src/lib.rs").is_file());
}

#[test]
fn vendor_links_a_clone_to_its_own_users_cache_and_changes_no_file() {
    let sandbox = create_package();
    let read_package = || {
        let mut paths = list_files(&sandbox.resolve_path("job"));
        paths.sort();
        Vec::from_iter(paths.into_iter().map(|path| (fs::read(&path).unwrap(), path)))
    };
    let expected_files = read_package();
    fs::remove_file(find_link(&sandbox)).unwrap();
    run_with_cache(&sandbox, "other cache", &["vendor", "job"]).assert_success();
    let link = find_link(&sandbox);
    assert!(fs::read_link(&link).unwrap().starts_with(sandbox.resolve_path("other cache")));
    assert!(link.join("host/src/lib.rs").is_file());
    assert!(read_package() == expected_files);
}

#[test]
fn vendor_repairs_the_cache() {
    let sandbox = create_package();
    let paths = ["host/src/lib.rs", "host/src/main.rs"].map(|name| find_link(&sandbox).join(name));
    let read_sources = || paths.each_ref().map(|path| fs::read_to_string(path).unwrap());
    let expected_sources = read_sources();
    fs::write(&paths[0], "edited").unwrap();
    fs::remove_file(&paths[1]).unwrap();
    run_with_cache(&sandbox, CACHE_DIRECTORY, &["vendor", "job"]).assert_success();
    assert_eq!(read_sources(), expected_sources);
}

#[test]
fn vendor_replaces_another_version_and_keeps_the_users_own_files() {
    let sandbox = create_package();
    let stale_files = ["plugin-api/src/old.rs", "host/src/lib.rs", "host-0123456789abcdef/a"];
    for name in stale_files.iter().chain(&["host-tools/a"]) {
        sandbox.write_file(&format!("job/vendor/{name}"), "contents");
    }
    run_with_cache(&sandbox, CACHE_DIRECTORY, &["vendor", "job"]).assert_success();
    for name in stale_files {
        assert!(!sandbox.resolve_path("job/vendor").join(name).exists(), "{name}");
    }
    assert_eq!(sandbox.read_file("job/vendor/host-tools/a"), "contents");
}

#[test]
fn vendor_rejects_a_directory_that_has_no_vendored_sdk() {
    let sandbox = Sandbox::with_files(&[("vendor/host/a", "contents")]);
    run_with_cache(&sandbox, CACHE_DIRECTORY, &["vendor"]).assert_fails_with(&["holds no SDK"]);
    assert_eq!(sandbox.read_file("vendor/host/a"), "contents");
}

#[test]
fn new_warns_if_the_cache_cannot_be_written() {
    let sandbox = Sandbox::with_files(&[("file", "")]);
    let result = run_with_cache(&sandbox, "file", &["new", "job"]);
    assert!(result.assert_success().stderr.contains("`mrhost vendor`"), "{}", result.stderr);
    assert!(sandbox.resolve_path("job/vendor/plugin-api/src/lib.rs").is_file());
}
