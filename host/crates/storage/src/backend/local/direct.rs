//! Direct I/O for large output files.
//!
//! The page cache accepts a file's bytes from one thread at a time, at about the speed of a fast
//! disk, so it would be the serial part of a job. With direct I/O the serial part is a memory copy,
//! and a separate thread blocks on the disk.

use std::fs::File;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::{io, mem};

use crate::platform::{self, DIRECT_ALIGNMENT};

/// With its padding, a block fills one huge page. Smaller ones leave the disk idle between writes.
const BLOCK_LEN: usize = (2 << 20) - DIRECT_ALIGNMENT;
const BLOCK_COUNT: usize = 3;

/// Appends whole blocks to a file that was opened for direct writes.
#[derive(Debug)]
pub(super) struct DirectWriter {
    current_block: Block,
    full_sender: Sender<Block>,
    empty_receiver: Receiver<Block>,
    /// `None` once its failure has been reported.
    thread: Option<JoinHandle<io::Result<()>>>,
}

/// A buffer whose bytes from `start` are aligned to `DIRECT_ALIGNMENT`.
#[derive(Debug)]
struct Block {
    memory: Vec<u8>,
    start: usize,
}

impl Block {
    fn new() -> Self {
        let mut memory = Vec::<u8>::with_capacity(DIRECT_ALIGNMENT + BLOCK_LEN);
        let start = memory.as_ptr().align_offset(DIRECT_ALIGNMENT);
        memory.resize(start, 0);
        Self { memory, start }
    }

    fn bytes(&self) -> &[u8] {
        &self.memory[self.start..]
    }
}

impl DirectWriter {
    /// `offset` is the length of `file`, and must be aligned.
    pub fn start(file: File, mut offset: u64) -> io::Result<Self> {
        let (full_sender, full_receiver) = mpsc::channel::<Block>();
        let (empty_sender, empty_receiver) = mpsc::channel();
        (1..BLOCK_COUNT).for_each(|_| _ = empty_sender.send(Block::new()));
        let thread = thread::Builder::new().spawn(move || {
            for mut block in full_receiver {
                platform::write_all_at(&file, block.bytes(), offset)?;
                offset += BLOCK_LEN as u64;
                block.memory.truncate(block.start);
                _ = empty_sender.send(block);
            }
            platform::close(file)
        })?;
        Ok(Self { current_block: Block::new(), full_sender, empty_receiver, thread: Some(thread) })
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let remaining_capacity = BLOCK_LEN - self.current_block.bytes().len();
            let prefix;
            (prefix, bytes) = bytes.split_at(remaining_capacity.min(bytes.len()));
            self.current_block.memory.extend_from_slice(prefix);
            if prefix.len() == remaining_capacity {
                let Ok(next) = self.empty_receiver.recv() else {
                    return join_writer(self.thread.take());
                };
                _ = self.full_sender.send(mem::replace(&mut self.current_block, next));
            }
        }
        Ok(())
    }

    /// Waits for the pending writes, and returns the bytes of the last, incomplete block.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        drop(self.full_sender);
        join_writer(self.thread).map(|()| self.current_block.bytes().to_vec())
    }
}

fn join_writer(thread: Option<JoinHandle<io::Result<()>>>) -> io::Result<()> {
    let result = thread.and_then(|thread| thread.join().ok());
    result.unwrap_or_else(|| Err(io::Error::other("an earlier write failed")))
}
