//! The Snappy and LZ4 frame formats, which other programs write under the same extensions as
//! Hadoop's block layout. Parsed as a Hadoop block length, each magic number is negative or over 30
//! MB, which distinguishes the layouts.

use std::io::{self, BufRead, Read};

use super::Codec;

pub const SNAPPY_MAGIC: &[u8] = &[0xFF, 6, 0, 0];
pub const LZ4_MAGIC: &[u8] = &[4, 0x22, 0x4D, 0x18];
pub const LEGACY_LZ4_MAGIC: &[u8] = &[2, 0x21, 0x4C, 0x18];

pub struct SnappyFrameReader<R: Read>(snap::read::FrameDecoder<R>);

impl<R: Read> SnappyFrameReader<R> {
    pub fn new(compressed: R) -> Self {
        Self(snap::read::FrameDecoder::new(compressed))
    }
}

impl<R: Read> Read for SnappyFrameReader<R> {
    fn read(&mut self, uncompressed: &mut [u8]) -> io::Result<usize> {
        self.0.read(uncompressed).map_err(map_decoder_error::<snap::Error>(Codec::Snappy))
    }
}

pub struct Lz4FrameReader<R: Read>(lz4_flex::frame::FrameDecoder<R>);

impl<R: Read> Lz4FrameReader<R> {
    pub fn new(compressed: R) -> Self {
        Self(lz4_flex::frame::FrameDecoder::new(compressed))
    }
}

impl<R: BufRead> Read for Lz4FrameReader<R> {
    fn read(&mut self, uncompressed: &mut [u8]) -> io::Result<usize> {
        // The decoder returns 0 after each frame and each empty block. Only a call with no input
        // left distinguishes a complete file from a truncated one.
        loop {
            let is_at_eof = self.0.get_mut().fill_buf()?.is_empty();
            let count = self
                .0
                .read(uncompressed)
                .map_err(map_decoder_error::<lz4_flex::frame::Error>(Codec::Lz4))?;
            if count > 0 || uncompressed.is_empty() || is_at_eof {
                return Ok(count);
            }
        }
    }
}

/// Converts decoder errors of type `E` and `UnexpectedEof`. Other I/O errors are unchanged.
fn map_decoder_error<E: std::error::Error + Send + Sync + 'static>(
    codec: Codec,
) -> impl Fn(io::Error) -> io::Error {
    move |error| match error.downcast::<E>() {
        Ok(cause) => codec.build_corruption_error(cause),
        Err(error) => codec.map_eof_error(error),
    }
}
