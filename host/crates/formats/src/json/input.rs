//! JSON Lines as the format of a table.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::TABLE_COLUMNS;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::record::{Fields, Type};

use super::infer::ObjectInference;
use super::masks::LazyMasks;
use super::object::ObjectScanner;
use super::rows::{JsonSyntax, scan_object, skip_blanks, visit_rows};
use super::string::get_content;
use super::syntax::{scan_value, skip_whitespace};
use super::value::MAX_DEPTH;
use super::window::get_byte;
use crate::file_type::HEAD_LEN;
use crate::read_buffer::ReadBuffer;
use crate::table::cell::CellSyntax;
use crate::table::text::{RowSyntax, TextFormat};
use crate::table::{RowRequest, SchemaCheck};

/// The rows that start in this many bytes are a file's sample.
const SAMPLE_BYTES: u64 = 1 << 20;
/// An error message lists fewer keys than this.
const MAX_SAMPLE_KEY_COUNT: usize = 32;

/// Reads files whose rows are objects.
pub(crate) struct JsonFormat {
    cell_syntax: CellSyntax,
}

impl JsonFormat {
    pub fn new(config: &Configuration) -> Result<Self> {
        Ok(Self { cell_syntax: CellSyntax::new(config)? })
    }
}

impl TextFormat for JsonFormat {
    fn read_header(
        &self,
        text: &mut ReadBuffer,
        request: &Arc<RowRequest>,
    ) -> Result<Arc<dyn RowSyntax>> {
        reject_array(text)?;
        ensure_names(text, request)?;
        Ok(Arc::new(JsonSyntax(Arc::clone(request))))
    }

    fn check_file(
        &self,
        text: &mut ReadBuffer,
        request: &Arc<RowRequest>,
        _: &mut SchemaCheck,
    ) -> Result<()> {
        reject_array(text)?;
        ensure_names(text, request)?;
        let columns = &request.columns;
        let mut is_column_found =
            Vec::from_iter(columns.iter().map(|column| column.default.is_some()));
        let (mut scanner, slot_indices) =
            ObjectScanner::new(columns.iter().filter_map(|column| column.name.as_deref()));
        let (mut sample_keys, mut has_rows) = (Vec::new(), false);
        let scan = |scanner: &mut ObjectScanner, text: &[u8], start| {
            scanner.scan(text, start, &mut LazyMasks)
        };
        visit_rows(text, &mut scanner, scan, |scanner, text, row, offset| {
            for (index, is_found) in is_column_found.iter_mut().enumerate() {
                // The reader reports a missing key that is required, so that needs no long search.
                let is_required = !matches!(columns[index].column_type, Type::Option(_));
                *is_found |=
                    scanner.has_key(slot_indices[index]) || is_required && offset >= SAMPLE_BYTES;
            }
            if !is_column_found.contains(&false) {
                return ControlFlow::Break(());
            }
            if !has_rows || offset < SAMPLE_BYTES / 64 {
                for key in row.iter_members(text).filter_map(|(key, _)| get_content(text, key).ok())
                {
                    if sample_keys.len() < MAX_SAMPLE_KEY_COUNT
                        && !sample_keys.iter().any(|other| *other == *key)
                    {
                        sample_keys.push(key.into_owned());
                    }
                }
            }
            has_rows = true;
            ControlFlow::Continue(())
        })?;
        match is_column_found.iter().position(|is_found| has_rows && !is_found) {
            Some(index) => bail!(
                "{}: {}",
                quote_path(&text.file().path),
                columns[index].describe_missing(&sample_keys)
            ),
            None => Ok(()),
        }
    }

    fn infer_columns(&self, text: &mut ReadBuffer) -> Result<Fields> {
        reject_array(text)?;
        let mut inference = ObjectInference::default();
        let scan = |_: &mut _, text: &[u8], start| scan_object(text, start);
        visit_rows(text, &mut inference, scan, |inference, text, row, offset| {
            inference.add_object(text, row, 0, &self.cell_syntax);
            if offset < SAMPLE_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        inference.get_columns().with_context(|| {
            format!("cannot infer the columns of {}", quote_path(&text.file().path))
        })
    }
}

/// This is not a bad row, since skipping those would read only some of the array's objects.
fn reject_array(text: &mut ReadBuffer) -> Result<()> {
    let path = &text.file().path;
    let head = text.fill_at_least(HEAD_LEN)?;
    let head = &head[..head.len().min(HEAD_LEN)];
    let start = skip_blanks(head, 0);
    // A line such as `[INFO] started` is only a bad row.
    let is_array = get_byte(head, start) == b'['
        && (get_byte(head, skip_whitespace(head, start + 1)) == b'{'
            || scan_value(head, start, MAX_DEPTH)
                .err()
                .is_none_or(|error| error.is_incomplete(head)));
    ensure!(
        !is_array,
        "{} is a JSON array, but one object per line is expected; `jq -c '.[]'` converts it",
        quote_path(path)
    );
    Ok(())
}

fn ensure_names(text: &ReadBuffer, request: &RowRequest) -> Result<()> {
    let path = &text.file().path;
    ensure!(
        request.list_item.is_none(),
        "{} is JSON Lines, whose rows cannot be read as a list or a map; read them as a struct",
        quote_path(path)
    );
    ensure!(
        request.has_names() || request.columns.is_empty(),
        "{} is JSON Lines, whose fields have no positions; read a struct, or name them in {TABLE_COLUMNS}",
        quote_path(path)
    );
    Ok(())
}
