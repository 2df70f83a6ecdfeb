//! Prepares the `mrhost` program: its embedded sources and its main thread's stack size.

#[cfg(feature = "cli")]
#[path = "build/sources.rs"]
mod sources;

use std::env;

use anyhow::Result;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cli")]
    sources::write_embedded_sources()?;
    enlarge_main_stack()
}

/// Small jobs run on the main thread, to which Windows gives 1 or 2 MiB and other systems 8.
fn enlarge_main_stack() -> Result<()> {
    const STACK_BYTES: usize = 8 << 20;
    let target = env::var("TARGET")?;
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:{STACK_BYTES}");
    } else if target.contains("windows-gnu") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,{STACK_BYTES}");
    }
    Ok(())
}
