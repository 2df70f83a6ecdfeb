//! The start of a SequenceFile, up to its sync marker.

use anyhow::{Context, Result, ensure};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::record::Type;
use mrhost_storage::InputFile;

use super::cursor::Cursor;
use super::writable::{FieldClass, Writable};
use super::{SyncMarker, vint};
use crate::codec::Codec;
use crate::read_buffer::{ReadBufferFactory, format_read_error};

const MAGIC: &[u8] = b"SEQ";
const VERSION: u8 = 6;
/// The metadata keys for the type signatures of native keys and values.
const SIGNATURE_KEYS: [&str; 2] = ["mrhost.key.type", "mrhost.value.type"];
const MAX_STRING_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    /// Each value is compressed separately.
    Record(Codec),
    /// Groups of records are compressed as four columns.
    Block(Codec),
}

#[derive(Debug)]
pub struct Header {
    /// The key class and the value class.
    pub fields: [FieldClass; 2],
    pub compression: Compression,
}

/// The header and sync marker that precede a file's records.
pub struct Preamble {
    pub header: Header,
    pub marker: SyncMarker,
    pub len: u64,
}

impl Preamble {
    /// Returns `None` if `file` is not a SequenceFile. Text may start with "SEQ", but no version
    /// byte follows it.
    pub fn read(
        buffer_factory: &ReadBufferFactory,
        file: &InputFile,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Self>> {
        let cursor = &mut Cursor::open(buffer_factory, file, 0..0, buffer)?;
        if cursor.remaining_len() <= MAGIC.len() as u64 {
            return Ok(None);
        }
        let [magic @ .., version] = cursor.read_array::<4>()?;
        if magic != MAGIC || !(1..=VERSION).contains(&version) {
            return Ok(None);
        }
        ensure!(
            version == VERSION,
            "{} is a SequenceFile of version {version}, but only version {VERSION} can be read",
            quote_path(&file.path)
        );
        let header = Header::read(cursor)?;
        Ok(Some(Self { header, marker: cursor.read_array()?, len: cursor.position() }))
    }
}

impl Header {
    fn read(cursor: &mut Cursor) -> Result<Self> {
        let file = cursor.file();
        let mut fields = [
            FieldClass::for_class(read_string(cursor)?),
            FieldClass::for_class(read_string(cursor)?),
        ];
        let compression = match cursor.read_array()? {
            [0, 0] => Compression::None,
            [1, 0] => Compression::Record(read_codec(cursor)?),
            [1, 1] => Compression::Block(read_codec(cursor)?),
            _ => {
                return Err(
                    cursor.build_corruption_error("the header has invalid compression flags")
                );
            }
        };
        for _ in 0..u32::from_be_bytes(cursor.read_array()?) {
            let name = read_string(cursor)?;
            let field = SIGNATURE_KEYS.iter().position(|key| key.as_bytes() == name);
            let value = String::from_utf8_lossy(read_string(cursor)?);
            if let Some(index) =
                field.filter(|&index| fields[index] == FieldClass::Standard(Writable::Bytes))
            {
                fields[index] = FieldClass::Native(
                    value.parse::<Type>().with_context(|| format_read_error(file))?,
                );
            }
        }
        Ok(Self { fields, compression })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = [MAGIC, &[VERSION]].concat();
        for field in &self.fields {
            vint::write_length_prefixed(&field.get_class_name(), &mut out);
        }
        match self.compression {
            Compression::None => out.extend([0, 0]),
            Compression::Record(codec) | Compression::Block(codec) => {
                out.extend([1, (self.compression == Compression::Block(codec)).into()]);
                vint::write_length_prefixed(codec.get_class_name().as_bytes(), &mut out);
            }
        }
        let native =
            self.fields.iter().zip(SIGNATURE_KEYS).filter_map(|(field, name)| match field {
                FieldClass::Native(native_type) => Some((name, native_type.to_string())),
                _ => None,
            });
        out.extend((native.clone().count() as u32).to_be_bytes());
        for (name, signature) in native {
            vint::write_length_prefixed(name.as_bytes(), &mut out);
            vint::write_length_prefixed(signature.as_bytes(), &mut out);
        }
        out
    }
}

fn read_codec(cursor: &mut Cursor) -> Result<Codec> {
    let file = cursor.file();
    Codec::for_class(&String::from_utf8_lossy(read_string(cursor)?))
        .with_context(|| format_read_error(file))
}

fn read_string<'a>(cursor: &'a mut Cursor) -> Result<&'a [u8]> {
    match cursor.read_length()? {
        len @ ..=MAX_STRING_BYTES => cursor.read_bytes(len),
        _ => Err(cursor.build_corruption_error(format_args!(
            "the header has a string of over {MAX_STRING_BYTES} bytes"
        ))),
    }
}
