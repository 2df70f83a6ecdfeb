//! Opening a library, and copying its tables.

use std::mem::ManuallyDrop;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mrhost_abi::{self as abi, Table};
use mrhost_plugin_api::__export::{self, Exported};

use super::HOST;

/// A library's exports, with each table at the size that this host knows.
pub struct Tables {
    pub minor: u32,
    pub tools: Vec<abi::Tool>,
    pub stages: Vec<abi::Stage>,
}

/// Loads the library for the lifetime of the process.
pub fn load(path: &Path) -> Result<Tables> {
    // It is never unloaded: threads may still have to run its thread-local destructors.
    let library = ManuallyDrop::new(open(path)?);
    // SAFETY: the ABI gives this name this type.
    let entry = unsafe { library.get::<abi::Entry>(abi::ENTRY) }
        .ok()
        .with_context(|| format!("it is not a job library: it has no function `{}`", abi::ENTRY))?;
    // SAFETY: `HOST` is static, as the entry point requires.
    unsafe { read_tables(entry(&HOST)) }
}

/// Initializes a library that is statically linked into this program.
pub fn link(library: &'static Exported) -> Result<Tables> {
    // SAFETY: as in `load`.
    unsafe { read_tables(__export::link(library, &HOST)) }
}

/// # Safety
///
/// `descriptor` is the return value of a library's entry point.
unsafe fn read_tables(descriptor: *const abi::Library) -> Result<Tables> {
    ensure!(!descriptor.is_null(), "its `{}` returned null", abi::ENTRY);
    // SAFETY: in every version, a descriptor starts with these fields.
    let (major, minor) = unsafe { ((*descriptor).major, (*descriptor).minor) };
    ensure!(
        major == abi::MAJOR,
        "it was built for ABI {major}.{minor}, and this mrhost has ABI {}.{}",
        abi::MAJOR,
        abi::MINOR
    );
    // SAFETY: in this major version, it and the tables that it lists have their sizes.
    unsafe {
        let abi::Library { tools, stages, .. } =
            Table::read_sized(descriptor).context("its descriptor is too short")?;
        ensure!(
            !tools.is_missing() && !stages.is_missing(),
            "its list of tools or of stages is null, but has a length"
        );
        let tools = tools.get().iter().map(|&tool| {
            let tool = Table::read_sized(tool).filter(|tool| tool.run.is_some());
            tool.context("the table of one of its tools is null or incomplete")
        });
        let stages = stages.get().iter().map(|&stage| {
            Table::read_sized(stage).context("the table of one of its stages is null or too short")
        });
        Ok(Tables {
            minor,
            tools: tools.collect::<Result<_>>()?,
            stages: stages.collect::<Result<_>>()?,
        })
    }
}

/// Binds all symbols now, since a missing one would otherwise kill the process in mid-job.
#[cfg(unix)]
fn open(path: &Path) -> Result<libloading::Library> {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
    // SAFETY: the user has asked us to run this library's code, initialisers included.
    Ok(unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }?.into())
}

/// Looks for the DLLs that it needs in its own directory, which Windows does not by default.
#[cfg(windows)]
fn open(path: &Path) -> Result<libloading::Library> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    let path = std::path::absolute(path)?;
    // SAFETY: the user has asked us to run this library's code, initialisers included.
    let library = unsafe { Library::load_with_flags(&path, LOAD_WITH_ALTERED_SEARCH_PATH) };
    // Windows' error does not identify the file that failed to load.
    let load_failure =
        "Windows cannot load it or a DLL that it needs, which must be in its directory or on PATH";
    Ok(library.context(load_failure)?.into())
}
