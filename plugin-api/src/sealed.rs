//! Prevents other crates from implementing the SDK's traits.

/// Prevents other crates from implementing a trait, which can then gain items.
pub trait Sealed {}

macro_rules! seal {
    ($($type:ty),*) => {$(impl Sealed for $type {})*};
}

seal!((), u8, u64, i64, str, String);
seal!(std::ffi::OsStr, std::ffi::OsString, std::path::Path, std::path::PathBuf);
seal!(crate::Finished, crate::step::Read, crate::step::Mapped, Box<[u8]>);
impl<T: Sealed + ?Sized> Sealed for &T {}
impl<T: Sealed> Sealed for [T] {}
impl<T: Sealed> Sealed for Vec<T> {}
impl<T: Sealed, const N: usize> Sealed for [T; N] {}
