//! The fields of a tuple or a struct.

use std::ops::Deref;

use super::Type;

/// Field types, to which it dereferences, and their names.
///
/// Only table formats read the names. They do not affect the encoding, so equality ignores them.
#[derive(Clone, Debug, Default, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Fields {
    types: Vec<Type>,
    /// One for each type, or none for a tuple.
    names: Vec<String>,
    is_map_entry: bool,
}

impl Fields {
    /// The fields of a struct.
    pub fn with_names(fields: impl IntoIterator<Item = (String, Type)>) -> Self {
        let (names, types) = fields.into_iter().unzip();
        Self { types, names, is_map_entry: false }
    }

    /// The item of a list that is a map.
    pub fn new_map_entry(key: Type, value: Type) -> Self {
        Self { types: vec![key, value], names: Vec::new(), is_map_entry: true }
    }

    /// `None` for a tuple.
    pub fn names(&self) -> Option<&[String]> {
        (!self.names.is_empty()).then_some(&self.names)
    }

    /// Whether these are the key and the value of a map.
    pub fn is_map_entry(&self) -> bool {
        self.is_map_entry
    }
}

/// The fields of a tuple.
impl From<Vec<Type>> for Fields {
    fn from(types: Vec<Type>) -> Self {
        Self { types, ..Self::default() }
    }
}

impl Deref for Fields {
    type Target = [Type];

    #[inline(always)]
    fn deref(&self) -> &[Type] {
        &self.types
    }
}

impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        self.types == other.types
    }
}
