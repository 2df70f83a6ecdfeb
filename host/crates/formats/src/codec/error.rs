//! Errors for invalid compressed data, with the same wording for every codec.

use std::fmt::Display;
use std::io::{Error, ErrorKind};

use super::Codec;

impl Codec {
    pub(super) fn build_corruption_error(self, cause: impl Display) -> Error {
        self.build_invalid_data_error(format_args!("is damaged or in another format ({cause})"))
    }

    pub(super) fn build_truncation_error(self) -> Error {
        self.build_invalid_data_error("is truncated (unexpected end of input)")
    }

    /// Converts `UnexpectedEof` to a truncation error, and returns any other `error` unchanged.
    pub(super) fn map_eof_error(self, error: Error) -> Error {
        if error.kind() == ErrorKind::UnexpectedEof { self.build_truncation_error() } else { error }
    }

    pub(super) fn build_invalid_data_error(self, description: impl Display) -> Error {
        let codec_name = format!("{self:?}").to_lowercase();
        Error::new(ErrorKind::InvalidData, format!("the {codec_name} data {description}"))
    }
}
