//! Parses text as a value of a scalar type: a CSV cell, a JSON string or a directory's value.

mod infer;
pub(crate) mod number;
#[cfg(test)]
mod tests;
pub(crate) mod time;

use anyhow::{Result, bail};
use mrhost_abi::data::{Data, Encoder};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{DATE_ORDER, DECIMAL_SEPARATOR};
use mrhost_common::record::Type;

pub(crate) use self::infer::TypeInference;
use self::time::DateOrder;

/// How exporters write a missing number, date or `bool`.
const NULL_SPELLINGS: [&str; 9] = ["", "\\N", "null", "NA", "N/A", "#N/A", "<NA>", "None", "NaT"];

/// Whether `text` means null in a column that is not text.
pub(crate) fn is_null_spelling(text: &[u8]) -> bool {
    NULL_SPELLINGS
        .iter()
        .any(|spelling| text.trim_ascii().eq_ignore_ascii_case(spelling.as_bytes()))
}

/// The settings that resolve ambiguous spellings.
#[derive(Clone, Copy, Default)]
pub(crate) struct CellSyntax {
    date_order: Option<DateOrder>,
    /// If it is set, the other of `.` and `,` may group digits.
    decimal_separator: Option<u8>,
    /// Whether the file has decimal commas, so that a point may group digits.
    has_uncertain_point: bool,
}

impl CellSyntax {
    pub fn new(config: &Configuration) -> Result<Self> {
        let date_order =
            match config.get_value(DATE_ORDER)?.unwrap_or_default().to_lowercase().trim() {
                "" => None,
                "dmy" => Some(DateOrder::DayFirst),
                "mdy" => Some(DateOrder::MonthFirst),
                other => bail!("invalid value {other:?} for {DATE_ORDER}: expected dmy or mdy"),
            };
        let decimal_separator =
            match config.get_value(DECIMAL_SEPARATOR)?.unwrap_or_default().trim() {
                "" => None,
                separator @ ("." | ",") => Some(separator.as_bytes()[0]),
                other => {
                    bail!("invalid value {other:?} for {DECIMAL_SEPARATOR}: expected `.` or `,`")
                }
            };
        Ok(Self { date_order, decimal_separator, has_uncertain_point: false })
    }

    /// Makes a number such as `1.000` need the setting, if `is_uncertain`.
    pub fn with_uncertain_point(self, is_uncertain: bool) -> Self {
        Self { has_uncertain_point: is_uncertain && self.decimal_separator.is_none(), ..self }
    }

    /// Whether `1.5` is a fraction, as the parsers in [`number`] assume.
    pub fn has_decimal_point(&self) -> bool {
        self.decimal_separator != Some(b',') && !self.has_uncertain_point
    }

    /// Appends the encoding of `text`, which is not a null. Returns `None` if it does not parse as
    /// `cell_type`, or that is an option, a list, a tuple or an enum variant with fields.
    pub fn encode(
        &self,
        text: &[u8],
        cell_type: &Type,
        is_last: bool,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let trimmed = text.trim_ascii();
        match cell_type {
            Type::Text | Type::Blob => out.put_text(text, is_last),
            Type::Unit => {}
            Type::Bool => parse_bool(trimmed)?.encode(out, is_last),
            Type::Int { .. } | Type::F32 | Type::F64 | Type::Decimal { .. } => {
                match self.decimal_separator {
                    Some(separator) => {
                        number::encode(&number::ungroup(trimmed, separator)?, cell_type, out)?
                    }
                    None if self.has_uncertain_point
                        && trimmed.contains(&b'.')
                        && number::ungroup(trimmed, b',').is_some() =>
                    {
                        return None;
                    }
                    None => number::encode(trimmed, cell_type, out)?,
                }
            }
            Type::Date => time::parse_date(trimmed, self.date_order)?.encode(out, is_last),
            Type::Timestamp => {
                time::parse_timestamp(trimmed, self.date_order)?.encode(out, is_last)
            }
            Type::Desc(inner) => {
                let mut result = None;
                out.put_descending(|out| result = self.encode(text, inner, false, out));
                result?;
            }
            Type::Enum(variants) => {
                let names = Vec::from_iter(variants.iter().map(|(name, _)| name));
                let super::ColumnMatch::Unique(index) =
                    super::find_column(&names, str::from_utf8(trimmed).ok()?)
                else {
                    return None;
                };
                variants[index].1.as_fields().is_empty().then(|| out.push(index as u8))?;
            }
            Type::Option(_) | Type::List(_) | Type::Tuple(_) => return None,
        }
        Some(())
    }

    /// Why [`CellSyntax::encode`] rejects `text`, and which setting would accept it.
    #[cold]
    pub fn describe_expected(&self, text: &[u8], cell_type: &Type) -> String {
        let accepts =
            |syntax: Self| syntax.encode(text, cell_type, true, &mut Vec::new()).is_some();
        let date_orders = [DateOrder::DayFirst, DateOrder::MonthFirst].map(Some);
        if self.date_order.is_none()
            && date_orders.iter().any(|&date_order| accepts(Self { date_order, ..*self }))
        {
            return format!(
                "the order of day and month is not known; set {DATE_ORDER} to dmy or mdy"
            );
        }
        let separators = b".,".map(Some);
        if self.decimal_separator.is_none()
            && separators
                .iter()
                .any(|&decimal_separator| accepts(Self { decimal_separator, ..*self }))
        {
            return format!(
                "it may have a decimal comma or grouped digits; set {DECIMAL_SEPARATOR} to `,` or `.`, \
                 whichever precedes a fraction"
            );
        }
        let expected = match cell_type {
            _ if is_null_spelling(text) => {
                format!("{cell_type}; a field that may be null must be an Option")
            }
            Type::Desc(inner) => return self.describe_expected(text, inner),
            Type::Bool => "true or false".into(),
            Type::Int { .. } => format!("a decimal integer that fits {cell_type}"),
            Type::F32 | Type::F64 => format!("a number such as -1234.5 that fits {cell_type}"),
            Type::Decimal { scale } => {
                format!("a number of at most 38 digits, with at most {scale} after the point")
            }
            Type::Date => "a date such as 2024-01-31".into(),
            Type::Timestamp => "a time such as 2024-01-31 08:30:00".into(),
            _ => cell_type.to_string(),
        };
        format!("expected {expected}")
    }
}

fn parse_bool(text: &[u8]) -> Option<bool> {
    let is_any =
        |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    if is_any(["true", "1", "t", "yes", "y"]) {
        return Some(true);
    }
    is_any(["false", "0", "f", "no", "n"]).then_some(false)
}
