//! Writes a value of any type as JSON, or as the text of a cell.
//!
//! Text is copied without validation, so the result is UTF-8 only if all text is.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use mrhost_abi::batch::{append_short, load_short};
use mrhost_abi::data::{Data, Date, Decoder, Timestamp, append_decimal};
use mrhost_abi::digits::append_integer;
use mrhost_common::record::{Fields, Type, Visitor, append_shortest_float};
use wide::u8x16;

use crate::table::strip_desc;

/// Appends `row` as a line of JSON Lines. `row_type` is its type, with the keys as field names.
pub fn write_json_line(row: &impl Data, row_type: &Type, out: &mut Vec<u8>) -> Result<()> {
    let mut encoding = Vec::new();
    row.encode(&mut encoding, true);
    write_json(row_type, &mut Decoder::new(&encoding, &mut Vec::new()), true, out)?;
    out.push(b'\n');
    Ok(())
}

/// Decodes one value and appends its JSON. `is_last` is as in [`Data::decode`].
pub(crate) fn write_json(
    value_type: &Type,
    input: &mut Decoder,
    is_last: bool,
    out: &mut Vec<u8>,
) -> Result<()> {
    match value_type {
        Type::Unit => out.extend_from_slice(b"[]"),
        Type::Option(inner) => {
            if !bool::decode(input, false)? {
                out.extend_from_slice(b"null");
                return Ok(());
            }
            let start = out.len();
            write_json(inner, input, is_last, out)?;
            reject_inner_null(out[start..] != *b"null")?;
        }
        Type::Desc(inner) => input.descending(|input| write_json(inner, input, false, out))?,
        Type::List(item) => write_list(item, input, out)?,
        Type::Tuple(fields) => write_fields(fields, fields.names(), input, is_last, out)?,
        Type::Enum(variants) => match decode_variant(variants, input)? {
            (name, []) => write_string(name.as_bytes(), out),
            (name, fields) => write_variant(name, fields, input, is_last, out)?,
        },
        _ => value_type.walk(input, is_last, &mut ScalarWriter { out, is_json: true })?,
    }
    Ok(())
}

/// Decodes one value and appends its text: a scalar without quotes, and anything else as JSON.
/// Returns `false` for a `None`, which has no text.
pub(crate) fn write_cell_text(
    value_type: &Type,
    input: &mut Decoder,
    is_last: bool,
    out: &mut Vec<u8>,
) -> Result<bool> {
    match value_type {
        Type::Option(_) if !bool::decode(input, false)? => return Ok(false),
        Type::Option(inner) => reject_inner_null(write_cell_text(inner, input, is_last, out)?)?,
        Type::Desc(inner) => {
            return input.descending(|input| write_cell_text(inner, input, false, out));
        }
        Type::Enum(variants) => match decode_variant(variants, input)? {
            (name, []) => out.extend_from_slice(name.as_bytes()),
            (name, fields) => write_variant(name, fields, input, is_last, out)?,
        },
        Type::Unit | Type::List(_) | Type::Tuple(_) => write_json(value_type, input, is_last, out)?,
        _ => value_type.walk(input, is_last, &mut ScalarWriter { out, is_json: false })?,
    }
    Ok(true)
}

/// Fails unless the content of a `Some` has a value, since tables have only one kind of null.
pub(crate) fn reject_inner_null(has_value: bool) -> Result<()> {
    ensure!(
        has_value,
        "the value Some(None) would read back as None; flatten the nested Option, or put the \
         inner one into a struct"
    );
    Ok(())
}

fn decode_variant<'a>(
    variants: &'a [(String, Type)],
    input: &mut Decoder,
) -> Result<(&'a str, &'a [Type])> {
    let variant = variants.get(usize::from(u8::decode(input, false)?));
    variant.map(|(name, fields)| (name.as_str(), fields.as_fields())).ok_or_else(Decoder::malformed)
}

fn write_variant(
    name: &str,
    fields: &[Type],
    input: &mut Decoder,
    is_last: bool,
    out: &mut Vec<u8>,
) -> Result<()> {
    out.push(b'{');
    write_string(name.as_bytes(), out);
    out.push(b':');
    write_fields(fields, None, input, is_last, out)?;
    out.push(b'}');
    Ok(())
}

/// Appends an object if the fields have `names`, and otherwise an array.
fn write_fields(
    fields: &[Type],
    names: Option<&[String]>,
    input: &mut Decoder,
    is_last: bool,
    out: &mut Vec<u8>,
) -> Result<()> {
    let [open, close] = if names.is_some() { *b"{}" } else { *b"[]" };
    out.push(open);
    for (index, field) in fields.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        if let Some(names) = names {
            write_string(names[index].as_bytes(), out);
            out.push(b':');
        }
        write_json(field, input, is_last && index + 1 == fields.len(), out)?;
    }
    out.push(close);
    Ok(())
}

