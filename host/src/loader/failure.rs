//! Converts a callback's failure to an error.

use std::fmt;

use anyhow::Error;
use mrhost_abi as abi;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::redaction::mask_external_text;

use super::PluginStage;
use super::ffi::Call;

/// The stage, task, record and cause of a failure.
#[derive(Debug)]
struct Failure {
    stage: String,
    task: Option<String>,
    record: Option<String>,
    cause: String,
}

/// Builds the error for a failed `call` of `stage`. If the call has no stream, `locate` describes
/// the record index that the library reported, which may be [`abi::NO_RECORD`].
#[cold]
pub(super) fn build_stage_error(
    stage: &PluginStage,
    call: Call,
    locate: impl FnOnce(usize) -> Option<String>,
) -> Error {
    let task = call.stream.as_ref().and_then(|stream| stream.task);
    // A combiner receives a partition index as its task index, but runs in no reduce task.
    let task = task.filter(|_| stage.role() != abi::COMBINER);
    let file = task.and_then(|task| task.input_file).map(quote_path);
    if let Some(mut error) = call.host_error {
        // The failure of a combiner, partitioner, comparator or output format belongs to this task.
        if let (Some(Failure { task: unknown @ None, .. }), Some(task)) =
            (error.downcast_mut(), task)
        {
            *unknown =
                Some(file.map_or(task.to_string(), |file| format!("{task}, reading {file}")));
        }
        return error;
    }
    let (cause, index) =
        call.failure.unwrap_or(("it reported no error message".into(), abi::NO_RECORD));
    let cause = mask_external_text(cause);
    let record = match &call.stream {
        Some(_) if index == abi::NO_RECORD => None,
        Some(stream) => stream.source.locate(index),
        None => locate(index),
    };
    let task = task.map(|task| task.to_string());
    Failure { stage: stage.to_string(), task, record: record.or(file), cause }.into()
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} failed", self.stage)?;
        self.task.iter().try_for_each(|task| write!(f, " in {task}"))?;
        self.record.iter().try_for_each(|record| write!(f, ", on {record}"))?;
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Failure {}
