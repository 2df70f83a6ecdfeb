//! The library's entry point.

use std::sync::Once;

use super::hooks;
use crate::abi::{self, Slice, Table};
use crate::host::HOST;

/// A library's tools and stages, as the `mrhost_library` that [`export!`](crate::export) defines
/// returns them to `mrhost::Harness` and `mrhost::run`.
pub struct Exported(abi::Library);

// SAFETY: its pointers lead to tables that are never changed or freed.
unsafe impl Sync for Exported {}
// SAFETY: as above.
unsafe impl Send for Exported {}

impl Exported {
    /// The tables are leaked: the host needs them until exit.
    pub(crate) fn new(tools: Vec<abi::Tool>, stages: Vec<abi::Stage>) -> Self {
        fn leak<T>(tables: Vec<T>) -> Slice<'static, *const T> {
            Slice::new(Vec::from_iter(tables.leak().iter().map(std::ptr::from_ref)).leak())
        }
        Self(abi::Library {
            major: abi::MAJOR,
            minor: abi::MINOR,
            size: size_of::<abi::Library>(),
            tools: leak(tools),
            stages: leak(stages),
        })
    }
}

/// # Safety
///
/// `host` is as [`abi::Entry`] says.
unsafe fn register_host(host: *const abi::Host) {
    // SAFETY: every version of the table starts with `major`, and those of this major version
    // continue with a `size`.
    let host = unsafe { ((*host).major == abi::MAJOR).then(|| abi::Host::read_sized(host)) };
    if let Some(host) = host.flatten() {
        HOST.get_or_init(|| host);
    }
}

/// The entry point of a library that is linked into the host's own program.
///
/// # Safety
///
/// `host` is as [`abi::Entry`] says.
pub unsafe fn link(library: &'static Exported, host: *const abi::Host) -> *const abi::Library {
    // SAFETY: passed on to our caller.
    unsafe { register_host(host) };
    &library.0
}

/// The entry point of a dynamic library.
///
/// # Safety
///
/// As for [`link`].
pub unsafe fn enter(
    get_library: fn() -> &'static Exported,
    host: *const abi::Host,
) -> *const abi::Library {
    static INSTALLED: Once = Once::new();
    // SAFETY: passed on to our caller.
    unsafe { register_host(host) };
    if let Some(host) = HOST.get() {
        INSTALLED.call_once(|| hooks::install(host));
    }
    // The stages' tables depend on the host's version.
    &get_library().0
}
