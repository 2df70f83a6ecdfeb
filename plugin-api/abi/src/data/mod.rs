//! Keys and values, and their encoding.
//!
//! Every type is encoded so that byte order is sort order, which lets the host sort, group and
//! merge without calling the library. A *signature* tells the host the type, so that it can hash,
//! print and store the data as Hadoop would. The manual's page on the ABI gives each encoding.
//!
//! | Signature | Rust |
//! | --- | --- |
//! | `unit` | `()` |
//! | `bool` | `bool` |
//! | `u8` to `u128`, `i8` to `i128` | integers |
//! | `f32`, `f64` | floats |
//! | `text` | [`Text`], [`Bytes`], `String`, `Box<[u8]>` |
//! | `blob` | [`Blob`] |
//! | `date`, `timestamp`, `decimal<2>` | [`Date`], [`Timestamp`], [`Decimal`] |
//! | `option<T>` | `Option` |
//! | `list<T>` | `Vec`, `BTreeSet`, `BTreeMap` |
//! | `desc<T>` | [`Desc`] |
//! | `(T,U)` | tuples, derived structs |
//! | `enum{A(),B(T,U)}` | derived enums |

mod ascii;
mod compound;
mod conversions;
mod date;
mod decimal;
mod decoder;
mod encoder;
mod number;
#[cfg(test)]
mod tests;
mod text;
mod timestamp;

pub use date::Date;
#[doc(hidden)]
pub use decimal::{AddScale, NextScale};
pub use decimal::{
    Decimal, DecimalOperand, Integer, MAX_DECIMAL_DIGITS, append_decimal, parse_decimal,
};
pub use decoder::{Decoder, as_str};
pub use encoder::Encoder;
#[doc(hidden)]
pub use encoder::InPlace;
pub use std::cmp::Reverse as Desc;
pub use text::{Blob, Bytes, Text, TextData};
pub use timestamp::Timestamp;

use crate::batch::{Datum, MAX_INLINE};
use anyhow::Result;

/// A type that can be a key or a value. Derive it for your own structs and enums.
///
/// A stage names a borrowing type with the lifetime `'static`, as [`Text`] does, and its callbacks
/// see the same type with a short lifetime.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// /// Sorts by user, then newest first. A stage names it `Visit<'static>`.
/// #[derive(Data)]
/// struct Visit<'a> {
///     user: &'a str,
///     time: Desc<u64>,
/// }
/// # assert_eq!(Visit::signature(), "(text,desc<u64>)");
/// # assert_eq!(Visit::schema(), r#"("user":text,"time":desc<u64>)"#);
/// ```
///
/// # Implementing it by hand
///
/// Delegate each item to a type that already implements it. The host does not check what a Rust
/// library emits, so an implementation that violates one of these invariants produces incorrect
/// results:
///
/// - `encode` writes exactly one [encoding](self) of the type that `signature` names.
/// - `decode` reads exactly those bytes, and returns an equal value.
/// - `WIDTH`, if it is stated, is the length of every encoding.
/// - `At` has the same signature and encoding as `Self`.
///
/// ```
/// use mrhost_plugin_api::Result;
/// use mrhost_plugin_api::data::{Data, Decoder, Encoder, Owned};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Address(std::net::Ipv4Addr);
///
/// impl Owned for Address {}
///
/// impl Data for Address {
///     type At<'a> = Self;
///     const WIDTH: Option<usize> = u32::WIDTH;
///
///     fn signature() -> String {
///         u32::signature()
///     }
///
///     fn encode(&self, out: &mut impl Encoder, last: bool) {
///         self.0.to_bits().encode(out, last);
///     }
///
///     fn decode(input: &mut Decoder, last: bool) -> Result<Self> {
///         Ok(Self(u32::decode(input, last)?.into()))
///     }
/// }
///
/// let (address, mut bytes) = (Address([10, 0, 0, 1].into()), Vec::new());
/// address.encode(&mut bytes, true);
/// assert_eq!(Decoder::new(&bytes, &mut Vec::new()).whole::<Address>()?, address);
/// # Result::<()>::Ok(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key or a value",
    note = "add `#[derive(Data)]` to a type of your own; for a size or an index use `u64`"
)]
pub trait Data: Sized {
    /// This type, borrowing for `'a`.
    type At<'a>: Data;

