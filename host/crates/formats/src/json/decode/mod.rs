//! Converts well-formed values to the encoding of any type.

mod compound;

use mrhost_abi::data::Encoder;
use mrhost_common::record::Type;

use self::compound::{decode_enum, decode_map, decode_tuple, find_variant};
use super::error::{ValueError, ValueResult};
use super::masks::{LazyMasks, MaskSource};
use super::object::ObjectScanner;
use super::scalar::{FastPath, encode_scalar};
use super::string::get_content;
use super::syntax::{scan_value, skip_whitespace};
use super::value::{Kind, MAX_DEPTH, SyntaxError, Value};
use crate::table::cell::{CellSyntax, is_null_spelling};

/// Converts JSON to one type. It is mutable because it learns the keys of objects.
pub(crate) struct JsonDecoder {
    is_optional: bool,
    fast_path: FastPath,
    /// Without the option.
    value_type: Type,
    is_last: bool,
    syntax: CellSyntax,
    shape: Shape,
}

enum Shape {
    Scalar,
    /// Ignores its value.
    Unit,
    /// The content of a nested option.
    Option(Box<JsonDecoder>),
    Desc(Box<JsonDecoder>),
    List(Box<JsonDecoder>),
    Map(Box<[JsonDecoder; 2]>),
    Tuple(Vec<JsonDecoder>),
    Struct(Box<StructDecoder>),
    /// The name and the fields of each variant.
    Enum(Vec<String>, Vec<JsonDecoder>),
}

impl JsonDecoder {
    pub fn new(full_type: &Type, is_last: bool, syntax: CellSyntax) -> Self {
        let value_type = full_type.strip_option();
        let create = |inner: &Type, is_last| Self::new(inner, is_last, syntax);
        let shape = match value_type {
            Type::Unit => Shape::Unit,
            Type::Option(_) => Shape::Option(create(value_type, is_last).into()),
            Type::Desc(inner) => Shape::Desc(create(inner, false).into()),
            Type::List(item) => match &**item {
                Type::Tuple(entry) if entry.is_map_entry() => {
                    Shape::Map([create(&entry[0], false), create(&entry[1], false)].into())
                }
                _ => Shape::List(create(item, false).into()),
            },
            Type::Tuple(fields) if fields.is_empty() => Shape::Unit,
            Type::Tuple(fields) => {
                let decoders = fields.iter().enumerate();
                let decoders = decoders
                    .map(|(index, field)| create(field, is_last && index + 1 == fields.len()));
                match fields.names() {
                    Some(names) => {
                        let fields = names
                            .iter()
                            .zip(decoders)
                            .map(|(name, decoder)| (&**name, decoder, None));
                        Shape::Struct(StructDecoder::new(fields).into())
                    }
                    None => Shape::Tuple(decoders.collect()),
                }
            }
            Type::Enum(variants) => {
                let variants =
                    variants.iter().map(|(name, fields)| (name.clone(), create(fields, is_last)));
                let (names, decoders) = variants.unzip();
                Shape::Enum(names, decoders)
            }
            _ => Shape::Scalar,
        };
        let (is_optional, fast_path) =
            (matches!(full_type, Type::Option(_)), FastPath::new(value_type, is_last, syntax));
        Self { is_optional, fast_path, value_type: value_type.clone(), is_last, syntax, shape }
    }

    /// Appends the encoding of the one value in `text`, or returns the reason why it is invalid. `out`
    /// may then end with a part of the encoding.
    pub fn decode_text(&mut self, text: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let value = scan_value(text, 0, MAX_DEPTH).map_err(|error| error.describe(text, 0))?;
        match skip_whitespace(text, value.end) {
            end if end < text.len() => Err(SyntaxError::Unexpected(end).describe(text, 0)),
            _ => self.decode(text, value, out).map_err(|error| error.to_string()),
        }
    }

    #[inline(always)]
    fn decode(&mut self, text: &[u8], value: Value, out: &mut Vec<u8>) -> ValueResult {
        if self.is_optional {
            out.push(u8::from(value.kind != Kind::Null));
            if value.kind == Kind::Null {
                return Ok(());
            }
        }
        match self.fast_path.encode(text, value, out) {
            Some(()) => Ok(()),
            None => self.decode_uncommon(text, value, out),
        }
    }

