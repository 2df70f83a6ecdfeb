//! CSV and its dialects.
//!
//! Regular rows are read through a SIMD [`index`] of their separators. Any other row, and the
//! header, goes through the general tokenizer in [`row`], which defines the syntax.

mod cells;
mod columns;
pub(crate) mod dialect;
mod header;
mod index;
mod indexed_rows;
mod layout;
mod output;
mod parser;
#[cfg(test)]
mod property_tests;
mod row;
mod sample;
mod selection;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::record::Fields;

pub(crate) use self::cells::EmptyText;
use self::dialect::CsvSettings;
pub(crate) use self::output::create_csv_output;
use self::parser::CsvSyntax;
pub(crate) use self::row::parse_standard_row;
use self::sample::Head;
pub(crate) use self::selection::parse_column_number;
use crate::read_buffer::ReadBuffer;
use crate::table::cell::CellSyntax;
use crate::table::text::{RowSyntax, TextFormat};
use crate::table::{RowRequest, SchemaCheck};

pub(crate) struct CsvFormat {
    settings: CsvSettings,
    empty_text: EmptyText,
    cell_syntax: CellSyntax,
}

impl CsvFormat {
    pub fn new(config: &Configuration, empty_text: EmptyText) -> Result<Self> {
        Ok(Self {
            settings: CsvSettings::new(config)?,
            empty_text,
            cell_syntax: CellSyntax::new(config)?,
        })
    }
}

impl TextFormat for CsvFormat {
    fn read_header(
        &self,
        text: &mut ReadBuffer,
        request: &Arc<RowRequest>,
    ) -> Result<Arc<dyn RowSyntax>> {
        let layout = header::read_layout(&Head::read(text, &self.settings)?, request)?;
        text.consume(layout.header_len);
        Ok(Arc::new(CsvSyntax::new(layout, request, self.empty_text)))
    }

    fn check_file(
        &self,
        text: &mut ReadBuffer,
        request: &Arc<RowRequest>,
        check: &mut SchemaCheck,
    ) -> Result<()> {
        let layout = header::read_layout(&Head::read(text, &self.settings)?, request)?;
        match layout.names {
            Some(names) => check.add_header(text.file(), &names),
            None if layout.width > 0 => check.add_header(text.file(), &[""; 0]),
            None => Ok(()),
        }
    }

    fn infer_columns(&self, text: &mut ReadBuffer) -> Result<Fields> {
        sample::infer_columns(&Head::read(text, &self.settings)?, self.cell_syntax)
    }
}
