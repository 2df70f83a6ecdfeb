//! Decompresses concatenated streams. EOF anywhere but at a stream boundary is an error.

use std::io::{self, BufRead, Read};

use zlib_rs::{Inflate, InflateFlush};

use super::blocks::BlockReader;
use super::{Codec, optional};

/// A reusable decoder, which amortizes initialization over many small values.
pub struct Decompressor(LayoutReader);

enum LayoutReader {
    Streams(StreamReader),
    Blocks(BlockReader),
}

impl Decompressor {
    /// Initializes the decoder for `codec`.
    pub fn new(codec: Codec) -> io::Result<Self> {
        Ok(Self(match codec {
            Codec::Snappy | Codec::Lz4 => LayoutReader::Blocks(BlockReader::new(codec)),
            _ => LayoutReader::Streams(StreamReader::new(codec)?),
        }))
    }

    /// Decompresses `compressed` into the start of `output_buffer`, which grows as needed, and
    /// returns the length. Stops early at the first length that `is_within_limit` rejects.
    pub fn decompress(
        &mut self,
        mut compressed: &[u8],
        output_buffer: &mut Vec<u8>,
        is_within_limit: impl Fn(usize) -> bool,
    ) -> io::Result<usize> {
        match &mut self.0 {
            LayoutReader::Streams(reader) => reader.reset()?,
            LayoutReader::Blocks(reader) => reader.reset(),
        }
        let mut len = 0;
        while is_within_limit(len) {
            if len == output_buffer.len() {
                output_buffer.resize(len + len / 4 + 4096, 0);
            }
            match self.read(&mut compressed, &mut output_buffer[len..])? {
                0 => break,
                count => len += count,
            }
        }
        Ok(len)
    }

    pub(super) fn into_reader(self, compressed: impl BufRead) -> impl Read {
        struct Reader<R>(Decompressor, R);

        impl<R: BufRead> Read for Reader<R> {
            fn read(&mut self, uncompressed: &mut [u8]) -> io::Result<usize> {
                if uncompressed.is_empty() { Ok(0) } else { self.0.read(&mut self.1, uncompressed) }
            }
        }

        Reader(self, compressed)
    }

    fn read(
        &mut self,
        compressed: &mut impl BufRead,
        uncompressed: &mut [u8],
    ) -> io::Result<usize> {
        match &mut self.0 {
            LayoutReader::Streams(reader) => reader.read(compressed, uncompressed),
            LayoutReader::Blocks(reader) => reader.read(compressed, uncompressed),
        }
    }
}

struct StreamReader {
    codec: Codec,
    decoder: Box<dyn StreamDecoder>,
    is_between_streams: bool,
}

/// Decodes one stream at a time.
pub(super) trait StreamDecoder: Send + Sync {
    /// Prepares for the start of a stream.
    fn reset(&mut self) -> io::Result<()>;

    fn decode_step(&mut self, input: &[u8], uncompressed: &mut [u8]) -> io::Result<DecodeProgress>;
}

/// The result of one decoder call.
pub(super) struct DecodeProgress {
    pub bytes_read: usize,
    pub bytes_written: usize,
    pub stream_ended: bool,
}

impl StreamReader {
    fn new(codec: Codec) -> io::Result<Self> {
        let decoder = match codec {
            Codec::Bzip2 | Codec::Zstd => optional::create_decoder(codec)?,
            _ => Box::new(DeflateDecoder::new(codec)),
        };
        Ok(Self { codec, decoder, is_between_streams: false })
    }

    fn reset(&mut self) -> io::Result<()> {
        self.decoder.reset()?;
        self.is_between_streams = false;
        Ok(())
    }

    fn read(
        &mut self,
        compressed: &mut impl BufRead,
        uncompressed: &mut [u8],
    ) -> io::Result<usize> {
        loop {
            let input = compressed.fill_buf()?;
            if self.is_between_streams {
                match input.first() {
                    None => return Ok(0),
                    Some(0) => return self.skip_padding(compressed),
                    Some(_) => self.reset()?,
                }
            }
            let progress = self.decoder.decode_step(input, uncompressed)?;
            compressed.consume(progress.bytes_read);
            self.is_between_streams = progress.stream_ended;
            if progress.bytes_written > 0 {
                return Ok(progress.bytes_written);
            }
            if progress.bytes_read == 0 && !progress.stream_ended {
                return Err(self.codec.build_truncation_error());
            }
        }
    }

    /// Tape and block devices pad a file with zeros. No stream starts with a zero byte.
    fn skip_padding(&self, compressed: &mut impl BufRead) -> io::Result<usize> {
        match compressed.bytes().find(|byte| !matches!(byte, Ok(0))).transpose()? {
            None => Ok(0),
            Some(_) => Err(self.codec.build_corruption_error("data follows the trailing zeros")),
        }
    }
}

/// The decoder for gzip members and zlib streams.
struct DeflateDecoder {
    codec: Codec,
    state: Inflate,
}

impl DeflateDecoder {
    fn new(codec: Codec) -> Self {
        const WINDOW_BITS: u8 = 15;
        const WITH_GZIP_HEADER: u8 = 16;
        let header = if codec == Codec::Gzip { WITH_GZIP_HEADER } else { 0 };
        Self { codec, state: Inflate::new(true, WINDOW_BITS + header) }
    }
}

impl StreamDecoder for DeflateDecoder {
    fn reset(&mut self) -> io::Result<()> {
        match self.codec {
            // `Inflate::reset` selects the zlib header.
            Codec::Gzip => *self = Self::new(self.codec),
            _ => self.state.reset(true),
        }
        Ok(())
    }

    fn decode_step(&mut self, input: &[u8], uncompressed: &mut [u8]) -> io::Result<DecodeProgress> {
        let Self { codec, state } = self;
        let (total_in, total_out) = (state.total_in(), state.total_out());
        let status =
            state.decompress(input, uncompressed, InflateFlush::NoFlush).map_err(|error| {
                codec.build_corruption_error(state.error_message().unwrap_or(error.as_str()))
            })?;
        Ok(DecodeProgress {
            bytes_read: (state.total_in() - total_in) as usize,
            bytes_written: (state.total_out() - total_out) as usize,
            stream_ended: status == zlib_rs::Status::StreamEnd,
        })
    }
}
