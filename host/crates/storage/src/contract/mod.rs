//! The tests that every [`FileSystem`](crate::FileSystem) and its committer must pass.
//!
//! Each takes an empty directory. [`define_contract_tests!`](crate::define_contract_tests) declares
//! all of them for one back end.

#![allow(missing_docs)]

mod partitions;

use std::io::{ErrorKind, Write};
use std::thread;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{MARK_SUCCESS, OVERWRITE};

pub use self::partitions::*;
use crate::commit::{JobFiles, OutputDirectory, OutputPolicy, StagedOutput};
use crate::file_system::{DeleteMode, FileKind, RenameMode};
use crate::files::{delete_location, move_location, read_file, write_file};
use crate::location::Location;
use crate::names::STAGING_PREFIX;
use crate::temp_directory::LockedTempDirectory;
use crate::tree::list_tree;

/// Declares a `#[test]` for each contract test. `$run` gets the test's name and its function, which
/// it calls with an empty directory.
#[doc(hidden)]
#[macro_export]
macro_rules! define_contract_tests {
    ($run:expr) => {
        $crate::define_contract_tests!(
            $run;
            a_file_has_a_status_and_ranged_reads,
            a_listing_is_filtered_and_sorted,
            a_dropped_file_is_aborted,
            a_rename_replaces_only_on_request,
            a_deletion_reports_whether_the_path_existed,
            an_output_appears_only_at_the_commit,
            an_aborted_output_deletes_only_the_parents_that_it_created,
            an_existing_output_is_rejected,
            a_file_name_is_validated_and_created_once,
            exactly_one_of_concurrent_commits_succeeds,
            an_old_output_stays_until_the_new_one_is_committed,
            a_directory_that_appears_during_the_job_is_checked,
            a_deleted_staging_directory_is_never_committed,
            only_abandoned_staging_directories_are_deleted,
            the_next_run_restores_an_interrupted_overwrite,
            a_failed_overwrite_keeps_the_old_output,
            a_rerun_replaces_only_its_partitions_and_named_outputs,
            an_output_with_another_layout_is_replaced_only_as_a_whole,
            partitions_without_a_description_are_kept_if_a_job_wrote_them,
            a_partition_with_an_input_or_a_users_file_is_not_replaced,
            concurrent_commits_of_different_partitions_all_succeed,
            an_interrupted_merge_is_rolled_back_by_a_reader_or_a_writer
        );
    };
    ($run:expr; $($name:ident),+) => {$(
        #[test]
        fn $name() {
            let run: fn(&str, fn(&$crate::Location)) = $run;
            run(stringify!($name), $crate::contract::$name);
        }
    )+};
}

/// Creates each path: a directory if it ends in `/`, or else a file that contains its own path.
fn create_entries(root: &Location, paths: &[&str]) {
    for path in paths {
        match path.strip_suffix('/') {
            Some(directory) => root.join(directory).create_directory().unwrap(),
            None => write_file(&root.join(path), path.as_bytes()).unwrap(),
        }
    }
}

/// Lists every file, and every empty directory with a trailing `/`.
fn list_leaves(root: &Location) -> Vec<String> {
    let tree = list_tree(root).unwrap();
    let leaves = tree.iter().filter(|(path, _)| !tree.keys().any(|key| key.parent() == Some(path)));
    let format_leaf = |(path, kind): (&std::path::PathBuf, _)| {
        let suffix = if kind == &FileKind::Directory { "/" } else { "" };
        path.to_str().unwrap().replace('\\', "/") + suffix
    };
    leaves.map(format_leaf).collect()
}

fn read_text(root: &Location, path: &str) -> String {
    String::from_utf8(read_file(&root.join(path)).unwrap()).unwrap()
}

#[track_caller]
fn assert_fails_with<T>(result: Result<T>, expected: &str) {
    let message = format!("{:#}", result.err().expect("the call should have failed"));
    assert!(message.contains(expected), "{message}");
}

