//! Replaces `optional.rs` in a build without the feature `all-codecs`.

use std::io::{self, ErrorKind};

use mrhost_common::diagnostics::format_missing_feature;

use super::Codec;
use super::compress::StreamEncoder;
use super::decompress::StreamDecoder;

pub(super) fn create_encoder(codec: Codec) -> io::Result<Box<dyn StreamEncoder>> {
    Err(build_unsupported_error(codec))
}

pub(super) fn create_decoder(codec: Codec) -> io::Result<Box<dyn StreamDecoder>> {
    Err(build_unsupported_error(codec))
}

fn build_unsupported_error(codec: Codec) -> io::Error {
    let (extension, cause) = (codec.extension(), format_missing_feature("all-codecs"));
    io::Error::new(ErrorKind::Unsupported, format!("no codec for {extension} data: {cause}"))
}
