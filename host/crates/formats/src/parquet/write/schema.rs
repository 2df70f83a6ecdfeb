//! Maps record types to the Arrow types from which the Parquet schema follows.

use arrow_schema::{DataType, Field, TimeUnit};
use mrhost_abi::data::MAX_DECIMAL_DIGITS;
use mrhost_common::record::{Fields, Type};

pub(super) fn create_field(name: &str, value_type: &Type) -> Field {
    let data_type = match value_type {
        Type::Option(inner) => return create_field(name, inner).with_nullable(true),
        Type::Desc(inner) => return create_field(name, inner),
        // Parquet has no group without fields.
        _ if value_type.fixed_width() == Some(0) => return Field::new(name, DataType::Null, true),
        Type::Unit => unreachable!("a unit has no width"),
        Type::Bool => DataType::Boolean,
        Type::Int { signed, bytes } => match (signed, bytes) {
            (true, 1) => DataType::Int8,
            (true, 2) => DataType::Int16,
            (true, 4) => DataType::Int32,
            (true, 8) => DataType::Int64,
            (false, 1) => DataType::UInt8,
            (false, 2) => DataType::UInt16,
            (false, 4) => DataType::UInt32,
            (false, 8) => DataType::UInt64,
            _ => DataType::Decimal128(MAX_DECIMAL_DIGITS, 0),
        },
        Type::F32 => DataType::Float32,
        Type::F64 => DataType::Float64,
        Type::Text | Type::Enum(_) => DataType::Utf8,
        Type::Blob => DataType::Binary,
        Type::Date => DataType::Date32,
        Type::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        Type::Decimal { scale } => DataType::Decimal128(MAX_DECIMAL_DIGITS, scale.cast_signed()),
        Type::List(item) => return create_list_field(name, item),
        Type::Tuple(fields) => create_struct_type(fields),
    };
    Field::new(name, data_type, false)
}

/// The names of the inner fields are those that the Parquet format requires.
fn create_list_field(name: &str, item: &Type) -> Field {
    if let Type::Tuple(entry) = item
        && entry.is_map_entry()
        && let key = create_field("key", &entry[0])
        && !key.is_nullable()
    {
        return Field::new_map(
            name,
            "key_value",
            key,
            create_field("value", &entry[1]),
            false,
            false,
        );
    }
    Field::new_list(name, create_field("element", item), false)
}

/// A tuple's fields are named `_1`, `_2` and so on, as in Spark.
fn create_struct_type(fields: &Fields) -> DataType {
    let children = fields.iter().enumerate().map(|(index, field_type)| match fields.names() {
        Some(names) => create_field(&names[index], field_type),
        None => create_field(&format!("_{}", index + 1), field_type),
    });
    DataType::Struct(children.collect())
}
