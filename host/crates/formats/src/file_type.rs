//! Identifies a file's type from its first bytes, so that no binary file is read as text.

use std::borrow::Cow;

use file_format::FileFormat;

use crate::codec::Codec;

/// How many leading bytes [`FileType::identify`] examines.
pub(super) const HEAD_LEN: usize = 1 << 10;

/// The signatures that the `file-format` crate lacks.
static EXTRA_SIGNATURES: [(&[u8], FileType); 11] = [
    (b"SEQ", FileType::SequenceFile),
    (b"ORC", FileType::Binary(Cow::Borrowed("Apache ORC"))),
    (b"RCF\x01", FileType::Binary(Cow::Borrowed("RCFile"))),
    (b"\x93NUMPY", FileType::Binary(Cow::Borrowed("NumPy"))),
    (b"\x80\x04\x95", FileType::Binary(Cow::Borrowed("Python pickle"))),
    (b"\x80\x05\x95", FileType::Binary(Cow::Borrowed("Python pickle"))),
    // The skippable frame with which `pzstd` starts a file.
    (b"\x50\x2a\x4d\x18", FileType::Compressed(Codec::Zstd)),
    (b"\x02\x21\x4c\x18", FileType::Compressed(Codec::Lz4)),
    (b"\x78\x5e", FileType::Compressed(Codec::Deflate)),
    (b"\x78\x9c", FileType::Compressed(Codec::Deflate)),
    (b"\x78\xda", FileType::Compressed(Codec::Deflate)),
];

/// The signatures of binary formats whose first bytes may all be printable.
const PRINTABLE_SIGNATURES: [&[u8]; 2] = [b"%PDF-1.", b"!<arch>\n"];

/// What the first bytes of a file, or of its decompressed content, indicate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum FileType {
    /// Text with a byte-order mark, or in an encoding that extends ASCII.
    Text,
    Compressed(Codec),
    SequenceFile,
    /// A format that is not text, with its name.
    Binary(Cow<'static, str>),
    /// UTF-16 or UTF-32 with no byte-order mark.
    UnmarkedUnicode,
    /// No signature matches, but the bytes are not text.
    UnknownBinary,
}

impl FileType {
    /// `head` is the first [`HEAD_LEN`] bytes, or all of a shorter file.
    pub fn identify(head: &[u8]) -> Self {
        let head = &head[..head.len().min(HEAD_LEN)];
        // Unlike `any`, a fold has no early exit, so it is vectorized.
        if !head.iter().fold(false, |has_control, &byte| has_control | is_binary_control(byte)) {
            return match PRINTABLE_SIGNATURES.iter().any(|signature| head.starts_with(signature)) {
                true => Self::match_signature(head).unwrap_or(Self::UnknownBinary),
                false => Self::Text,
            };
        }
        if encoding_rs::Encoding::for_bom(head).is_some() {
            return Self::Text;
        }
        match Self::match_signature(head) {
            Some(file_type) if confirms_signature(head) => file_type,
            _ if is_utf16(head, u16::from_le_bytes) || is_utf16(head, u16::from_be_bytes) => {
                Self::UnmarkedUnicode
            }
            _ if is_binary_without_signature(head) => Self::UnknownBinary,
            _ => Self::Text,
        }
    }

    fn match_signature(head: &[u8]) -> Option<Self> {
        if let Some((_, file_type)) =
            EXTRA_SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature))
        {
            return Some(file_type.clone());
        }
        let detected = FileFormat::from_bytes(head);
        let media_type = detected.media_type();
        Some(match detected {
            FileFormat::Gzip => Self::Compressed(Codec::Gzip),
            FileFormat::Bzip2 => Self::Compressed(Codec::Bzip2),
            FileFormat::Zstandard => Self::Compressed(Codec::Zstd),
            FileFormat::Snappy => Self::Compressed(Codec::Snappy),
            FileFormat::Lz4 => Self::Compressed(Codec::Lz4),
            // The crate's signature for it is zlib's header at the lowest level.
            FileFormat::AppleDiskImage => Self::Compressed(Codec::Deflate),
            FileFormat::ArbitraryBinaryData => return None,
            _ if media_type.starts_with("text/") || media_type.ends_with("xml") => Self::Text,
            _ => Self::Binary(detected.name().to_owned().into()),
        })
    }
}

/// A control byte other than whitespace, Hive's separators 1 to 3, ESC and ASCII's separators.
fn is_binary_control(byte: u8) -> bool {
    matches!(byte, 0 | 0x04..=0x08 | 0x0e..=0x1a)
}

/// The number of different binary control bytes in `bytes`.
fn count_control_values(bytes: &[u8]) -> u32 {
    let controls = bytes.iter().filter(|&&byte| is_binary_control(byte));
    controls.fold(0u32, |set, byte| set | 1 << byte).count_ones()
}

/// Many signatures are two or three letters, so one stray control byte must not confirm one.
fn confirms_signature(head: &[u8]) -> bool {
    let get_prefix = |len: usize| &head[..len.min(head.len())];
    let starts_as_text = get_prefix(4).iter().all(|byte| matches!(byte, 1 | b'\t' | b' '..=b'~'));
    count_control_values(head) >= 3
        || count_control_values(get_prefix(32)) >= if starts_as_text { 2 } else { 1 }
        || head.iter().filter(|&&byte| byte == 0).count() > head.len() / 4
}

