//! Matches a row's fields with a file's columns.

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::record::{Type, format_excerpt};

use super::conversion::Conversion;
use super::encode::{
    ArrayEncoder, ConstantEncoder, ListEncoder, NullEncoder, ScalarEncoder, StructEncoder,
    WrapperEncoder,
};
use super::schema::{Node, Schema, Shape};
use super::statistics::Filter;
use crate::table::cell::CellSyntax;
use crate::table::{Column, ColumnMatch, RowRequest, find_column};

/// What is read from one file, and how it becomes rows.
pub(super) struct Projection {
    pub leaf_indices: Vec<usize>,
    pub encoder: StructEncoder,
    pub filters: Vec<Filter>,
}

impl Projection {
    pub fn new(schema: &Schema, request: &RowRequest, allows_missing_fields: bool) -> Result<Self> {
        ensure!(
            request.list_item.is_none(),
            "a row must be a struct, a tuple or a scalar, not a list"
        );
        let is_leaf_selected = vec![false; schema.physical.num_columns()];
        let mut binder = Binder {
            syntax: request.cell_syntax,
            allows_missing_fields,
            is_leaf_selected,
            filters: Vec::new(),
        };
        // A field's index in an Arrow struct depends on the leaves that the first pass selects.
        binder.bind_fields(&schema.columns, &request.columns, false, None)?;
        binder.filters.clear();
        let encoder = binder.bind_fields(&schema.columns, &request.columns, false, None)?;
        let leaf_indices =
            (0..schema.physical.num_columns()).filter(|&index| binder.is_leaf_selected[index]);
        Ok(Self { leaf_indices: leaf_indices.collect(), encoder, filters: binder.filters })
    }
}

struct Binder {
    syntax: CellSyntax,
    allows_missing_fields: bool,
    is_leaf_selected: Vec<bool>,
    filters: Vec<Filter>,
}

impl Binder {
    /// `path` is that of the struct with the fields `nodes`, or `None` for the file's columns.
    fn bind_fields(
        &mut self,
        nodes: &[Node],
        columns: &[Column],
        is_optional: bool,
        path: Option<&str>,
    ) -> Result<StructEncoder> {
        let mut fields = Vec::new();
        for (position, column) in columns.iter().enumerate() {
            let node_index = find_node(nodes, column, position);
            let node_index = match path {
                Some(path) => {
                    node_index.with_context(|| format!("in {}", describe_column(path)))?
                }
                None => node_index?,
            };
            let Some(node_index) = node_index else {
                let constant = ConstantEncoder::new(column.default.as_deref().unwrap_or_default());
                fields.push((None, Box::new(constant) as Box<dyn ArrayEncoder>));
                continue;
            };
            let node = &nodes[node_index];
            let path =
                path.map_or_else(|| node.name.clone(), |path| format!("{path}.{}", node.name));
            let encoder = self.bind_node(node, &column.column_type, column.is_last, &path)?;
            let array_index =
                nodes[..node_index].iter().filter(|node| self.is_selected(node)).count();
            fields.push((self.is_selected(node).then_some(array_index), encoder));
            if let (Some(range), &Shape::Scalar(source)) = (&column.range, &node.shape) {
                let target = column.column_type.strip_option().clone();
                let conversion = Conversion { source, target, is_last: true, syntax: self.syntax };
                self.filters.push(Filter {
                    leaf_index: node.leaves.start,
                    conversion,
                    range: range.clone(),
                });
            }
        }
        Ok(StructEncoder::new(fields, is_optional))
    }