    /// The length of every encoding, if they all have the same.
    const WIDTH: Option<usize> = None;

    /// Whether this is UTF-8 text, which is cheaper to check a batch at a time.
    #[doc(hidden)]
    const IS_STR: bool = false;

    /// The type's signature.
    fn signature() -> String;

    /// The signature with the names of fields, which tables use as the names of columns.
    fn schema() -> String {
        Self::signature()
    }

    /// Appends the encoding. `last` says that nothing will follow it.
    fn encode(&self, out: &mut impl Encoder, last: bool);

    /// Reads what [`Data::encode`] wrote, given the same `last`.
    fn decode<'a>(input: &mut Decoder<'a>, last: bool) -> Result<Self::At<'a>>;

    /// The whole encoding, if it already lies in memory.
    #[doc(hidden)]
    #[inline(always)]
    fn encoded(&self) -> Option<&[u8]> {
        None
    }
}

/// [`Data`] that borrows nothing, so that it can be kept. `#[derive(Data)]` implements it for a
/// type that has no lifetime and is `Clone`.
// A blanket impl would fail on lifetimes alone, and the compiler would not show this message.
#[diagnostic::on_unimplemented(
    message = "`{Self}` borrows from its record, so it cannot be kept",
    note = "use an owned type such as `String`, or visit the values with `values.for_each(..)`"
)]
pub trait Owned: for<'a> Data<At<'a> = Self> + Clone + 'static {}

/// The types of a record, written as `(Key, Value)`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `(key, value)` pair of `Data` types")]
pub trait Pair {
    /// The key's type.
    type Key: Data;
    /// The value's type.
    type Value: Data;
}

impl<K: Data, V: Data> Pair for (K, V) {
    type Key = K;
    type Value = V;
}

/// The key of pair `P`, borrowing for `'a`.
pub type Key<'a, P> = <<P as Pair>::Key as Data>::At<'a>;
/// The value of pair `P`, borrowing for `'a`.
pub type Value<'a, P> = <<P as Pair>::Value as Data>::At<'a>;

/// The [`Data::signature`] of consecutive fields.
pub fn tuple_signature(fields: &[String]) -> String {
    format!("({})", fields.join(","))
}

/// The [`Data::WIDTH`] of consecutive fields.
pub const fn total_width(mut widths: &[Option<usize>]) -> Option<usize> {
    let mut total = 0;
    while let [first, rest @ ..] = widths {
        let Some(width) = first else { return None };
        total += *width;
        widths = rest;
    }
    Some(total)
}

/// The [`Data::WIDTH`] of a list or an enum. As it names its parts' widths, a type that contains
/// itself, whose signature would be infinite, does not compile.
#[doc(hidden)]
pub const fn varying_width(_parts: &[Option<usize>]) -> Option<usize> {
    None
}

/// Encodes `data` into a datum, using `heap` if it does not fit inside.
#[doc(hidden)]
#[inline(always)]
pub fn to_datum<T: Data>(data: &T, heap: &mut Vec<u8>) -> Datum {
    if let Some(bytes) = data.encoded() {
        return Datum::store(bytes, heap);
    }
    if let Some(width @ ..=MAX_INLINE) = T::WIDTH {
        let mut window = [0; 16];
        data.encode(&mut InPlace::new(&mut window), true);
        return Datum::inline_prefix(u128::from_le_bytes(window), width);
    }
    let start = heap.len();
    match T::WIDTH {
        Some(width) => {
            heap.resize(start + width, 0);
            data.encode(&mut InPlace::new(&mut heap[start..]), true);
        }
        None => data.encode(heap, true),
    }
    heap_tail_datum(heap, start)
}

/// The datum for an encoding that was written at `heap[start..]`.
#[doc(hidden)]
#[inline(always)]
pub fn heap_tail_datum(heap: &mut Vec<u8>, start: usize) -> Datum {
    let len = heap.len() - start;
    if len > MAX_INLINE {
        return Datum::on_heap(start, len);
    }
    let datum = Datum::inline(&heap[start..]);
    heap.truncate(start);
    datum
}
