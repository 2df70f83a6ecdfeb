//! Files that must not reach the system's loader, which would crash or give a misleading reason.

use std::env::consts::{ARCH, OS};
use std::fs::File;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use elf::ElfStream;
use elf::endian::AnyEndian;

use super::target::{Target, read_header};

/// Fails with the file's actual type, unless it may be a complete library for this machine.
pub(super) fn reject_unloadable(path: &Path) -> Result<()> {
    let header = read_header(path)?;
    let Some(target) = Target::from_header(&header) else {
        match header[..] {
            [] => bail!("it is empty"),
            [b'P', b'K', 3, 4, ..] => bail!(
                "it is a jar or another zip file, and mrhost runs no Java; \
                 `mrhost new` creates a job library"
            ),
            [0x7F, b'E', b'L', b'F', ..] => bail!("it is truncated or damaged"),
            _ => {
                bail!("it is not a dynamic library; specify one, or a Cargo package's directory")
            }
        }
    };
    ensure!(target.matches_host(), "it is built for {target}, and this is {OS} on {ARCH}");
    ensure!(
        !target.is_linux() || is_complete_elf(File::open(path)?)?,
        "it is truncated or damaged"
    );
    Ok(())
}

/// The loader maps segments without checking the file's length, and crashes on a page past the end.
fn is_complete_elf(file: File) -> Result<bool> {
    let len = file.metadata()?.len();
    Ok(ElfStream::<AnyEndian, _>::open_stream(file).is_ok_and(|elf| {
        elf.segments()
            .iter()
            .all(|segment| segment.p_offset.saturating_add(segment.p_filesz) <= len)
    }))
}
