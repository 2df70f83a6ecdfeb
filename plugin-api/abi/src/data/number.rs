//! [`Data`] for unit, `bool`, integers and floats.

use anyhow::Result;

use super::{Data, Decoder, Encoder, Owned};

/// Implements `Data` for a type that maps, in order, onto the unsigned integer `$bits`.
macro_rules! impl_ordered_as {
    ($type:ident, $bits:ty, |$value:ident| $to_bits:expr, |$encoded:ident| $from_bits:expr) => {
        impl Owned for $type {}

        impl Data for $type {
            type At<'a> = $type;
            const WIDTH: Option<usize> = Some(size_of::<$bits>());

            fn signature() -> String {
                stringify!($type).into()
            }

            #[inline(always)]
            fn encode(&self, out: &mut impl Encoder, _last: bool) {
                let $value = *self;
                out.put(&<$bits>::to_be_bytes($to_bits));
            }

            #[inline(always)]
            fn decode(input: &mut Decoder, _last: bool) -> Result<$type> {
                let (bytes, is_flipped) = input.take()?;
                let $encoded =
                    <$bits>::from_be_bytes(*bytes) ^ <$bits>::from(is_flipped).wrapping_neg();
                Ok($from_bits)
            }
        }
    };
}

/// Implements `Data` for a newtype with the encoding of `$inner`.
macro_rules! impl_data_as {
    ([$($parameter:tt)*] $type:ty, $inner:ty, $signature:expr) => {
        impl<$($parameter)*> super::Owned for $type {}

        impl<$($parameter)*> super::Data for $type {
            type At<'a> = Self;
            const WIDTH: Option<usize> = <$inner>::WIDTH;

            fn signature() -> String {
                $signature
            }

            #[inline(always)]
            fn encode(&self, out: &mut impl super::Encoder, last: bool) {
                self.0.encode(out, last);
            }

            #[inline(always)]
            fn decode(input: &mut super::Decoder, last: bool) -> anyhow::Result<Self> {
                <$inner>::decode(input, last).map(Self)
            }
        }
    };
}
pub(super) use impl_data_as;

macro_rules! impl_integers {
    ($($unsigned:ident $signed:ident),*) => {$(
        impl_ordered_as!($unsigned, $unsigned, |n| n, |bits| bits);
        impl_ordered_as!($signed, $unsigned, |n| (n ^ $signed::MIN).cast_unsigned(), |bits| {
            bits.cast_signed() ^ $signed::MIN
        });
    )*};
}

macro_rules! impl_floats {
    ($($float:ident $bits:ident),*) => {$(
        impl_ordered_as!(
            $float,
            $bits,
            |x| {
                // As in Java, all NaNs are one value, and it sorts last.
                let x = if x.is_nan() { $float::NAN } else { x };
                if x.is_sign_negative() { !x.to_bits() } else { (-x).to_bits() }
            },
            |bits| match bits.leading_zeros() {
                0 => -$float::from_bits(bits),
                _ => $float::from_bits(!bits),
            }
        );
    )*};
}

impl_integers!(u8 i8, u16 i16, u32 i32, u64 i64, u128 i128);
impl_floats!(f32 u32, f64 u64);
impl_ordered_as!(bool, u8, |flag| flag.into(), |bits| bits != 0);

impl Owned for () {}

impl Data for () {
    type At<'a> = ();
    const WIDTH: Option<usize> = Some(0);

    fn signature() -> String {
        "unit".into()
    }

    #[inline(always)]
    fn encode(&self, _out: &mut impl Encoder, _last: bool) {}

    #[inline(always)]
    fn decode(_input: &mut Decoder, _last: bool) -> Result<()> {
        Ok(())
    }
}
