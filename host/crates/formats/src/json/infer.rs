//! Infers types from a sample of values.

use anyhow::{Result, ensure};
use foldhash::HashMap;
use mrhost_common::record::{Fields, Type};

use super::string::get_content;
use super::value::{Kind, Value};
use crate::table::cell::{CellSyntax, TypeInference};

/// Deeper arrays and objects are inferred as text, which keeps the type within a signature's limit.
const MAX_INFERRED_DEPTH: usize = 8;
const MAX_COLUMN_COUNT: usize = 10_000;
/// Nested objects with more distinct keys are inferred as a map.
const MAX_FIELD_COUNT: usize = 200;

/// The keys of the objects at one path, in order of first occurrence.
#[derive(Default)]
pub(super) struct ObjectInference {
    object_count: usize,
    fields: Vec<(String, ValueInference)>,
    field_indices: HashMap<String, usize>,
    has_too_many_keys: bool,
}

/// The values at one path.
#[derive(Default)]
struct ValueInference {
    non_null_count: usize,
    /// `None` before the first value that is not null.
    candidate: Option<Candidate>,
}

enum Candidate {
    Bool,
    Number(TypeInference),
    String(TypeInference),
    /// The number of items, and their values.
    Array(usize, Box<ValueInference>),
    Object(ObjectInference),
    /// Any value can be read as text.
    Mixed,
}

impl ObjectInference {
    pub fn add_object(&mut self, text: &[u8], object: Value, depth: usize, syntax: &CellSyntax) {
        self.object_count += 1;
        let max_count = if depth == 0 { MAX_COLUMN_COUNT } else { MAX_FIELD_COUNT };
        for (key, value) in object.iter_members(text) {
            let Ok(name) = get_content(text, key) else { continue };
            let name = String::from_utf8_lossy(&name);
            let index = self.field_indices.get(&*name).copied().unwrap_or(self.fields.len());
            if index == max_count {
                self.has_too_many_keys = true;
                return;
            }
            if index == self.fields.len() {
                self.field_indices.insert(name.to_string(), index);
                self.fields.push((name.into_owned(), ValueInference::default()));
            }
            self.fields[index].1.add_value(text, value, depth + 1, syntax);
        }
    }

    pub fn get_columns(&self) -> Result<Fields> {
        ensure!(!self.fields.is_empty(), "it has no well-formed JSON object with a key");
        ensure!(!self.has_too_many_keys, "its rows have over {MAX_COLUMN_COUNT} distinct keys");
        Ok(self.get_fields())
    }

    fn get_fields(&self) -> Fields {
        Fields::with_names(
            self.fields
                .iter()
                .map(|(name, values)| (name.clone(), values.get_type(self.object_count))),
        )
    }
}

impl ValueInference {
    fn add_value(&mut self, text: &[u8], value: Value, depth: usize, syntax: &CellSyntax) {
        if value.kind == Kind::Null {
            return;
        }
        self.non_null_count += 1;
        let candidate = self.candidate.get_or_insert_with(|| match value.kind {
            Kind::Bool => Candidate::Bool,
            Kind::Number => Candidate::Number(TypeInference::default()),
            Kind::PlainString | Kind::EscapedString => Candidate::String(TypeInference::default()),
            Kind::Array if depth <= MAX_INFERRED_DEPTH => Candidate::Array(0, Box::default()),
            Kind::Object if depth <= MAX_INFERRED_DEPTH => {
                Candidate::Object(ObjectInference::default())
            }
            _ => Candidate::Mixed,
        });
        match (&mut *candidate, value.kind) {
            (Candidate::Bool, Kind::Bool) => {}
            (Candidate::Number(numbers), Kind::Number) => {
                numbers.add_cell(value.get_json(text), &CellSyntax::default())
            }
            (Candidate::String(strings), Kind::PlainString | Kind::EscapedString) => {
                strings.add_cell(&get_content(text, value).unwrap_or_default(), syntax);
            }
            (Candidate::Array(item_count, items), Kind::Array) => {
                for item in value.iter_children(text) {
                    *item_count += 1;
                    items.add_value(text, item, depth + 1, syntax);
                }
            }
            (Candidate::Object(objects), Kind::Object) => {
                objects.add_object(text, value, depth, syntax)
            }
            _ => *candidate = Candidate::Mixed,
        }
    }

    /// `total_count` includes the nulls and the missing keys.
    fn get_type(&self, total_count: usize) -> Type {
        let value_type = match &self.candidate {
            Some(Candidate::Bool) => Type::Bool,
            Some(Candidate::Number(numbers)) => numbers.get_type(),
            // A number in a string is usually an identifier.
            Some(Candidate::String(strings)) => Some(strings.get_type())
                .filter(|string_type| {
                    matches!(string_type.strip_option(), Type::Date | Type::Timestamp)
                })
                .unwrap_or(Type::Text),
            Some(Candidate::Array(item_count, items)) => {
                Type::List(items.get_type(*item_count).into())
            }
            Some(Candidate::Object(objects)) if objects.has_too_many_keys => {
                let entry = Fields::new_map_entry(Type::Text, Type::Option(Type::Text.into()));
                Type::List(Type::Tuple(entry).into())
            }
            Some(Candidate::Object(objects)) if !objects.fields.is_empty() => {
                Type::Tuple(objects.get_fields())
            }
            Some(Candidate::Object(_) | Candidate::Mixed) | None => Type::Text,
        };
        match self.non_null_count < total_count {
            true => Type::Option(value_type.strip_option().clone().into()),
            false => value_type,
        }
    }
}
