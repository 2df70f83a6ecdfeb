//! Turns a format's rows into the mapper's records.

use anyhow::{Result, bail};
use mrhost_common::record::{Batch, Source, format_excerpt};

use super::filter::retain_rows_in_range;
use super::{BadRow, RowSource, Rows, TableInput};
use crate::BadRowSink;

/// The records of one range.
pub(super) struct TableRecords<'a> {
    pub input: &'a TableInput,
    pub source: Box<dyn RowSource + 'a>,
    pub rows: &'a mut Rows,
    /// `None` if a bad row is an error.
    pub bad_row_sink: Option<&'a mut dyn BadRowSink>,
}

impl TableRecords<'_> {
    #[cold]
    fn handle_bad_rows(&mut self) -> Result<()> {
        if let Some(sink) = &mut self.bad_row_sink {
            return self.rows.bad_rows.iter().try_for_each(|row| {
                sink.write_bad_row(
                    self.source.resolve_position(row.position),
                    &row.cause,
                    &row.text,
                )
            });
        }
        let BadRow { position, cause, text } = &self.rows.bad_rows[0];
        let location = self.source.format_location(*position);
        match text.is_empty() {
            true => bail!("{location}: {cause}"),
            false => bail!("{location}: {}: {cause}", format_excerpt(text)),
        }
    }
}

impl Source for TableRecords<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        loop {
            self.rows.clear();
            if !self.source.read_rows(self.rows)? {
                return Ok(None);
            }
            if !self.rows.bad_rows.is_empty() {
                self.handle_bad_rows()?;
            }
            retain_rows_in_range(&self.input.request.columns, self.rows)?;
            if !self.rows.positions.is_empty() {
                break;
            }
        }
        if let Some(key) = self.input.offset_key {
            let records = self.rows.batch.records.iter_mut().zip(&self.rows.positions);
            records.for_each(|(record, &offset)| record.key = key.to_datum(offset));
        }
        Ok(Some(self.rows.batch.as_batch()))
    }

    fn locate(&self, index: usize) -> Option<String> {
        let (_, value) = self.rows.batch.as_batch().pairs().nth(index)?;
        let location = self.source.format_location(self.rows.positions[index]);
        Some(format!("{location}: {}", self.input.row_type.format_excerpt(value)))
    }
}
