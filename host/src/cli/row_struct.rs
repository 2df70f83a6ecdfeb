//! Generates the Rust structs that read a table's rows.

use std::collections::{HashMap, HashSet};

use mrhost_common::record::{Fields, Type};

/// The strict and reserved keywords, in lower case.
const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield";

/// Returns the source code of `Row`, which has a field for each of `columns`, and of nested structs.
pub(super) fn format_row_struct(columns: &[(&str, &Type)]) -> String {
    let mut generator = Generator::default();
    generator.add_struct("Row", columns, Ownership::Borrowed);
    let import = if generator.has_map { "use std::collections::BTreeMap;\n\n" } else { "" };
    format!("{import}{}", generator.structs.join("\n"))
}

/// A `BTreeMap` needs types that borrow nothing, and can be cloned.
#[derive(Clone, Copy, PartialEq)]
enum Ownership {
    Borrowed,
    Owned,
}

#[derive(Default)]
struct Generator {
    structs: Vec<String>,
    struct_names: UniqueNames,
    has_map: bool,
}

impl Generator {
    /// Returns the struct's type. Its name starts with `name`.
    fn add_struct(&mut self, name: &str, fields: &[(&str, &Type)], ownership: Ownership) -> String {
        let (name, struct_index) = (self.struct_names.reserve(name, ""), self.structs.len());
        self.structs.push(String::new());
        let mut name_counts = HashMap::<&str, usize>::new();
        fields.iter().for_each(|(column, _)| *name_counts.entry(column).or_default() += 1);
        let (mut identifiers, mut body, mut lifetime) = (UniqueNames::default(), String::new(), "");
        for (index, &(column, field_type)) in fields.iter().enumerate() {
            if name_counts[column] > 1 {
                body +=
                    &format!("    // {column:?} is omitted, as several columns have this name.\n");
                continue;
            }
            let identifier = identifiers.reserve(&to_identifier(column, index), "_");
            let nested_name = format!("{name}{}", to_pascal_case(&identifier));
            let rust_type = self.format_type(field_type, &nested_name, ownership);
            if rust_type.contains('\'') {
                lifetime = "<'a>";
            }
            if identifier != column {
                body += &format!("    #[data(rename = {column:?})]\n");
            }
            body += &format!("    {identifier}: {rust_type},\n");
        }
        let traits = if ownership == Ownership::Owned { "Clone, Data" } else { "Data" };
        self.structs[struct_index] =
            format!("#[derive({traits})]\nstruct {name}{lifetime} {{\n{body}}}\n");
        name + lifetime
    }

    /// `name` is for a struct within `value_type`.
    fn format_type(&mut self, value_type: &Type, name: &str, ownership: Ownership) -> String {
        match value_type {
            Type::Unit => "()".into(),
            Type::Bool | Type::Int { .. } | Type::F32 | Type::F64 => value_type.to_string(),
            Type::Text | Type::Enum(_) if ownership == Ownership::Owned => "String".into(),
            Type::Text | Type::Enum(_) => "&'a str".into(),
            Type::Blob if ownership == Ownership::Owned => "Box<[u8]>".into(),
            Type::Blob => "Blob<'a>".into(),
            Type::Date => "Date".into(),
            Type::Timestamp => "Timestamp".into(),
            Type::Decimal { scale } => format!("Decimal<{scale}>"),
            Type::Option(inner) => format!("Option<{}>", self.format_type(inner, name, ownership)),
            Type::Desc(inner) => self.format_type(inner, name, ownership),
            Type::List(item) => match &**item {
                Type::Tuple(entry) if entry.is_map_entry() && is_ordered(&entry[0]) => {
                    self.has_map = true;
                    let [key, value] =
                        [0, 1].map(|index| self.format_type(&entry[index], name, Ownership::Owned));
                    format!("BTreeMap<{key}, {value}>")
                }
                _ => format!("Vec<{}>", self.format_type(item, name, ownership)),
            },
            Type::Tuple(fields) => self.format_fields(fields, name, ownership),
        }
    }

    fn format_fields(&mut self, fields: &Fields, name: &str, ownership: Ownership) -> String {
        if let Some(names) = fields.names() {
            let fields = Vec::from_iter(names.iter().map(String::as_str).zip(fields.iter()));
            return self.add_struct(name, &fields, ownership);
        }
        let types = fields.iter().map(|field_type| self.format_type(field_type, name, ownership));
        match &Vec::from_iter(types)[..] {
            [only_type] => format!("({only_type},)"),
            types => format!("({})", types.join(", ")),
        }
    }
}

/// Whether the Rust type of `key_type` implements `Ord`.
fn is_ordered(key_type: &Type) -> bool {
    match key_type {
        Type::Option(inner) | Type::List(inner) | Type::Desc(inner) => is_ordered(inner),
        Type::F32 | Type::F64 | Type::Tuple(_) => false,
        _ => true,
    }
}

/// The names in use, each with the latest number that was appended to it.
#[derive(Default)]
struct UniqueNames {
    names: HashSet<String>,
    latest_numbers: HashMap<String, usize>,
}

impl UniqueNames {
    /// Returns `name`, with `separator` and a number if it is in use.
    fn reserve(&mut self, name: &str, separator: &str) -> String {
        let mut candidate = name.to_owned();
        while !self.names.insert(candidate.clone()) {
            let number = self.latest_numbers.entry(name.into()).or_insert(1);
            *number += 1;
            candidate = format!("{}{separator}{number}", name.trim_end_matches('_'));
        }
        candidate
    }
}

/// Converts the name of the column at `index` to an ASCII identifier in snake case.
fn to_identifier(column: &str, index: usize) -> String {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for character in column.chars() {
        if character.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
        previous = character;
    }
    let identifier = Vec::from_iter(spaced.split_whitespace()).join("_").to_ascii_lowercase();
    if identifier.is_empty() || !identifier.is_ascii() {
        format!("column_{}", index + 1)
    } else if identifier.starts_with(|character: char| character.is_ascii_digit()) {
        format!("column_{identifier}")
    } else if KEYWORDS.split(' ').any(|keyword| keyword == identifier) {
        identifier + "_"
    } else {
        identifier
    }
}

fn to_pascal_case(identifier: &str) -> String {
    let words = identifier.split('_').filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_has_owned_types_or_becomes_a_list() {
        let [map, float_map] = ["map<text,(note:text)>", "map<f64,blob>"]
            .map(|schema| schema.parse::<Type>().unwrap());
        assert_eq!(
            format_row_struct(&[("notes", &map), ("points", &float_map)]),
            "use std::collections::BTreeMap;\n\n\
             #[derive(Data)]\nstruct Row<'a> {\n    \
             notes: BTreeMap<String, RowNotes>,\n    points: Vec<(f64, Blob<'a>)>,\n}\n\n\
             #[derive(Clone, Data)]\nstruct RowNotes {\n    note: String,\n}\n"
        );
    }
}
