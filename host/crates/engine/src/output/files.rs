//! The open files of one task.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use mrhost_formats::PartWriter;

use super::{Output, OutputTarget};
use crate::Engine;
use crate::spool::{Spiller, Spool};

/// Smaller chunks are buffered, since a task may spread its records over thousands of files.
const MIN_WRITE_BYTES: usize = 64 << 10;
/// The limit on the buffers of all files of a task.
const MAX_BUFFERED_BYTES: usize = 8 << 20;
/// A writer may hold a block or a row group, so the files of further partitions are deferred.
const MAX_PARTITION_WRITER_COUNT: usize = 4;

/// A task's files, by their outputs' names.
pub(super) struct TaskFiles<'a> {
    open_files: HashMap<&'a str, BufferedFile<'a>>,
    buffered_bytes: usize,
    destinations: Destinations<'a>,
}

struct BufferedFile<'a> {
    target: &'a OutputTarget,
    /// A partition's file is created once it has enough data, so that a job with too many
    /// partitions fails before it has created thousands of directories.
    writer: Option<Box<dyn PartWriter>>,
    /// The positions in the spool of a deferred file's chunks.
    chunk_positions: Vec<u64>,
    buffer: Vec<u8>,
}

/// Sends chunks to their files' writers, or defers them until the task ends.
struct Destinations<'a> {
    output: &'a Output<'a>,
    /// Such as `-r-00003`.
    suffix: String,
    partition_writer_count: usize,
    spool: Spool,
    spiller: Spiller<'a>,
}

impl<'a> TaskFiles<'a> {
    pub fn new(engine: Engine<'a>, output: &'a Output, suffix: String) -> Self {
        let destinations = Destinations {
            output,
            suffix,
            partition_writer_count: 0,
            spool: Spool::new(&engine.job_context.memory_pool, 0),
            spiller: Spiller::new(&engine.settings.scratch_directory),
        };
        Self { open_files: HashMap::new(), buffered_bytes: 0, destinations }
    }

    /// Appends to the target's file, which is created even if the chunk is empty.
    pub fn write(&mut self, target: &'a OutputTarget, chunk: &[u8]) -> Result<()> {
        self.destinations.output.measure_writing_time(|| self.append(target, chunk))
    }

    fn append(&mut self, target: &'a OutputTarget, chunk: &[u8]) -> Result<()> {
        if target.format.extension().is_none() {
            return Ok(());
        }
        let destinations = &mut self.destinations;
        let file = match self.open_files.entry(&target.name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(BufferedFile {
                target,
                writer: (!target.is_partition)
                    .then(|| destinations.create_writer(target))
                    .transpose()?,
                chunk_positions: Vec::new(),
                buffer: Vec::new(),
            }),
        };
        if chunk.len() >= MIN_WRITE_BYTES {
            self.buffered_bytes -= file.buffer.len();
            destinations.flush_buffer(file)?;
            return destinations.write_chunk(file, chunk);
        }
        file.buffer.extend_from_slice(chunk);
        self.buffered_bytes += chunk.len();
        if self.buffered_bytes > MAX_BUFFERED_BYTES {
            self.buffered_bytes = 0;
            self.open_files.values_mut().try_for_each(|file| destinations.flush_buffer(file))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let (mut files, destinations) = (self.open_files.into_values(), self.destinations);
        destinations
            .output
            .measure_writing_time(|| files.try_for_each(|file| destinations.finish_file(file)))
    }
}

impl Destinations<'_> {
    fn create_writer(&self, target: &OutputTarget) -> Result<Box<dyn PartWriter>> {
        let extension = target.format.extension().unwrap_or_default();
        let name = format!("{}{}{extension}", target.name, self.suffix);
        target.format.create_writer(self.output.directory.create_file(&name)?)
    }

    fn flush_buffer(&mut self, file: &mut BufferedFile) -> Result<()> {
        let buffer = std::mem::take(&mut file.buffer);
        if buffer.is_empty() { Ok(()) } else { self.write_chunk(file, &buffer) }
    }

    fn write_chunk(&mut self, file: &mut BufferedFile, chunk: &[u8]) -> Result<()> {
        if let Some(writer) = &mut file.writer {
            return writer.write(chunk);
        }
        if file.target.format.has_buffering_writer()
            && self.partition_writer_count >= MAX_PARTITION_WRITER_COUNT
        {
            file.chunk_positions.push(self.spool.end());
            return self.spool.append(chunk, &mut self.spiller);
        }
        self.partition_writer_count += 1;
        file.writer.insert(self.create_writer(file.target)?).write(chunk)
    }

    fn finish_file(&self, file: BufferedFile) -> Result<()> {
        let mut writer = file.writer.map_or_else(|| self.create_writer(file.target), Ok)?;
        let mut chunk = Cow::default();
        for position in file.chunk_positions {
            self.spool.read(position, &mut chunk)?;
            writer.write(&chunk)?;
        }
        if !file.buffer.is_empty() {
            writer.write(&file.buffer)?;
        }
        writer.finish()
    }
}
