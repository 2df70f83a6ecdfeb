//! Input formats, which parse files into records, and output formats, which serialize records.

// Other modules contain items that only Parquet uses. A build with that feature checks them.
#![cfg_attr(not(feature = "parquet"), allow(dead_code, unused_imports))]

mod as_text;
pub mod codec;
mod csv;
mod description;
mod detection;
mod encoding;
mod field_conversion;
mod file_type;
mod fixed;
mod json;
mod lazy_output;
mod null_output;
#[cfg(feature = "parquet")]
mod parquet;
mod read_buffer;
mod registry;
mod separator;
mod sequence;
mod splits;
mod table;
#[cfg(test)]
mod testing;
mod text;
mod whole;

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
pub use as_text::{PrintOptions, print_as_text, print_files};
pub use description::{ColumnDescription, InputDescription, TableDescription, describe_files};
pub use encoding::OutputEncoding;
pub use json::write_json_line;
pub use registry::{
    OUTPUT_EXTENSIONS, create_chunk_input, create_input_format, create_output_format,
    create_raw_output, get_output_format_name, make_output_lazy,
};
pub use splits::check_split_count;
pub use table::text::is_wrong_row_boundary;
pub use table::{PartitionColumns, SplitBuffers};

use mrhost_common::record::{Batch, Source};
use mrhost_storage::InputFile;

/// The part of a file that one map task reads.
#[derive(Clone, Debug)]
pub struct Split {
    /// Byte offsets in the file. The format decides which records belong to the range.
    pub range: Range<u64>,
    /// Whether reading consecutive subranges yields the same records as reading all of `range`, so
    /// that several threads can share the split.
    pub is_divisible: bool,
}

/// Reads files as records of the types that it was built for.
pub trait InputFormat: Sync {
    /// The file's splits, in file order.
    fn compute_splits(&self, file: &InputFile) -> Result<Vec<Split>>;

    /// Fails if the files are inconsistent in a way that no reader of one file can detect.
    fn check_file_consistency(&self, _: &[InputFile]) -> Result<()> {
        Ok(())
    }

    /// A reader for one thread.
    fn create_reader(&self) -> Box<dyn SplitReader + '_>;
}

/// Reads ranges sequentially, reusing its buffers.
pub trait SplitReader {
    /// The records of a split's range, or of a part of it if the split is divisible.
    fn open<'a>(
        &'a mut self,
        file: &'a InputFile,
        range: Range<u64>,
    ) -> Result<Box<dyn Source + 'a>>;

    /// As [`Self::open`], but a table's bad rows go to the sink instead of failing the source.
    fn open_skipping_bad_rows<'a>(
        &'a mut self,
        file: &'a InputFile,
        range: Range<u64>,
        _: &'a mut dyn BadRowSink,
    ) -> Result<Box<dyn Source + 'a>> {
        self.open(file, range)
    }
}

/// Receives the bad rows of one range, in file order.
pub trait BadRowSink {
    /// `text` is the row as it is in the file, and is empty for a binary format.
    fn write_bad_row(&mut self, position: RowPosition, cause: &str, text: &[u8]) -> Result<()>;
}

/// The position of a row in its file, which does not depend on how the file is split.
#[derive(Clone, Copy)]
pub enum RowPosition {
    /// The offset in the decompressed and decoded text.
    Byte(u64),
    /// The row's number, from 1.
    Row(u64),
}

/// Writes records of the types that it was built for, in two steps.
///
/// Threads *encode* parts of a file in parallel. The resulting chunks are passed in order to the
/// file's [`PartWriter`]. The output does not depend on the chunk boundaries.
pub trait OutputFormat: Send + Sync {
    /// The suffix after `part-r-00000`, such as `.gz`. `None` if the format writes no files.
    fn extension(&self) -> Option<&str>;

    /// Whether a task with no records creates no file.
    fn is_lazy(&self) -> bool;

    /// Whether batches may end inside a value: see [`Batch::continues`].
    fn accepts_partial_values(&self) -> bool;

    /// Whether a [`PartWriter`] holds memory between writes, so that few may be open at once.
    fn has_buffering_writer(&self) -> bool {
        true
    }

    /// An encoder for one thread. It may encode the chunks of several files.
    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>>;

    /// Creates the writer for `file`.
    fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>>;
}

/// A format that several outputs share.
impl OutputFormat for Arc<dyn OutputFormat> {
    fn extension(&self) -> Option<&str> {
        (**self).extension()
    }

    fn is_lazy(&self) -> bool {
        (**self).is_lazy()
    }

    fn accepts_partial_values(&self) -> bool {
        (**self).accepts_partial_values()
    }

    fn has_buffering_writer(&self) -> bool {
        (**self).has_buffering_writer()
    }

    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>> {
        (**self).create_encoder()
    }

    fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        (**self).create_writer(file)
    }
}

/// The first step of an [`OutputFormat`].
pub trait RecordEncoder {
    /// Appends the records to `chunk`.
    fn encode(&mut self, batch: Batch, chunk: &mut Vec<u8>) -> Result<()>;
}

/// The second step of an [`OutputFormat`].
pub trait PartWriter: Send {
    /// Writes `chunk`, the output of complete calls to [`RecordEncoder::encode`].
    fn write(&mut self, chunk: &[u8]) -> Result<()>;

    /// Completes and flushes the file.
    fn finish(self: Box<Self>) -> Result<()>;
}
