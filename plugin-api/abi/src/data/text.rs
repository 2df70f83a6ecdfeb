//! [`Data`] for text and bytes.

use anyhow::Result;

use super::{Data, Decoder, Encoder, Owned};

/// Hadoop's `Text`, checked to be UTF-8. Callbacks see a `&str`.
pub type Text = &'static str;

/// Hadoop's `Text`, in whatever encoding it came. Callbacks see a `&[u8]`.
pub type Bytes = &'static [u8];

/// Hadoop's `BytesWritable`: binary data, which prints as hexadecimal pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Blob<'a>(pub &'a [u8]);

impl AsRef<[u8]> for Blob<'_> {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        self.0
    }
}

/// The types that are Hadoop's `Text`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not text; use `Text` or `Bytes`")]
pub trait TextData: Data + Sealed {}

impl TextData for &str {}
impl TextData for &[u8] {}
impl TextData for String {}
impl TextData for Box<[u8]> {}

impl Owned for String {}
impl Owned for Box<[u8]> {}

macro_rules! impl_strings {
    ($($type:ty => $at:ty, $signature:literal, $read:ident, $wrap:expr;)*) => {$(
        impl Data for $type {
            type At<'a> = $at;
            const IS_STR: bool = matches!(stringify!($read).as_bytes(), b"str");

            fn signature() -> String {
                $signature.into()
            }

            #[inline(always)]
            fn encode(&self, out: &mut impl Encoder, last: bool) {
                out.put_text(self.as_ref(), last);
            }

            #[inline(always)]
            fn decode<'a>(input: &mut Decoder<'a>, last: bool) -> Result<$at> {
                input.$read(last).map($wrap)
            }

            #[inline(always)]
            fn encoded(&self) -> Option<&[u8]> {
                Some(self.as_ref())
            }
        }
    )*};
}

impl_strings! {
    &str => &'a str, "text", str, Into::into;
    &[u8] => &'a [u8], "text", bytes, Into::into;
    String => String, "text", str, Into::into;
    Box<[u8]> => Box<[u8]>, "text", bytes, Into::into;
    Blob<'_> => Blob<'a>, "blob", bytes, Blob;
}

use sealed::Sealed;

mod sealed {
    /// Prevents other crates from implementing [`TextData`](super::TextData), which can then grow.
    pub trait Sealed {}

    impl Sealed for &str {}
    impl Sealed for &[u8] {}
    impl Sealed for String {}
    impl Sealed for Box<[u8]> {}
}
