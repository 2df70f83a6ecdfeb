//! A file's columns as a tree of lists, structs and scalars.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use arrow_schema::{DataType, Field};
use mrhost_common::record::{Fields, Type};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type as ParquetType, TypePtr};

use super::scalar::ScalarKind;

pub(super) struct Schema {
    pub columns: Vec<Node>,
    /// The file's schema without its leaves' annotations. Arrow then returns the physical values, and
    /// neither validates UTF-8 nor fails on a logical type that it does not know.
    pub physical: SchemaDescriptor,
    /// The Arrow form of `physical`.
    pub arrow_fields: arrow_schema::Fields,
}

/// A column, or a part of one.
pub(super) struct Node {
    pub name: String,
    pub is_nullable: bool,
    /// The indices of the file's leaf columns that store it.
    pub leaves: Range<usize>,
    pub shape: Shape,
}

pub(super) enum Shape {
    Scalar(ScalarKind),
    List(Box<Node>),
    /// Its entry, which is a struct of a key and a value.
    Map(Box<Node>),
    Struct(Vec<Node>),
}

impl Schema {
    pub fn new(descriptor: &SchemaDescriptor) -> Result<Self> {
        let convert = || {
            let physical = SchemaDescriptor::new(strip_annotations(descriptor.root_schema())?);
            // This resolves the legacy layouts of lists and maps.
            parquet_to_arrow_schema(&physical, None).map(|schema| (physical, schema.fields))
        };
        let (physical, arrow_fields) = convert().map_err(|error| {
            anyhow!("its schema is invalid: {}", error.to_string().escape_debug())
        })?;
        let mut leaf_count = 0;
        let columns = arrow_fields
            .iter()
            .map(|field| Node::new(field, descriptor.columns(), &mut leaf_count));
        Ok(Self { columns: columns.collect(), physical, arrow_fields })
    }
}

fn strip_annotations(parquet_type: &ParquetType) -> parquet::errors::Result<TypePtr> {
    let info = parquet_type.get_basic_info();
    let stripped = match parquet_type {
        ParquetType::PrimitiveType { physical_type, type_length, .. } => {
            let builder = ParquetType::primitive_type_builder(info.name(), *physical_type);
            builder.with_repetition(info.repetition()).with_length(*type_length).build()
        }
        ParquetType::GroupType { fields, .. } => {
            let fields =
                fields.iter().map(|field| strip_annotations(field)).collect::<Result<_, _>>()?;
            let builder = ParquetType::group_type_builder(info.name());
            let builder = builder.with_converted_type(info.converted_type()).with_fields(fields);
            if info.has_repetition() { builder.with_repetition(info.repetition()) } else { builder }
                .build()
        }
    };
    stripped.map(Arc::new)
}

impl Node {
    /// `leaf_count` counts the items of `leaf_columns` that earlier nodes have taken.
    fn new(field: &Field, leaf_columns: &[ColumnDescPtr], leaf_count: &mut usize) -> Self {
        let first_leaf = *leaf_count;
        let mut create_child = |field: &Arc<Field>| Self::new(field, leaf_columns, leaf_count);
        let shape = match field.data_type() {
            DataType::List(item) => Shape::List(create_child(item).into()),
            DataType::Map(entry, _) => Shape::Map(create_child(entry).into()),
            DataType::Struct(fields) => Shape::Struct(fields.iter().map(create_child).collect()),
            _ => {
                *leaf_count += 1;
                Shape::Scalar(ScalarKind::new(&leaf_columns[first_leaf]))
            }
        };
        Self {
            name: field.name().clone(),
            is_nullable: field.is_nullable(),
            leaves: first_leaf..*leaf_count,
            shape,
        }
    }

    /// A type that holds all of the node's values.
    pub fn infer_type(&self) -> Type {
        let value_type = self.shape.infer_type();
        if self.is_nullable { Type::Option(value_type.into()) } else { value_type }
    }
}

impl Shape {
    pub fn infer_type(&self) -> Type {
        match self {
            Self::Scalar(kind) => kind.infer_type(),
            Self::Struct(fields) => Type::Tuple(infer_fields(fields)),
            Self::List(item) => Type::List(item.infer_type().into()),
            Self::Map(entry) => {
                let entry_type = entry.shape.infer_type();
                let [key, value] = entry_type.as_fields() else {
                    unreachable!("an entry has two fields")
                };
                Type::List(Type::Tuple(Fields::new_map_entry(key.clone(), value.clone())).into())
            }
        }
    }
}

pub(super) fn infer_fields(nodes: &[Node]) -> Fields {
    Fields::with_names(nodes.iter().map(|node| (node.name.clone(), node.infer_type())))
}
