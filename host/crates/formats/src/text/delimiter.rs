//! Searches for line delimiters.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8};
use mrhost_abi::scan::find_byte_mask;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::RECORD_DELIMITER;
use mrhost_common::record::BatchBuf;

use crate::separator::get_separator;

/// A line delimiter.
pub(crate) enum Delimiter {
    /// LF, CR or CRLF.
    Newline,
    /// These bytes, matched from the start of the file and never overlapping.
    Custom(Box<[u8]>),
}

/// Text to split into lines. It begins at the start of a line.
pub(super) struct ScanInput<'a> {
    pub text: &'a [u8],
    /// No delimiter starts before this index.
    pub searched: usize,
    /// Scanning stops at the first line after the initial one that starts at or after this index.
    pub stop: usize,
    /// Whether `text` ends at EOF.
    pub is_last: bool,
}

impl Delimiter {
    pub(super) fn new(config: &Configuration) -> Result<Self> {
        let custom =
            get_separator(config, RECORD_DELIMITER)?.filter(|delimiter| !delimiter.is_empty());
        Ok(custom.map_or(Self::Newline, |delimiter| Self::Custom(delimiter.into())))
    }

    /// The number of preceding bytes needed to detect the start of a line.
    pub(super) fn lookbehind_len(&self) -> u64 {
        match self {
            Self::Newline => 1,
            Self::Custom(bytes) => bytes.len() as u64,
        }
    }

    /// The maximum length of an incomplete delimiter at the end of a buffer.
    pub(super) fn max_partial_len(&self) -> usize {
        match self {
            Self::Newline => 1,
            Self::Custom(bytes) => bytes.len() - 1,
        }
    }

    /// Whether the delimiter can be found in text of `encoding` without decoding it.
    pub(super) fn is_searchable_in_encoding(&self, encoding: &'static Encoding) -> bool {
        // No encoding that extends ASCII has a byte below `0` inside a character.
        let is_never_inside_a_character = match self {
            Self::Newline => true,
            Self::Custom(bytes) => bytes.iter().all(|&byte| byte < b'0'),
        };
        encoding == UTF_8 || (encoding.is_ascii_compatible() && is_never_inside_a_character)
    }

    /// Appends about one batch of delimited lines to `lines`, and returns the next line's index.
    pub(super) fn split_lines(&self, input: ScanInput, lines: &mut Vec<Range<usize>>) -> usize {
        let is_last = input.is_last;
        match self {
            Self::Newline => input.split_lines(*b"\r\n", lines, |rest| match rest {
                [b'\r', b'\n', ..] => Some(2),
                [b'\r'] if !is_last => None,
                _ => Some(1),
            }),
            Self::Custom(bytes) if bytes.len() == 1 => {
                input.split_lines([bytes[0]], lines, |_| Some(1))
            }
            Self::Custom(bytes) => input.split_lines([bytes[0]], lines, |rest| {
                rest.starts_with(bytes).then_some(bytes.len())
            }),
        }
    }

    /// An offset at or before `offset` from which a search finds the same delimiters as one from
    /// the start of the file.
    ///
    /// In `a|||b`, a search for `||` from index 2 finds a false match. This therefore moves
    /// backward until no match spans the offset.
    pub(super) fn find_safe_start(
        &self,
        file: &mut (impl Read + Seek),
        mut offset: u64,
    ) -> io::Result<u64> {
        const SCAN_BYTES: u64 = 4 << 10;
        let Self::Custom(bytes) = self else { return Ok(offset) };
        if !(1..bytes.len()).any(|shift| bytes.starts_with(&bytes[shift..])) {
            return Ok(offset);
        }
        let max_overlap = bytes.len() - 1;
        let mut block = Vec::new();
        loop {
            let block_start = offset.saturating_sub(SCAN_BYTES + max_overlap as u64);
            let mut index = (offset - block_start) as usize;
            block.clear();
            block.reserve(index + max_overlap);
            file.seek(SeekFrom::Start(block_start))?;
            file.take((index + max_overlap) as u64).read_to_end(&mut block)?;
            while index >= max_overlap || block_start == 0 {
                let mut overlapping_starts =
                    index.saturating_sub(max_overlap)..index.min(block.len());
                match overlapping_starts.find(|&start| block[start..].starts_with(bytes)) {
                    Some(start) => index = start,
                    None => return Ok(block_start + index as u64),
                }
            }
            offset = block_start + index as u64;
        }
    }
}

impl ScanInput<'_> {
    /// `delimiter_len` is called with the text that starts at each occurrence of `first_bytes`.
    #[inline(always)]
    fn split_lines<const N: usize>(
        self,
        first_bytes: [u8; N],
        lines: &mut Vec<Range<usize>>,
        delimiter_len: impl Fn(&[u8]) -> Option<usize>,
    ) -> usize {
        let Self { text, searched: mut block, stop, .. } = self;
        let mut start = 0;
        while block < text.len() && lines.len() < BatchBuf::RECORDS {
            // A constant length lets the compiler remove the short-input path of `find_byte_mask`.
            let mut match_mask = match text[block..].first_chunk::<64>() {
                Some(whole_block) => find_byte_mask(whole_block, first_bytes),
                None => find_byte_mask(&text[block..], first_bytes),
            };
            while match_mask != 0 {
                let end = block + match_mask.trailing_zeros() as usize;
                match_mask &= match_mask - 1;
                if end >= start
                    && let Some(len) = delimiter_len(&text[end..])
                {
                    lines.push(start..end);
                    start = end + len;
                    if start >= stop {
                        return start;
                    }
                }
            }
            block += 64;
        }
        start
    }
}
