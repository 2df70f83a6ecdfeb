//! Decodes tuples, maps and enums.

use std::ops::Range;

use mrhost_abi::data::Encoder;

use super::{JsonDecoder, Shape};
use crate::json::error::{ValueError, ValueResult};
use crate::json::string::get_content;
use crate::json::value::{Kind, Value};
use crate::table::{ColumnMatch, find_column};

/// Decodes an array with one item for each field.
pub(super) fn decode_tuple<'a>(
    fields: impl ExactSizeIterator<Item = &'a mut JsonDecoder>,
    text: &[u8],
    value: Value,
    out: &mut Vec<u8>,
) -> ValueResult {
    let field_count = fields.len();
    let reject = || {
        ValueError::new_invalid(text, value, format!("expected an array of length {field_count}"))
    };
    let mut children =
        (value.kind == Kind::Array).then(|| value.iter_children(text)).ok_or_else(reject)?;
    for (index, field) in fields.enumerate() {
        let child = children.next().ok_or_else(reject)?;
        field.decode_nested(text, child, out).map_err(|error| error.add_index(index))?;
    }
    children.next().map_or(Ok(()), |_| Err(reject()))
}

/// Decodes an object, or an array of pairs.
pub(super) fn decode_map(
    entry: &mut [JsonDecoder; 2],
    text: &[u8],
    value: Value,
    out: &mut Vec<u8>,
) -> ValueResult {
    let mut entries = Vec::new();
    // The ranges in `entries` of each entry and of its key.
    let mut ranges = Vec::<(Range<usize>, Range<usize>)>::new();
    let mut children = value.iter_children(text);
    while let Some(child) = children.next() {
        let pair = match value.kind {
            Kind::Object => children.next().map(|item| [child, item]),
            _ if child.kind == Kind::Array => {
                Vec::from_iter(child.iter_children(text).take(3)).try_into().ok()
            }
            _ => None,
        };
        let [key, item] =
            pair.ok_or_else(|| ValueError::new_invalid(text, value, "expected an object"))?;
        let add_key =
            |error: Box<ValueError>| error.add_name(&get_content(text, key).unwrap_or_default());
        let start = entries.len();
        entry[0].decode_nested(text, key, &mut entries).map_err(add_key)?;
        let key_range = start..entries.len();
        entry[1].decode_nested(text, item, &mut entries).map_err(add_key)?;
        ranges.push((start..entries.len(), key_range));
    }
    // Encodings sort as their values do.
    let get_key = |(_, key_range): &(_, Range<usize>)| &entries[key_range.clone()];
    ranges.sort_unstable_by_key(get_key);
    if ranges.array_windows().any(|[left, right]| get_key(left) == get_key(right)) {
        return Err(ValueError::new_invalid(text, value, "it has a duplicate key"));
    }
    for (range, _) in ranges {
        out.push(1);
        out.put(&entries[range]);
    }
    out.push(0);
    Ok(())
}

pub(super) fn find_variant(names: &[String], text: &[u8], name: Value) -> Option<usize> {
    let name = get_content(text, name).ok().filter(|_| name.is_string())?;
    match find_column(names, str::from_utf8(&name).ok()?) {
        ColumnMatch::Unique(index) => Some(index),
        _ => None,
    }
}

/// Decodes `"Variant"` or `{"Variant":[fields]}`.
pub(super) fn decode_enum(
    names: &[String],
    variants: &mut [JsonDecoder],
    text: &[u8],
    value: Value,
    out: &mut Vec<u8>,
) -> ValueResult {
    let reject = |cause: String| ValueError::new_invalid(text, value, cause);
    let mut members =
        (value.kind == Kind::Object).then(|| value.iter_members(text)).into_iter().flatten();
    let (name, fields) = match (members.next(), members.next()) {
        (Some((name, fields)), None) => (name, Some(fields)),
        _ => (value, None),
    };
    let index = find_variant(names, text, name)
        .ok_or_else(|| reject(format!("expected one of the variants {names:?}")))?;
    out.push(index as u8);
    let result = match (&mut variants[index], fields) {
        (JsonDecoder { shape: Shape::Unit, .. }, None) => Ok(()),
        (_, None) => return Err(reject(format!("expected {{{:?}:[fields]}}", names[index]))),
        (JsonDecoder { shape: Shape::Struct(decoder), .. }, Some(fields))
            if fields.kind == Kind::Array =>
        {
            decode_tuple(
                decoder.fields.iter_mut().map(|field| &mut field.decoder),
                text,
                fields,
                out,
            )
        }
        (variant, Some(fields)) => variant.decode_nested(text, fields, out),
    };
    result.map_err(|error| error.add_name(names[index].as_bytes()))
}
