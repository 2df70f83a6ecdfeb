//! Chooses a file's codec from its content, and rejects files that are not text.

use std::io::Read;

use anyhow::{Result, bail};
use encoding_rs::Encoding;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{DETECT_FILE_TYPE, INPUT_ENCODING};
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::InputFile;

use super::encoding::InputEncoding;
use super::file_type::{FileType, HEAD_LEN};
use crate::codec::Codec;

/// Extensions of compressed and container formats for which there is no codec or no signature.
const CONTAINER_EXTENSIONS: [&str; 14] = [
    "7z",
    "avro",
    "br",
    "lzma",
    "lzo",
    "lzo_deflate",
    "orc",
    "parquet",
    "rar",
    "tgz",
    "xlsx",
    "xz",
    "zip",
    "zstd",
];

/// Applies [`FileType::identify`] to a job's files, unless [`DETECT_FILE_TYPE`] is `false`.
#[derive(Clone, Copy)]
pub(super) struct TypeDetector {
    is_enabled: bool,
    encoding: Option<&'static Encoding>,
}

impl TypeDetector {
    pub fn new(config: &Configuration) -> Result<Self> {
        Ok(Self {
            is_enabled: config.get_value(DETECT_FILE_TYPE)?.unwrap_or(true),
            encoding: InputEncoding::new(config)?.get_configured_encoding(),
        })
    }

    /// Returns the codec of a text file that starts with `head`. The signature overrides the
    /// extension.
    pub fn detect_codec(self, file: &InputFile, head: &[u8]) -> Option<Codec> {
        match self.identify(head) {
            FileType::Compressed(codec) if !self.expects_utf16() || codec != Codec::Deflate => {
                Some(codec)
            }
            _ => Codec::for_path(&file.path),
        }
    }

    /// Fails unless `head`, the start of the file's decompressed content, is text.
    pub fn ensure_text(self, file: &InputFile, head: &[u8]) -> Result<()> {
        match self.identify(head) {
            _ if self.expects_utf16() => Ok(()),
            // In GBK and the like, a NUL next to a line end also looks like a code unit.
            FileType::UnmarkedUnicode if self.encoding.is_some() && !head.is_ascii() => Ok(()),
            file_type => self.reject(file, file_type),
        }
    }

    /// Binary records may start with any bytes, so this fails only if both the extension and the
    /// signature indicate a container.
    pub fn ensure_not_container(self, file: &InputFile) -> Result<()> {
        if !has_container_extension(file) {
            return Ok(());
        }
        self.reject(file, self.identify(&read_head(&mut file.open()?)?))
    }

    /// UTF-16 text contains many control bytes.
    fn expects_utf16(self) -> bool {
        self.encoding.is_some_and(|encoding| encoding.name().starts_with("UTF-16"))
    }

    fn identify(self, head: &[u8]) -> FileType {
        if self.is_enabled { FileType::identify(head) } else { FileType::Text }
    }

    fn reject(self, file: &InputFile, file_type: FileType) -> Result<()> {
        let cause = match file_type {
            _ if !self.is_enabled => return Ok(()),
            FileType::Text => return Ok(()),
            FileType::Compressed(codec) => {
                format!("it still contains {} data; decompress it first", codec.extension())
            }
            FileType::SequenceFile => "it is a SequenceFile; read it with \
                 -Dmapreduce.job.inputformat.class=SequenceFileAsTextInputFormat"
                .into(),
            FileType::Binary(name) if name.contains("Parquet") => {
                "it is a Parquet file; read it with `Driver::read_table` or mrhost.TableInputFormat"
                    .into()
            }
            FileType::Binary(name) => {
                format!("its content is binary ({name}); extract or convert it first")
            }
            FileType::UnmarkedUnicode => format!(
                "its NUL bytes indicate UTF-16 or UTF-32 with no byte-order mark; \
                 for UTF-16, set {INPUT_ENCODING} to utf-16le or utf-16be"
            ),
            FileType::UnknownBinary => format!(
                "its content is binary, or UTF-16 with no byte-order mark; \
                 extract or convert it first, or set {INPUT_ENCODING}"
            ),
        };
        bail!(
            "cannot read {} as records: {cause} (-D{DETECT_FILE_TYPE}=false reads the bytes as they are)",
            quote_path(&file.path)
        )
    }
}

/// Reads [`HEAD_LEN`] bytes from `stream`, or fewer at EOF.
pub(super) fn read_head(stream: &mut impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_LEN);
    stream.take(HEAD_LEN as u64).read_to_end(&mut head)?;
    Ok(head)
}

