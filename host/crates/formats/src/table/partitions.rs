//! Reads Hive's `key=value` directories as columns.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::record::{Type, format_excerpt};
use percent_encoding::percent_decode;

use super::cell::is_null_spelling;
use super::filter::excludes_field;
use super::{ColumnMatch, RowRequest, find_column, strip_desc};

/// The value in the name of the directory for a null.
pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The keys and values of the directories in `path`, outermost first. Of directories with one key,
/// only the innermost counts.
pub(crate) fn list_partition_values(path: &Path) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut pairs = Vec::<(Vec<u8>, Vec<u8>)>::new();
    for directory in path.parent().into_iter().flatten() {
        let name = directory.as_encoded_bytes();
        if let Some(index) = name.iter().position(|&byte| byte == b'=').filter(|&index| index > 0) {
            let key = Vec::from_iter(percent_decode(&name[..index]));
            pairs.retain(|(other_key, _)| *other_key != key);
            pairs.push((key, percent_decode(&name[index + 1..]).collect()));
        }
    }
    pairs
}

/// Returns `request` with the values of the directories in `path` as its columns' defaults, or `None`
/// if a filter excludes one.
///
/// A file's own column has priority, so `has_own_column` is asked before a value excludes the file
/// or fails the job.
pub(super) fn apply_partition_values(
    request: &Arc<RowRequest>,
    path: &Path,
    has_own_column: impl Fn(&str) -> bool,
) -> Result<Option<Arc<RowRequest>>> {
    let (keys, values): (Vec<_>, Vec<_>) = list_partition_values(path).into_iter().unzip();
    if keys.is_empty() {
        return Ok(Some(Arc::clone(request)));
    }
    let mut file_request = RowRequest::clone(request);
    for column in &mut file_request.columns {
        let Some(name) = &column.name else { break };
        let value = match find_column(&keys, name) {
            ColumnMatch::Missing => continue,
            ColumnMatch::Unique(index) | ColumnMatch::Ambiguous(_, index) => &values[index],
        };
        let value_type = column.column_type.strip_option();
        // A variant's name may be `None`.
        let is_text = matches!(strip_desc(value_type).0, Type::Text | Type::Blob | Type::Enum(_));
        let is_null = value == NULL_PARTITION.as_bytes() || !is_text && is_null_spelling(value);
        let mut encoded = Vec::new();
        let is_optional = matches!(column.column_type, Type::Option(_));
        encoded.extend(is_optional.then_some(u8::from(!is_null)));
        let cause = match is_null {
            true => (!is_optional).then(|| "it is null, so the field must be an Option".into()),
            false => {
                let result =
                    request.cell_syntax.encode(value, value_type, column.is_last, &mut encoded);
                result.is_none().then(|| request.cell_syntax.describe_expected(value, value_type))
            }
        };
        let is_excluded = cause.is_none() && excludes_field(column, &encoded)?;
        if (is_excluded || cause.is_some()) && has_own_column(name) {
            continue;
        }
        if is_excluded {
            return Ok(None);
        }
        if let Some(cause) = cause {
            let (path, value) = (quote_path(path), format_excerpt(value));
            bail!("a directory of {path} gives column {name:?} the invalid value {value}: {cause}");
        }
        column.default = Some(encoded);
    }
    Ok(Some(file_request.into()))
}