    #[inline(never)]
    fn decode_uncommon(&mut self, text: &[u8], value: Value, out: &mut Vec<u8>) -> ValueResult {
        if self.is_optional && value.is_string() && self.is_null_string(text, value) {
            *out.last_mut().expect("the option has a tag") = 0;
            return Ok(());
        }
        let reject = |cause| Err(ValueError::new_invalid(text, value, cause));
        match (&mut self.shape, value.kind) {
            (Shape::Unit, _) => Ok(()),
            (Shape::Option(inner), _) => inner.decode_nested(text, value, out),
            (Shape::Desc(inner), _) => {
                let mut result = Ok(());
                out.put_descending(|out| result = inner.decode_nested(text, value, out));
                result
            }
            // A newtype may be written as its content.
            (Shape::Tuple(fields), kind) if fields.len() == 1 && kind != Kind::Array => {
                fields[0].decode_nested(text, value, out)
            }
            (_, Kind::Null) => reject("a field that may be null must be an Option"),
            (Shape::Scalar, _) => {
                encode_scalar(text, value, &self.value_type, self.is_last, self.syntax, out)
            }
            (Shape::List(item), Kind::Array) => {
                for (index, child) in value.iter_children(text).enumerate() {
                    out.push(1);
                    item.decode(text, child, out).map_err(|error| error.add_index(index))?;
                }
                out.push(0);
                Ok(())
            }
            (Shape::Map(entry), Kind::Object | Kind::Array) => decode_map(entry, text, value, out),
            (Shape::Tuple(fields), _) => decode_tuple(fields.iter_mut(), text, value, out),
            (Shape::Struct(decoder), Kind::Object) => {
                decoder.scan(text, value.start, &mut LazyMasks).expect("the object is well-formed");
                decoder.decode_fields(text, out)
            }
            (Shape::Enum(names, variants), _) => decode_enum(names, variants, text, value, out),
            (Shape::List(_), _) => reject("expected an array"),
            (Shape::Map(_) | Shape::Struct(_), _) => reject("expected an object"),
        }
    }

    /// [`JsonDecoder::decode`] where it is not worth inlining.
    #[inline(never)]
    fn decode_nested(&mut self, text: &[u8], value: Value, out: &mut Vec<u8>) -> ValueResult {
        self.decode(text, value, out)
    }

    /// Whether `string` is a spelling of null, such as `""` or `"N/A"`, and not a value of the type.
    fn is_null_string(&self, text: &[u8], string: Value) -> bool {
        let is_spelling =
            || get_content(text, string).is_ok_and(|content| is_null_spelling(&content));
        match &self.shape {
            Shape::Scalar => !matches!(self.value_type, Type::Text | Type::Blob) && is_spelling(),
            Shape::Option(inner) | Shape::Desc(inner) => inner.is_null_string(text, string),
            Shape::Tuple(fields) if fields.len() == 1 => fields[0].is_null_string(text, string),
            Shape::Enum(names, _) => is_spelling() && find_variant(names, text, string).is_none(),
            _ => is_spelling(),
        }
    }

    /// The encoding for a missing key, if the type has one.
    fn get_missing_encoding(&self) -> Option<Vec<u8>> {
        match &self.shape {
            _ if self.is_optional => Some(vec![0]),
            Shape::Unit => Some(Vec::new()),
            Shape::Desc(inner) => {
                Some(inner.get_missing_encoding()?.iter().map(|byte| !byte).collect())
            }
            _ => None,
        }
    }
}

/// Converts objects to a struct: first it finds the values, and then it encodes them in order.
pub(super) struct StructDecoder {
    scanner: ObjectScanner,
    fields: Vec<Field>,
}

struct Field {
    slot_index: usize,
    decoder: JsonDecoder,
    name: String,
    missing_encoding: Option<Vec<u8>>,
}

impl StructDecoder {
    /// Each field has a name, a decoder, and perhaps an encoding for a missing key.
    pub fn new<'a>(fields: impl Iterator<Item = (&'a str, JsonDecoder, Option<Vec<u8>>)>) -> Self {
        let fields = Vec::from_iter(fields);
        let (scanner, slot_indices) = ObjectScanner::new(fields.iter().map(|&(name, ..)| name));
        let fields =
            fields.into_iter().zip(slot_indices).map(|((name, decoder, default), slot_index)| {
                let missing_encoding = default.or_else(|| decoder.get_missing_encoding());
                Field { slot_index, decoder, name: name.into(), missing_encoding }
            });
        Self { scanner, fields: fields.collect() }
    }

    /// See [`ObjectScanner::scan`].
    #[inline(always)]
    pub fn scan(
        &mut self,
        text: &[u8],
        start: usize,
        masks: &mut impl MaskSource,
    ) -> Result<usize, SyntaxError> {
        self.scanner.scan(text, start, masks)
    }

    /// Appends the encoding of the object that was scanned last.
    #[inline(always)]
    pub fn decode_fields(&mut self, text: &[u8], out: &mut Vec<u8>) -> ValueResult {
        for field in &mut self.fields {
            let result = match (self.scanner.get_value(field.slot_index), &field.missing_encoding) {
                (Some(value), _) => field.decoder.decode(text, value, out),
                _ if self.scanner.has_key(field.slot_index) => {
                    Err(ValueError::new("matches more than one key"))
                }
                (None, Some(encoding)) => {
                    out.put_varying(encoding);
                    Ok(())
                }
                (None, None) => Err(ValueError::new(
                    "is missing; a field that may be missing must be an Option",
                )),
            };
            result.map_err(|error| error.add_name(field.name.as_bytes()))?;
        }
        Ok(())
    }
}
