//! Flattens the key and the value of an output into named columns.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::OUTPUT_COLUMNS;
use mrhost_common::record::{PairType, Type};

use super::get_column_names;

/// One column of an output. A key's or a value's encoding is that of its columns in order.
#[derive(Clone, Debug)]
pub(crate) struct OutputColumn {
    pub name: String,
    /// A field of a descending tuple or struct is a [`Type::Desc`] itself.
    pub column_type: Type,
    /// Whether the field is part of the key, and not of the value.
    pub is_in_key: bool,
    /// Whether the field is in last position.
    pub is_last: bool,
}

/// The key's columns and then the value's, with the names under [`OUTPUT_COLUMNS`] if that is set.
pub(crate) fn list_output_columns(
    config: &Configuration,
    types: &PairType,
) -> Result<Vec<OutputColumn>> {
    let mut columns = Vec::new();
    for (name, field_type, is_in_key) in [("key", &types.key, true), ("value", &types.value, false)]
    {
        let column_type = field_type.clone();
        flatten(
            OutputColumn { name: name.into(), column_type, is_in_key, is_last: true },
            &mut columns,
        );
    }
    if let Some(names) = get_column_names(config, OUTPUT_COLUMNS)? {
        ensure!(
            names.len() == columns.len(),
            "{OUTPUT_COLUMNS} has {} names, but the output has {} columns: {:?}",
            names.len(),
            columns.len(),
            list_names(&columns)
        );
        columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name);
    }
    let mut distinct_names = HashSet::new();
    for OutputColumn { name, .. } in &columns {
        ensure!(
            distinct_names.insert(name),
            "the output has two columns named {name:?} among {:?}; rename a field, or list a \
             distinct name for each column of the main output in {OUTPUT_COLUMNS}",
            list_names(&columns)
        );
    }
    Ok(columns)
}

fn list_names(columns: &[OutputColumn]) -> Vec<&str> {
    columns.iter().map(|column| column.name.as_str()).collect()
}

/// Appends the columns of `parent`. Tuples are flattened at any depth, and structs by one level.
fn flatten(parent: OutputColumn, columns: &mut Vec<OutputColumn>) {
    let (content_type, desc_count) = strip_desc(&parent.column_type);
    let Type::Tuple(fields) = content_type else {
        return push_unless_empty(parent, columns);
    };
    for (index, field_type) in fields.iter().enumerate() {
        let field = |name| OutputColumn {
            name,
            column_type: (0..desc_count)
                .fold(field_type.clone(), |inner, _| Type::Desc(inner.into())),
            is_in_key: parent.is_in_key,
            is_last: parent.is_last && desc_count == 0 && index + 1 == fields.len(),
        };
        match fields.names() {
            Some(names) => push_unless_empty(field(names[index].clone()), columns),
            None => flatten(field(format!("{}_{}", parent.name, index + 1)), columns),
        }
    }
}

fn push_unless_empty(column: OutputColumn, columns: &mut Vec<OutputColumn>) {
    if column.column_type.fixed_width() != Some(0) {
        columns.push(column);
    }
}

/// The type inside any levels of [`Type::Desc`], and their number.
pub(crate) fn strip_desc(mut value_type: &Type) -> (&Type, usize) {
    let mut desc_count = 0;
    while let Type::Desc(inner) = value_type {
        (value_type, desc_count) = (inner, desc_count + 1);
    }
    (value_type, desc_count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{get_error_message, parse_types};

    /// Each column as `name:type`, with `$` in last position.
    fn format_columns(key: &str, value: &str, names: &str) -> Result<String> {
        let mut config = Configuration::default();
        config.set(OUTPUT_COLUMNS, names);
        let columns = list_output_columns(&config, &parse_types(key, value))?;
        let format = |column: &OutputColumn| {
            format!(
                "{}:{}{}",
                column.name,
                column.column_type,
                if column.is_last { "$" } else { "" }
            )
        };
        Ok(Vec::from_iter(columns.iter().map(format)).join(" "))
    }

    #[test]
    fn the_key_and_the_value_are_flattened_in_order() {
        for (key, value, expected) in [
            ("text", "u64", "key:text$ value:u64$"),
            ("unit", "(a:text,b:(c:i8),d:unit)", "a:text b:(i8)"),
            ("(text,(i8,i16))", "unit", "key_1:text key_2_1:i8 key_2_2:i16$"),
            (
                "text",
                "((a:i8),(b:text),option<(c:i8)>)",
                "key:text$ a:i8 b:text value_3:option<(i8)>$",
            ),
            ("desc<(a:i8,b:text)>", "()", "a:desc<i8> b:desc<text>"),
        ] {
            assert_eq!(format_columns(key, value, "").unwrap(), expected);
        }
    }

    #[test]
    fn configured_names_replace_all_names() {
        assert_eq!(format_columns("(a:i8)", "(a:i8)", "x,\"y,z\"").unwrap(), "x:i8$ y,z:i8$");
        let error = get_error_message(format_columns("text", "u64", "word"));
        assert!(
            error.contains(r#"1 names, but the output has 2 columns: ["key", "value"]"#),
            "{error}"
        );
    }

    #[test]
    fn equal_names_are_rejected() {
        for (key, names) in [("(a:i8)", ""), ("i8", "a,a")] {
            let error = get_error_message(format_columns(key, "(a:i8)", names));
            assert!(error.contains("two columns named \"a\""), "{error}");
            assert!(error.contains(OUTPUT_COLUMNS.name()), "{error}");
        }
    }
}
