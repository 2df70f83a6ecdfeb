//! Writes records as the rows of a text format, such as CSV or JSON Lines.
//!
//! Most cells are written by their column's [`CellPlan`], in the same way for all formats. Any other
//! cell goes to the format's [`RowPrinter`].

use std::io::Write;

use anyhow::{Context, Result};
use mrhost_abi::data::Decoder;
use mrhost_common::record::{Batch, Datum};

use super::OutputColumn;
use super::text_cells::{CellPlan, PlainSyntax, ShortText};
use crate::text::TextFiles;
use crate::{OutputFormat, PartWriter, RecordEncoder};

/// The output buffer is initialized in steps of this size, ahead of the rows.
const GROWTH_BYTES: usize = 2 << 10;

/// The syntax of a text format's rows.
pub(crate) trait RowPrinter: PlainSyntax + Send + Sync {
    /// What a file starts with, in UTF-8.
    fn get_header(&self) -> &[u8];

    /// What precedes the cell of the column `name` at `index`.
    fn format_prefix(&self, index: usize, name: &str) -> Vec<u8>;

    fn get_row_end(&self) -> &'static [u8];

    /// Decodes any value of `column`, which is at `index`, and appends its cell.
    fn write_cell(
        &self,
        index: usize,
        column: &OutputColumn,
        input: &mut Decoder,
        out: &mut Vec<u8>,
    ) -> Result<()>;

    /// What to write instead of `row`, which lacks its end. It is at most two bytes longer.
    fn get_replacement(&self, row: &[u8]) -> Option<&[u8]>;

    /// Fails if complete `rows` are not valid in the format.
    fn check_rows(&self, rows: &[u8]) -> Result<()>;
}

/// The output format of a [`RowPrinter`].
pub(crate) struct TextTableOutput<P> {
    printer: P,
    key_plans: Vec<CellPlan>,
    value_plans: Vec<CellPlan>,
    row_end: ShortText,
    /// The most bytes that a row of plain cells overwrites, besides the length of its record.
    max_row_overhead: usize,
    /// In the files' encoding.
    header: Vec<u8>,
    files: TextFiles,
}

impl<P: RowPrinter> TextTableOutput<P> {
    pub fn new(printer: P, columns: Vec<OutputColumn>, files: TextFiles) -> Result<Self> {
        let plans = Vec::from_iter(columns.into_iter().enumerate().map(|(index, column)| {
            CellPlan::new(&printer, printer.format_prefix(index, &column.name), index, column)
        }));
        let max_row_overhead = plans.iter().map(CellPlan::get_max_overhead).sum::<usize>()
            + CellPlan::MAX_EXCESS_BYTES;
        let (key_plans, value_plans) = plans.into_iter().partition(|plan| plan.column.is_in_key);
        let row_end = ShortText::new(printer.get_row_end());
        let mut header = Vec::new();
        files.encode_lines(&mut Vec::new(), &mut header, |out| {
            Ok(out.write_all(printer.get_header())?)
        })?;
        Ok(Self { printer, key_plans, value_plans, row_end, max_row_overhead, header, files })
    }

    /// Rows overwrite spare bytes of `out` from the index `end` on, which stays in a register.
    fn write_rows(&self, batch: Batch, scratch: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
        let batch_start = out.len();
        let mut end = batch_start;
        for record in batch.records {
            let [key, value] =
                [&record.key, &record.value].map(|datum| Datum::find(datum.words(), batch.heap));
            let (row_start, max_len) = (end, self.max_row_overhead + key.1 + value.1);
            if out.len() < end + max_len {
                let step = if batch.records.len() > 16 { GROWTH_BYTES } else { 0 };
                out.resize(end + max_len + step, 0);
            }
            // `input` continues after the encoding, which lets a cell be loaded in whole windows.
            for (plans, (mut input, len)) in [(&self.key_plans, key), (&self.value_plans, value)] {
                let (excess_len, mut buffer) = (input.len() - len, &mut out[..]);
                for plan in plans {
                    end = plan.write_prefix(buffer, end);
                    if let Some(result) =
                        plan.write_plain_cell(&self.printer, input, excess_len, buffer, end)
                    {
                        (input, end) = result;
                        continue;
                    }
                    out.truncate(end);
                    input = self.write_general_cell(plan, input, excess_len, scratch, out)?;
                    end = out.len();
                    out.resize(
                        end + self.max_row_overhead + (input.len() - excess_len) + value.1,
                        0,
                    );
                    buffer = out;
                }
            }
            if let Some(row) = self.printer.get_replacement(&out[row_start..end]) {
                end = row_start + row.len();
                out[row_start..end].copy_from_slice(row);
            }
            end = self.row_end.write(out, end);
        }
        out.truncate(end);
        self.printer.check_rows(&out[batch_start..])
    }

    #[inline(never)]
    fn write_general_cell<'a>(
        &self,
        plan: &CellPlan,
        input: &'a [u8],
        excess_len: usize,
        scratch: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        let len = input.len().checked_sub(excess_len).ok_or_else(Decoder::malformed)?;
        let mut decoder = Decoder::new(&input[..len], scratch);
        self.printer
            .write_cell(plan.index, &plan.column, &mut decoder, out)
            .with_context(|| format!("cannot write the column {:?}", plan.column.name))?;
        Ok(&input[len - decoder.rest().len()..])
    }
}

impl<P: RowPrinter> OutputFormat for TextTableOutput<P> {
    fn extension(&self) -> Option<&str> {
        Some(self.files.extension())
    }

    fn is_lazy(&self) -> bool {
        false
    }

    fn accepts_partial_values(&self) -> bool {
        false
    }

    fn has_buffering_writer(&self) -> bool {
        self.files.is_compressed()
    }

    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>> {
        Ok(Box::new(RowEncoder { format: self, scratch: Vec::new(), utf8: Vec::new() }))
    }

    fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        let mut writer = self.files.create_writer(file)?;
        writer.write(&self.header)?;
        Ok(writer)
    }
}

struct RowEncoder<'f, P> {
    format: &'f TextTableOutput<P>,
    /// For [`Decoder`].
    scratch: Vec<u8>,
    /// A batch's rows before they are converted.
    utf8: Vec<u8>,
}

impl<P: RowPrinter> RecordEncoder for RowEncoder<'_, P> {
    fn encode(&mut self, batch: Batch, chunk: &mut Vec<u8>) -> Result<()> {
        let write_rows = |out: &mut _| self.format.write_rows(batch, &mut self.scratch, out);
        self.format.files.encode_lines(&mut self.utf8, chunk, write_rows)
    }
}
