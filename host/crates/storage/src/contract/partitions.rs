//! The contract tests of partitioned outputs.

use std::thread;

use anyhow::Result;
use mrhost_common::config::keys::{OVERWRITE, OVERWRITE_ALL};

use super::{
    OVERWRITING, assert_fails_with, begin_job_output, create_entries, list_leaves, read_text,
    write_output_file,
};
use crate::commit::{JobFiles, OutputPartitioning, StagedOutput, wait_for_commit};
use crate::files::delete_location;
use crate::journal::Step;
use crate::location::Location;
use crate::names::STAGING_PREFIX;
use crate::temp_directory::LockedTempDirectory;

const OVERWRITING_ALL: &[(&str, &str)] =
    &[(OVERWRITE.name(), "true"), (OVERWRITE_ALL.name(), "true")];

/// A job that writes `format_name`, partitioned by `keys` unless there are none.
fn create_job(keys: &[&str], format_name: &str) -> JobFiles {
    let partitioning = OutputPartitioning {
        keys: keys.iter().map(|&key| key.into()).collect(),
        format_name: format_name.into(),
        extensions: vec![String::new()],
    };
    let partitioning = (!keys.is_empty()).then_some(partitioning);
    JobFiles { extensions: Some(vec![String::new()]), partitioning, ..JobFiles::default() }
}

fn stage_files(
    output: &Location,
    job: JobFiles,
    names: &[&str],
    content: &str,
) -> Result<StagedOutput> {
    let staging = begin_job_output(output.clone(), OVERWRITING, job)?;
    names.iter().try_for_each(|name| write_output_file(&staging, name, content))?;
    Ok(staging)
}

fn write_days(output: &Location, names: &[&str], content: &str) -> Result<()> {
    stage_files(output, create_job(&["d"], "Text"), names, content)?.commit()
}

pub fn a_rerun_replaces_only_its_partitions_and_named_outputs(root: &Location) {
    let write = |names, content| {
        let job = create_job(&["d", "r"], "Text");
        stage_files(&root.join("out"), job, names, content).unwrap().commit().unwrap();
    };
    let old = [
        "d=1/r=a/part-r-00000",
        "d=2/r=a/part-r-00000",
        "d=2/r=b/part-r-00001",
        "log-r-00001",
        "x/a-r-00000",
    ];
    let new = [
        "d=2/r=b/part-r-00000",
        "d=2/r=c/part-r-00000",
        "d=3/r=a/part-r-00000",
        "log-r-00000",
        "x/b-r-00000",
    ];
    write(&old, "old");
    create_entries(root, &["out/d=1/r=a/notes.txt"]);
    write(&new, "new");
    write(&[], "");

    let kept = ["_SUCCESS", "_partitioning", "d=1/r=a/notes.txt", old[0], old[1], old[4]];
    let mut expected = Vec::from_iter(kept.iter().chain(&new).map(|name| format!("out/{name}")));
    expected.sort();
    assert_eq!(list_leaves(root), expected);
    assert_eq!([old[1], new[0]].map(|name| read_text(&root.join("out"), name)), ["old", "new"]);
}

pub fn an_output_with_another_layout_is_replaced_only_as_a_whole(root: &Location) {
    let output = root.join("out");
    write_days(&output, &["d=1/part-r-00000"], "old").unwrap();
    let without_overwrite = begin_job_output(output.clone(), &[], create_job(&["d"], "Text"));
    assert_fails_with(without_overwrite, "already exists");
    for job in [create_job(&["r"], "Text"), create_job(&["d"], "Csv"), create_job(&[], "")] {
        assert_fails_with(stage_files(&output, job, &[], ""), "it holds \"Text by d\"");
    }
    let unknown_job = stage_files(&output, JobFiles::default(), &[], "").unwrap();
    assert_fails_with(unknown_job.commit(), "is not partitioned");
    let staging = begin_job_output(output.clone(), OVERWRITING_ALL, create_job(&[], "")).unwrap();
    write_output_file(&staging, "part-r-00000", "flat").unwrap();
    staging.commit().unwrap();
    assert_fails_with(write_days(&output, &[], ""), "it holds `part-r-00000`");
    assert_eq!(list_leaves(root), ["out/_SUCCESS", "out/part-r-00000"]);
}

