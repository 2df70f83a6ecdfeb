//! Matches a field's name with the names of a file's columns.

use anyhow::{Context, Result};
use mrhost_common::config::{Configuration, Key};

use crate::csv::parse_standard_row;

/// The names under `key`, which are one row of CSV.
pub(crate) fn get_column_names(
    config: &Configuration,
    key: Key<String>,
) -> Result<Option<Vec<String>>> {
    let list = config.get_value(key)?.filter(|list| !list.is_empty());
    list.map(|list| {
        parse_standard_row(&list).with_context(|| format!("invalid value {list:?} for {key}"))
    })
    .transpose()
}

/// The columns that have a name.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ColumnMatch {
    Missing,
    Unique(usize),
    /// The indices of the first two.
    Ambiguous(usize, usize),
}

/// Finds `name` exactly or, failing that, by [`normalize_name`].
pub(crate) fn find_column(column_names: &[impl AsRef<[u8]>], name: &str) -> ColumnMatch {
    let find = |is_match: &dyn Fn(&[u8]) -> bool| {
        let mut indices =
            (0..column_names.len()).filter(|&index| is_match(column_names[index].as_ref()));
        match (indices.next(), indices.next()) {
            (None, _) => ColumnMatch::Missing,
            (Some(index), None) => ColumnMatch::Unique(index),
            (Some(first), Some(second)) => ColumnMatch::Ambiguous(first, second),
        }
    };
    match find(&|column_name| column_name == name.as_bytes()) {
        ColumnMatch::Missing => {
            let normalized = normalize_name(name.as_bytes());
            find(&|column_name| normalize_name(column_name) == normalized)
        }
        exact => exact,
    }
}

/// Removes letter case and word separators, so that `Order ID` and `orderId` equal `order_id`.
pub(crate) fn normalize_name(name: &[u8]) -> String {
    let is_separator =
        |character: char| character.is_whitespace() || "_-\u{feff}".contains(character);
    let name = String::from_utf8_lossy(name);
    name.chars()
        .filter(|&character| !is_separator(character))
        .flat_map(char::to_lowercase)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_name_has_priority_over_similar_ones() {
        let names = ["City", "CITY", " Order ID", "ÉTAT"];
        assert_eq!(find_column(&names, "CITY"), ColumnMatch::Unique(1));
        assert_eq!(find_column(&names, "city"), ColumnMatch::Ambiguous(0, 1));
        assert_eq!(find_column(&names, "order_id"), ColumnMatch::Unique(2));
        assert_eq!(find_column(&names, "état"), ColumnMatch::Unique(3));
        assert_eq!(find_column(&names, "order"), ColumnMatch::Missing);
    }
}
