//! Writes a compressed file in fixed-size blocks, which are compressed in parallel.

use std::io::{self, Write};
use std::mem;

use anyhow::Result;
use mrhost_common::executor::Executor;

use super::compress::CompressionBlock;
use super::framing::StreamFraming;
use super::{BlockCompressor, Codec, OrderedParallelWriter};

const DEFLATE_WINDOW_BYTES: usize = 32 << 10;

/// A compressed file being written. It is incomplete until [`Compressor::finish`].
///
/// The output depends only on the uncompressed bytes. Between writes it buffers one incomplete
/// block and holds no encoder.
pub struct Compressor {
    framing: StreamFraming,
    pending: PendingBlock,
    file: OrderedParallelWriter,
}

/// `history_len` bytes of the previous block, followed by the current block's uncompressed bytes.
struct PendingBlock {
    codec: Codec,
    bytes: Vec<u8>,
    history_len: usize,
}

impl PendingBlock {
    fn remaining_capacity(&self) -> usize {
        let block_len = match self.codec {
            Codec::Gzip | Codec::Deflate => 256 << 10,
            Codec::Snappy | Codec::Lz4 => 512 << 10,
            // Just under bzip2's block size, since its run-length encoding can expand the input.
            Codec::Bzip2 => 890_000,
            Codec::Zstd => 2 << 20,
        };
        self.history_len + block_len - self.bytes.len()
    }

    fn create_next_block(&self) -> Self {
        let uses_deflate = matches!(self.codec, Codec::Gzip | Codec::Deflate);
        let history_len = if uses_deflate { DEFLATE_WINDOW_BYTES } else { 0 };
        let mut bytes = Vec::with_capacity(self.bytes.len() - self.history_len + history_len);
        bytes.extend(&self.bytes[self.bytes.len() - history_len..]);
        Self { codec: self.codec, bytes, history_len }
    }

    fn compress(self, is_last: bool) -> io::Result<Vec<u8>> {
        let (history, uncompressed) = self.bytes.split_at(self.history_len);
        let mut compressed = Vec::new();
        BlockCompressor::new(self.codec)?
            .compress_block(CompressionBlock { history, uncompressed, is_last }, &mut compressed)?;
        Ok(compressed)
    }
}

impl Compressor {
    pub(super) fn new(
        codec: Codec,
        mut file: Box<dyn Write + Send>,
        executor: &Executor,
    ) -> io::Result<Self> {
        let framing = StreamFraming::new(codec);
        file.write_all(framing.header())?;
        let pending = PendingBlock { codec, bytes: Vec::new(), history_len: 0 };
        Ok(Self { framing, pending, file: OrderedParallelWriter::new(file, executor) })
    }

    /// Writes the rest of the file and flushes it.
    pub fn finish(self) -> Result<()> {
        let mut tail = self.pending.compress(true)?;
        self.framing.append_trailer(&mut tail);
        Ok(self.file.finish(&tail)?)
    }
}

impl Write for Compressor {
    fn write(&mut self, uncompressed: &[u8]) -> io::Result<usize> {
        if self.pending.remaining_capacity() == 0 && !uncompressed.is_empty() {
            let next = self.pending.create_next_block();
            let full_block = mem::replace(&mut self.pending, next);
            self.file.submit(|| full_block.compress(false))?;
        }
        let accepted = &uncompressed[..uncompressed.len().min(self.pending.remaining_capacity())];
        self.framing.update_checksum(accepted);
        self.pending.bytes.extend_from_slice(accepted);
        Ok(accepted.len())
    }

    /// Does nothing: ending a block early would change the output.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
