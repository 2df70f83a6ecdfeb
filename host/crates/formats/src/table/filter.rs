//! Keeps the rows whose values are within configured ranges.

use std::ops::{Bound, RangeBounds};

use anyhow::{Context, Result, bail, ensure};
use mrhost_abi::data::{Data, Decoder};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::TABLE_FILTER;
use mrhost_common::record::Type;

use super::{Column, ColumnMatch, RowRequest, Rows, find_column};

/// Bounds on a column. Values are the encodings of its type without any option, in last position,
/// so they compare as bytes. No range contains a null.
#[derive(Clone)]
pub(crate) struct ValueRange {
    lower: Bound<Vec<u8>>,
    upper: Bound<Vec<u8>>,
}

impl ValueRange {
    /// Whether the range may contain a value from `min` to `max`, inclusive.
    pub fn overlaps(&self, min: &[u8], max: &[u8]) -> bool {
        let (lower, upper) = (self.lower.as_ref(), self.upper.as_ref());
        RangeBounds::<[u8]>::contains(&(lower.map(Vec::as_slice), Bound::Unbounded), max)
            && RangeBounds::<[u8]>::contains(&(Bound::Unbounded, upper.map(Vec::as_slice)), min)
    }
}

/// Sets the ranges of the request's columns from the keys that match [`TABLE_FILTER`].
pub(super) fn configure_ranges(config: &Configuration, request: &mut RowRequest) -> Result<()> {
    let (prefix, _) = TABLE_FILTER.name().split_once('{').expect("the key is a pattern");
    for key in config.keys().filter(|key| key.starts_with(prefix)) {
        let text = config.get(key)?.unwrap_or_default();
        set_bound(request, &key[prefix.len()..], &text)
            .with_context(|| format!("invalid setting {key}={text:?}"))?;
    }
    Ok(())
}

fn set_bound(request: &mut RowRequest, name_and_operator: &str, text: &str) -> Result<()> {
    let (name, operator) = name_and_operator.rsplit_once('.').unwrap_or_default();
    let names = Vec::from_iter(request.columns.iter().filter_map(|column| column.name.as_ref()));
    let (ColumnMatch::Unique(index), None) = (find_column(&names, name), &request.list_item) else {
        bail!("{name:?} is not one of the row's fields, {names:?}");
    };
    let Column { column_type, range, .. } = &mut request.columns[index];
    let (value_type, mut value) = (column_type.strip_option(), Vec::new());
    ensure!(
        !matches!(value_type, Type::List(_) | Type::Tuple(_) | Type::Desc(_)),
        "a column of type {value_type} cannot have a range"
    );
    let syntax = &request.cell_syntax;
    syntax
        .encode(text.as_bytes(), value_type, true, &mut value)
        .with_context(|| syntax.describe_expected(text.as_bytes(), value_type))?;
    let range =
        range.get_or_insert(ValueRange { lower: Bound::Unbounded, upper: Bound::Unbounded });
    let (bound, new_bound) = match operator {
        "ge" => (&mut range.lower, Bound::Included(value)),
        "gt" => (&mut range.lower, Bound::Excluded(value)),
        "le" => (&mut range.upper, Bound::Included(value)),
        "lt" => (&mut range.upper, Bound::Excluded(value)),
        _ => bail!("the key must end in .ge, .gt, .le or .lt"),
    };
    ensure!(*bound == Bound::Unbounded, "the column already has such a bound");
    *bound = new_bound;
    Ok(())
}

/// Whether the `encoded` field is outside its column's range.
pub(super) fn excludes_field(column: &Column, encoded: &[u8]) -> Result<bool> {
    Ok(!is_field_in_range(column, &mut Decoder::new(encoded, &mut Vec::new()))?)
}

/// Drops the rows that have a value outside its column's range.
pub(super) fn retain_rows_in_range(columns: &[Column], rows: &mut Rows) -> Result<()> {
    let Some(last_index) = columns.iter().rposition(|column| column.range.is_some()) else {
        return Ok(());
    };
    let (mut scratch, mut retained_count) = (Vec::new(), 0);
    for index in 0..rows.positions.len() {
        let record = rows.batch.records[index];
        let mut input = Decoder::new(record.value.get(&rows.batch.heap), &mut scratch);
        let mut is_retained = true;
        for column in &columns[..=last_index] {
            is_retained &= is_field_in_range(column, &mut input)?;
        }
        rows.batch.records[retained_count] = record;
        rows.positions[retained_count] = rows.positions[index];
        retained_count += usize::from(is_retained);
    }
    rows.batch.records.truncate(retained_count);
    rows.positions.truncate(retained_count);
    Ok(())
}

/// Consumes the column's field from `input`.
#[inline(always)]
fn is_field_in_range(column: &Column, input: &mut Decoder) -> Result<bool> {
    if matches!(column.column_type, Type::Option(_)) && !bool::decode(input, false)? {
        return Ok(column.range.is_none());
    }
    let value = match column.column_type.strip_option() {
        Type::Text | Type::Blob => input.bytes(column.is_last)?,
        value_type => {
            let start = input.rest();
            value_type.walk(input, column.is_last, &mut ())?;
            &start[..start.len() - input.rest().len()]
        }
    };
    Ok(column.range.as_ref().is_none_or(|range| range.overlaps(value, value)))
}
