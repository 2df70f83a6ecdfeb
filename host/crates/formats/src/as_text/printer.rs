//! Prints several files as one sequence of records.

use std::io::Write;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::TABLE_COLUMNS;
use mrhost_common::executor::Executor;
use mrhost_common::record::{Batch, PairType, Type};
use mrhost_storage::InputFile;

use super::csv_lines::CsvLines;
use super::directory_columns::{DirectoryCell, list_directory_cells};
use super::json_lines::JsonLines;
use super::{LinePrinter, PlainLines, THREAD_COUNT, flush_lines, read_batches, select_input_class};
use crate::table::{FileFormat, TableInput, get_content_extension};
use crate::text::TextOutput;
use crate::{InputFormat, OutputFormat, create_input_format, create_output_format};

/// The settings of [`print_files`].
#[derive(Clone, Copy)]
pub struct PrintOptions {
    /// The most records to print.
    pub max_record_count: u64,
    /// The number of leading components of each path in which `key=value` is not a column.
    pub root_depth: usize,
}

/// Writes the records of `files` to `out`, and returns their number.
///
/// Parquet is printed as JSON Lines. The rows of tables get the columns of their directories, and a
/// CSV header is omitted if it repeats that of the previous file. Each write ends with a line.
pub fn print_files(
    config: &Configuration,
    files: &[InputFile],
    options: PrintOptions,
    out: &mut impl Write,
) -> Result<u64> {
    let mut config = config.clone();
    // A site's projection applies only to jobs.
    config.set(TABLE_COLUMNS, "");
    let mut printer = Printer {
        config: &config,
        executor: Executor::new(THREAD_COUNT),
        remaining_count: options.max_record_count,
        lines: Vec::new(),
        out,
    };
    let mut latest_header = None;
    for (file, cells) in files.iter().zip(list_directory_cells(files, options.root_depth)) {
        printer.print_file(file, &cells, &mut latest_header)?;
        if printer.remaining_count == 0 {
            break;
        }
    }
    Ok(options.max_record_count - printer.remaining_count)
}

struct Printer<'a, W> {
    config: &'a Configuration,
    executor: Executor,
    remaining_count: u64,
    lines: Vec<u8>,
    out: &'a mut W,
}

impl<W: Write> Printer<'_, W> {
    fn print_file(
        &mut self,
        file: &InputFile,
        cells: &[DirectoryCell],
        latest_header: &mut Option<Vec<u8>>,
    ) -> Result<()> {
        let extension = get_content_extension(file);
        let file_format = match (FileFormat::get_configured(self.config)?, &*extension) {
            (Some(file_format), _) => Some(file_format),
            _ if FileFormat::is_parquet(file)? => Some(FileFormat::Parquet),
            (_, "csv" | "tsv") => Some(FileFormat::Csv),
            (_, "json" | "jsonl" | "ndjson") => Some(FileFormat::JsonLines),
            _ => None,
        };
        if file_format != Some(FileFormat::Csv) {
            *latest_header = None;
        }
        if file_format == Some(FileFormat::Parquet) {
            return self.print_parquet(file, cells);
        }
        let (class, types) = select_input_class(file)?;
        let input = create_input_format(self.config, Some(class), &types, &self.executor)?;
        match file_format {
            _ if class != "TextInputFormat" => {
                let text = TextOutput::new_display(self.config, &types)?;
                self.print_records(&*input, file, &text, None)
            }
            Some(FileFormat::Csv) => {
                let csv = CsvLines::new(self.config, extension == "tsv", cells, latest_header)?;
                self.print_lines(&*input, file, csv)
            }
            Some(_) => {
                let names = if cells.is_empty() { Vec::new() } else { self.sample_names(file) };
                self.print_lines(&*input, file, JsonLines::new(cells, &names))
            }
            None => self.print_lines(&*input, file, PlainLines),
        }
    }

    /// Returns no names for a malformed file, which is still printed.
    fn sample_names(&self, file: &InputFile) -> Vec<String> {
        let input = TableInput::new_without_columns(self.config, &self.executor);
        let fields = input.and_then(|input| input.infer_columns(file)).unwrap_or_default();
        fields.names().unwrap_or_default().into()
    }

    fn print_parquet(&mut self, file: &InputFile, cells: &[DirectoryCell]) -> Result<()> {
        let fields =
            TableInput::new_without_columns(self.config, &self.executor)?.infer_columns(file)?;
        let json_lines = JsonLines::new(cells, fields.names().unwrap_or_default());
        let types = PairType { key: Type::Unit, value: Type::Tuple(fields) };
        let input = TableInput::new_table(self.config, &types, &self.executor)?;
        let class = Some("JsonLinesOutputFormat");
        let output =
            create_output_format(&Configuration::default(), class, &types, &self.executor)?;
        self.print_records(&input, file, &*output, Some(json_lines))
    }

    fn print_records(
        &mut self,
        input: &dyn InputFormat,
        file: &InputFile,
        output: &dyn OutputFormat,
        mut json_lines: Option<JsonLines>,
    ) -> Result<()> {
        let (mut encoder, mut text) = (output.create_encoder()?, Vec::new());
        read_batches(input, file, |batch| {
            let record_count = self.remaining_count.min(batch.records.len() as u64);
            self.remaining_count -= record_count;
            let batch = Batch { records: &batch.records[..record_count as usize], ..batch };
            encoder.encode(batch, &mut text)?;
            if let Some(json_lines) = &mut json_lines {
                let mut start = 0;
                for end in memchr::memchr_iter(b'\n', &text) {
                    json_lines.print_line(&text[start..end], &mut self.lines);
                    start = end + 1;
                }
                text.clear();
            }
            self.lines.append(&mut text);
            flush_lines(&mut self.lines, self.out).map(|()| self.remaining_count > 0)
        })
    }

    fn print_lines(
        &mut self,
        input: &dyn InputFormat,
        file: &InputFile,
        mut printer: impl LinePrinter,
    ) -> Result<()> {
        read_batches(input, file, |batch| {
            for (_, line) in batch.pairs() {
                if self.remaining_count == 0 && !printer.expects_header() {
                    break;
                }
                let start = self.lines.len();
                if printer.print_line(line, &mut self.lines) {
                    match self.remaining_count {
                        0 => self.lines.truncate(start),
                        _ => self.remaining_count -= 1,
                    }
                }
            }
            flush_lines(&mut self.lines, self.out)?;
            Ok(self.remaining_count > 0 || printer.expects_header())
        })?;
        printer.finish(&mut self.lines);
        flush_lines(&mut self.lines, self.out)
    }
}
