//! The columns that a job reads, and their types.

use anyhow::{Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::MISSING_COLUMNS_ARE_NULL;
use mrhost_common::record::{Type, format_excerpt};

use super::cell::CellSyntax;
use super::filter::ValueRange;

/// What a format decodes from each row of one file.
///
/// A row's encoding is that of its columns in order. The final one is in last position.
#[derive(Clone)]
pub(crate) struct RowRequest {
    /// Either all have names, or none.
    pub columns: Vec<Column>,
    /// If the row is a list, the type of its items: `columns` or, if that is empty, all cells. Only
    /// CSV supports this.
    pub list_item: Option<Type>,
    pub cell_syntax: CellSyntax,
}

/// One field of the row.
#[derive(Clone)]
pub(crate) struct Column {
    /// `None` if the field takes the column at its own index.
    pub name: Option<String>,
    pub column_type: Type,
    /// Whether the field is in last position.
    pub is_last: bool,
    /// The field's encoding where the file lacks the column, such as a partition directory's value.
    pub default: Option<Vec<u8>>,
    /// A format may skip rows whose value is outside this range. The caller drops the others.
    pub range: Option<ValueRange>,
}

impl RowRequest {
    /// `names` has one for each field of `row_type`, or selects the items of a list.
    pub fn new(config: &Configuration, row_type: &Type, names: Option<&[String]>) -> Result<Self> {
        let (types, list_item) = match row_type {
            Type::Unit => (Vec::new(), None),
            Type::List(item) => {
                (vec![Type::clone(item); names.map_or(0, <[_]>::len)], Some(Type::clone(item)))
            }
            _ => (row_type.as_fields().to_vec(), None),
        };
        if let Some(names) = names.filter(|_| *row_type != Type::Unit) {
            ensure!(
                names.len() == types.len(),
                "{} columns are named, {names:?}, but the mapper's value has {} fields",
                names.len(),
                types.len()
            );
        }
        let allows_missing = config.get_value(MISSING_COLUMNS_ARE_NULL)?.unwrap_or(false);
        let column_count = types.len();
        let columns = types.into_iter().enumerate().map(|(index, column_type)| Column {
            name: names.map(|names| names[index].clone()),
            is_last: index + 1 == column_count && list_item.is_none(),
            default: (allows_missing && matches!(column_type, Type::Option(_))).then(|| vec![0]),
            range: None,
            column_type,
        });
        let columns = columns.collect();
        Ok(Self { columns, list_item, cell_syntax: CellSyntax::new(config)? })
    }

    /// Whether columns are selected by name, and not by position.
    pub fn has_names(&self) -> bool {
        self.columns.first().is_some_and(|column| column.name.is_some())
    }
}

impl Column {
    /// The error message for a file that lacks this column, and has `file_column_names`.
    pub fn describe_missing(&self, file_column_names: &[impl AsRef<[u8]>]) -> String {
        const MAX_LISTED_COUNT: usize = 30;
        let listed = file_column_names.iter().take(MAX_LISTED_COUNT);
        let listed = Vec::from_iter(listed.map(|name| format_excerpt(name.as_ref()))).join(", ");
        let ellipsis = if file_column_names.len() > MAX_LISTED_COUNT { ", ..." } else { "" };
        let remedy = match self.column_type {
            Type::Option(_) => format!("; {MISSING_COLUMNS_ARE_NULL}=true reads it as None"),
            _ => String::new(),
        };
        let name = format_excerpt(self.name.as_deref().unwrap_or_default().as_bytes());
        format!("there is no column {name} among {listed}{ellipsis}{remedy}")
    }
}
