//! Converts output from UTF-8.

use anyhow::{Result, bail, ensure};
use encoding_rs::{EncoderResult, Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::OUTPUT_ENCODING;
use mrhost_common::record::format_excerpt;

/// The encoding that text output is converted to.
#[derive(Clone, Copy)]
pub struct OutputEncoding(&'static Encoding);

impl OutputEncoding {
    /// Returns `None` if [`OUTPUT_ENCODING`] is unset, so that bytes are not converted.
    pub fn new(config: &Configuration) -> Result<Option<Self>> {
        let encoding = super::get_encoding(config, OUTPUT_ENCODING)?;
        // The encoding is stateful, so the output would depend on chunk boundaries.
        ensure!(encoding != Some(ISO_2022_JP), "{OUTPUT_ENCODING} cannot be ISO-2022-JP");
        Ok(encoding.map(Self))
    }

    /// Whether text is only validated.
    pub fn is_utf8(self) -> bool {
        self.0 == UTF_8
    }

    /// The byte-order mark that starts a file. Empty except for UTF-16.
    pub fn byte_order_mark(self) -> Vec<u8> {
        self.get_utf16_serializer().map_or_else(Vec::new, |to_bytes| to_bytes(0xFEFF).into())
    }

    fn get_utf16_serializer(self) -> Option<fn(u16) -> [u8; 2]> {
        if self.0 == UTF_16LE {
            Some(u16::to_le_bytes)
        } else if self.0 == UTF_16BE {
            Some(u16::to_be_bytes)
        } else {
            None
        }
    }

    /// Appends whole `lines` to `out`.
    pub fn encode(self, lines: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let fail = |index: usize, cause: &str| {
            let start =
                lines[..index].iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index + 1);
            let line = lines[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            let (line, name) = (format_excerpt(line), self.0.name());
            bail!("cannot write the line {line} with {OUTPUT_ENCODING}={name}: {cause}")
        };
        let text = match str::from_utf8(lines) {
            Ok(text) => text,
            Err(error) => return fail(error.valid_up_to(), "it is not UTF-8"),
        };
        if let Some(to_bytes) = self.get_utf16_serializer() {
            out.extend(text.encode_utf16().flat_map(to_bytes));
            return Ok(());
        }
        let mut encoder = self.0.new_encoder();
        let max_len = encoder.max_buffer_length_from_utf8_without_replacement(text.len());
        let start = out.len();
        // The variant that appends to a `Vec` would touch every page of its spare capacity.
        out.resize(start + max_len.expect("twice the length of a slice fits in usize"), 0);
        let (result, read, written) =
            encoder.encode_from_utf8_without_replacement(text, &mut out[start..], true);
        out.truncate(start + written);
        match result {
            EncoderResult::InputEmpty => Ok(()),
            EncoderResult::Unmappable(c) => fail(
                read - 1,
                &format!("the encoding cannot represent {c:?} (U+{:04X})", u32::from(c)),
            ),
            EncoderResult::OutputFull => unreachable!("the buffer has the maximum encoded length"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Job, encode_utf16, get_error_message};

    fn write_encoded(encoding: &str, value: &[u8]) -> Result<Vec<u8>> {
        let job =
            Job::new("TextOutputFormat", "text", "text").set(OUTPUT_ENCODING.name(), encoding);
        job.write(&[(b"a", b"1"), (b"b", value)])
    }

    #[test]
    fn output_is_converted_and_utf16_has_one_bom() {
        let city = "北京".as_bytes();
        assert_eq!(write_encoded("gbk", city).unwrap(), b"a\t1\nb\t\xb1\xb1\xbe\xa9\n");
        let expected = encode_utf16("\u{feff}a\t1\nb\t北京\n", u16::to_be_bytes);
        assert_eq!(write_encoded("utf-16be", city).unwrap(), expected);
    }

    #[test]
    fn an_encoding_error_includes_the_line() {
        let error = get_error_message(write_encoded("gbk", "好😀".as_bytes()));
        assert!(error.contains(r#""b\t好😀""#) && error.contains("U+1F600"), "{error}");
        let error = get_error_message(write_encoded("gbk", b"\xb1\xb1"));
        assert!(error.contains(r#""b\t\xb1\xb1""#) && error.contains("not UTF-8"), "{error}");
    }
}