fn begin_output(output: Location, settings: &[(&str, &str)]) -> Result<StagedOutput> {
    begin_job_output(output, settings, JobFiles::default())
}

fn begin_job_output(
    output: Location,
    settings: &[(&str, &str)],
    job: JobFiles,
) -> Result<StagedOutput> {
    let mut config = Configuration::default();
    settings.iter().for_each(|(key, value)| config.set(key, *value));
    let display_path = output.as_path().to_owned();
    let policy = OutputPolicy::for_location(&config, output, display_path, job)?;
    StagedOutput::with_policy(&config, policy)
}

/// Starts an output with the file `part`, which contains `content`.
fn stage_output(output: Location, settings: &[(&str, &str)], content: &str) -> StagedOutput {
    let staging = begin_output(output, settings).unwrap();
    write_output_file(&staging, "part", content).unwrap();
    staging
}

fn write_output_file(staging: &StagedOutput, name: &str, content: &str) -> Result<()> {
    let mut file = staging.create_file(name)?;
    file.write_all(content.as_bytes())?;
    Ok(file.flush()?)
}

const OVERWRITING: &[(&str, &str)] = &[(OVERWRITE.name(), "true")];

pub fn a_file_has_a_status_and_ranged_reads(root: &Location) {
    let (file, file_system) = (root.join("new/file"), root.file_system());
    assert!(file.get_status().unwrap().is_none());
    assert_eq!(file_system.open_file(file.as_path()).err().unwrap().kind(), ErrorKind::NotFound);
    write_file(&file, b"old").unwrap();
    let old_revision = file.get_status().unwrap().unwrap().revision;
    write_file(&file, b"0123456789").unwrap();
    let status = file.get_status().unwrap().unwrap();
    assert_eq!((status.kind, status.revision.len), (FileKind::File, 10));
    assert_ne!(status.revision, old_revision);

    let (mut reader, mut buffer) = (file_system.open_file(file.as_path()).unwrap(), [0; 4]);
    for (offset, expected) in [(3, "3456"), (0, "0123"), (8, "89"), (10, ""), (20, "")] {
        let read_len = reader.fill_at(offset, &mut buffer).unwrap();
        assert_eq!(&buffer[..read_len], expected.as_bytes());
    }
    assert_fails_with(write_file(&root.join("new"), b""), "is a directory");
    assert_eq!(list_leaves(root), ["new/file"]);
}

pub fn a_listing_is_filtered_and_sorted(root: &Location) {
    create_entries(root, &["北", "b/inner", "_a", "skipped"]);
    let entries = root.list_entries(|name| name != "skipped").unwrap().into_iter();
    let entries = entries.map(|(entry, status)| (entry.name().to_owned(), status.unwrap().kind));
    let expected = [("_a", FileKind::File), ("b", FileKind::Directory), ("北", FileKind::File)];
    assert_eq!(Vec::from_iter(entries), expected.map(|(name, kind)| (name.into(), kind)));
    assert_eq!(root.join("absent").list_entries(|_| true).unwrap_err().kind(), ErrorKind::NotFound);
}

pub fn a_dropped_file_is_aborted(root: &Location) {
    let create_file = |name| root.file_system().create_file(root.join(name).as_path());
    create_file("dropped").unwrap().write_all(b"partial").unwrap();
    create_file("closed").unwrap().close().unwrap();
    assert_eq!(create_file("closed").err().unwrap().kind(), ErrorKind::AlreadyExists);
    assert_eq!(create_file("absent/file").err().unwrap().kind(), ErrorKind::NotFound);
    assert_eq!(list_leaves(root), ["closed"]);
}

