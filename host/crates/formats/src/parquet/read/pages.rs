//! Reads a column chunk a page at a time, and checks each size by which the `parquet` crate allocates.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use mrhost_storage::{InputFile, InputStream};
use parking_lot::Mutex;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::thrift::{Cursor, parse_page_len};

const MAX_PAGE_LEN: u64 = 256 << 20;
/// A chunk's totals bound the sizes of its pages above this. Some writers get the totals wrong.
const TRUSTED_SIZE: u64 = 1 << 20;
const MIN_LOCAL_READ_LEN: usize = 16 << 10;
const MIN_REMOTE_READ_LEN: usize = 256 << 10;
/// The usual upper bound of a page header.
const HEADER_LEN: usize = 256;

/// One stream for all columns of a file. Only one thread uses it, but the crate requires `Sync`.
#[derive(Clone)]
pub(super) struct SharedStream {
    stream: Arc<Mutex<InputStream>>,
    file_len: u64,
    min_read_len: usize,
}

impl SharedStream {
    pub fn open(file: &InputFile) -> anyhow::Result<Self> {
        let min_read_len =
            if file.remote.is_some() { MIN_REMOTE_READ_LEN } else { MIN_LOCAL_READ_LEN };
        Ok(Self { stream: Arc::new(file.open()?.into()), file_len: file.len, min_read_len })
    }

    pub fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut stream = self.stream.lock();
        stream.seek(SeekFrom::Start(offset))?;
        stream.read_exact(buffer)
    }
}

/// The bytes of one column chunk.
#[derive(Clone)]
struct Chunk {
    stream: SharedStream,
    end_offset: u64,
    max_page_len: u64,
    /// The latest bytes that were read, and their offset.
    buffer: Arc<Mutex<(Bytes, u64)>>,
}

impl Chunk {
    /// Returns at least `min_len` bytes from `offset` on, or all up to the chunk's end.
    fn read_from(&self, offset: u64, min_len: usize) -> io::Result<Bytes> {
        let remaining_len =
            usize::try_from(self.end_offset.saturating_sub(offset)).unwrap_or(usize::MAX);
        let (buffer, buffer_offset) = &mut *self.buffer.lock();
        let start = offset
            .checked_sub(*buffer_offset)
            .map_or(buffer.len(), |start| start.min(buffer.len() as u64) as usize);
        let retained_len = buffer.len() - start;
        if retained_len >= min_len.min(remaining_len) {
            return Ok(buffer.slice(start..));
        }
        // Once a page is decompressed, its buffer is free, and need not be zeroed again.
        let mut new_buffer = match std::mem::take(buffer).try_into_mut() {
            Ok(mut unique) => {
                unique.copy_within(start.., 0);
                unique
            }
            Err(shared) => BytesMut::from(&shared[start..]),
        };
        new_buffer
            .resize((min_len + HEADER_LEN).max(self.stream.min_read_len).min(remaining_len), 0);
        self.stream.read_exact_at(offset + retained_len as u64, &mut new_buffer[retained_len..])?;
        (*buffer, *buffer_offset) = (new_buffer.freeze(), offset);
        Ok(buffer.clone())
    }

    fn check_page_len(&self, len: u64) -> io::Result<()> {
        if len <= self.max_page_len {
            return Ok(());
        }
        let limit = self.max_page_len;
        Err(io::Error::other(format!(
            "a page has {len} bytes; the limit for its column chunk is {limit}"
        )))
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.end_offset
    }
}

impl ChunkReader for Chunk {
    type T = HeaderReader;

    fn get_read(&self, offset: u64) -> Result<HeaderReader> {
        Ok(HeaderReader { chunk: self.clone(), offset, is_checked: false })
    }

    fn get_bytes(&self, offset: u64, len: usize) -> Result<Bytes> {
        // Compression can expand a page slightly.
        self.check_page_len(len as u64 - len as u64 / 4)?;
        Ok(self.read_from(offset, len)?.slice(..len))
    }
}

/// Reads a page's header. The crate also creates one at a page's data, but does not read from that.
struct HeaderReader {
    chunk: Chunk,
    offset: u64,
    is_checked: bool,
}

