//! Parses a stream that cannot be divided, such as a compressed file, on several threads.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use anyhow::Result;
use memchr::memrchr;
use mrhost_common::executor::{Executor, TaskHandle};

use super::{RowParser, RowSyntax};
use crate::read_buffer::ReadBuffer;
use crate::table::Rows;

const BLOCK_BYTES: usize = 128 << 10;
/// One mapper consumes all rows, so more blocks would only use memory.
const MAX_PENDING_BLOCK_COUNT: usize = 12;

/// Splits the text into blocks at line ends, and parses each in a task as if a row started there.
///
/// If a block ends inside a row, the later blocks are returned to the text, for the caller to parse.
pub(super) struct ParallelParser {
    syntax: Arc<dyn RowSyntax>,
    executor: Executor,
    pending_blocks: VecDeque<TaskHandle<Block>>,
    /// The block whose rows are being returned.
    current_block: Option<Block>,
    next_batch_index: usize,
    free_blocks: Vec<Block>,
    /// The caller parses the text before this offset.
    resume_offset: u64,
}

struct Block {
    parser: Box<dyn RowParser>,
    text: Vec<u8>,
    parsed_len: usize,
    /// Only the first `batch_count` are in use.
    batches: Vec<Rows>,
    batch_count: usize,
}

impl ParallelParser {
    pub fn new(syntax: &Arc<dyn RowSyntax>, executor: &Executor) -> Self {
        Self {
            syntax: Arc::clone(syntax),
            executor: executor.clone(),
            pending_blocks: VecDeque::new(),
            current_block: None,
            next_batch_index: 0,
            free_blocks: Vec::new(),
            resume_offset: 0,
        }
    }

    /// Returns `false` if the caller has to parse the next rows from `text`.
    pub fn read_rows(&mut self, text: &mut ReadBuffer, rows: &mut Rows) -> Result<bool> {
        loop {
            if let Some(block) = &mut self.current_block
                && self.next_batch_index < block.batch_count
            {
                mem::swap(rows, &mut block.batches[self.next_batch_index]);
                self.next_batch_index += 1;
                return Ok(true);
            }
            if let Some(block) = self.current_block.take() {
                self.release_block(block, text);
            }
            self.submit_blocks(text)?;
            let Some(handle) = self.pending_blocks.pop_front() else { return Ok(false) };
            (self.current_block, self.next_batch_index) = (Some(handle.join()), 0);
        }
    }

    fn release_block(&mut self, block: Block, text: &mut ReadBuffer) {
        if block.parsed_len < block.text.len() {
            let mut unparsed = block.text[block.parsed_len..].to_vec();
            for later_block in self.pending_blocks.drain(..).map(TaskHandle::join) {
                unparsed.extend(&later_block.text);
                self.free_blocks.push(later_block);
            }
            // Rows with line ends tend to recur, so this bounds the share of discarded work.
            self.resume_offset = text.offset() + 4 * unparsed.len() as u64;
            text.unconsume(&unparsed);
        }
        self.free_blocks.push(block);
    }

    fn submit_blocks(&mut self, text: &mut ReadBuffer) -> Result<()> {
        while text.offset() >= self.resume_offset
            && self.pending_blocks.len() < MAX_PENDING_BLOCK_COUNT
            && let Some(permit) = self.executor.try_acquire_permit()
        {
            let block_len = BLOCK_BYTES.min(text.max_record_size());
            let unread = text.fill_at_least(block_len)?;
            let Some(last_index) = memrchr(b'\n', &unread[..unread.len().min(block_len)]) else {
                self.resume_offset = text.offset() + block_len as u64;
                break;
            };
            let mut block = self.free_blocks.pop().unwrap_or_else(|| Block::new(&self.syntax));
            block.text.clear();
            block.text.extend_from_slice(&unread[..=last_index]);
            let offset = text.offset();
            text.consume(block.text.len());
            self.pending_blocks.push_back(permit.spawn_task(move || block.parse(offset))?);
        }
        Ok(())
    }
}

impl Block {
    fn new(syntax: &Arc<dyn RowSyntax>) -> Self {
        let parser = Arc::clone(syntax).create_parser();
        Self { parser, text: Vec::new(), parsed_len: 0, batches: Vec::new(), batch_count: 0 }
    }

    fn parse(mut self, offset: u64) -> Self {
        (self.parsed_len, self.batch_count) = (0, 0);
        loop {
            self.batches.resize_with(self.batches.len().max(self.batch_count + 1), Rows::default);
            let (text, rows) = (&self.text[self.parsed_len..], &mut self.batches[self.batch_count]);
            rows.clear();
            match self.parser.parse_rows(text, offset + self.parsed_len as u64, false, rows) {
                0 => return self,
                len => {
                    (self.parsed_len, self.batch_count) =
                        (self.parsed_len + len, self.batch_count + 1)
                }
            }
        }
    }
}
