//! [`Data`] for types made of other types.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use anyhow::Result;

use super::{Data, Decoder, Desc, Encoder, Owned, total_width, tuple_signature, varying_width};

impl<T: Owned> Owned for Option<T> {}
impl<T: Owned> Owned for Desc<T> {}
impl<T: Owned> Owned for Vec<T> {}
impl<T: Owned + Ord> Owned for BTreeSet<T> {}
impl<K: Owned + Ord, V: Owned> Owned for BTreeMap<K, V> {}

impl<T: Data> Data for Option<T> {
    type At<'a> = Option<T::At<'a>>;
    const WIDTH: Option<usize> = varying_width(&[T::WIDTH]);

    fn signature() -> String {
        format!("option<{}>", T::signature())
    }

    fn schema() -> String {
        format!("option<{}>", T::schema())
    }

    #[inline(always)]
    fn encode(&self, out: &mut impl Encoder, last: bool) {
        self.is_some().encode(out, false);
        if let Some(data) = self {
            data.encode(out, last);
        }
    }

    #[inline(always)]
    fn decode<'a>(input: &mut Decoder<'a>, last: bool) -> Result<Self::At<'a>> {
        bool::decode(input, false)?.then(|| T::decode(input, last)).transpose()
    }
}

impl<T: Data> Data for Desc<T> {
    type At<'a> = Desc<T::At<'a>>;
    const WIDTH: Option<usize> = T::WIDTH;

    fn signature() -> String {
        format!("desc<{}>", T::signature())
    }

    fn schema() -> String {
        format!("desc<{}>", T::schema())
    }

    #[inline(always)]
    fn encode(&self, out: &mut impl Encoder, _last: bool) {
        out.put_descending(|out| self.0.encode(out, false));
    }

    #[inline(always)]
    fn decode<'a>(input: &mut Decoder<'a>, _last: bool) -> Result<Self::At<'a>> {
        input.descending(|input| T::decode(input, false)).map(Desc)
    }
}

fn encode_list<E: Encoder, I: IntoIterator>(items: I, out: &mut E, put: impl Fn(I::Item, &mut E)) {
    for item in items {
        true.encode(out, false);
        put(item, out);
    }
    false.encode(out, false);
}

fn decode_list<'a, T: Data>(input: &mut Decoder<'a>) -> impl Iterator<Item = Result<T::At<'a>>> {
    iter::from_fn(|| Option::<T>::decode(input, false).transpose())
}

impl<T: Data> Data for Vec<T> {
    type At<'a> = Vec<T::At<'a>>;
    const WIDTH: Option<usize> = varying_width(&[T::WIDTH]);

    fn signature() -> String {
        format!("list<{}>", T::signature())
    }

    fn schema() -> String {
        format!("list<{}>", T::schema())
    }

    fn encode(&self, out: &mut impl Encoder, _last: bool) {
        encode_list(self, out, |item, out| item.encode(out, false));
    }

    fn decode<'a>(input: &mut Decoder<'a>, _last: bool) -> Result<Self::At<'a>> {
        decode_list::<T>(input).collect()
    }
}

impl<T: Owned + Ord> Data for BTreeSet<T> {
    type At<'a> = Self;
    const WIDTH: Option<usize> = Vec::<T>::WIDTH;

    fn signature() -> String {
        Vec::<T>::signature()
    }

    fn schema() -> String {
        Vec::<T>::schema()
    }

    fn encode(&self, out: &mut impl Encoder, _last: bool) {
        encode_list(self, out, |item, out| item.encode(out, false));
    }

    fn decode(input: &mut Decoder, _last: bool) -> Result<Self> {
        decode_list::<T>(input).collect()
    }
}

impl<K: Owned + Ord, V: Owned> Data for BTreeMap<K, V> {
    type At<'a> = Self;
    const WIDTH: Option<usize> = Vec::<(K, V)>::WIDTH;

    fn signature() -> String {
        Vec::<(K, V)>::signature()
    }

    fn schema() -> String {
        format!("map<{},{}>", K::schema(), V::schema())
    }

    fn encode(&self, out: &mut impl Encoder, _last: bool) {
        encode_list(self, out, |(key, value), out| {
            key.encode(out, false);
            value.encode(out, false);
        });
    }

    fn decode(input: &mut Decoder, _last: bool) -> Result<Self> {
        decode_list::<(K, V)>(input).collect()
    }
}

macro_rules! impl_tuples {
    ($($($field:ident $index:tt)* ; $final:ident $final_index:tt,)*) => {$(
        impl<$($field: Owned,)* $final: Owned> Owned for ($($field,)* $final,) {}

        impl<$($field: Data,)* $final: Data> Data for ($($field,)* $final,) {
            type At<'a> = ($($field::At<'a>,)* $final::At<'a>,);
            const WIDTH: Option<usize> = total_width(&[$($field::WIDTH,)* $final::WIDTH]);

            fn signature() -> String {
                tuple_signature(&[$($field::signature(),)* $final::signature()])
            }

            fn schema() -> String {
                tuple_signature(&[$($field::schema(),)* $final::schema()])
            }

            #[inline(always)]
            fn encode(&self, out: &mut impl Encoder, last: bool) {
                $(self.$index.encode(out, false);)*
                self.$final_index.encode(out, last);
            }

            #[inline(always)]
            fn decode<'a>(input: &mut Decoder<'a>, last: bool) -> Result<Self::At<'a>> {
                Ok(($($field::decode(input, false)?,)* $final::decode(input, last)?,))
            }
        }
    )*};
}

impl_tuples! {
    ; A 0,
    A 0; B 1,
    A 0 B 1; C 2,
    A 0 B 1 C 2; D 3,
    A 0 B 1 C 2 D 3; E 4,
    A 0 B 1 C 2 D 3 E 4; F 5,
    A 0 B 1 C 2 D 3 E 4 F 5; G 6,
    A 0 B 1 C 2 D 3 E 4 F 5 G 6; H 7,
}
