//! `mrhost task`, which runs in a container as a child process of Hadoop's JVM.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, path, thread};

use anyhow::{Context, Result};
use mrhost_common::config::keys::{MEMORY, TEMP_DIRECTORY, THREAD_COUNT};
use mrhost_common::redaction;
use mrhost_common::worker_state::{EntryKind, StateEntry};
use mrhost_engine::task_runner::TaskRunner;
use mrhost_engine::{JobContext, Settings};
use mrhost_storage::{self as storage, Location, RemoteDirectory, SideFiles};

use super::bad_row_files::write_bad_rows;
use super::counter_files::ContainerCounters;
use super::descriptor::{JobDescriptor, SplitDescriptor};
use super::jvm::{Assignment, Jvm, JvmShuffleWriter};
use super::local_resources::{DESCRIPTOR_FILE, LIBRARY_FILE};
use crate::loader::{Environment, Library};
use crate::runner::outputs::OutputFormats;
use crate::runner::prepare::PreparedJob;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// Runs the task that the JVM on stdin and stdout assigns, with the files in the current directory.
pub fn run_task() -> Result<()> {
    let _job_entry = StateEntry::from_text(EntryKind::Job, "its process");
    let descriptor = fs::read(DESCRIPTOR_FILE).context("this command is for YARN's containers")?;
    let descriptor = JobDescriptor::decode(&descriptor)?;
    let (jvm, assignment) = Jvm::connect()?;
    let environment = build_environment(&descriptor, &assignment)?;
    let settings = &Settings::new(&environment.config)?;
    let job_context = Arc::new(JobContext::new(settings));
    let library = Library::load(&path::absolute(LIBRARY_FILE)?)?;
    let prepared =
        PreparedJob::new(&library, &descriptor.spec, environment, &job_context.executor)?;
    let PreparedJob { environment, job, output_types, .. } = &prepared;

    spawn_heartbeat(jvm.clone(), Arc::clone(&job_context))?;
    let scratch_root = storage::get_scratch_root(&environment.config)?;
    let directory = RemoteDirectory::new(Arc::new(jvm.clone()), scratch_root);
    let mut container_counters = ContainerCounters::default();
    let formats = OutputFormats::new(&prepared.create_resolver(), &job_context)?;
    formats.write_output(output_types.clone(), &directory, |output| {
        let runner = TaskRunner { job, output, settings, job_context: &job_context };
        if assignment.is_reduce {
            container_counters.add(
                1,
                runner.run_reduce_task(assignment.task_index as u32, &mut jvm.open_input())?,
            );
            return Ok(());
        }
        for split in read_splits(&jvm)? {
            let file = split.to_input_file(Arc::new(jvm.clone()));
            let mut shuffle_writer = JvmShuffleWriter::new(&jvm, split.split_index);
            container_counters.add(
                1,
                runner.run_map_task(
                    split.to_map_task(&file),
                    &descriptor.range_boundaries,
                    &mut shuffle_writer,
                )?,
            );
            shuffle_writer.flush()?;
            if let Some(rows) = job_context.take_bad_rows() {
                write_bad_rows(&jvm, split.split_index, &rows)?;
            }
        }
        Ok(())
    })?;
    directory.finish()?;
    if assignment.is_reduce || job.shuffle.is_none() {
        container_counters.write(&jvm, assignment.task_index)?;
    }
    Ok(jvm.finish(&assignment, &container_counters.counters)?)
}

/// Applies the container's limits to the job's configuration, and registers its side files.
fn build_environment(descriptor: &JobDescriptor, assignment: &Assignment) -> Result<Environment> {
    let mut config = descriptor.to_configuration();
    descriptor.secrets.iter().for_each(|secret| redaction::register(secret));
    let memory = config.get_value(MEMORY)?.unwrap_or(u64::MAX).min(assignment.memory_bytes);
    let thread_count = config.get_value(THREAD_COUNT)?.unwrap_or(assignment.core_count);
    config.set(MEMORY, memory.to_string());
    config.set(THREAD_COUNT, thread_count.to_string());
    config.set(TEMP_DIRECTORY, ".");
    let mut side_files = SideFiles::default();
    for side_file in &descriptor.side_files {
        let source = Location::local(path::absolute(&side_file.localized_name)?);
        side_files.add(&config, side_file.name.clone(), source, side_file.is_archive)?;
    }
    Ok(Environment::with_side_files(config, side_files))
}

fn read_splits(jvm: &Jvm) -> Result<Vec<SplitDescriptor>> {
    let (mut bytes, mut splits) = (Vec::new(), Vec::new());
    jvm.open_input().read_to_end(&mut bytes)?;
    let mut remaining = bytes.as_slice();
    while !remaining.is_empty() {
        let split;
        (split, remaining) = postcard::take_from_bytes(remaining)?;
        splits.push(split);
    }
    Ok(splits)
}

/// Prevents `mapreduce.task.timeout` from killing a task that makes progress without any I/O.
fn spawn_heartbeat(jvm: Jvm, job_context: Arc<JobContext>) -> Result<()> {
    thread::Builder::new().spawn(move || {
        while !job_context.cancellation.take_heartbeat() || jvm.send_heartbeat().is_ok() {
            thread::sleep(HEARTBEAT_INTERVAL);
        }
    })?;
    Ok(())
}
