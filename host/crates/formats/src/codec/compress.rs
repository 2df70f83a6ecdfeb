//! Compresses in-memory buffers.

use std::io;

use zlib_rs::{Deflate, DeflateFlush};

use super::framing::StreamFraming;
use super::{Codec, blocks, optional};

/// Hadoop's default.
const DEFLATE_LEVEL: i32 = 6;
/// Shorter inputs are written as stored blocks: they barely compress, and resetting the encoder
/// would dominate the run time.
const MIN_DEFLATE_BYTES: usize = 48;

/// A reusable encoder, which amortizes initialization over many small values.
pub struct BlockCompressor {
    codec: Codec,
    encoder: Encoder,
}

enum Encoder {
    Deflate(Deflate),
    Streams(Box<dyn StreamEncoder>),
    Snappy(Box<snap::raw::Encoder>),
    Lz4,
}

/// An encoder that writes each block as a complete stream.
pub(super) trait StreamEncoder: Send + Sync {
    fn append_stream(&mut self, uncompressed: &[u8], compressed: &mut Vec<u8>) -> io::Result<()>;
}

/// A contiguous part of a file that one thread compresses.
#[derive(Clone, Copy)]
pub(super) struct CompressionBlock<'a> {
    /// The preceding bytes, which deflate uses as its dictionary.
    pub history: &'a [u8],
    pub uncompressed: &'a [u8],
    pub is_last: bool,
}

impl BlockCompressor {
    /// Initializes the encoder for `codec`.
    pub fn new(codec: Codec) -> io::Result<Self> {
        let encoder = match codec {
            Codec::Gzip | Codec::Deflate => {
                Encoder::Deflate(Deflate::new(DEFLATE_LEVEL, false, 15))
            }
            Codec::Bzip2 | Codec::Zstd => Encoder::Streams(optional::create_encoder(codec)?),
            Codec::Snappy => Encoder::Snappy(Box::new(snap::raw::Encoder::new())),
            Codec::Lz4 => Encoder::Lz4,
        };
        Ok(Self { codec, encoder })
    }

    /// Appends `uncompressed` as a complete stream, whose bytes do not depend on earlier calls.
    pub fn compress(&mut self, uncompressed: &[u8], compressed: &mut Vec<u8>) -> io::Result<()> {
        let mut framing = StreamFraming::new(self.codec);
        compressed.extend(framing.header());
        self.compress_block(
            CompressionBlock { history: &[], uncompressed, is_last: true },
            compressed,
        )?;
        framing.update_checksum(uncompressed);
        framing.append_trailer(compressed);
        Ok(())
    }

    /// Appends `block`. Consecutive blocks inside a [`StreamFraming`] form a valid file.
    pub(super) fn compress_block(
        &mut self,
        block: CompressionBlock,
        compressed: &mut Vec<u8>,
    ) -> io::Result<()> {
        let uncompressed = block.uncompressed;
        match &mut self.encoder {
            Encoder::Deflate(_) if uncompressed.len() < MIN_DEFLATE_BYTES => {
                let len = uncompressed.len() as u8;
                compressed.extend([block.is_last.into(), len, 0, !len, !0]);
                compressed.extend(uncompressed);
                Ok(())
            }
            Encoder::Deflate(encoder) => deflate(encoder, block, compressed),
            Encoder::Streams(encoder) => encoder.append_stream(uncompressed, compressed),
            Encoder::Snappy(encoder) => {
                blocks::write_blocks(uncompressed, compressed, |chunk, output_buffer| {
                    Ok(encoder.compress(chunk, output_buffer)?)
                })
            }
            Encoder::Lz4 => {
                blocks::write_blocks(uncompressed, compressed, |chunk, output_buffer| {
                    lz4_flex::block::compress_into(chunk, output_buffer).map_err(io::Error::other)
                })
            }
        }
    }
}

/// A non-final `block` ends on a byte boundary, so that blocks can be concatenated.
fn deflate(
    encoder: &mut Deflate,
    block: CompressionBlock,
    compressed: &mut Vec<u8>,
) -> io::Result<()> {
    const FLUSH_MARKER_BYTES: usize = 16;
    let to_io_error = |error: zlib_rs::DeflateError| io::Error::other(error.as_str());
    encoder.reset();
    if !block.history.is_empty() {
        encoder.set_dictionary(block.history).map_err(to_io_error)?;
    }
    let flush = if block.is_last { DeflateFlush::Finish } else { DeflateFlush::SyncFlush };
    append_with(
        compressed,
        zlib_rs::compress_bound(block.uncompressed.len()) + FLUSH_MARKER_BYTES,
        |output_buffer| {
            encoder.compress(block.uncompressed, output_buffer, flush).map_err(to_io_error)?;
            let len = encoder.total_out() as usize;
            if len == output_buffer.len() || encoder.total_in() < block.uncompressed.len() as u64 {
                return Err(io::Error::other("deflate exceeded its bound on the compressed size"));
            }
            Ok(len)
        },
    )
}

/// Passes `fill` a buffer of `max_len` bytes, and appends the length that it returns.
pub(super) fn append_with(
    compressed: &mut Vec<u8>,
    max_len: usize,
    fill: impl FnOnce(&mut [u8]) -> io::Result<usize>,
) -> io::Result<()> {
    let start = compressed.len();
    compressed.resize(start + max_len, 0);
    let len = fill(&mut compressed[start..])?;
    compressed.truncate(start + len);
    Ok(())
}
