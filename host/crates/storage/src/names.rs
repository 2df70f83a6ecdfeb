//! File names with a special meaning to mrhost, Hadoop or other programs.

use std::path::Path;

/// Hadoop's marker of a complete output.
pub(crate) const SUCCESS_MARKER: &str = "_SUCCESS";
/// The file in an output while its partitions are being replaced.
pub(crate) const COMMIT_MARKER: &str = "_COMMITTING";
/// The file in a partitioned output that names its format and its partition columns.
pub(crate) const PARTITIONING_FILE: &str = "_partitioning";
/// The prefix of a temporary directory whose content is renamed into its parent.
pub(crate) const STAGING_PREFIX: &str = ".mrhost-staging-";
/// The prefix of a temporary directory whose content is discarded.
pub(crate) const SCRATCH_PREFIX: &str = "mrhost-scratch-";
/// The prefix of an old output that could be neither replaced nor restored. Nothing deletes it.
pub(crate) const REPLACED_PREFIX: &str = ".mrhost-replaced-";
/// The file in a temporary directory that its owner keeps locked.
pub(crate) const LOCK_FILE: &str = "mrhost.lock";

/// What operating systems and file servers create in any directory.
const SYSTEM_NAMES: [&str; 12] = [
    "$RECYCLE.BIN",
    ".DS_Store",
    "@eaDir",
    "Icon\r",
    "System Volume Information",
    "Thumbs.db",
    "__MACOSX",
    "desktop.ini",
    "ehthumbs.db",
    "ehthumbs_vista.db",
    "lost+found",
    "Thumbs.db:encryptable",
];
/// Office's lock files, and macOS's resource forks.
const SYSTEM_PREFIXES: [&str; 2] = ["~$", "._"];
/// NTFS streams that WSL copies as files, with either spelling of the colon, and S3's markers.
const SYSTEM_SUFFIXES: [&str; 3] = [":Zone.Identifier", "\u{f03a}Zone.Identifier", "_$folder$"];

/// What jobs and version control leave in a directory that may have no data.
const METADATA_NAMES: [&str; 10] = [
    SUCCESS_MARKER,
    COMMIT_MARKER,
    PARTITIONING_FILE,
    ".gitignore",
    ".gitkeep",
    ".keep",
    "_common_metadata",
    "_logs",
    "_metadata",
    "_temporary",
];

/// What Hadoop's shell, browsers, WinSCP and gsutil append to a name while they copy a file.
const INCOMPLETE_SUFFIXES: [&str; 6] =
    ["._COPYING_", ".crdownload", ".filepart", ".opdownload", "_.gstmp", ".!qB"];
/// Those of Firefox, rclone, Flume and others, which are also words in users' own names.
const AMBIGUOUS_SUFFIXES: [&str; 5] = [".download", ".inprogress", ".part", ".partial", ".tmp"];

/// Whether Hadoop's readers skip a file or directory with this `name`.
pub(crate) fn is_hidden(name: &[u8]) -> bool {
    matches!(name, [b'_' | b'.', ..])
}

/// Whether `name` has the form of a partition directory's, `key=value`. Tools give their staging
/// directories a leading dot, so such a name is never a partition's.
pub(crate) fn is_partition_name(name: &[u8]) -> bool {
    !matches!(name, [b'.' | b'=', ..]) && name.contains(&b'=')
}

/// Whether `name`, which may come from a file, is that of a staging directory.
pub(crate) fn is_staging_name(name: &str) -> bool {
    let suffix = name.strip_prefix(STAGING_PREFIX);
    suffix.is_some_and(|suffix| suffix.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// Whether `path` is under a directory for temporary data.
pub(crate) fn is_in_scratch_directory(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(SCRATCH_PREFIX.as_ref()))
}

/// Whether directory listings and wildcards skip `name`.
pub(crate) fn is_skipped(name: &[u8]) -> bool {
    is_hidden(name) || is_system_file(name)
}

/// Whether a skipped `name` is known to hold no data, so that skipping it needs no log message.
pub(crate) fn is_metadata(name: &[u8]) -> bool {
    is_system_file(name)
        || METADATA_NAMES.iter().any(|metadata| name == metadata.as_bytes())
        || name.ends_with(b".crc")
        || name.starts_with(STAGING_PREFIX.as_bytes())
}

/// Whether an operating system or a file server has created `name`.
pub(crate) fn is_system_file(name: &[u8]) -> bool {
    SYSTEM_NAMES.iter().any(|system| name.eq_ignore_ascii_case(system.as_bytes()))
        || SYSTEM_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
        || SYSTEM_SUFFIXES.iter().any(|suffix| name.ends_with(suffix.as_bytes()))
}

/// Whether `name` can only be that of an incomplete copy.
pub(crate) fn is_incomplete_copy(name: &[u8]) -> bool {
    strip_any_suffix(name, &INCOMPLETE_SUFFIXES).is_some()
}

/// If `name` may be that of an incomplete copy, the name that the complete file will have.
///
/// An ambiguous suffix counts only after another extension.
pub(crate) fn strip_incomplete_suffix(name: &[u8]) -> Option<&[u8]> {
    let stem = strip_any_suffix(name, &AMBIGUOUS_SUFFIXES).filter(|stem| stem.contains(&b'.'));
    stem.or(strip_any_suffix(name, &INCOMPLETE_SUFFIXES))
}

fn strip_any_suffix<'a>(name: &'a [u8], suffixes: &[&str]) -> Option<&'a [u8]> {
    suffixes.iter().find_map(|suffix| {
        let (stem, end) = name.split_at(name.len().checked_sub(suffix.len())?);
        end.eq_ignore_ascii_case(suffix.as_bytes()).then_some(stem)
    })
}
