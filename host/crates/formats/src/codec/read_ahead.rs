//! Moves decompression to a producer thread after [`MIN_READ_AHEAD_BYTES`].

use std::io::{self, Read};
use std::mem;

use mrhost_common::executor::{Executor, PipelineReceiver, PipelineSender};

/// The number of uncompressed bytes that are read on the calling thread first.
const MIN_READ_AHEAD_BYTES: usize = 1 << 20;
/// The pipeline's buffers together hold a bzip2 block, which is decompressed all at once.
const BUFFER_SIZE: usize = 256 << 10;

pub enum ReadAhead {
    Inline { uncompressed: Box<dyn Read + Send>, bytes_read: usize, executor: Executor },
    Background(BackgroundReader),
}

impl ReadAhead {
    pub fn new(uncompressed: Box<dyn Read + Send>, executor: &Executor) -> Self {
        Self::Inline { uncompressed, bytes_read: 0, executor: executor.clone() }
    }
}

impl Read for ReadAhead {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Background(reader) => reader.read(out),
            Self::Inline { uncompressed, bytes_read, executor } => {
                let count = uncompressed.read(out)?;
                *bytes_read += count;
                if *bytes_read > MIN_READ_AHEAD_BYTES {
                    let uncompressed = mem::replace(uncompressed, Box::new(io::empty()));
                    *self = Self::Background(BackgroundReader::spawn(uncompressed, executor)?);
                }
                Ok(count)
            }
        }
    }
}

/// Reads the buffers that the producer fills. Dropping it stops the producer.
pub struct BackgroundReader {
    receiver: PipelineReceiver<Buffer>,
    current: Buffer,
    position: usize,
    is_at_eof: bool,
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    /// Less than [`BUFFER_SIZE`] only at EOF, and 0 with an error.
    len: usize,
    error: Option<io::Error>,
}

impl BackgroundReader {
    fn spawn(mut uncompressed: Box<dyn Read + Send>, executor: &Executor) -> io::Result<Self> {
        let receiver = executor.spawn_producer(move |sender: &PipelineSender<Buffer>| {
            let mut buffer = Buffer::default();
            loop {
                buffer.fill_from(&mut uncompressed);
                let is_last = buffer.len < BUFFER_SIZE;
                if !sender.send(&mut buffer) || is_last {
                    break;
                }
            }
        })?;
        Ok(Self { receiver, current: Buffer::default(), position: 0, is_at_eof: false })
    }

    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.position == self.current.len && !self.is_at_eof {
            // A disconnected pipeline means that the producer failed, not EOF.
            if !self.receiver.receive(&mut self.current) {
                return Err(io::Error::other("the decompression thread exited before EOF"));
            }
            self.position = 0;
            self.current.error.take().map_or(Ok(()), Err)?;
            self.is_at_eof = self.current.len < BUFFER_SIZE;
        }
        let count = (&self.current.bytes[self.position..self.current.len]).read(out)?;
        self.position += count;
        Ok(count)
    }
}

impl Buffer {
    fn fill_from(&mut self, uncompressed: &mut impl Read) {
        self.bytes.resize(BUFFER_SIZE, 0);
        self.len = 0;
        while self.len < BUFFER_SIZE {
            match uncompressed.read(&mut self.bytes[self.len..]) {
                Ok(0) => break,
                Ok(count) => self.len += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    (self.len, self.error) = (0, Some(error));
                    break;
                }
            }
        }
    }
}
