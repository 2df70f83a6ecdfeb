//! bzip2 and Zstandard: the codecs of the feature `all-codecs`.

use std::io::{self, Write};

use bzip2::write::BzEncoder;
use zstd::stream::raw::Operation;

use super::Codec;
use super::compress::{StreamEncoder, append_with};
use super::decompress::{DecodeProgress, StreamDecoder};

/// Hadoop's default.
const ZSTD_LEVEL: i32 = 3;

/// `codec` is bzip2 or Zstandard.
pub(super) fn create_encoder(codec: Codec) -> io::Result<Box<dyn StreamEncoder>> {
    if codec == Codec::Bzip2 {
        return Ok(Box::new(Bzip2Encoder));
    }
    let mut encoder = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    encoder.include_checksum(true)?;
    Ok(Box::new(encoder))
}

/// `codec` is bzip2 or Zstandard.
pub(super) fn create_decoder(codec: Codec) -> io::Result<Box<dyn StreamDecoder>> {
    Ok(match codec {
        Codec::Bzip2 => Box::new(bzip2::Decompress::new(false)),
        _ => Box::new(zstd::stream::raw::Decoder::new()?),
    })
}

struct Bzip2Encoder;

impl StreamEncoder for Bzip2Encoder {
    fn append_stream(&mut self, uncompressed: &[u8], compressed: &mut Vec<u8>) -> io::Result<()> {
        // The level only sets bzip2's block size, and thus the memory allocated.
        let level = (uncompressed.len() / 100_000 + 1).min(9) as u32;
        let mut encoder = BzEncoder::new(compressed, bzip2::Compression::new(level));
        encoder.write_all(uncompressed)?;
        encoder.try_finish()
    }
}

impl StreamDecoder for bzip2::Decompress {
    fn reset(&mut self) -> io::Result<()> {
        *self = Self::new(false);
        Ok(())
    }

    fn decode_step(&mut self, input: &[u8], uncompressed: &mut [u8]) -> io::Result<DecodeProgress> {
        let (total_in, total_out) = (self.total_in(), self.total_out());
        let status = self
            .decompress(input, uncompressed)
            .map_err(|error| Codec::Bzip2.build_corruption_error(error))?;
        Ok(DecodeProgress {
            bytes_read: (self.total_in() - total_in) as usize,
            bytes_written: (self.total_out() - total_out) as usize,
            stream_ended: status == bzip2::Status::StreamEnd,
        })
    }
}

impl StreamEncoder for zstd::bulk::Compressor<'_> {
    fn append_stream(&mut self, uncompressed: &[u8], compressed: &mut Vec<u8>) -> io::Result<()> {
        let max_len = zstd::zstd_safe::compress_bound(uncompressed.len());
        append_with(compressed, max_len, |buffer| self.compress_to_buffer(uncompressed, buffer))
    }
}

impl StreamDecoder for zstd::stream::raw::Decoder<'_> {
    fn reset(&mut self) -> io::Result<()> {
        self.reinit()
    }

    fn decode_step(&mut self, input: &[u8], uncompressed: &mut [u8]) -> io::Result<DecodeProgress> {
        let status = self.run_on_buffers(input, uncompressed).map_err(map_zstd_error)?;
        Ok(DecodeProgress {
            bytes_read: status.bytes_read,
            bytes_written: status.bytes_written,
            stream_ended: status.remaining == 0,
        })
    }
}

/// The decoder's default limit on the window also rejects intact files.
fn map_zstd_error(error: io::Error) -> io::Error {
    // The crate exposes only the message of `ZSTD_error_frameParameter_windowTooLarge`.
    if !error.to_string().contains("requires too much memory") {
        return Codec::Zstd.build_corruption_error(error);
    }
    Codec::Zstd.build_invalid_data_error(
        "is compressed with a window over the limit of 128 MiB; \
         decompress it with `zstd -d --long=31`",
    )
}
