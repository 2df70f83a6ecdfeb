//! `TableInputFormat` and `CsvInputFormat`.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{BAD_ROW_OUTPUT, CSV_COLUMNS, CSV_HEADER, TABLE_COLUMNS};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::executor::Executor;
use mrhost_common::record::{Fields, PairType, Source, Type};
use mrhost_storage::InputFile;
use parking_lot::Mutex;

use super::file_format::FileFormat;
use super::filter::configure_ranges;
use super::partitions::apply_partition_values;
use super::records::TableRecords;
use super::text::TextTable;
use super::{
    ColumnMatch, RowReader, RowRequest, Rows, SchemaCheck, TableFormat, find_column,
    get_column_names,
};
use crate::csv::{EmptyText, parse_column_number};
use crate::field_conversion::{OffsetKey, build_type_mismatch_error};
use crate::{BadRowSink, InputFormat, Split, SplitReader};

/// Reads each row of its files as a value.
pub(crate) struct TableInput {
    pub(super) request: Arc<RowRequest>,
    pub(super) row_type: Type,
    /// `None` for a unit key.
    pub(super) offset_key: Option<OffsetKey>,
    /// `None` if each file's content determines its format.
    file_format: Option<FileFormat>,
    /// The format of text, and then that of Parquet if the host is built with it.
    formats: Vec<Box<dyn TableFormat>>,
    /// The latest file whose columns were compared with its directories, and those columns.
    latest_probe: Mutex<Option<(PathBuf, Fields)>>,
}

impl TableInput {
    /// Reads files of any format. The fields of a struct take the columns of their names.
    pub fn new_table(
        config: &Configuration,
        types: &PairType,
        executor: &Executor,
    ) -> Result<Self> {
        ensure!(
            types.key == Type::Unit,
            build_type_mismatch_error("TableInputFormat", "a unit key and a row", types)
        );
        let configured_names = get_column_names(config, TABLE_COLUMNS)?;
        ensure_header(config, configured_names.as_deref())?;
        let field_names =
            if let Type::Tuple(fields) = &types.value { fields.names() } else { None };
        let names = configured_names.as_deref().or(field_names);
        let request = RowRequest::new(config, &types.value, names)?;
        let file_format = FileFormat::get_configured(config)?;
        let text = TextTable::new(config, file_format, EmptyText::IsNullUnlessQuoted, executor)?;
        Self::new(config, types, request, file_format, text)
    }

    /// An input for [`Self::infer_columns`] alone.
    pub fn new_without_columns(config: &Configuration, executor: &Executor) -> Result<Self> {
        Self::new_table(config, &PairType { key: Type::Unit, value: Type::Unit }, executor)
    }

    /// Reads CSV files. The fields take the configured columns, or else all of them by position.
    pub fn new_csv(config: &Configuration, types: &PairType, executor: &Executor) -> Result<Self> {
        let offset_key = OffsetKey::new(&types.key).ok_or_else(|| {
            build_type_mismatch_error("CsvInputFormat", "a u64 key and a row", types)
        })?;
        let offset_key = (types.key != Type::Unit).then_some(offset_key);
        let names = get_column_names(config, CSV_COLUMNS)?;
        ensure_header(config, names.as_deref())?;
        let request = RowRequest::new(config, &types.value, names.as_deref())?;
        let mut text = TextTable::new(config, Some(FileFormat::Csv), EmptyText::IsNull, executor)?;
        text.needs_offsets = offset_key.is_some();
        Ok(Self { offset_key, ..Self::new(config, types, request, Some(FileFormat::Csv), text)? })
    }

    fn new(
        config: &Configuration,
        types: &PairType,
        mut request: RowRequest,
        file_format: Option<FileFormat>,
        mut text: TextTable,
    ) -> Result<Self> {
        // A bad row's position must not depend on the splits.
        text.needs_offsets |=
            config.get_value(BAD_ROW_OUTPUT)?.is_some_and(|path| !path.is_empty());
        configure_ranges(config, &mut request)?;
        let formats: Vec<Box<dyn TableFormat>> = vec![
            Box::new(text),
            #[cfg(feature = "parquet")]
            Box::new(crate::parquet::ParquetTable::new(config)?),
        ];
        let (request, row_type) = (request.into(), types.value.clone());
        Ok(Self {
            request,
            row_type,
            offset_key: None,
            file_format,
            formats,
            latest_probe: Mutex::default(),
        })
    }

    /// The names and types of the columns in `file`, without those of its directories.
    pub fn infer_columns(&self, file: &InputFile) -> Result<Fields> {
        self.formats[self.get_format_index(file)?].infer_columns(file)
    }