pub fn a_rename_replaces_only_on_request(root: &Location) {
    create_entries(root, &["a", "b", "full/c", "empty/"]);
    for (source, destination, expected) in [
        ("a", "b", ErrorKind::AlreadyExists),
        ("full", "empty", ErrorKind::AlreadyExists),
        ("absent", "unused", ErrorKind::NotFound),
    ] {
        let result = root.join(source).rename(&root.join(destination), RenameMode::NoReplace);
        assert_eq!(result.unwrap_err().kind(), expected, "{source}");
    }
    root.join("a").rename(&root.join("b"), RenameMode::Replace).unwrap();
    assert_eq!(read_text(root, "b"), "a");
    assert!(move_location(&root.join("absent"), &root.join("unused/name")).is_err());
    move_location(&root.join("full"), &root.join("new/name")).unwrap();
    assert_eq!(list_leaves(root), ["b", "empty/", "new/name/c"]);
}

pub fn a_deletion_reports_whether_the_path_existed(root: &Location) {
    create_entries(root, &["out/deep/a", "file", "kept"]);
    for name in ["out", "file"] {
        assert!(root.join(name).delete(DeleteMode::EmptyDirectory).is_err(), "{name}");
    }
    let results = ["out", "out", "file"].map(|name| delete_location(&root.join(name)).unwrap());
    assert_eq!(results, [true, false, true]);
    assert_eq!(list_leaves(root), ["kept"]);
}

pub fn an_output_appears_only_at_the_commit(root: &Location) {
    let staging = begin_output(root.join("a/b/out"), &[]).unwrap();
    let content = "x".repeat(2 << 20) + "y";
    write_output_file(&staging, "北京/part", &content).unwrap();
    assert!(root.join("a/b/out").get_status().unwrap().is_none());
    staging.commit().unwrap();
    assert!(read_text(root, "a/b/out/北京/part") == content);

    let unmarked = begin_output(root.join("unmarked"), &[(MARK_SUCCESS.name(), "false")]);
    unmarked.unwrap().commit().unwrap();
    assert_eq!(list_leaves(root), ["a/b/out/_SUCCESS", "a/b/out/北京/part", "unmarked/"]);
}

pub fn an_aborted_output_deletes_only_the_parents_that_it_created(root: &Location) {
    create_entries(root, &["old/"]);
    drop(stage_output(root.join("old/new/newer/out"), &[], "a"));
    assert_eq!(list_leaves(root), ["old/"]);

    let aborted = stage_output(root.join("old/new/aborted"), &[], "a");
    let other = stage_output(root.join("old/new/other"), &[], "b");
    drop(aborted);
    other.commit().unwrap();
    assert_eq!(list_leaves(root), ["old/new/other/_SUCCESS", "old/new/other/part"]);
}

pub fn an_existing_output_is_rejected(root: &Location) {
    let staging = stage_output(root.join("empty"), &[], "a");
    create_entries(root, &["empty/", "file"]);
    assert_fails_with(staging.commit(), "already exists");
    for name in ["empty", "file"] {
        assert_fails_with(begin_output(root.join(name), &[]), &format!("{name}` already exists"));
    }
    assert_fails_with(begin_output(root.join("file/out"), &[]), "cannot create");
    assert_eq!(list_leaves(root), ["empty/", "file"]);
}

pub fn a_file_name_is_validated_and_created_once(root: &Location) {
    let staging = stage_output(root.join("out"), &[], "a");
    assert_fails_with(staging.create_file("part"), "output file");
    assert_fails_with(staging.create_file("part/inner"), "part/inner");
    assert_fails_with(staging.create_file("../a"), "`../a` cannot be");
}

pub fn exactly_one_of_concurrent_commits_succeeds(root: &Location) {
    let runs = ["0", "1", "2", "3"].map(|content| stage_output(root.join("out"), &[], content));
    let commit_threads = runs.map(|run| thread::spawn(|| run.commit()));
    let mut results = Vec::from(commit_threads.map(|thread| thread.join().unwrap()));
    results.remove(read_text(root, "out/part").parse().unwrap()).unwrap();
    results.into_iter().for_each(|result| assert_fails_with(result, "already exists"));
    assert_eq!(list_leaves(root), ["out/_SUCCESS", "out/part"]);
}

