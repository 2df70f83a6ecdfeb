//! The serialization of a file's keys or values: a Hadoop Writable, or the native encoding.

use std::fmt;

use mrhost_common::record::{Type, format_excerpt};

const PACKAGE: &str = "org.apache.hadoop.io.";

/// The supported Writables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writable {
    Null,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    VInt,
    VLong,
    Float,
    Double,
    Text,
    Bytes,
}

impl Writable {
    /// Of two Writables with the same natural type, the earlier is written.
    const ALL: [Self; 12] = {
        use Writable::*;
        [Null, Boolean, Byte, Short, Int, Long, VInt, VLong, Float, Double, Text, Bytes]
    };

    fn get_class_name(self) -> String {
        format!("{PACKAGE}{self:?}{}", if self == Self::Text { "" } else { "Writable" })
    }

    /// The type with the same range of values.
    pub fn natural_type(self) -> Type {
        let signed = |bytes| Type::Int { signed: true, bytes };
        match self {
            Self::Null => Type::Unit,
            Self::Boolean => Type::Bool,
            Self::Byte => signed(1),
            Self::Short => signed(2),
            Self::Int | Self::VInt => signed(4),
            Self::Long | Self::VLong => signed(8),
            Self::Float => Type::F32,
            Self::Double => Type::F64,
            Self::Text => Type::Text,
            Self::Bytes => Type::Blob,
        }
    }
}

/// The key or value class that a file's header declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldClass {
    Standard(Writable),
    /// A `BytesWritable` that contains the encoding of this type.
    Native(Type),
    /// Any other class, by name.
    Unknown(Vec<u8>),
}

impl FieldClass {
    /// Returns a standard Writable if one can represent `field_type`, or else `Native`.
    pub fn for_hadoop(field_type: &Type) -> Self {
        let signed_type = match *field_type {
            // Java has no unsigned numbers.
            Type::Int { signed: false, bytes: bytes @ ..=8 } => {
                &Type::Int { signed: true, bytes: (bytes * 2).min(8) }
            }
            _ => field_type,
        };
        let standard = Writable::ALL.into_iter().find(|class| class.natural_type() == *signed_type);
        standard.map_or_else(|| Self::Native(field_type.clone()), Self::Standard)
    }

    pub fn for_class(name: &[u8]) -> Self {
        let standard =
            Writable::ALL.into_iter().find(|class| class.get_class_name().as_bytes() == name);
        standard.map_or_else(|| Self::Unknown(name.to_vec()), Self::Standard)
    }

    pub fn get_class_name(&self) -> Vec<u8> {
        match self {
            Self::Standard(class) => class.get_class_name().into(),
            Self::Native(_) => Writable::Bytes.get_class_name().into(),
            Self::Unknown(name) => name.clone(),
        }
    }

    /// The type that represents the values without conversion.
    pub fn natural_type(&self) -> Type {
        match self {
            Self::Standard(class) => class.natural_type(),
            Self::Native(field_type) => field_type.clone(),
            Self::Unknown(_) => Type::Blob,
        }
    }
}

impl fmt::Display for FieldClass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Standard(class) => f.write_str(&class.get_class_name()),
            Self::Native(field_type) => {
                write!(f, "the native type {}", field_type.to_string().escape_debug())
            }
            Self::Unknown(name) => write!(f, "of the class {}", format_excerpt(name)),
        }
    }
}
