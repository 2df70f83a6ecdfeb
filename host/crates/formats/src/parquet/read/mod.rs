//! Reads Parquet files as a table's rows.
//!
//! The `parquet` crate decodes pages into Arrow arrays of physical values, and [`encode`] converts
//! and transposes those. A byte range stands for a proportional range of rows, so that the engine
//! divides and samples a file as it does text, whatever the size of its row groups.

mod bind;
mod conversion;
mod encode;
mod footer;
mod pages;
mod row_group;
mod scalar;
mod schema;
mod statistics;
#[cfg(test)]
mod tests;
mod thrift;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::MISSING_COLUMNS_ARE_NULL;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::record::Fields;
use mrhost_storage::InputFile;

use self::bind::Projection;
use self::footer::Footer;
use self::pages::SharedStream;
use self::row_group::RowGroupReader;
use crate::splits::SplitSize;
use crate::table::{RowReader, RowRequest, RowSource, Rows, SchemaCheck, TableFormat};
use crate::{RowPosition, Split};

pub(crate) struct ParquetTable {
    split_size: SplitSize,
    /// Whether an optional field that a nested struct lacks is `None`.
    allows_missing_fields: bool,
}

impl ParquetTable {
    pub fn new(config: &Configuration) -> Result<Self> {
        Ok(Self {
            split_size: SplitSize::new(config, 1)?,
            allows_missing_fields: config.get_value(MISSING_COLUMNS_ARE_NULL)?.unwrap_or(false),
        })
    }

    fn open_file(&self, file: &InputFile, request: &RowRequest) -> Result<FileReader> {
        let stream = SharedStream::open(file)?;
        run_guarded(file, || {
            let footer = Footer::read(&stream, file.len)?;
            let projection = Projection::new(&footer.schema, request, self.allows_missing_fields)?;
            Ok(FileReader { path: file.path.clone(), stream, footer, projection, row_group: None })
        })
    }
}

impl TableFormat for ParquetTable {
    fn compute_splits(&self, file: &InputFile, _: &RowRequest) -> Result<Vec<Split>> {
        self.split_size.compute_splits(file)
    }

    fn check_file(
        &self,
        file: &InputFile,
        request: &Arc<RowRequest>,
        check: &mut SchemaCheck,
    ) -> Result<()> {
        let columns = self.open_file(file, request)?.footer.schema.columns;
        check.add_header(file, &Vec::from_iter(columns.iter().map(|column| &column.name)))
    }

    fn infer_columns(&self, file: &InputFile) -> Result<Fields> {
        let stream = SharedStream::open(file)?;
        run_guarded(file, || {
            Ok(schema::infer_fields(&Footer::read(&stream, file.len)?.schema.columns))
        })
    }

    fn create_reader(&self) -> Box<dyn RowReader + '_> {
        Box::new(ParquetReader { table: self, latest_file: None })
    }
}

struct ParquetReader<'t> {
    table: &'t ParquetTable,
    latest_file: Option<FileReader>,
}

impl RowReader for ParquetReader<'_> {
    fn open<'a>(
        &'a mut self,
        file: &'a InputFile,
        request: &Arc<RowRequest>,
        range: Range<u64>,
    ) -> Result<Box<dyn RowSource + 'a>> {
        let reader = match self.latest_file.take().filter(|reader| reader.path == file.path) {
            Some(reader) => reader,
            None => self.table.open_file(file, request)?,
        };
        let row_range = reader.footer.find_row(range.start)..reader.footer.find_row(range.end);
        Ok(Box::new(RangeSource { file, reader: self.latest_file.insert(reader), row_range }))
    }
}

/// What a thread keeps between the ranges of one file.
struct FileReader {
    path: PathBuf,
    stream: SharedStream,
    footer: Footer,
    projection: Projection,
    /// The next range usually continues it, and then no page is decoded twice.
    row_group: Option<RowGroupReader>,
}

impl FileReader {
    /// Moves rows from the start of `row_range` to `rows`. Returns `false` if there are none.
    fn read_rows(&mut self, row_range: &mut Range<u64>, rows: &mut Rows) -> Result<bool> {
        while !row_range.is_empty() {
            let (index, group_rows) = self.footer.find_row_group(row_range.start);
            let mut reader =
                match self.row_group.take().filter(|reader| reader.can_reach(row_range.start)) {
                    Some(reader) => reader,
                    None if statistics::excludes_row_group(
                        &self.footer,
                        index,
                        &self.projection.filters,
                    ) =>
                    {
                        row_range.start = group_rows.end;
                        continue;
                    }
                    None => RowGroupReader::open(
                        &self.stream,
                        &self.footer,
                        &self.projection,
                        row_range.start,
                    )?,
                };
            let (array, indices) = reader
                .read_array(row_range.clone())
                .with_context(|| format!("row group {} is damaged or encrypted", index + 1))?;
            row_range.start += encode::encode_rows(
                &mut self.projection.encoder,
                array,
                indices,
                row_range.start,
                rows,
            )?;
            self.row_group = Some(reader);
            return Ok(true);
        }
        Ok(false)
    }
}

struct RangeSource<'a> {
    file: &'a InputFile,
    reader: &'a mut FileReader,
    /// The indices of the unread rows. A row's position is its index in the file.
    row_range: Range<u64>,
}

impl RowSource for RangeSource<'_> {
    fn read_rows(&mut self, rows: &mut Rows) -> Result<bool> {
        run_guarded(self.file, || self.reader.read_rows(&mut self.row_range, rows))
    }

    fn format_location(&self, position: u64) -> String {
        format!("{} at row {}", quote_path(&self.file.path), position + 1)
    }

    fn resolve_position(&self, position: u64) -> RowPosition {
        RowPosition::Row(position + 1)
    }
}

/// Names `file` in the error of `action`. The `parquet` crate panics on some damaged data.
fn run_guarded<T>(file: &InputFile, action: impl FnOnce() -> Result<T>) -> Result<T> {
    let result = panic::catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied());
        Err(anyhow!("it is damaged: {}", message.unwrap_or_default().escape_debug()))
    });
    result.with_context(|| format!("cannot read {} as Parquet", quote_path(&file.path)))
}
