//! A task's connection to its JVM. The peer is `Child.java`.
//!
//! The JVM first sends an [`Assignment`] and the task's input: length-prefixed items, terminated by
//! an empty one. It then serves requests, and fails the task if a request fails.
//!
//! | Request | Arguments | |
//! | --- | --- | --- |
//! | `r` | length, thread, file, offset | Read. The only one with a reply: length-prefixed bytes. |
//! | `s` | partition, split index, bytes | Shuffle a chunk. |
//! | `c`, `w`, `x` | handle; a name for `c`, bytes for `w` | Create, write and close a file. |
//! | `k` | name, total | Set one of Hadoop's counters. |
//! | `a` | | Heartbeat: the task has made progress. |
//! | `e` | | The task has succeeded. |

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use mrhost_engine::Counters;
use mrhost_engine::task_runner::ShuffleWriter;
use mrhost_storage::{FileWriter, ReadAt, RemoteFiles};
use parking_lot::{Mutex, MutexGuard};

use super::platform;
use super::wire::{ReadWireExt, WriteWireExt};

/// The maximum payload of one request, so that many fit in the JVM's small heap.
const MAX_CHUNK_BYTES: usize = 256 << 10;

/// Hadoop's names for the engine's counters, where the two mean the same.
const MAP_COUNTERS: [(&str, &str); 4] = [
    ("Map input records", "MAP_INPUT_RECORDS"),
    ("Map output records", "MAP_OUTPUT_RECORDS"),
    ("Combine input records", "COMBINE_INPUT_RECORDS"),
    ("Combine output records", "COMBINE_OUTPUT_RECORDS"),
];
const REDUCE_COUNTERS: [(&str, &str); 3] = [
    ("Reduce input groups", "REDUCE_INPUT_GROUPS"),
    ("Reduce input records", "REDUCE_INPUT_RECORDS"),
    ("Reduce output records", "REDUCE_OUTPUT_RECORDS"),
];

/// The task that Hadoop has assigned to this process, and its resource limits.
pub(super) struct Assignment {
    pub is_reduce: bool,
    /// Hadoop's index of the task. For a reducer, it is the partition.
    pub task_index: usize,
    pub core_count: usize,
    pub memory_bytes: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Jvm(Arc<Pipes>);

#[derive(Debug)]
struct Pipes {
    requests: Mutex<BufWriter<File>>,
    replies: Mutex<BufReader<File>>,
}

impl Jvm {
    /// Takes over stdin and stdout. Call it before any library is loaded.
    pub fn connect() -> io::Result<(Self, Assignment)> {
        let (stdin, stdout) = platform::take_stdio()?;
        let mut replies = BufReader::with_capacity(64 << 10, stdin);
        let assignment = Assignment {
            is_reduce: replies.read_int()? != 0,
            task_index: replies.read_int()?,
            core_count: replies.read_int()?,
            memory_bytes: replies.read_long()?,
        };
        let requests = BufWriter::new(stdout).into();
        Ok((Self(Pipes { requests, replies: replies.into() }.into()), assignment))
    }

    /// Returns the concatenated input items. They must be read to the end before any file is read.
    pub fn open_input(&self) -> impl BufRead {
        BufReader::with_capacity(
            64 << 10,
            InputReader { jvm: self, remaining_len: 0, has_ended: false },
        )
    }

    /// Starts a request, whose arguments the caller then writes.
    fn begin_request(&self, kind: u8) -> io::Result<MutexGuard<'_, BufWriter<File>>> {
        let mut requests = self.0.requests.lock();
        requests.write_all(&[kind]).map(|()| requests)
    }

    pub fn send_heartbeat(&self) -> io::Result<()> {
        self.begin_request(b'a')?.flush()
    }