pub fn partitions_without_a_description_are_kept_if_a_job_wrote_them(root: &Location) {
    let output = root.join("out");
    create_entries(root, &["out/d=1/part-r-00000"]);
    assert_fails_with(write_days(&output, &["d=2/part-r-00000"], ""), "has no _SUCCESS");
    create_entries(root, &["out/_SUCCESS"]);
    write_days(&output, &["d=2/part-r-00000"], "").unwrap();
    let expected = ["_SUCCESS", "_partitioning", "d=1/part-r-00000", "d=2/part-r-00000"];
    assert_eq!(list_leaves(&output), expected);
}

pub fn a_partition_with_an_input_or_a_users_file_is_not_replaced(root: &Location) {
    let (output, names) =
        (root.join("out"), ["d=1/part-r-00000", "d=2/part-r-00000", "d=3/part-r-00000"]);
    write_days(&output, &names, "old").unwrap();
    create_entries(&output, &["d=3/notes.txt"]);
    let leaves = list_leaves(root);
    let write = |names| {
        let inputs = vec![output.join("d=2/part-r-00000").as_path().into()];
        stage_files(&output, JobFiles { inputs, ..create_job(&["d"], "Text") }, names, "new")?
            .commit()
    };
    assert_fails_with(write(&names[..2]), "holds the input");
    assert_fails_with(write(&names[2..]), "notes.txt");
    assert_eq!(names.map(|name| read_text(&output, name)), ["old"; 3]);
    write(&names[..1]).unwrap();
    assert_eq!((list_leaves(root), read_text(&output, names[0])), (leaves, "new".into()));
}

pub fn concurrent_commits_of_different_partitions_all_succeed(root: &Location) {
    let (output, names) =
        (root.join("out"), [1, 2, 3, 4].map(|day| format!("d={day}/part-r-00000")));
    let stage = |name| stage_files(&output, create_job(&["d"], "Text"), &[name], "a").unwrap();
    let runs = names.each_ref().map(|name| stage(name.as_str()));
    let commit_threads = runs.map(|run| thread::spawn(|| run.commit()));
    commit_threads.into_iter().for_each(|thread| thread.join().unwrap().unwrap());
    assert_eq!(list_leaves(&output)[2..], names);
    assert_eq!(list_leaves(root)[..2], ["out/_SUCCESS", "out/_partitioning"]);
}

pub fn an_interrupted_merge_is_rolled_back_by_a_reader_or_a_writer(root: &Location) {
    let output = root.join("out");
    write_days(&output, &["d=1/part-r-00000"], "old").unwrap();
    let old_leaves = list_leaves(root);
    let steps = [
        Step::Displace("_SUCCESS".into()),
        Step::Displace("d=1".into()),
        Step::Publish("d=1".into()),
        Step::Publish("d=2".into()),
        Step::Publish("_SUCCESS".into()),
    ];
    let interrupt_merge = |step_count| {
        let dead = LockedTempDirectory::create(root, STAGING_PREFIX).unwrap();
        create_entries(dead.location(), &["out/_SUCCESS", "out/d=1/new", "out/d=2/new"]);
        let journal = dead.get_journal(&output).unwrap();
        journal.create().unwrap();
        assert!(journal.try_lock().unwrap());
        journal.record_steps(&steps).unwrap();
        journal.apply_steps(&steps[..step_count]).unwrap();
        dead.abandon()
    };
    for step_count in 0..=steps.len() {
        interrupt_merge(step_count);
        match step_count % 2 {
            0 => wait_for_commit(&output).unwrap(),
            _ => write_days(&output, &[], "").unwrap(),
        }
        assert_eq!(list_leaves(root), old_leaves, "{step_count}");
    }
    delete_location(&interrupt_merge(2)).unwrap();
    assert_fails_with(wait_for_commit(&output), "is incomplete");
    assert_fails_with(write_days(&output, &[], ""), "is incomplete");
}
