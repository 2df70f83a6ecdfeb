//! The gzip and zlib header and trailer around raw deflate data.

use zlib_rs::adler32::adler32;

use super::Codec;

pub enum StreamFraming {
    Gzip {
        crc: crc32fast::Hasher,
        len: u32,
    },
    Zlib {
        adler: u32,
    },
    /// For codecs whose blocks are self-contained.
    None,
}

impl StreamFraming {
    pub fn new(codec: Codec) -> Self {
        match codec {
            Codec::Gzip => Self::Gzip { crc: crc32fast::Hasher::new(), len: 0 },
            Codec::Deflate => Self::Zlib { adler: 1 },
            _ => Self::None,
        }
    }

    /// Omits the timestamp, file name and operating system, so that output is reproducible.
    pub fn header(&self) -> &'static [u8] {
        match self {
            Self::Gzip { .. } => &[0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF],
            Self::Zlib { .. } => &[0x78, 0x9C],
            Self::None => &[],
        }
    }

    pub fn update_checksum(&mut self, uncompressed: &[u8]) {
        match self {
            Self::Gzip { crc, len } => {
                crc.update(uncompressed);
                // gzip stores the length modulo 2^32.
                *len = len.wrapping_add(uncompressed.len() as u32);
            }
            Self::Zlib { adler } => *adler = adler32(*adler, uncompressed),
            Self::None => {}
        }
    }

    pub fn append_trailer(self, compressed: &mut Vec<u8>) {
        match self {
            Self::Gzip { crc, len } => {
                compressed.extend([crc.finalize(), len].map(u32::to_le_bytes).as_flattened())
            }
            Self::Zlib { adler } => compressed.extend(adler.to_be_bytes()),
            Self::None => {}
        }
    }
}