    /// Completes the task, and reports `counters` for Hadoop's web UI.
    pub fn finish(&self, assignment: &Assignment, counters: &Counters) -> io::Result<()> {
        let names = if assignment.is_reduce { &REDUCE_COUNTERS[..] } else { &MAP_COUNTERS };
        for (engine_name, hadoop_name) in names {
            let total = counters
                .iter()
                .find(|(_, name, _)| name == engine_name)
                .map_or(0, |(.., total)| total);
            self.begin_request(b'k')?.write_sized(hadoop_name)?.write_long(total as u64)?;
        }
        self.begin_request(b'e')?.flush()
    }
}

struct InputReader<'a> {
    jvm: &'a Jvm,
    /// The unread bytes of the current item.
    remaining_len: usize,
    has_ended: bool,
}

impl Read for InputReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut replies = self.jvm.0.replies.lock();
        if self.remaining_len == 0 && !self.has_ended {
            self.remaining_len = replies.read_int()?;
            self.has_ended = self.remaining_len == 0;
        }
        let len = buffer.len().min(self.remaining_len);
        replies.read_exact(&mut buffer[..len])?;
        self.remaining_len -= len;
        Ok(len)
    }
}

/// Writes one split's map output into Hadoop's shuffle.
pub(super) struct JvmShuffleWriter<'a>(BufWriter<ChunkWriter<'a>>);

struct ChunkWriter<'a> {
    jvm: &'a Jvm,
    split_index: usize,
    partition: u32,
}

impl<'a> JvmShuffleWriter<'a> {
    pub fn new(jvm: &'a Jvm, split_index: usize) -> Self {
        Self(BufWriter::with_capacity(
            MAX_CHUNK_BYTES,
            ChunkWriter { jvm, split_index, partition: 0 },
        ))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl ShuffleWriter for JvmShuffleWriter<'_> {
    fn get_partition_writer(&mut self, partition: u32) -> Result<&mut dyn Write> {
        self.flush()?;
        self.0.get_mut().partition = partition;
        Ok(&mut self.0)
    }
}

impl Write for ChunkWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(MAX_CHUNK_BYTES)];
        self.jvm
            .begin_request(b's')?
            .write_int(self.partition as usize)?
            .write_int(self.split_index)?
            .write_sized(chunk)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Files are read by URI, and written into the task attempt's directory.
impl RemoteFiles for Jvm {
    fn open(&self, uri: &str) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(JvmFileReader { jvm: self.clone(), uri: uri.into() }))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn FileWriter>> {
        let handle = allocate_id();
        self.begin_request(b'c')?.write_int(handle)?.write_sized(name)?;
        Ok(Box::new(JvmFileWriter { jvm: self.clone(), handle }))
    }
}

fn allocate_id() -> usize {
    static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
    NEXT_ID.fetch_add(1, Relaxed)
}

struct JvmFileReader {
    jvm: Jvm,
    uri: String,
}

impl ReadAt for JvmFileReader {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        thread_local! {
            /// The JVM keeps a stream for each thread, because each thread reads sequentially.
            static THREAD_ID: usize = allocate_id();
        }
        // Locked before the request is sent, so that no other thread reads the reply.
        let mut replies = self.jvm.0.replies.lock();
        let (len, thread_id) = (buffer.len().min(MAX_CHUNK_BYTES), THREAD_ID.with(usize::clone));
        self.jvm
            .begin_request(b'r')?
            .write_int(len)?
            .write_int(thread_id)?
            .write_sized(&self.uri)?
            .write_long(offset)?
            .flush()?;
        let len = replies.read_int()?;
        replies.read_exact(&mut buffer[..len]).map(|()| len)
    }
}

struct JvmFileWriter {
    jvm: Jvm,
    handle: usize,
}

impl Write for JvmFileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(MAX_CHUNK_BYTES)];
        self.jvm.begin_request(b'w')?.write_int(self.handle)?.write_sized(chunk)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for JvmFileWriter {
    fn close(&mut self) -> io::Result<()> {
        self.jvm.begin_request(b'x')?.write_int(self.handle).map(drop)
    }
}
