//! Serializes records as in an uncompressed or record-compressed file.

use anyhow::{Context, Result};
use byteorder::{BigEndian, ByteOrder, WriteBytesExt};
use mrhost_abi::data::{Data, Decoder};
use mrhost_common::record::{Batch, PairType, Type};

use super::header::{Compression, Header};
use super::vint;
use super::writable::{FieldClass, Writable};
use crate::RecordEncoder;
use crate::codec::BlockCompressor;

/// A record's header: the combined length of its key and value, then the key length.
pub const RECORD_HEADER_BYTES: usize = 8;

/// Returns the combined length of the key and value, and the key length.
#[inline(always)]
pub fn parse_record_header(header: &[u8; RECORD_HEADER_BYTES]) -> (usize, usize) {
    (BigEndian::read_u32(header) as usize, BigEndian::read_u32(&header[4..]) as usize)
}

/// Returns the key and value of the first of `records`, which [`Encoder`] serialized.
#[inline(always)]
pub fn parse_first_record(records: &[u8]) -> Option<[&[u8]; 2]> {
    let (header, rest) = records.split_first_chunk()?;
    let (len, key_len) = parse_record_header(header);
    Some(rest[..len].split_at(key_len).into())
}

pub struct Encoder<'a> {
    types: &'a PairType,
    header: &'a Header,
    /// For record compression: the compressor and a buffer for the uncompressed value.
    compressor: Option<(BlockCompressor, Vec<u8>)>,
}

impl<'a> Encoder<'a> {
    pub fn new(types: &'a PairType, header: &'a Header) -> Result<Self> {
        let compressor = match header.compression {
            Compression::Record(codec) => Some((BlockCompressor::new(codec)?, Vec::new())),
            Compression::None | Compression::Block(_) => None,
        };
        Ok(Self { types, header, compressor })
    }
}

impl RecordEncoder for Encoder<'_> {
    fn encode(&mut self, batch: Batch, chunk: &mut Vec<u8>) -> Result<()> {
        let [keys, values] = &self.header.fields;
        for (key, value) in batch.pairs() {
            chunk.extend_from_slice(&[0; RECORD_HEADER_BYTES]);
            let start = chunk.len();
            write_field(keys, &self.types.key, key, chunk)?;
            let key_len = chunk.len() - start;
            match &mut self.compressor {
                None => write_field(values, &self.types.value, value, chunk)?,
                Some((compressor, uncompressed)) => {
                    uncompressed.clear();
                    write_field(values, &self.types.value, value, uncompressed)?;
                    compressor.compress(uncompressed, chunk)?;
                }
            }
            let lengths = [encode_length(chunk.len() - start)?, encode_length(key_len)?];
            chunk[start - RECORD_HEADER_BYTES..start].copy_from_slice(lengths.as_flattened());
        }
        Ok(())
    }
}

#[inline(always)]
fn encode_length(len: usize) -> Result<[u8; 4]> {
    let format_error =
        || format!("record length {len} exceeds the SequenceFile limit of 2 GiB - 1");
    Ok(i32::try_from(len).ok().with_context(format_error)?.to_be_bytes())
}

/// Appends a key or value of `field_type`, serialized as `field_class`.
#[inline(always)]
fn write_field(
    field_class: &FieldClass,
    field_type: &Type,
    encoded: &[u8],
    out: &mut Vec<u8>,
) -> Result<()> {
    let FieldClass::Standard(class) = field_class else {
        return write_bytes_writable(encoded, out);
    };
    match (class, field_type) {
        (Writable::Text, _) => vint::write_length_prefixed(encoded, out),
        (Writable::Bytes, _) => write_bytes_writable(encoded, out)?,
        (_, Type::Int { signed: true, .. }) => {
            let (high, rest) = encoded.split_first().ok_or_else(Decoder::malformed)?;
            out.push(high ^ 0x80);
            out.extend_from_slice(rest);
        }
        (_, Type::Int { bytes: 8, .. }) => {
            let number = decode_value::<u64>(encoded)?;
            let long = i64::try_from(number).ok().with_context(|| {
                format!("{number} is too large for a LongWritable; write it as a u128 or as text")
            })?;
            out.write_i64::<BigEndian>(long)?;
        }
        (_, Type::Int { .. }) => {
            out.resize(out.len() + encoded.len(), 0);
            out.extend_from_slice(encoded);
        }
        (_, Type::F32) => out.write_f32::<BigEndian>(decode_value(encoded)?)?,
        (_, Type::F64) => out.write_f64::<BigEndian>(decode_value(encoded)?)?,
        // The encodings of unit and bool match Hadoop's.
        _ => out.extend_from_slice(encoded),
    }
    Ok(())
}

#[inline(always)]
fn write_bytes_writable(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    out.extend(encode_length(bytes.len())?);
    out.extend_from_slice(bytes);
    Ok(())
}

#[inline(always)]
fn decode_value<T: for<'a> Data<At<'a> = T>>(encoded: &[u8]) -> Result<T> {
    Decoder::new(encoded, &mut Vec::new()).whole::<T>()
}
