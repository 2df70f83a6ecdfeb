//! Converts text to and from UTF-8. Invalid input is an error, never a replacement character.

mod read;
mod write;

use anyhow::{Context, Result};
use encoding_rs::Encoding;
pub(super) use read::{
    DecodingReader, InputEncoding, MAX_BOM_LEN, MalformedText, UTF8_BOM, decode_line,
    format_decoding_error,
};
pub use write::OutputEncoding;

use mrhost_common::config::{Configuration, Key};

/// The encoding that `key` names, if it is set.
fn get_encoding(config: &Configuration, key: Key<String>) -> Result<Option<&'static Encoding>> {
    let label = config.get_value(key)?.filter(|label| !label.trim().is_empty());
    let encoding = label.map(|label| {
        Encoding::for_label_no_replacement(label.as_bytes()).with_context(|| {
            format!(
                "invalid value {label:?} for {key}: expected an encoding, such as utf-8, gbk, \
                 gb18030, big5, shift_jis, euc-kr, windows-1252 or utf-16le"
            )
        })
    });
    encoding.transpose()
}