    fn bind_node(
        &mut self,
        node: &Node,
        field_type: &Type,
        is_last: bool,
        path: &str,
    ) -> Result<Box<dyn ArrayEncoder>> {
        let (is_optional, value_type) =
            (matches!(field_type, Type::Option(_)), field_type.strip_option());
        let is_unit = value_type.fixed_width() == Some(0);
        let encoder: Box<dyn ArrayEncoder> = match (&node.shape, value_type) {
            (_, Type::Desc(inner)) => Box::new(WrapperEncoder::new_descending(
                self.bind_node(node, inner, false, path)?,
                is_optional,
            )),
            (_, Type::Option(_)) => Box::new(WrapperEncoder::new_option(
                self.bind_node(node, value_type, is_last, path)?,
            )),
            _ if is_unit => Box::new(ConstantEncoder::new(&[1][..usize::from(is_optional)])),
            (&Shape::Scalar(source), _) if source.can_convert_to(value_type) => {
                let conversion =
                    Conversion { source, target: value_type.clone(), is_last, syntax: self.syntax };
                Box::new(ScalarEncoder::new(conversion, is_optional, describe_column(path)))
            }
            (Shape::List(item) | Shape::Map(item), Type::List(item_type)) => {
                let item_encoder = self.bind_node(item, item_type, false, &format!("{path}[]"))?;
                // Arrow reads a map only with both its keys and its values.
                if let (Shape::Map(_), Shape::Struct(key_and_value)) = (&node.shape, &item.shape) {
                    key_and_value.iter().for_each(|node| self.ensure_selected(node));
                }
                Box::new(ListEncoder::new(item_encoder, is_optional))
            }
            (Shape::Struct(nodes), Type::Tuple(fields))
                if fields.names().is_some() || fields.len() <= nodes.len() =>
            {
                let columns = fields.iter().enumerate().map(|(index, field_type)| Column {
                    name: fields.names().map(|names| names[index].clone()),
                    column_type: field_type.clone(),
                    is_last: is_last && index + 1 == fields.len(),
                    default: (self.allows_missing_fields && matches!(field_type, Type::Option(_)))
                        .then(|| vec![0]),
                    range: None,
                });
                Box::new(self.bind_fields(
                    nodes,
                    &Vec::from_iter(columns),
                    is_optional,
                    Some(path),
                )?)
            }
            (shape, _) => bail!(
                "{} has type {:#}, which cannot be read as {value_type:#}",
                describe_column(path),
                shape.infer_type()
            ),
        };
        self.ensure_selected(node);
        // Otherwise the inner encoder of a `Desc` has handled the nulls.
        if node.is_nullable && (is_optional || !is_unit && !matches!(value_type, Type::Desc(_))) {
            let cause = format!(
                "{} is null; a field that may be null must be an Option",
                describe_column(path)
            );
            return Ok(Box::new(NullEncoder::new(encoder, (!is_optional).then_some(cause))));
        }
        Ok(encoder)
    }

    fn is_selected(&self, node: &Node) -> bool {
        self.is_leaf_selected[node.leaves.clone()].contains(&true)
    }

    /// Even a node whose values are not needed has nulls and lengths, which only leaves store.
    fn ensure_selected(&mut self, node: &Node) {
        if !self.is_selected(node) {
            self.is_leaf_selected[node.leaves.clone()].fill(true);
        }
    }
}

/// The index of the node for the field at `position`, or `None` if the field needs none.
fn find_node(nodes: &[Node], column: &Column, position: usize) -> Result<Option<usize>> {
    let names = Vec::from_iter(nodes.iter().map(|node| &node.name));
    let column_match = match &column.name {
        Some(name) => find_column(&names, name),
        None if position < nodes.len() => ColumnMatch::Unique(position),
        None => ColumnMatch::Missing,
    };
    match (column_match, &column.name) {
        (ColumnMatch::Unique(index), _) => Ok(Some(index)),
        (ColumnMatch::Missing, _)
            if column.default.is_some() || column.column_type == Type::Unit =>
        {
            Ok(None)
        }
        (ColumnMatch::Missing, Some(_)) => bail!(column.describe_missing(&names)),
        (ColumnMatch::Missing, None) => {
            bail!("it has {} columns, but the row has more fields", nodes.len())
        }
        (ColumnMatch::Ambiguous(first, second), name) => bail!(
            "both {} and {} match the field {:?}",
            describe_column(names[first]),
            describe_column(names[second]),
            name.as_deref().unwrap_or_default()
        ),
    }
}

fn describe_column(path: &str) -> String {
    format!("column {}", format_excerpt(path.as_bytes()))
}
