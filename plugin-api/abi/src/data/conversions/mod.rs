//! Conversions to and from other crates' types, each behind the Cargo feature of the crate's name.
//!
//! A conversion that can lose a value is a `TryFrom`. Nanoseconds are rounded down to microseconds.

#[cfg(any(feature = "chrono", test))]
mod chrono;
#[cfg(any(feature = "jiff", test))]
mod jiff;
#[cfg(any(feature = "rust_decimal", test))]
mod rust_decimal;
#[cfg(test)]
mod tests;
