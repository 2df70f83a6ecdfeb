//! Compression, in the layouts that Hadoop's codecs read and write.
//!
//! Whole files go through [`Codec::create_reader`] and [`Codec::create_writer`]. Formats that
//! compress parts of a file use a [`BlockCompressor`] and a [`Decompressor`].

mod blocks;
mod compress;
mod decompress;
mod error;
mod file_writer;
mod frames;
mod framing;
#[cfg_attr(not(feature = "all-codecs"), path = "optional_disabled.rs")]
mod optional;
mod parallel_writer;
mod read_ahead;
#[cfg(test)]
mod tests;

use mrhost_common::config::keys::{COMPRESS_OUTPUT, OUTPUT_CODEC};
use mrhost_common::executor::Executor;
use std::io::{BufReader, Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

pub use self::compress::BlockCompressor;
pub use self::decompress::Decompressor;
pub use self::file_writer::Compressor;
use self::frames::{Lz4FrameReader, SnappyFrameReader};
pub use self::parallel_writer::OrderedParallelWriter;
use self::read_ahead::ReadAhead;
use mrhost_common::config::Configuration;

const PACKAGE: &str = "org.apache.hadoop.io.compress.";
const READ_SIZE: usize = 64 << 10;

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// gzip members.
    Gzip,
    /// zlib streams: Hadoop's default.
    Deflate,
    /// bzip2 streams.
    Bzip2,
    /// Zstandard frames.
    Zstd,
    /// Snappy in Hadoop's blocks.
    Snappy,
    /// LZ4 in Hadoop's blocks.
    Lz4,
}

impl Codec {
    /// Every codec.
    pub const ALL: [Self; 6] =
        [Self::Gzip, Self::Deflate, Self::Bzip2, Self::Zstd, Self::Snappy, Self::Lz4];

    /// Returns the codec for the extension of `path`, ignoring case.
    pub fn for_path(path: &Path) -> Option<Self> {
        let name = path.as_os_str().as_encoded_bytes();
        let suffix = &name[name.iter().rposition(|&byte| byte == b'.')?..];
        let matches_suffix =
            |codec: &Self| suffix.eq_ignore_ascii_case(codec.extension().as_bytes());
        Self::ALL.into_iter().find(matches_suffix)
    }

    /// Returns the codec for a job's output, or `None` if compression is disabled.
    pub fn for_output(configuration: &Configuration) -> Result<Option<Self>> {
        if configuration.get_value(COMPRESS_OUTPUT)? != Some(true) {
            return Ok(None);
        }
        let Some(class) = configuration.get_value(OUTPUT_CODEC)? else {
            return Ok(Some(Self::Deflate));
        };
        Self::for_class(class.trim()).map(Some).context(OUTPUT_CODEC)
    }

    /// The codec that a Java class implements.
    pub fn for_class(class: &str) -> Result<Self> {
        let name = class.strip_prefix(PACKAGE);
        match Self::ALL.into_iter().find(|codec| name == Some(codec.simple_class_name())) {
            Some(codec) => Ok(codec),
            None if name == Some("DeflateCodec") => Ok(Self::Deflate),
            None => bail!(
                "unknown codec {class:?}; expected {PACKAGE} followed by one of {}",
                Self::ALL.map(Self::simple_class_name).join(", ")
            ),
        }
    }

    /// The fully qualified name of Hadoop's class.
    pub fn get_class_name(self) -> String {
        format!("{PACKAGE}{}", self.simple_class_name())
    }

    /// The file extension, including the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Deflate => ".deflate",
            Self::Bzip2 => ".bz2",
            Self::Zstd => ".zst",
            Self::Snappy => ".snappy",
            Self::Lz4 => ".lz4",
        }
    }

    /// Returns a reader that decompresses a whole file. Errors do not include the path.
    ///
    /// If `executor` has several threads, a large file is decompressed on a producer thread.
    pub fn create_reader(
        self,
        mut compressed: Box<dyn Read + Send>,
        executor: &Executor,
    ) -> Result<Box<dyn Read + Send>> {
        let mut magic = Vec::with_capacity(4);
        (&mut compressed).take(4).read_to_end(&mut magic)?;
        let compressed =
            BufReader::with_capacity(READ_SIZE, Cursor::new(magic.clone()).chain(compressed));
        let uncompressed: Box<dyn Read + Send> = match (self, &magic[..]) {
            (_, []) => Box::new(compressed),
            (Self::Snappy, frames::SNAPPY_MAGIC) => Box::new(SnappyFrameReader::new(compressed)),
            (Self::Lz4, frames::LZ4_MAGIC | frames::LEGACY_LZ4_MAGIC) => {
                Box::new(Lz4FrameReader::new(compressed))
            }
            _ => Box::new(Decompressor::new(self)?.into_reader(compressed)),
        };
        Ok(if executor.thread_count() > 1 {
            Box::new(ReadAhead::new(uncompressed, executor))
        } else {
            uncompressed
        })
    }

    /// Returns a writer that compresses into `file` on the threads of `executor`.
    pub fn create_writer(
        self,
        file: Box<dyn Write + Send>,
        executor: &Executor,
    ) -> Result<Compressor> {
        Ok(Compressor::new(self, file, executor)?)
    }

    fn simple_class_name(self) -> &'static str {
        match self {
            Self::Gzip => "GzipCodec",
            Self::Deflate => "DefaultCodec",
            Self::Bzip2 => "BZip2Codec",
            Self::Zstd => "ZStandardCodec",
            Self::Snappy => "SnappyCodec",
            Self::Lz4 => "Lz4Codec",
        }
    }
}
