//! Hadoop's layout for Snappy and LZ4.
//!
//! A block is its uncompressed length, followed by chunks that add up to that length. A chunk is
//! its compressed length and the library's raw format. Lengths are 32-bit big-endian. There is no
//! checksum.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use byteorder::{BigEndian, ByteOrder, ReadBytesExt, WriteBytesExt};

use super::Codec;

/// A compressed chunk must fit Hadoop's default 256 KiB buffers, even if compression expands it.
const WRITE_CHUNK_BYTES: usize = 128 << 10;
/// The limit on a chunk's compressed and uncompressed length when reading.
const MAX_CHUNK_BYTES: usize = 64 << 20;
/// Neither format expands one compressed byte to more bytes than this.
const MAX_COMPRESSION_RATIO: usize = 255;

/// Appends `uncompressed` as blocks of one chunk each. `compress` receives an output buffer of the
/// maximum compressed length.
pub fn write_blocks(
    uncompressed: &[u8],
    compressed: &mut Vec<u8>,
    mut compress: impl FnMut(&[u8], &mut [u8]) -> io::Result<usize>,
) -> io::Result<()> {
    if uncompressed.is_empty() {
        compressed.write_u32::<BigEndian>(0)?;
    }
    for chunk in uncompressed.chunks(WRITE_CHUNK_BYTES) {
        compressed.write_u32::<BigEndian>(chunk.len() as u32)?;
        let start = compressed.len() + 4;
        compressed.resize(start + max_compressed_len(chunk.len()), 0);
        let len = compress(chunk, &mut compressed[start..])?;
        BigEndian::write_u32(&mut compressed[start - 4..start], len as u32);
        compressed.truncate(start + len);
    }
    Ok(())
}

/// Snappy's upper bound on the compressed length of `len` bytes, which also covers LZ4's.
fn max_compressed_len(len: usize) -> usize {
    32 + len + len / 6
}

pub struct BlockReader {
    codec: Codec,
    /// The uncompressed length of the current block's remaining chunks.
    remaining_block_len: usize,
    chunk: Vec<u8>,
    uncompressed: Vec<u8>,
    unread: Range<usize>,
}

impl BlockReader {
    pub fn new(codec: Codec) -> Self {
        Self {
            codec,
            remaining_block_len: 0,
            chunk: Vec::new(),
            uncompressed: Vec::new(),
            unread: 0..0,
        }
    }

    pub fn reset(&mut self) {
        (self.remaining_block_len, self.unread) = (0, 0..0);
    }

    pub fn read(&mut self, compressed: &mut impl BufRead, out: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            if self.remaining_block_len > 0 {
                self.read_chunk(compressed)?;
                self.unread = 0..self.decompress_chunk()?;
                self.remaining_block_len -= self.unread.len();
            } else if compressed.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.remaining_block_len = self.read_length(compressed)?;
            }
        }
        let count = (&self.uncompressed[self.unread.clone()]).read(out)?;
        self.unread.start += count;
        Ok(count)
    }

    fn read_length(&self, compressed: &mut impl Read) -> io::Result<usize> {
        let len =
            compressed.read_i32::<BigEndian>().map_err(|error| self.codec.map_eof_error(error))?;
        usize::try_from(len)
            .map_err(|_| self.codec.build_corruption_error(format_args!("negative length {len}")))
    }

    fn read_chunk(&mut self, compressed: &mut impl Read) -> io::Result<()> {
        let len = self.read_length(compressed)?;
        if len > MAX_CHUNK_BYTES {
            let cause = format_args!("chunk length {len} exceeds the limit of {MAX_CHUNK_BYTES}");
            return Err(self.codec.build_corruption_error(cause));
        }
        self.chunk.clear();
        if compressed.take(len as u64).read_to_end(&mut self.chunk)? < len {
            return Err(self.codec.build_truncation_error());
        }
        Ok(())
    }

    fn decompress_chunk(&mut self) -> io::Result<usize> {
        let max_len = self
            .remaining_block_len
            .min(MAX_CHUNK_BYTES)
            .min(self.chunk.len().saturating_mul(MAX_COMPRESSION_RATIO));
        if self.uncompressed.len() < max_len {
            self.uncompressed = vec![0; max_len];
        }
        let (codec, output_buffer) = (self.codec, &mut self.uncompressed[..max_len]);
        if codec == Codec::Snappy {
            snap::raw::Decoder::new()
                .decompress(&self.chunk, output_buffer)
                .map_err(|e| codec.build_corruption_error(e))
        } else {
            lz4_flex::block::decompress_into(&self.chunk, output_buffer)
                .map_err(|e| codec.build_corruption_error(e))
        }
    }
}
