//! Submits and monitors a job through the user's `hadoop` command. The peer is `Client.java`.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, anyhow};
use mrhost_common::config::keys::{NODE_HOST, NODE_LIBRARY};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::redaction::mask_external_text;
use mrhost_common::worker_state::{EntryKind, StateEntry};
use mrhost_storage::Location;

use super::descriptor::SplitDescriptor;
use super::local_resources::LocalResources;
use super::platform::{self, HADOOP_LAUNCHER};
use super::wire::WriteWireExt;
use crate::report::ClusterProgress;

/// How many lines of Hadoop's own output are kept, in case it exits without an error event.
const MAX_OUTPUT_LINE_COUNT: usize = 20;
/// A large job may have thousands of distinct failure messages, if each names a record.
const MAX_LOGGED_RETRY_COUNT: usize = 10;

/// The adapter's input.
pub(super) struct Submission<'a> {
    pub properties: BTreeMap<String, String>,
    pub local_resources: &'a LocalResources,
    /// The directory into which the tasks' files are committed.
    pub staged_output: &'a Location,
    /// The directories that the adapter removes if this process dies.
    pub cleanup_directories: Vec<&'a Location>,
    /// The maximum input bytes for one container. The default depends on the cluster's size.
    pub bundle_size: Option<u64>,
    pub splits: Vec<SplitDescriptor>,
}

impl Submission<'_> {
    fn encode(&self) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        buffer.write_int(self.properties.len())?;
        for (key, value) in &self.properties {
            buffer.write_sized(key)?.write_sized(value)?;
        }
        buffer.write_int(self.local_resources.files.len())?;
        for (file, name) in &self.local_resources.files {
            buffer.write_sized(to_utf8(&file.to_uri())?)?.write_sized(name)?;
        }
        buffer.write_sized(to_utf8(
            &Location::local(self.local_resources.adapter_path()).to_uri(),
        )?)?;
        buffer
            .write_sized(to_utf8(&self.staged_output.to_uri())?)?
            .write_int(self.cleanup_directories.len())?;
        for directory in &self.cleanup_directories {
            buffer.write_sized(to_utf8(&directory.to_uri())?)?;
        }
        let bundle_size = self.bundle_size.map_or(0, |size| size.clamp(1, i64::MAX as u64));
        buffer.write_long(bundle_size)?.write_int(self.splits.len())?;
        for split in &self.splits {
            let (start, len) = (split.range.start, split.range.end - split.range.start);
            buffer
                .write_sized(to_utf8(split.to_uri().as_ref())?)?
                .write_long(start)?
                .write_long(len)?;
            buffer.write_sized(postcard::to_vec(split)?)?;
        }
        Ok(buffer)
    }
}

fn to_utf8(uri: &OsStr) -> Result<&str> {
    uri.to_str().with_context(|| format!("Hadoop cannot use {}: it is not UTF-8", quote_path(uri)))
}

/// Finds the launcher under `HADOOP_HOME`, whose site files are the ones read, or else on the
/// `PATH`.
pub(super) fn find_hadoop() -> Result<PathBuf> {
    let home = env::var_os("HADOOP_HOME").filter(|home| !home.is_empty());
    let home_launcher =
        home.and_then(|home| which::which(Path::new(&home).join("bin").join(HADOOP_LAUNCHER)).ok());
    home_launcher.or_else(|| which::which(HADOOP_LAUNCHER).ok()).context(
        "running on yarn needs a Hadoop client: put `hadoop` on the PATH or set HADOOP_HOME, \
         or pass `-jt local` to run on this machine",
    )
}

/// Blocks until the job has finished. If this process exits first, the adapter kills the job.
pub(super) fn run_job(hadoop: &Path, submission: &Submission) -> Result<()> {
    let encoded_submission = submission.encode()?;
    let (output, writer) = io::pipe()?;
    let mut command = Command::new(hadoop);
    command.arg("jar").arg(submission.local_resources.adapter_path());
    command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
    platform::detach_child(&mut command);
    let mut adapter =
        command.spawn().with_context(|| format!("cannot run {}", quote_path(hadoop)))?;
    drop(command);
    let _cleanup_entry = StateEntry::from_text(EntryKind::CleanupProcessId, adapter.id());
    let mut liveness_pipe = adapter.stdin.take().context("the adapter has no stdin")?;

    let mut parser = AdapterOutputParser::default();
    thread::scope(|scope| {
        // If the write fails, the adapter's output reports the cause.
        scope.spawn(|| liveness_pipe.write_all(&encoded_submission));
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            parser.parse_line(String::from_utf8_lossy(&line).trim_end());
        }
    });
    let status = adapter.wait()?;
    if status.success() {
        return Ok(());
    }
    Err(anyhow!(parser.task_failure.or(parser.error).unwrap_or_else(|| {
        let output = Vec::from(parser.other_lines).join("\n");
        format!("{} failed ({status}):\n{output}", quote_path(hadoop))
    })))
}

/// Parses the adapter's event lines, and keeps the tail of its other output.
#[derive(Default)]
struct AdapterOutputParser {
    /// The error of a task's last attempt.
    task_failure: Option<String>,
    error: Option<String>,
    logged_retry_reasons: HashSet<String>,
    other_lines: VecDeque<String>,
    progress: ClusterProgress,
}

impl AdapterOutputParser {
    fn parse_line(&mut self, line: &str) {
        match Vec::from_iter(line.splitn(4, '\t'))[..] {
            ["mrhost", "status", status] => log::info!("  {}", format_hadoop_message(status)),
            ["mrhost", "progress", map, ref reduce @ ..] if let Ok(map) = map.parse() => {
                self.progress.show_percentages(map, reduce.concat().parse().ok());
            }
            ["mrhost", "retried", attempt, reason] => {
                let reason = format_hadoop_message(reason);
                if self.logged_retry_reasons.len() < MAX_LOGGED_RETRY_COUNT
                    && self.logged_retry_reasons.insert(reason.clone())
                {
                    log::info!("  {attempt} failed, and will be retried: {reason}");
                }
            }
            ["mrhost", "failed", attempt, reason] => {
                self.task_failure
                    .get_or_insert(format!("{attempt}: {}", format_hadoop_message(reason)));
            }
            ["mrhost", "error", ref fields @ ..] => {
                self.error = Some(format_hadoop_message(&fields.join("\t")))
            }
            [""] => {}
            _ => {
                let line = mask_external_text(line);
                log::debug!("{line}");
                self.other_lines.push_back(line);
                if self.other_lines.len() > MAX_OUTPUT_LINE_COUNT {
                    self.other_lines.pop_front();
                }
            }
        }
    }
}

/// Removes stack traces from Hadoop's `text`, and appends a remedy if one is known.
fn format_hadoop_message(text: &str) -> String {
    let is_stack_frame = |line: &&str| line.starts_with("\tat ") || line.starts_with("\t... ");
    let lines = text.trim_start_matches("Error: ").split('\0');
    let lines = lines.filter(|line| !is_stack_frame(line) && !line.trim().is_empty());
    let mut text = Vec::from_iter(lines.map(str::trim_end)).join("\n");
    if text.contains("version `GLIBC_") {
        text += &format!(
            "\nThe node's glibc is older than that; \
             name builds for it in {NODE_HOST} and {NODE_LIBRARY}"
        );
    }
    text
}
