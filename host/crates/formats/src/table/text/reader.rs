//! Opens the rows between two boundaries.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use mrhost_storage::InputFile;

use super::location::Locator;
use super::source::TextRows;
use super::{FileLayout, RowParser, TextTable};
use crate::table::{RowReader, RowRequest, RowSource};

pub(super) struct TextReader<'f> {
    table: &'f TextTable,
    buffer: Vec<u8>,
    latest_file: Option<OpenFile>,
}

struct OpenFile {
    path: PathBuf,
    layout: FileLayout,
    parser: Box<dyn RowParser>,
    /// The end of the latest range, and its boundary. The next range usually starts there.
    latest_boundary: (u64, u64),
}

impl OpenFile {
    fn new(file: &InputFile, layout: FileLayout) -> Self {
        let parser = Arc::clone(&layout.syntax).create_parser();
        Self { path: file.path.clone(), layout, parser, latest_boundary: (0, 0) }
    }
}

impl<'f> TextReader<'f> {
    pub fn new(table: &'f TextTable) -> Self {
        Self { table, buffer: Vec::new(), latest_file: None }
    }
}

impl RowReader for TextReader<'_> {
    fn open<'a>(
        &'a mut self,
        file: &'a InputFile,
        request: &Arc<RowRequest>,
        range: Range<u64>,
    ) -> Result<Box<dyn RowSource + 'a>> {
        let Self { table, buffer, latest_file } = self;
        let is_whole_file = range == (0..file.len);
        latest_file.take_if(|latest| latest.path != file.path);
        if latest_file.is_none() && !is_whole_file {
            *latest_file =
                Some(OpenFile::new(file, table.read_layout(file, request, 0, buffer)?.0));
        }
        let is_splittable = latest_file.as_ref().is_some_and(|latest| latest.layout.is_splittable);
        if is_whole_file || range.start == 0 && !is_splittable {
            let (layout, text) = table.read_layout(file, request, file.len, buffer)?;
            let OpenFile { layout, parser, .. } = latest_file.insert(OpenFile::new(file, layout));
            let locator = Locator { table, file, layout, start: 0 };
            return Ok(Box::new(TextRows::new_undivided(locator, text, &mut **parser)));
        }
        let open_file = latest_file.as_mut().expect("the layout has been read");
        let boundaries = if is_splittable {
            find_boundaries(table, file, open_file, range, buffer)?
        } else {
            0..0
        };
        let OpenFile { layout, parser, .. } = open_file;
        let locator = Locator { table, file, layout, start: boundaries.start };
        let text = locator.open_rows(boundaries.clone(), buffer)?;
        let ends_file = boundaries.end == file.len;
        Ok(Box::new(TextRows::new(locator, text, &mut **parser, ends_file)))
    }
}

/// The byte range of the rows that belong to `range`.
fn find_boundaries(
    table: &TextTable,
    file: &InputFile,
    OpenFile { layout, latest_boundary, .. }: &mut OpenFile,
    range: Range<u64>,
    buffer: &mut Vec<u8>,
) -> Result<Range<u64>> {
    let start = match range.start {
        0 => Some(0),
        _ if range.start == latest_boundary.0 && latest_boundary.1 <= range.end => {
            Some(latest_boundary.1)
        }
        _ => table.guess_boundary(file, layout, range.clone(), buffer)?,
    };
    let Some(start) = start else { return Ok(0..0) };
    let end = table.guess_boundary(file, layout, range.end..u64::MAX, buffer)?.unwrap_or(file.len);
    *latest_boundary = (range.end, end);
    if end < start {
        return Err(super::location::build_wrong_boundary_error(file, start));
    }
    Ok(start..end)
}