fn is_binary_without_signature(head: &[u8]) -> bool {
    // Hadoop's Snappy, LZ4 and LZO blocks start with two big-endian lengths.
    let is_hadoop_block = matches!(head, [0, ..=0x08, _, _, 0, ..=0x08, _, _, _, ..]);
    // As in the header of an old tar archive, or in a preallocated file.
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_mostly_nul = first_line.iter().filter(|&&byte| byte == 0).count() >= 256;
    // Compressed or random data contains nearly all 19 control values.
    is_hadoop_block || is_mostly_nul || head.len() == HEAD_LEN && count_control_values(head) >= 14
}

/// Whether the line ends or the ASCII characters of `head` are 16-bit code units.
fn is_utf16(head: &[u8], to_code_unit: fn([u8; 2]) -> u16) -> bool {
    let code_units = head.as_chunks().0.iter().map(|&pair| to_code_unit(pair).to_be_bytes());
    let count_units = |filter: fn(&[u8; 2]) -> bool| code_units.clone().filter(filter).count();
    let ascii_count = count_units(|unit| matches!(unit, [0, b'\t'..=b'\r' | b' '..=b'~']));
    // No common script has LF as its high byte, but half of the lines in other encodings give one.
    let has_invalid_unit = count_units(|unit| matches!(unit, [0, 1..=8] | [b'\n', _])) > 0;
    // UTF-32 has as many units of 0 as it has ASCII characters. Padding has more.
    if has_invalid_unit || count_units(|unit| *unit == [0, 0]) > ascii_count {
        return false;
    }
    let newline_count = count_units(|unit| *unit == [0, b'\n']);
    let unpaired_newline_count = count_units(|unit| matches!(unit, [1..=0xff, b'\n']));
    let is_mostly_ascii = ascii_count >= (code_units.len() / 2).max(2);
    let valid_len = head.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len());
    if valid_len + 3 >= head.len() && count_control_values(head) == 1 {
        // But for its NULs, this is UTF-8.
        return is_mostly_ascii && unpaired_newline_count == 0;
    }
    // In Chinese, a unit such as U+4E0A has the byte of LF, and one in four is two ASCII bytes.
    let ascii_pair_count = count_units(|unit| matches!(unit, [b'\t' | b' '..=b'~', b' '..=b'~']));
    is_mostly_ascii
        || unpaired_newline_count <= 4 * newline_count
            && newline_count > 0
            && 3 * ascii_pair_count <= code_units.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::encode_utf16;

    #[test]
    fn text_that_starts_with_a_signature_is_text() {
        let stray_control = format!("MZ {}\0\n", "is Mozambique ".repeat(9));
        for text in [
            "ORC is a format\n",
            "PAR1 is a gene\n",
            "SEQ\x011\n",
            "BZh\n",
            "MZ\x01Mozambique\x02\x03\n",
            "x^2\n",
            "ok\n\0",
            "0000001\t\x04a\0\n0000002\tb\0\n",
            "ORCL\x0412\x04Oracle\n",
            &"name\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\n".repeat(100),
            "<html>\x08\x0e\x0f\n",
            "key\0value\nother\0value\n",
            "a\0\nb\0\n",
            "./a\0./bc\0./def\0",
            &stray_control,
        ] {
            assert_eq!(FileType::identify(text.as_bytes()), FileType::Text, "{text:?}");
        }
    }

    #[test]
    fn binary_formats_are_named() {
        let mut tar = tar::Builder::new(Vec::new());
        tar.append_data(&mut tar::Header::new_gnu(), "a-long-name.txt", &b""[..]).unwrap();
        for (head, expected_name) in [
            (&b"PAR1\x15\x04"[..], "Parquet"),
            (b"ORC\n\x06\x12\x04", "ORC"),
            (b"Obj\x01\x04\x16avro.schema", "Avro"),
            (b"PK\x03\x04", "ZIP"),
            (b"\xfd7zXZ\0\0\x04", "XZ"),
            (b"\x89PNG\r\n\x1a\n", "Portable Network Graphics"),
            (b"SQLite format 3\0\x10\0\x01", "SQLite"),
            (b"%PDF-1.7\n", "Portable Document Format"),
            (b"\x80\x04\x95\x05\0\0\0\0\0\0\0]", "pickle"),
            (&tar.into_inner().unwrap(), "Tape Archive"),
        ] {
            let file_type = FileType::identify(head);
            let is_named =
                matches!(&file_type, FileType::Binary(name) if name.contains(expected_name));
            assert!(is_named, "{expected_name}: {file_type:?}");
        }
    }

    #[test]
    fn utf16_is_identified_without_a_byte_order_mark() {
        for text in [
            "ab",
            "ab\r\nab\r\n",
            "да нет\n",
            "上午在上海，不上班。\r\n",
            "北京 上海\r\n",
            "一个词\n上下\n最开始\n",
        ] {
            for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
                let file_type = FileType::identify(&encode_utf16(text, to_bytes));
                assert_eq!(file_type, FileType::UnmarkedUnicode, "{text:?}");
            }
        }
    }

    #[test]
    fn hadoop_blocks_and_runs_of_nul_are_binary() {
        for head in [&b"\0\0\0\x02\0\0\0\x04\x02\x04a\n"[..], &[0; 5000]] {
            assert_eq!(FileType::identify(head), FileType::UnknownBinary);
        }
    }

    #[test]
    fn random_bytes_are_never_text() {
        let (mut random, mut head) = (fastrand::Rng::with_seed(1), [0; HEAD_LEN]);
        for _ in 0..200 {
            random.fill(&mut head);
            assert_ne!(FileType::identify(&head), FileType::Text);
        }
    }
}
