//! Infers a column's type from a sample of its text.

use mrhost_common::record::Type;

use super::number::ShortNumber;
use super::{CellSyntax, is_null_spelling};

/// The types that all cells so far fit, in order of preference.
#[derive(Clone)]
pub(crate) struct TypeInference {
    candidates: Vec<Type>,
    has_value: bool,
    has_empty_cell: bool,
    has_null_spelling: bool,
}

impl Default for TypeInference {
    fn default() -> Self {
        let integer = Type::Int { signed: true, bytes: 8 };
        let decimals = [2, 4].map(|scale| Type::Decimal { scale });
        let others = [Type::F64, Type::Date, Type::Timestamp, Type::Bool];
        let candidates = [integer].into_iter().chain(decimals).chain(others).collect();
        Self { candidates, has_value: false, has_empty_cell: false, has_null_spelling: false }
    }
}

impl TypeInference {
    pub fn add_cell(&mut self, text: &[u8], syntax: &CellSyntax) {
        if is_null_spelling(text) {
            self.has_null_spelling = true;
            self.has_empty_cell |= matches!(text, b"" | b"\\N");
            return;
        }
        self.has_value = true;
        let trimmed = text.trim_ascii();
        // A number would lose the zeros of `007`, or the last digits of a long identifier.
        let is_identifier = matches!(trimmed, [b'0', b'0'..=b'9', ..])
            || trimmed.len() > 19 && trimmed.iter().all(u8::is_ascii_digit);
        self.candidates.retain(|candidate| {
            let is_plausible = match candidate {
                Type::Bool => ["true", "false"]
                    .iter()
                    .any(|word| trimmed.eq_ignore_ascii_case(word.as_bytes())),
                Type::Date | Type::Timestamp => ShortNumber::parse(trimmed).is_none(),
                _ => !is_identifier,
            };
            is_plausible && syntax.encode(text, candidate, true, &mut Vec::new()).is_some()
        });
    }

    pub fn get_type(&self) -> Type {
        let (value_type, is_optional) = match self.candidates.first().filter(|_| self.has_value) {
            Some(candidate) => (candidate.clone(), self.has_null_spelling),
            None => (Type::Text, self.has_empty_cell),
        };
        if is_optional { Type::Option(value_type.into()) } else { value_type }
    }
}
