//! Decides from a row group's statistics that a filter drops all of its rows.

use mrhost_common::record::Type;
use parquet::basic::{ColumnOrder, SortOrder};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::conversion::Conversion;
use super::footer::Footer;
use super::scalar::{ScalarKind, Value};
use crate::table::ValueRange;

/// A range on a scalar column of the file.
pub(super) struct Filter {
    pub leaf_index: usize,
    /// For last position, as the range's bounds are.
    pub conversion: Conversion,
    pub range: ValueRange,
}

pub(super) fn excludes_row_group(footer: &Footer, index: usize, filters: &[Filter]) -> bool {
    filters.iter().any(|filter| {
        let chunk = footer.metadata.row_group(index).column(filter.leaf_index);
        filter.excludes_chunk(footer.metadata.file_metadata(), chunk) == Some(true)
    })
}

impl Filter {
    /// `None` if the statistics are absent or unreliable.
    fn excludes_chunk(&self, file: &FileMetaData, chunk: &ColumnChunkMetaData) -> Option<bool> {
        let statistics = chunk.statistics()?;
        if statistics.null_count_opt() == Some(chunk.num_values().cast_unsigned()) {
            return Some(true);
        }
        if !self.preserves_order() || !self.has_reliable_order(file, statistics) {
            return None;
        }
        let [min, mut max] = get_bounds(statistics)?.map(|value| {
            let mut encoded = Vec::new();
            self.conversion.encode(value, &mut Vec::new(), &mut encoded).map(|()| encoded)
        });
        if self.conversion.source.is_string() && !statistics.max_is_exact() {
            // It may be only a prefix of the greatest value.
            max.as_mut()?.push(u8::MAX);
        }
        let (min, max) = min.zip(max).filter(|(min, max)| min <= max)?;
        Some(!self.range.overlaps(&min, &max))
    }

    /// Whether a greater value of the column never converts to a lesser one.
    fn preserves_order(&self) -> bool {
        let is_text_target = matches!(self.conversion.target, Type::Text | Type::Blob);
        match self.conversion.source {
            ScalarKind::Text | ScalarKind::Binary => is_text_target,
            ScalarKind::Float { bytes: 2 } | ScalarKind::Uuid => false,
            _ => !is_text_target,
        }
    }

    fn has_reliable_order(&self, file: &FileMetaData, statistics: &Statistics) -> bool {
        let is_bytes =
            matches!(statistics, Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_));
        match (file.column_order(self.leaf_index), self.conversion.source) {
            (ColumnOrder::UNKNOWN | ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::UNDEFINED), _) => {
                false
            }
            // Bytes of a decimal may be truncated, and Arrow before version 4 compared them wrongly.
            (_, ScalarKind::Decimal { .. }) if is_bytes => {
                !statistics.is_min_max_deprecated()
                    && statistics.min_is_exact()
                    && statistics.max_is_exact()
                    && file.column_orders().is_some()
            }
            // Old writers compared everything as signed.
            (order, source)
                if order == ColumnOrder::UNDEFINED || statistics.is_min_max_deprecated() =>
            {
                !is_bytes && !matches!(source, ScalarKind::Int { signed: false, .. })
            }
            _ => true,
        }
    }
}

/// Values between which all of the chunk's lie, in mrhost's order.
fn get_bounds(statistics: &Statistics) -> Option<[Value<'_>; 2]> {
    Some(match statistics {
        Statistics::Boolean(values) => [*values.min_opt()?, *values.max_opt()?].map(Value::Bool),
        Statistics::Int32(values) => [*values.min_opt()?, *values.max_opt()?].map(Value::I32),
        Statistics::Int64(values) => [*values.min_opt()?, *values.max_opt()?].map(Value::I64),
        Statistics::Float(values) => {
            get_float_bounds(values)?.map(|bound| Value::F32(bound as f32))
        }
        Statistics::Double(values) => get_float_bounds(values)?.map(Value::F64),
        Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_) => {
            [statistics.min_bytes_opt()?, statistics.max_bytes_opt()?].map(Value::Bytes)
        }
        Statistics::Int96(_) => return None,
    })
}

/// Statistics omit NaN, which mrhost sorts last, and may not distinguish the two zeros.
fn get_float_bounds<T: Copy + Into<f64>>(values: &ValueStatistics<T>) -> Option<[f64; 2]> {
    let (min, max): (f64, f64) = ((*values.min_opt()?).into(), (*values.max_opt()?).into());
    (min <= max).then(|| {
        let max = if values.nan_count_opt() == Some(0) { max + 0.0 } else { f64::NAN };
        [if min == 0.0 { -0.0 } else { min }, max]
    })
}