pub fn an_old_output_stays_until_the_new_one_is_committed(root: &Location) {
    create_entries(root, &["out/_SUCCESS", "out/old-r-00000"]);
    drop(stage_output(root.join("out"), OVERWRITING, "new"));
    assert_eq!(list_leaves(root), ["out/_SUCCESS", "out/old-r-00000"]);
    stage_output(root.join("out"), OVERWRITING, "new").commit().unwrap();
    assert_eq!(list_leaves(root), ["out/_SUCCESS", "out/part"]);
}

pub fn a_directory_that_appears_during_the_job_is_checked(root: &Location) {
    let staging = stage_output(root.join("out"), OVERWRITING, "new");
    create_entries(root, &["out/1.tex"]);
    assert_fails_with(staging.commit(), "not a job's output");
    assert_eq!(list_leaves(root), ["out/1.tex"]);
}

pub fn a_deleted_staging_directory_is_never_committed(root: &Location) {
    let staging = stage_output(root.join("out"), &[], "a");
    staging.temp_directory().unwrap().location().delete(DeleteMode::Recursive).unwrap();
    assert!(write_output_file(&staging, "day/part", "b").is_err());
    assert!(staging.commit().is_err());
    assert_eq!(list_leaves(root), [""; 0]);
}

pub fn only_abandoned_staging_directories_are_deleted(root: &Location) {
    let unrelated = [".mrhost-staging-file", ".mrhost-staging-unlocked/notes", "other/mrhost.lock"];
    create_entries(root, &unrelated);
    let live = stage_output(root.join("live"), &[], "a");
    let dead = LockedTempDirectory::create(root, STAGING_PREFIX).unwrap();
    create_entries(dead.location(), &["out/part"]);
    let dead_root = dead.abandon();
    create_entries(root, &[".mrhost-staging-empty/"]);

    drop(begin_output(root.join("next"), &[]).unwrap());
    assert!(dead_root.get_status().unwrap().is_none());
    live.commit().unwrap();
    let expected = [unrelated[0], unrelated[1], "live/_SUCCESS", "live/part", unrelated[2]];
    assert_eq!(list_leaves(root), expected);
}

pub fn the_next_run_restores_an_interrupted_overwrite(root: &Location) {
    for (has_second_rename, expected) in [(false, "out/old"), (true, "out/new")] {
        let output = root.join("out");
        create_entries(root, &["out/old"]);
        let dead = LockedTempDirectory::create(root, STAGING_PREFIX).unwrap();
        create_entries(dead.location(), &["out/new"]);
        dead.move_to_backup(&output).unwrap();
        if has_second_rename {
            dead.location().join("out").rename(&output, RenameMode::NoReplace).unwrap();
        }
        dead.abandon();

        assert_fails_with(begin_output(output.clone(), &[]), "already exists");
        assert_eq!(list_leaves(root), [expected]);
        delete_location(&output).unwrap();
    }
}

pub fn a_failed_overwrite_keeps_the_old_output(root: &Location) {
    let output = root.join("out");
    create_entries(root, &["out/old"]);
    for is_path_taken in [false, true] {
        let staging = LockedTempDirectory::create(root, STAGING_PREFIX).unwrap();
        staging.move_to_backup(&output).unwrap();
        if is_path_taken {
            create_entries(root, &["out/other"]);
        }
        let message = staging.roll_back(&output, ErrorKind::Other.into()).to_string();
        drop(staging);

        let leaves = list_leaves(root);
        let old_directory = leaves.iter().find_map(|leaf| leaf.strip_suffix("/old")).unwrap();
        assert_eq!(old_directory != "out", is_path_taken, "{leaves:?}");
        assert!(!is_path_taken || message.contains(old_directory), "{message}");
    }
}
