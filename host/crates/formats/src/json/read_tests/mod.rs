//! Tests of the reader.

mod files;
mod properties;
mod values;

use std::sync::Arc;

use mrhost_abi::data::Data;
use mrhost_common::config::Configuration;
use mrhost_common::record::Type;

use super::rows::JsonSyntax;
use crate::table::text::{RowParser, RowSyntax};
use crate::table::{RowRequest, Rows};

/// A row's encoding, or the cause of a bad row.
type RowResult = Result<Vec<u8>, String>;

fn create_parser(schema: &str) -> Box<dyn RowParser> {
    let row_type: Type = schema.parse().unwrap();
    let names = if let Type::Tuple(fields) = &row_type { fields.names() } else { None };
    let request = RowRequest::new(&Configuration::default(), &row_type, names).unwrap();
    Arc::new(JsonSyntax(request.into())).create_parser()
}

/// Parses `text`, of which `step` more bytes become available whenever the parser needs more.
fn parse_in_steps(parser: &mut dyn RowParser, text: &[u8], step: usize) -> Vec<RowResult> {
    let (mut start, mut end, mut results) = (0, 0, Vec::new());
    while start < text.len() {
        let (mut rows, is_last) = (Rows::default(), end == text.len());
        match parser.parse_rows(&text[start..end], start as u64, is_last, &mut rows) {
            0 if is_last => panic!("the parser is stuck at byte {start}"),
            0 => end = text.len().min(end + step),
            len => start += len,
        }
        let values = rows.batch.as_batch().pairs().map(|(_, value)| Ok(value.to_vec()));
        results.extend(rows.positions.iter().copied().zip(values));
        results.extend(rows.bad_rows.into_iter().map(|row| (row.position, Err(row.cause))));
    }
    results.sort();
    results.into_iter().map(|(_, result)| result).collect()
}

fn parse_rows(schema: &str, text: impl AsRef<[u8]>) -> Vec<RowResult> {
    parse_in_steps(&mut *create_parser(schema), text.as_ref(), text.as_ref().len())
}

fn encode(value: impl Data) -> Vec<u8> {
    let mut encoded = Vec::new();
    value.encode(&mut encoded, true);
    encoded
}
