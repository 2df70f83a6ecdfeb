//! The encoding of Java's `DataInput` and `DataOutput`. The peer is `Wire.java`.

use std::io::{self, Read, Write};

/// Writes big-endian integers and length-prefixed byte strings.
pub(super) trait WriteWireExt: Write {
    fn write_int(&mut self, number: usize) -> io::Result<&mut Self> {
        let number = i32::try_from(number).map_err(io::Error::other)?;
        self.write_all(&number.to_be_bytes()).map(|()| self)
    }

    fn write_long(&mut self, number: u64) -> io::Result<&mut Self> {
        self.write_all(&number.to_be_bytes()).map(|()| self)
    }

    fn write_sized(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<&mut Self> {
        self.write_int(bytes.as_ref().len())?.write_all(bytes.as_ref()).map(|()| self)
    }
}

impl<W: Write> WriteWireExt for W {}

/// Reads big-endian integers.
pub(super) trait ReadWireExt: Read {
    fn read_int(&mut self) -> io::Result<usize> {
        let mut number = [0; 4];
        self.read_exact(&mut number).map(|()| u32::from_be_bytes(number) as usize)
    }

    fn read_long(&mut self) -> io::Result<u64> {
        let mut number = [0; 8];
        self.read_exact(&mut number).map(|()| u64::from_be_bytes(number))
    }
}

impl<R: Read> ReadWireExt for R {}
