//! The names of fields and variants, and `#[data(rename = "...")]`.

use std::collections::HashSet;

use syn::ext::IdentExt;
use syn::{Attribute, DataEnum, Error, Fields, Ident, LitStr, Result};

/// The characters that end a variant's name in a signature.
const DELIMITERS: &str = "<>(){},:";

/// The text that precedes each field's type in a schema: `"name":`, or nothing in a tuple.
pub fn get_field_prefixes(fields: &Fields) -> Result<Vec<String>> {
    if !matches!(fields, Fields::Named(_)) {
        fields.iter().try_for_each(|field| reject_attribute(&field.attrs))?;
        return Ok(vec![String::new(); fields.len()]);
    }
    let items = fields.iter().filter_map(|field| Some((field.ident.as_ref()?, &field.attrs[..])));
    let names = get_unique_names(items)?;
    Ok(names.iter().map(|name| format!("\"{}\":", name.replace('"', "\"\""))).collect())
}

pub fn get_variant_names(data: &DataEnum) -> Result<Vec<String>> {
    let items = data.variants.iter().map(|variant| (&variant.ident, &variant.attrs[..]));
    let names = get_unique_names(items)?;
    for (variant, name) in data.variants.iter().zip(&names) {
        if name.is_empty() || name.contains(|character| DELIMITERS.contains(character)) {
            let message =
                format!("a variant's name cannot be empty or contain any of `{DELIMITERS}`");
            return Err(Error::new_spanned(&variant.ident, message));
        }
    }
    Ok(names)
}

/// Fails if there is a `#[data]`, which would have no effect.
pub fn reject_attribute(attributes: &[Attribute]) -> Result<()> {
    let message = "`#[data(..)]` applies only to a named field or a variant";
    filter_attributes(attributes)
        .next()
        .map_or(Ok(()), |attribute| Err(Error::new_spanned(attribute, message)))
}

fn get_unique_names<'a>(
    items: impl Iterator<Item = (&'a Ident, &'a [Attribute])>,
) -> Result<Vec<String>> {
    let mut used_names = HashSet::new();
    let names = items.map(|(ident, attributes)| {
        let name = parse_rename(attributes)?.unwrap_or_else(|| ident.unraw().to_string());
        match used_names.insert(name.clone()) {
            true => Ok(name),
            false => Err(Error::new_spanned(ident, format!("duplicate name {name:?}"))),
        }
    });
    names.collect()
}

fn parse_rename(attributes: &[Attribute]) -> Result<Option<String>> {
    let mut name = None;
    for attribute in filter_attributes(attributes) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("rename") || name.is_some() {
                return Err(meta.error("expected a single `rename = \"...\"`"));
            }
            name = Some(meta.value()?.parse::<LitStr>()?.value());
            Ok(())
        })?;
    }
    Ok(name)
}

fn filter_attributes(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("data"))
}
