//! The encoding and the compression that all text output formats share.

use std::io::Write;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::executor::Executor;

use crate::PartWriter;
use crate::codec::{Codec, Compressor};
use crate::encoding::OutputEncoding;

/// How text is stored in an output's files.
pub(crate) struct TextFiles {
    pub encoding: Option<OutputEncoding>,
    codec: Option<Codec>,
    extension: String,
    executor: Executor,
}

impl TextFiles {
    /// The codec's extension follows `extension`.
    pub fn new(config: &Configuration, extension: &str, executor: &Executor) -> Result<Self> {
        let encoding = OutputEncoding::new(config)?;
        Ok(Self { encoding, ..Self::new_raw(config, extension, executor)? })
    }

    /// [`TextFiles::new`] for bytes that are never converted.
    pub fn new_raw(config: &Configuration, extension: &str, executor: &Executor) -> Result<Self> {
        let codec = Codec::for_output(config)?;
        let extension = format!("{extension}{}", codec.map_or("", Codec::extension));
        Ok(Self { encoding: None, codec, extension, executor: executor.clone() })
    }

    pub fn is_compressed(&self) -> bool {
        self.codec.is_some()
    }

    pub fn extension(&self) -> &str {
        &self.extension
    }

    /// Appends what `write_lines` writes to `chunk`, in the files' encoding. `utf8` is a buffer.
    #[inline(always)]
    pub fn encode_lines(
        &self,
        utf8: &mut Vec<u8>,
        chunk: &mut Vec<u8>,
        write_lines: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        utf8.clear();
        write_lines(if self.encoding.is_some() { utf8 } else { chunk })?;
        self.encoding.map_or(Ok(()), |encoding| encoding.encode(utf8, chunk))
    }

    pub fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        let mut writer: Box<dyn PartWriter> = match self.codec {
            Some(codec) => Box::new(CompressedFile(codec.create_writer(file, &self.executor)?)),
            None => Box::new(UncompressedFile(file)),
        };
        if let Some(encoding) = self.encoding {
            writer.write(&encoding.byte_order_mark())?;
        }
        Ok(writer)
    }
}

struct UncompressedFile(Box<dyn Write + Send>);

impl PartWriter for UncompressedFile {
    fn write(&mut self, chunk: &[u8]) -> Result<()> {
        Ok(self.0.write_all(chunk)?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

struct CompressedFile(Compressor);

impl PartWriter for CompressedFile {
    fn write(&mut self, chunk: &[u8]) -> Result<()> {
        Ok(self.0.write_all(chunk)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.0.finish()
    }
}
