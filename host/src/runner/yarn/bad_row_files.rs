//! Bad rows, which are transferred as files that are committed with the map tasks' output. Hadoop
//! commits one attempt of each task, so each row arrives once.

use std::io::BufReader;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_engine::BadRows;
use mrhost_engine::task_runner::BadRowImporter;
use mrhost_storage::{self as storage, Location, RemoteFiles};

/// Hidden, so that no output of a job can have this name.
const BAD_ROWS_DIRECTORY: &str = "_mrhost-bad-rows";

pub(super) fn write_bad_rows(
    files: &dyn RemoteFiles,
    split_index: usize,
    rows: &BadRows,
) -> Result<()> {
    let mut file = files.create(&format!("{BAD_ROWS_DIRECTORY}/{split_index}"))?;
    rows.write_to(&mut file)?;
    Ok(file.close()?)
}

/// Imports and deletes the files in `staged_output`. Fails if their rows exceed the job's limit.
pub(super) fn collect_bad_rows(
    config: &Configuration,
    staged_output: &Location,
    importer: &BadRowImporter,
) -> Result<()> {
    let directory = staged_output.child(BAD_ROWS_DIRECTORY.as_ref())?;
    if !storage::exists(config, &directory.to_uri())? {
        return Ok(());
    }
    let parse_index = |entry: storage::Entry| entry.path.file_name()?.to_str()?.parse().ok();
    let entries = storage::list(config, &directory.to_uri())?;
    let mut split_indexes: Vec<usize> = entries.into_iter().filter_map(parse_index).collect();
    split_indexes.sort_unstable();
    for split_index in split_indexes {
        let stream =
            storage::open(config, &directory.child(split_index.to_string().as_ref())?.to_uri())?;
        importer.import_rows(split_index, &mut BufReader::with_capacity(64 << 10, stream))?;
    }
    storage::delete(config, &directory.to_uri()).map(drop)
}