fn has_container_extension(file: &InputFile) -> bool {
    let extension = file.path.extension().unwrap_or_default();
    CONTAINER_EXTENSIONS.iter().any(|candidate| extension.eq_ignore_ascii_case(candidate))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::BlockCompressor;
    use crate::testing::{Job, encode_gzip, encode_utf16, get_error_message};

    fn create_text_job() -> Job {
        Job::new("TextInputFormat", "unit", "text")
    }

    #[test]
    fn every_format_of_records_rejects_a_binary_file() {
        for class in ["Text", "NLine", "FixedLength", "Csv"] {
            let job = Job::new(&format!("{class}InputFormat"), "unit", "text");
            let job = job.set("fixedlengthinputformat.record.length", "1");
            let error = get_error_message(job.read_as("a.XZ", b"\xfd7zXZ\0\0\x04"));
            assert!(error.contains("a.XZ") && error.contains("binary (XZ)"), "{error}");
        }
    }

    #[test]
    fn a_binary_file_is_rejected_under_any_name_split_size_and_codec() {
        let parquet = b"PAR1\x15\x04\na\nb\nc\n";
        for (name, bytes) in
            [("0", parquet.into()), ("a.gz", encode_gzip(parquet)), ("a", encode_gzip(parquet))]
        {
            for job in [
                create_text_job(),
                create_text_job().with_split_size(3),
                create_text_job().with_range_len(3),
            ] {
                let error = get_error_message(job.read_as(name, &bytes));
                assert!(error.contains("Parquet") && error.contains("read_table"), "{error}");
            }
        }
        assert!(
            get_error_message(create_text_job().read(encode_gzip(&encode_gzip(b"a"))))
                .contains("still contains .gz")
        );
        assert!(
            get_error_message(
                create_text_job().read_as("a.lzo_deflate", "\0\0\0\x01\0\0\0\x02\x12a")
            )
            .contains("binary")
        );
    }

    #[test]
    fn compressed_text_is_read_under_any_name_and_split_size() {
        for codec in [Codec::Gzip, Codec::Deflate, Codec::Bzip2, Codec::Zstd] {
            let mut compressed = Vec::new();
            BlockCompressor::new(codec).unwrap().compress(b"k\na\n", &mut compressed).unwrap();
            for name in ["access.log.1", "a.gz", "a.zstd"] {
                for job in [
                    create_text_job(),
                    create_text_job().with_split_size(3),
                    create_text_job().with_range_len(3),
                ] {
                    assert_eq!(job.read_as(name, &compressed).unwrap(), ["=k", "=a"], "{codec:?}");
                }
                let csv =
                    Job::new("CsvInputFormat", "unit", "text").set("mrhost.csv.header", "true");
                assert_eq!(csv.read_as(name, &compressed).unwrap(), ["=a"], "{codec:?}");
            }
        }
    }

    #[test]
    fn the_signature_of_compressed_data_precedes_what_its_content_resembles() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let content = Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(HEAD_LEN));
            assert_eq!(
                FileType::identify(&encode_gzip(&content)),
                FileType::Compressed(Codec::Gzip)
            );
        }
    }

    #[test]
    fn utf16_without_a_byte_order_mark_needs_its_encoding() {
        let bytes = encode_utf16("ab\r\n北京\r\n", u16::to_le_bytes);
        assert!(get_error_message(create_text_job().read(&bytes)).contains(INPUT_ENCODING.name()));
        let job = create_text_job().set(INPUT_ENCODING.name(), "utf-16le");
        assert_eq!(job.read(&bytes).unwrap(), ["=ab", "=北京"]);
        assert_eq!(job.read(encode_gzip(&bytes)).unwrap(), ["=ab", "=北京"]);
    }

    #[test]
    fn text_with_a_container_extension_and_binary_formats_are_read() {
        assert_eq!(create_text_job().read_as("codes.zip", "PK 1\n").unwrap(), ["=PK 1"]);
        let undetected = create_text_job().set(DETECT_FILE_TYPE.name(), "false");
        assert_eq!(undetected.read("PK\x03\x04").unwrap(), ["=PK\x03\x04"]);
        let whole = Job::new("WholeFileInputFormat", "unit", "blob");
        assert_eq!(whole.read_as("a.zip", b"PK\x03\x04").unwrap(), ["=50 4b 03 04"]);
        let fixed = Job::new("FixedLengthInputFormat", "unit", "blob");
        let fixed = fixed.set("fixedlengthinputformat.record.length", "4");
        assert_eq!(fixed.read(b"\x1f\x8b\x08\0").unwrap(), ["=1f 8b 08 00"]);
    }
}