impl Read for HeaderReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes =
            self.chunk.read_from(self.offset, if self.is_checked { 1 } else { HEADER_LEN })?;
        if !std::mem::replace(&mut self.is_checked, true) {
            let page_len = parse_page_len(&bytes)
                .ok_or_else(|| io::Error::other("a page header is malformed"))?;
            self.chunk.check_page_len(page_len)?;
        }
        let len = bytes.reader().read(buffer)?;
        self.offset += len as u64;
        Ok(len)
    }
}

/// The decompressed pages of a column chunk.
pub(super) struct CheckedPages {
    pages: SerializedPageReader<Chunk>,
    max_value_count: u64,
    /// How many of the two kinds of levels precede a page's values.
    level_section_count: usize,
}

impl CheckedPages {
    pub fn new(
        stream: &SharedStream,
        metadata: &ColumnChunkMetaData,
        row_count: usize,
    ) -> Result<Self> {
        // Some writers state an offset of 0 for a dictionary that does not exist.
        let dictionary_offset = metadata.dictionary_page_offset().filter(|&offset| offset > 0);
        let metadata = metadata
            .clone()
            .into_builder()
            .set_dictionary_page_offset(dictionary_offset)
            .build()?;
        let end_offset = u64::try_from(dictionary_offset.unwrap_or(metadata.data_page_offset()))
            .map(|offset| offset + metadata.compressed_size().cast_unsigned());
        let Some(end_offset) =
            end_offset.ok().filter(|&end| end <= stream.file_len && metadata.file_path().is_none())
        else {
            return Err(ParquetError::General("a column chunk is outside the file".into()));
        };
        let max_page_len =
            metadata.uncompressed_size().cast_unsigned().clamp(TRUSTED_SIZE, MAX_PAGE_LEN);
        let chunk =
            Chunk { stream: stream.clone(), end_offset, max_page_len, buffer: Arc::default() };
        let column = metadata.column_descr();
        Ok(Self {
            pages: SerializedPageReader::new(chunk.into(), &metadata, row_count, None)?,
            max_value_count: metadata.num_values().cast_unsigned().max(TRUSTED_SIZE),
            level_section_count: usize::from(column.max_rep_level() > 0)
                + usize::from(column.max_def_level() > 0),
        })
    }

    /// Returns `None` if the page states more values than it can have.
    fn check_value_counts(&self, page: &Page) -> Option<()> {
        let value_count = u64::from(page.num_values());
        let max_count = match page {
            Page::DictionaryPage { buf, .. } => (buf.len() as u64).max(2),
            _ => self.max_value_count,
        };
        let length_run_count = match page.encoding() {
            _ if value_count > max_count => return None,
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Some(()),
        };
        let mut cursor = Cursor(page.buffer());
        if let Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } = *page {
            cursor.read_bytes(u64::from(def_levels_byte_len) + u64::from(rep_levels_byte_len))?;
        } else {
            for _ in 0..self.level_section_count {
                let len = cursor.read_bytes(4)?.get_u32_le();
                cursor.read_bytes(len.into())?;
            }
        }
        // A page of only nulls may have no runs.
        if cursor.0.is_empty() {
            return Some(());
        }
        (0..length_run_count).try_for_each(|_| skip_delta_run(&mut cursor, value_count))
    }
}

/// Skips integers in the encoding `DELTA_BINARY_PACKED`, unless there are over `max_count`.
fn skip_delta_run(cursor: &mut Cursor, max_count: u64) -> Option<()> {
    let (block_len, miniblock_count) = (cursor.read_varint()?, cursor.read_varint()?);
    let miniblock_len =
        block_len.checked_div(miniblock_count).filter(|len| (1..=TRUSTED_SIZE).contains(len))?;
    let mut delta_count =
        cursor.read_varint().filter(|&count| count <= max_count)?.saturating_sub(1);
    let _first_value = cursor.read_varint()?;
    while delta_count > 0 {
        let _min_delta = cursor.read_varint()?;
        let bit_widths = cursor
            .read_bytes(miniblock_count)?
            .iter()
            .take(delta_count.div_ceil(miniblock_len) as usize);
        let len =
            bit_widths.map(|&bit_width| u64::from(bit_width) * miniblock_len / 8).sum::<u64>();
        // The final miniblock may lack its padding.
        cursor.read_bytes(len.min(cursor.0.len() as u64))?;
        delta_count = delta_count.saturating_sub(block_len);
    }
    Some(())
}

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.pages.get_next_page()? {
            Some(page) if self.check_value_counts(&page).is_none() => {
                Err(ParquetError::General("a page states more values than it has".into()))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

impl Iterator for CheckedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
