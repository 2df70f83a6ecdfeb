//! A configuration key with the type of its value.

use std::fmt;
use std::marker::PhantomData;

/// The name of a key that mrhost reads. [`keys`](super::keys) declares all of them.
pub struct Key<T> {
    name: &'static str,
    value_type: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    pub(super) const fn new(name: &'static str) -> Self {
        Self { name, value_type: PhantomData }
    }

    /// The name under which users set it.
    pub const fn name(self) -> &'static str {
        self.name
    }
}

// Deriving these would require them of `T`.
impl<T> Clone for Key<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Key<T> {}

impl<T> AsRef<str> for Key<T> {
    fn as_ref(&self) -> &str {
        self.name
    }
}

impl<T> fmt::Display for Key<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// The syntax of a key's value.
pub trait ValueType {
    /// What the text is parsed into.
    type Value;

    /// `None` if `text` counts as unset. An error completes the sentence "the value ...".
    fn parse(text: &str) -> Result<Option<Self::Value>, &'static str>;
}

/// Any text, untrimmed.
impl ValueType for String {
    type Value = Self;

    fn parse(text: &str) -> Result<Option<Self>, &'static str> {
        Ok(Some(text.into()))
    }
}

/// `true` or `false`, in any letter case. As in Hadoop, a blank value counts as unset.
impl ValueType for bool {
    type Value = Self;

    fn parse(text: &str) -> Result<Option<Self>, &'static str> {
        match text.trim().to_ascii_lowercase().as_str() {
            "" => Ok(None),
            word => word.parse().map(Some).or(Err("must be true or false")),
        }
    }
}

macro_rules! impl_for_integers {
    ($($integer:ty),*) => {$(
        /// A decimal or `0x` hexadecimal integer.
        impl ValueType for $integer {
            type Value = Self;

            fn parse(text: &str) -> Result<Option<Self>, &'static str> {
                let number = parse_integer(text.trim()).ok_or("must be an integer")?;
                let range_error = if number < 0 { "is too small" } else { "is too large" };
                number.try_into().map(Some).or(Err(range_error))
            }
        }
    )*};
}

impl_for_integers!(u32, u64, usize);

/// A count of bytes, such as `4096`, `256m`, `256MB` or `1GiB`. Units are powers of 1024.
pub enum ByteSize {}

impl ValueType for ByteSize {
    type Value = u64;

    fn parse(text: &str) -> Result<Option<u64>, &'static str> {
        parse_size(text.trim()).map(Some).ok_or("must be a size such as 4096, 256m or 1g")
    }
}

fn parse_integer(text: &str) -> Option<i128> {
    match text.split_once(['x', 'X']) {
        Some((prefix @ ("0" | "-0"), digits)) if !digits.is_empty() => {
            i128::from_str_radix(&format!("{prefix}{digits}"), 16).ok()
        }
        _ => text.parse().ok(),
    }
}

fn parse_size(text: &str) -> Option<u64> {
    if let Some(bytes) = parse_integer(text) {
        return bytes.try_into().ok();
    }
    let (count, unit) =
        text.split_at(text.find(|character: char| character.is_ascii_alphabetic())?);
    let unit = unit.to_ascii_lowercase();
    let power = match unit.split_at(1) {
        ("b", "") => 0,
        (letter, "" | "b" | "ib") => "kmgtpe".find(letter)? + 1,
        _ => return None,
    };
    count.trim_end().parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Configuration;

    fn get_value<T: ValueType>(text: &str) -> anyhow::Result<Option<T::Value>> {
        let mut configuration = Configuration::default();
        configuration.set("k", text);
        configuration.get_value(Key::<T>::new("k"))
    }

    #[test]
    fn integers_are_trimmed_and_may_be_hexadecimal() {
        for (text, number) in [(" 12\n", 12), ("+7", 7), ("010", 10), ("0x1F", 31), ("0X10", 16)] {
            assert_eq!(get_value::<u64>(text).unwrap(), Some(number), "{text}");
        }
        for text in ["", "1.5", "1k", "0x", "0x-1", "1x2"] {
            assert!(get_value::<u64>(text).is_err(), "{text}");
        }
    }

    #[test]
    fn numbers_never_wrap() {
        let error = get_value::<u32>("4294967296").unwrap_err();
        assert_eq!(error.to_string(), r#"k="4294967296": the value is too large"#);
        for text in ["-1", "-0X10"] {
            assert!(get_value::<usize>(text).unwrap_err().to_string().ends_with("is too small"));
        }
    }

    #[test]
    fn a_misspelled_boolean_is_an_error() {
        assert_eq!(get_value::<bool>(" TRUE ").unwrap(), Some(true));
        assert_eq!(get_value::<bool>("").unwrap(), None);
        let error = get_value::<bool>("ture").unwrap_err();
        assert_eq!(error.to_string(), r#"k="ture": the value must be true or false"#);
    }

    #[test]
    fn sizes_take_binary_units() {
        for text in ["268435456", "256m", "256MB", "256 MiB", "262144k", "268435456b"] {
            assert_eq!(get_value::<ByteSize>(text).unwrap(), Some(256 << 20), "{text}");
        }
        for text in ["", "m", "-1", "1.5g", "2x", "1mm", "16e", "1m兆"] {
            assert!(get_value::<ByteSize>(text).is_err(), "{text}");
        }
    }
}
