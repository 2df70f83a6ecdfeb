//! Unpacks a side archive into a directory, outside of which it must not write or link.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use mrhost_common::diagnostics::quote_path;
use mrhost_common::regular_file;
use zip::ZipArchive;

use super::archive_format::Format;
use crate::path::{check_names, normalize};
use crate::platform;

impl Format {
    /// Unpacks `archive` into the empty `directory`.
    pub(super) fn unpack(self, archive: &Path, directory: &Path) -> Result<()> {
        let (file, directory) = (regular_file::open(archive)?, directory.canonicalize()?);
        match self {
            Self::Zip => unpack_zip(file, &directory),
            Self::Tar => unpack_tar(BufReader::new(file), &directory),
            Self::TarGz => unpack_tar(MultiGzDecoder::new(file), &directory),
        }
    }
}

fn unpack_zip(file: File, directory: &Path) -> Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        // Windows PowerShell writes backslashes between the names.
        let name = entry.name()?.replace('\\', "/");
        let path = resolve_entry_path(directory, name.as_ref())?;
        ensure!(!entry.is_symlink(), "{} is a link, which needs a tar archive", quote_path(&name));
        if name.ends_with('/') {
            fs::create_dir_all(path)?;
            continue;
        }
        fs::create_dir_all(path.parent().unwrap_or(directory))?;
        io::copy(&mut entry, &mut File::create(&path)?)?;
        // Keep the executable bit.
        platform::set_unix_mode(&path, 0o600 | entry.unix_mode().unwrap_or(0) & 0o100)?;
    }
    Ok(())
}

fn unpack_tar(stream: impl Read, directory: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(stream);
    let mut links = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (name, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
        let path = resolve_entry_path(directory, &name)?;
        // The crate refuses to write through a link that leads outside.
        entry.unpack_in(directory)?;
        if kind.is_dir() && !path.is_symlink() {
            // The directory stays private and writable, whatever its recorded mode.
            platform::set_unix_mode(&path, 0o700)?;
        }
        if path.is_symlink() {
            links.push((name, path));
        }
    }
    // The checksum of a compressed stream comes after the last entry.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    // After all entries, because a later link can change the target of an earlier one.
    for (name, link) in links {
        ensure!(resolve_link(&link)?.starts_with(directory), format_escape_error(&name));
    }
    Ok(())
}

fn resolve_link(link: &Path) -> io::Result<PathBuf> {
    link.canonicalize().or_else(|_| {
        let parent = link.parent().unwrap_or(link).canonicalize()?;
        Ok(normalize(&parent.join(link.read_link()?)))
    })
}

/// Returns the path in `directory` for the entry `name`.
fn resolve_entry_path(directory: &Path, name: &Path) -> Result<PathBuf> {
    let is_relative = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    ensure!(name.components().all(is_relative), format_escape_error(name));
    check_names(name).with_context(|| format!("cannot create its entry {}", quote_path(name)))?;
    Ok(normalize(&directory.join(name)))
}

fn format_escape_error(name: &Path) -> String {
    format!("its entry {} points outside the archive", quote_path(name))
}

#[cfg(test)]
pub(super) mod tests {
    use std::io::{Cursor, Write};

    use flate2::write::GzEncoder;
    use tar::EntryType;

    use super::*;
    use crate::testing::{TestDirectory, format_error};

    /// A zip of files that each hold their own name.
    pub fn create_zip(names: &[&str]) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for name in names {
            zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(name.as_bytes()).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    /// A tar of read-only directories (`a/`), links (`a -> b`), and files that hold their own name.
    fn create_tar(entries: &[&str]) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for entry in entries {
            let (name, target) = entry.split_once(" -> ").unwrap_or((entry, ""));
            let (kind, content) = match target {
                "" if name.ends_with('/') => (EntryType::Directory, ""),
                "" => (EntryType::Regular, name),
                _ => (EntryType::Symlink, ""),
            };
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_entry_type(kind);
            header.set_mode(0o555);
            header.set_size(content.len() as u64);
            header.set_cksum();
            tar.append(&header, content.as_bytes()).unwrap();
        }
        tar.into_inner().unwrap()
    }

    fn compress_gzip(uncompressed: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(uncompressed).unwrap();
        encoder.finish().unwrap()
    }

    /// Unpacks into `to`, and checks that nothing is created outside it.
    fn unpack_bytes(name: &str, bytes: &[u8]) -> Result<TestDirectory> {
        let directory = TestDirectory::create(&["to/"]);
        let archive = directory.join(name);
        fs::write(&archive, bytes).unwrap();
        let result = Format::from_path(&archive).unwrap().unpack(&archive, &directory.join("to"));
        assert_eq!(fs::read_dir(directory.join("")).unwrap().count(), 2);
        result.map(|()| directory)
    }

    #[test]
    fn every_format_unpacks() {
        let (zip, tar) = (create_zip(&["词典/a"]), create_tar(&["./", "词典/", "词典/a"]));
        let tgz = compress_gzip(&tar);
        for (name, bytes) in
            [("a.ZIP", &zip), ("a.jar", &zip), ("a.tar", &tar), ("a.tar.gz", &tgz), ("a.tgz", &tgz)]
        {
            let directory = unpack_bytes(name, bytes).unwrap();
            assert_eq!(directory.read_file("to/词典/a"), "词典/a", "{name}");
            assert!(
                !directory.join("to/词典").metadata().unwrap().permissions().readonly(),
                "{name}"
            );
        }
    }

    #[test]
    fn a_truncated_archive_is_an_error() {
        let (zip, tar) = (create_zip(&["name"]), create_tar(&["name"]));
        let tgz = compress_gzip(&tar);
        assert!(unpack_bytes("a.zip", &zip[..zip.len() / 2]).is_err());
        assert!(unpack_bytes("a.tar", &tar[..514]).is_err());
        assert!(unpack_bytes("a.tgz", &tgz[..tgz.len() - 4]).is_err());
    }

    #[test]
    fn entries_that_point_outside_are_rejected() {
        let outside_directory = TestDirectory::create(&[]);
        for name in ["../a", "a/../../b", outside_directory.join("a").to_str().unwrap()] {
            assert!(
                format_error(unpack_bytes("a.zip", &create_zip(&[name]))).contains("outside"),
                "{name}"
            );
            assert!(
                format_error(unpack_bytes("a.tar", &create_tar(&[name]))).contains("outside"),
                "{name}"
            );
        }
        assert!(outside_directory.list_leaves().is_empty());
    }

    #[test]
    #[cfg(unix)]
    fn links_must_stay_inside() {
        let directory = unpack_bytes("a.tar", &create_tar(&["bin/link -> ../a", "a"])).unwrap();
        assert_eq!(directory.read_file("to/bin/link"), "a");
        for entries in [
            ["up -> ..", "a"],
            ["up -> ../absent", "a"],
            ["up -> ..", "up/a"],
            ["up -> ..", "up/a/"],
            ["up -> here/..", "here -> ."],
        ] {
            assert!(format_error(unpack_bytes("a.tar", &create_tar(&entries))).contains("outside"));
        }
    }
}