/// Appends an object for a map whose keys are scalars, and otherwise an array.
fn write_list(item: &Type, input: &mut Decoder, out: &mut Vec<u8>) -> Result<()> {
    let entry = match item {
        Type::Tuple(entry) if entry.is_map_entry() && is_scalar(&entry[0]) => Some(entry),
        _ => None,
    };
    let [open, close] = if entry.is_some() { *b"{}" } else { *b"[]" };
    out.push(open);
    let start = out.len();
    while bool::decode(input, false)? {
        out.extend((out.len() > start).then_some(b','));
        match entry {
            Some(entry) => write_member(entry, input, out)?,
            None => write_json(item, input, false, out)?,
        }
    }
    out.push(close);
    Ok(())
}

fn is_scalar(value_type: &Type) -> bool {
    match strip_desc(value_type).0 {
        Type::Unit | Type::Option(_) | Type::List(_) | Type::Tuple(_) => false,
        Type::Enum(variants) => variants.iter().all(|(_, fields)| fields.as_fields().is_empty()),
        _ => true,
    }
}

fn write_member(entry: &Fields, input: &mut Decoder, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    write_json(&entry[0], input, false, out)?;
    if out[start] != b'"' {
        out.insert(start, b'"');
        out.push(b'"');
    }
    out.push(b':');
    write_json(&entry[1], input, false, out)
}

/// Sets the lanes whose bytes need an escape in a string.
#[inline(always)]
pub(super) fn match_escaped_bytes(window: u8x16) -> u8x16 {
    let is_control = window.min(u8x16::splat(0x1F)).simd_eq(window);
    is_control | window.simd_eq(u8x16::splat(b'"')) | window.simd_eq(u8x16::splat(b'\\'))
}

/// Appends `text` in quotes, with the escapes that JSON requires.
pub(crate) fn write_string(mut text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    while !text.is_empty() {
        let window = &text[..text.len().min(16)];
        // The zeros that pad a short window end the plain bytes too.
        let mask = match_escaped_bytes(load_short(window).to_le_bytes().into()).to_bitmask();
        let plain_len = (mask | 1 << 16).trailing_zeros() as usize;
        append_short(out, &window[..plain_len]);
        let escaped = window.get(plain_len).inspect(|&&byte| write_escape(byte, out));
        text = &text[plain_len + usize::from(escaped.is_some())..];
    }
    out.push(b'"');
}

fn write_escape(byte: u8, out: &mut Vec<u8>) {
    let letter = match byte {
        b'"' | b'\\' => byte,
        b'\n' => b'n',
        b'\r' => b'r',
        b'\t' => b't',
        _ => {
            let low_digit = b"0123456789abcdef"[usize::from(byte & 15)];
            return out.extend_from_slice(&[
                b'\\',
                b'u',
                b'0',
                b'0',
                b'0' + (byte >> 4),
                low_digit,
            ]);
        }
    };
    out.extend_from_slice(&[b'\\', letter]);
}

/// Appends a scalar as JSON, or else as its text.
struct ScalarWriter<'a> {
    out: &'a mut Vec<u8>,
    is_json: bool,
}

impl ScalarWriter<'_> {
    /// Appends text that needs no escapes, which is in quotes if `is_string` and this is JSON.
    fn write_token(&mut self, is_string: bool, write: impl FnOnce(&mut Vec<u8>)) {
        let quote = (is_string && self.is_json).then_some(b'"');
        self.out.extend(quote);
        write(self.out);
        self.out.extend(quote);
    }
}

impl Visitor for ScalarWriter<'_> {
    fn visit_text(&mut self, text: &[u8]) {
        if self.is_json { write_string(text, self.out) } else { append_short(self.out, text) }
    }

    fn visit_blob(&mut self, bytes: &[u8]) {
        if !self.is_json {
            return append_short(self.out, bytes);
        }
        self.write_token(true, |out| {
            let start = out.len();
            out.resize(start + bytes.len().div_ceil(3) * 4, 0);
            BASE64_STANDARD
                .encode_slice(bytes, &mut out[start..])
                .expect("the buffer has the encoded length");
        });
    }

    fn visit_bool(&mut self, value: bool) {
        append_short(self.out, if value { b"true" } else { b"false" });
    }

    fn visit_signed(&mut self, number: i64) {
        append_integer(self.out, number < 0, number.unsigned_abs().into());
    }

    fn visit_unsigned(&mut self, number: u64) {
        append_integer(self.out, false, number.into());
    }

    fn visit_int128(&mut self, is_negative: bool, magnitude: u128) {
        append_integer(self.out, is_negative, magnitude);
    }

    fn visit_f32(&mut self, number: f32) {
        self.write_token(!number.is_finite(), |out| append_shortest_float(out, number));
    }

    fn visit_f64(&mut self, number: f64) {
        self.write_token(!number.is_finite(), |out| append_shortest_float(out, number));
    }

    fn visit_date(&mut self, date: Date) {
        self.write_token(true, |out| date.append_to(out));
    }

    fn visit_timestamp(&mut self, timestamp: Timestamp) {
        self.write_token(true, |out| timestamp.append_to(out));
    }

    fn visit_decimal(&mut self, units: i128, scale: u8) {
        append_decimal(self.out, units, scale);
    }
}
