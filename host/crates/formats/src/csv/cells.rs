//! Encodes a cell as any type.

use mrhost_abi::data::Encoder;
use mrhost_common::record::Type;

use super::dialect::Dialect;
use crate::json::JsonDecoder;
use crate::table::cell::{CellSyntax, is_null_spelling};

/// How an empty cell is read as optional text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EmptyText {
    IsNull,
    /// `""` is the empty text, and an unquoted `\N` is a null too.
    IsNullUnlessQuoted,
}

#[derive(Clone)]
pub(super) struct CellEncoder {
    pub syntax: CellSyntax,
    pub null_text: Option<Vec<u8>>,
    /// Whether quotes distinguish the empty text from a null.
    pub has_significant_quotes: bool,
}

impl CellEncoder {
    pub fn new(dialect: &Dialect, syntax: CellSyntax, has_significant_quotes: bool) -> Self {
        Self { syntax, null_text: dialect.null_text.clone(), has_significant_quotes }
    }

    /// Appends the encoding of `cell`. An error says what was expected.
    ///
    /// A nested value is JSON. `json_decoder` caches the decoder for the cell's column.
    pub fn encode(
        &self,
        cell: &[u8],
        is_quoted: bool,
        cell_type: &Type,
        is_last: bool,
        json_decoder: &mut Option<JsonDecoder>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let is_json = match cell_type {
            Type::Option(inner) => {
                let is_present = !self.is_null(cell, is_quoted, inner);
                out.push(is_present.into());
                if !is_present {
                    return Ok(());
                }
                return self.encode(cell, is_quoted, inner, is_last, json_decoder, out);
            }
            Type::Desc(inner) => {
                let mut result = Ok(());
                out.put_descending(|out| {
                    result = self.encode(cell, is_quoted, inner, false, json_decoder, out)
                });
                return result;
            }
            Type::List(_) | Type::Tuple(_) => true,
            Type::Enum(_) => cell.trim_ascii_start().starts_with(b"{"),
            _ => false,
        };
        if is_json {
            let create_decoder = || JsonDecoder::new(cell_type, is_last, self.syntax);
            return json_decoder.get_or_insert_with(create_decoder).decode_text(cell, out);
        }
        let result = self.syntax.encode(cell, cell_type, is_last, out);
        result.ok_or_else(|| self.syntax.describe_expected(cell, cell_type))
    }

    fn is_null(&self, cell: &[u8], is_quoted: bool, value_type: &Type) -> bool {
        if self.null_text.as_deref() == Some(cell) && !(is_quoted && self.has_significant_quotes) {
            return true;
        }
        match value_type {
            Type::Text | Type::Blob if self.has_significant_quotes => {
                !is_quoted && matches!(cell, b"" | b"\\N")
            }
            Type::Text | Type::Blob => cell.is_empty(),
            Type::Enum(variants) if variants.iter().any(|(name, _)| name.as_bytes() == cell) => {
                false
            }
            Type::Desc(inner) | Type::Option(inner) => self.is_null(cell, is_quoted, inner),
            Type::F32 | Type::F64 => is_null_spelling(cell),
            // pandas stores an integer column with nulls as floats.
            _ => is_null_spelling(cell) || cell.eq_ignore_ascii_case(b"nan"),
        }
    }
}

pub(super) fn is_text_type(cell_type: &Type) -> bool {
    matches!(cell_type.strip_option(), Type::Text | Type::Blob)
}
