//! The operating system and architecture that a program or library was built for.

use std::env::consts;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use elf::abi::{self, EI_NIDENT};
use elf::endian::AnyEndian;
use elf::file::{ELF64_EHDR_TAILSIZE, FileHeader, parse_ident};

/// Such as `Linux on aarch64`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target {
    system: &'static str,
    /// Rust's name for it. It is parsed only from ELF files.
    architecture: Option<&'static str>,
}

impl Target {
    /// Reads the target from the file's header. Returns `None` if the format is unknown.
    pub fn from_file(path: &Path) -> io::Result<Option<Self>> {
        Ok(Self::from_header(&read_header(path)?))
    }

    pub(super) fn from_header(header: &[u8]) -> Option<Self> {
        let (system, architecture) = match header {
            [b'M', b'Z', ..] => ("Windows", None),
            [0xCF, 0xFA, 0xED, 0xFE, ..] | [0xCA, 0xFE, 0xBA, 0xBE, ..] => ("macOS", None),
            _ => ("Linux", Some(parse_elf_architecture(header)?)),
        };
        Some(Self { system, architecture })
    }

    /// Whether the target is Linux, which cluster nodes run.
    pub fn is_linux(self) -> bool {
        self.system == "Linux"
    }

    /// Whether the known fields match the target of this program.
    pub(super) fn matches_host(self) -> bool {
        self.system.eq_ignore_ascii_case(consts::OS)
            && self.architecture.is_none_or(|architecture| architecture == consts::ARCH)
    }
}

/// Whether the file starts like a program or a library for any system.
#[cfg(feature = "cli")]
pub fn has_executable_header(path: &Path) -> io::Result<bool> {
    let header = read_header(path)?;
    // Text may start with `MZ`.
    Ok(Target::from_header(&header).is_some() && header.contains(&0))
}

/// Reads the start of the file, up to the size of an ELF header.
pub(super) fn read_header(path: &Path) -> io::Result<Vec<u8>> {
    let mut header = Vec::new();
    File::open(path)?.take((EI_NIDENT + ELF64_EHDR_TAILSIZE) as u64).read_to_end(&mut header)?;
    Ok(header)
}

fn parse_elf_architecture(header: &[u8]) -> Option<&'static str> {
    let (ident, tail) = header.split_at_checked(EI_NIDENT)?;
    let header = FileHeader::<AnyEndian>::parse_tail(parse_ident(ident).ok()?, tail).ok()?;
    Some(match header.e_machine {
        abi::EM_386 => "x86",
        abi::EM_PPC64 => "powerpc64",
        abi::EM_S390 => "s390x",
        abi::EM_ARM => "arm",
        abi::EM_X86_64 => "x86_64",
        abi::EM_AARCH64 => "aarch64",
        abi::EM_RISCV => "riscv64",
        abi::EM_LOONGARCH => "loongarch64",
        _ => "an unknown processor",
    })
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.system)?;
        self.architecture.map_or(Ok(()), |architecture| write!(f, " on {architecture}"))
    }
}