    fn get_format_index(&self, file: &InputFile) -> Result<usize> {
        let is_parquet = match self.file_format {
            Some(file_format) => file_format == FileFormat::Parquet,
            None => FileFormat::is_parquet(file)?,
        };
        let index = usize::from(is_parquet);
        self.formats.get(index).map(|_| index).with_context(|| {
            format!(
                "reading {} needs the Cargo feature `parquet` of mrhost",
                quote_path(&file.path)
            )
        })
    }

    /// Returns the request for `file`, or `None` if a filter excludes one of its directories.
    fn create_file_request(&self, file: &InputFile) -> Result<Option<Arc<RowRequest>>> {
        apply_partition_values(&self.request, &file.path, |name| {
            // One file stands for its directory. An unreadable one is no reason to read the others.
            let (directory, mut latest_probe) = (file.path.parent(), self.latest_probe.lock());
            latest_probe.take_if(|(path, _)| path.parent() != directory);
            let probe = || (file.path.clone(), self.infer_columns(file).unwrap_or_default());
            let (_, columns) = latest_probe.get_or_insert_with(probe);
            find_column(columns.names().unwrap_or_default(), name) != ColumnMatch::Missing
        })
    }
}

/// The format in which `TableInputFormat` reads `file`.
pub(crate) fn identify_format(config: &Configuration, file: &InputFile) -> Result<FileFormat> {
    match FileFormat::get_configured(config)? {
        Some(file_format) => Ok(file_format),
        None if FileFormat::is_parquet(file)? => Ok(FileFormat::Parquet),
        None => TextTable::new(config, None, EmptyText::IsNull, &Executor::default())?
            .identify_format(file),
    }
}

/// Without a header, fields take cells by position, which would ignore other `names` than numbers.
fn ensure_header(config: &Configuration, names: Option<&[String]>) -> Result<()> {
    let has_number =
        |names: &[String]| names.iter().any(|name| parse_column_number(name).is_some());
    ensure!(
        names.is_none_or(has_number) || config.get_value(CSV_HEADER)? != Some(false),
        "with {CSV_HEADER}=false, the columns are named 1, 2 and so on, not {:?}",
        names.unwrap_or_default()
    );
    Ok(())
}

impl InputFormat for TableInput {
    fn compute_splits(&self, file: &InputFile) -> Result<Vec<Split>> {
        let Some(request) = self.create_file_request(file)? else { return Ok(Vec::new()) };
        self.formats[self.get_format_index(file)?].compute_splits(file, &request)
    }

    fn check_file_consistency(&self, files: &[InputFile]) -> Result<()> {
        let mut check = SchemaCheck::new(&self.request);
        for file in files {
            if check.needs_file(file)
                && let Some(request) = self.create_file_request(file)?
            {
                self.formats[self.get_format_index(file)?]
                    .check_file(file, &request, &mut check)?;
            }
        }
        Ok(())
    }

    fn create_reader(&self) -> Box<dyn SplitReader + '_> {
        let readers = self.formats.iter().map(|format| format.create_reader()).collect();
        Box::new(TableReader { input: self, readers, latest_file: None, rows: Rows::default() })
    }
}

struct TableReader<'f> {
    input: &'f TableInput,
    /// One for each of the input's formats.
    readers: Vec<Box<dyn RowReader + 'f>>,
    /// The path, the format's index and the request.
    latest_file: Option<(PathBuf, usize, Arc<RowRequest>)>,
    rows: Rows,
}

impl SplitReader for TableReader<'_> {
    fn open<'a>(
        &'a mut self,
        file: &'a InputFile,
        range: Range<u64>,
    ) -> Result<Box<dyn Source + 'a>> {
        self.open_records(file, range, None)
    }

    fn open_skipping_bad_rows<'a>(
        &'a mut self,
        file: &'a InputFile,
        range: Range<u64>,
        sink: &'a mut dyn BadRowSink,
    ) -> Result<Box<dyn Source + 'a>> {
        self.open_records(file, range, Some(sink))
    }
}

impl TableReader<'_> {
    fn open_records<'a>(
        &'a mut self,
        file: &'a InputFile,
        range: Range<u64>,
        bad_row_sink: Option<&'a mut dyn BadRowSink>,
    ) -> Result<Box<dyn Source + 'a>> {
        let Self { input, readers, latest_file, rows } = self;
        let (_, format_index, request) = match latest_file.take() {
            Some(latest) if latest.0 == file.path => latest_file.insert(latest),
            _ => {
                let request = input.create_file_request(file)?.with_context(|| {
                    format!("{} has other columns than the files beside it", quote_path(&file.path))
                })?;
                latest_file.insert((file.path.clone(), input.get_format_index(file)?, request))
            }
        };
        let source = readers[*format_index].open(file, request, range)?;
        Ok(Box::new(TableRecords { input, source, rows, bad_row_sink }))
    }
}
