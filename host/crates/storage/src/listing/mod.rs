//! Lists the files that match a job's input patterns.

mod glob;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{IGNORE_SUBDIRECTORIES, INPUT_RECURSIVE};
use mrhost_common::diagnostics::{quote_bytes, quote_path};

pub use self::glob::split_list;
use self::glob::{NamePattern, Segment};
use crate::blocking::map_files;
use crate::commit::wait_for_commit;
use crate::error::{add_path_context, ignore_not_found};
use crate::file_system::{FileKind, FileStatus};
use crate::input::InputFile;
use crate::location::Location;
use crate::names::{self, COMMIT_MARKER, SUCCESS_MARKER, strip_incomplete_suffix};
use crate::path::to_absolute;
use crate::platform;
use crate::registry::{parse_local_path, resolve_remote};

/// Where Hadoop's tasks write until their job commits.
const TASK_OUTPUT_DIRECTORY: &str = "_temporary";

/// Lists the files of `patterns`, each a comma list of paths and globs.
///
/// Inputs keep their order, and the files of each are ordered by the bytes of their names. An input
/// that matches nothing is an error; an empty directory is not.
pub fn list_inputs(config: &Configuration, patterns: &[OsString]) -> Result<Vec<InputFile>> {
    ensure!(!patterns.is_empty(), "the job has no input path");
    let mut listing = Listing::new(config)?;
    for list in patterns {
        listing.add_list(list)?;
    }
    listing.finish()
}

/// [`list_inputs`] for paths in which no character is special.
pub fn list_paths(config: &Configuration, paths: &[OsString]) -> Result<Vec<InputFile>> {
    let mut listing = Listing::new(config)?;
    for user_path in paths {
        let resolved = listing.resolve_path(Location::new(config, user_path)?)?;
        let resolved =
            resolved.with_context(|| format!("input {} does not exist", quote_path(user_path)))?;
        listing.add_input(user_path.as_encoded_bytes(), |_| Ok(vec![resolved]))?;
    }
    listing.finish()
}

/// An existing path, and its status after following links.
struct ResolvedPath {
    location: Location,
    status: FileStatus,
    /// `false` if the listing of its directory had no `.crc` file, which saves a lookup.
    may_have_checksum_file: bool,
}

impl ResolvedPath {
    fn resolve(location: Location) -> io::Result<Option<Self>> {
        let status = location.get_status().map_err(|error| add_read_context(&location, error))?;
        Ok(status.map(|status| Self { location, status, may_have_checksum_file: true }))
    }

    fn path(&self) -> &Path {
        self.location.as_path()
    }

    fn is_directory(&self) -> bool {
        self.status.kind == FileKind::Directory
    }

    fn name(&self) -> &[u8] {
        self.location.name().as_encoded_bytes()
    }

    fn is_partition(&self) -> bool {
        self.is_directory() && names::is_partition_name(self.name())
    }
}

struct Listing<'a> {
    config: &'a Configuration,
    is_recursive: bool,
    ignores_subdirectories: bool,
    files: Vec<ResolvedPath>,
    /// The skipped names that may hold data.
    hidden_names: Vec<OsString>,
    /// The directory of the latest part file that was named in full.
    checked_directory: Option<PathBuf>,
    /// The parents of named partitions, to which no job was committing.
    checked_partition_parents: BTreeSet<PathBuf>,
}

/// The real paths of the directories being listed, which a symbolic link must not point to.
type Ancestors = Vec<PathBuf>;

impl<'a> Listing<'a> {
    fn new(config: &'a Configuration) -> Result<Self> {
        Ok(Self {
            config,
            is_recursive: config.get_value(INPUT_RECURSIVE)?.unwrap_or(false),
            ignores_subdirectories: config.get_value(IGNORE_SUBDIRECTORIES)?.unwrap_or(false),
            files: Vec::new(),
            hidden_names: Vec::new(),
            checked_directory: None,
            checked_partition_parents: BTreeSet::new(),
        })
    }

    fn finish(mut self) -> Result<Vec<InputFile>> {
        // A shell expands `in/*` to system files too.
        let is_data =
            |file: &ResolvedPath| !names::is_system_file(file.location.name().as_encoded_bytes());
        if self.files.iter().any(is_data) {
            self.files.retain(is_data);
        }
        if let Some(example) = self.hidden_names.iter().min() {
            let (count, example) = (self.hidden_names.len(), quote_path(example));
            log::info!("Hidden input files and directories skipped: {count}, such as {example}");
        }
        map_files(&self.files, |file| {
            let mut input = InputFile::from_listing(&file.location, file.status)?;
            if file.may_have_checksum_file {
                input.find_checksum_file();
            }
            Ok(input)
        })
    }

    /// Looks up `location` once no job is committing to a partitioned output that contains it.
    fn resolve_path(&mut self, location: Location) -> Result<Option<ResolvedPath>> {
        let mut child = location.clone();
        while let Some(parent) = child.parent() {
            if names::is_partition_name(child.name().as_encoded_bytes())
                && !self.checked_partition_parents.contains(parent.as_path())
            {
                wait_for_commit(&parent)?;
                self.checked_partition_parents.insert(parent.as_path().into());
            }
            child = parent;
        }
        Ok(ResolvedPath::resolve(location)?)
    }

    /// The file or directory whose path is `text` itself, if `text` could also be a list or
    /// pattern.
    fn find_literal(&mut self, text: &[u8]) -> Option<ResolvedPath> {
        let path = platform::os_string(text).ok().filter(|_| glob::has_special_characters(text))?;
        // A pattern need not be a valid path, and matching it reports any other error again.
        self.resolve_path(Location::new(self.config, &path).ok()?).ok()?
    }

    fn add_list(&mut self, list: &OsStr) -> Result<()> {
        let text = list.as_encoded_bytes();
        let items = glob::split_list(text);
        let is_one_path = items.len() > 1 && self.find_literal(text).is_some();
        for item in if is_one_path { vec![text] } else { items } {
            ensure!(!item.is_empty(), "the input {} has an empty path", quote_path(list));
            self.add_input(item, |listing| match listing.find_literal(item) {
                Some(resolved) => Ok(vec![resolved]),
                None => listing.match_pattern(item),
            })?;
        }
        Ok(())
    }

    /// Adds the files of the paths that `find_matches` returns for the input `text`.
    fn add_input(
        &mut self,
        text: &[u8],
        find_matches: impl FnOnce(&mut Self) -> Result<Vec<ResolvedPath>>,
    ) -> Result<()> {
        let (file_count, hidden_count) = (self.files.len(), self.hidden_names.len());
        let matches = find_matches(self)?;
        let has_matches = !matches.is_empty();
        for resolved in matches {
            self.check_parent_is_complete(&resolved.location)?;
            self.add_path(resolved, &mut Vec::new())?;
        }
        let input = || quote_bytes(text);
        if let Some(name) = self.hidden_names.get(hidden_count) {
            ensure!(
                self.files.len() > file_count,
                "input {} has only hidden files, such as {}, which are read only when named in full",
                input(),
                quote_path(name)
            );
        }
        ensure!(has_matches, "input {} does not exist or matches no file", input());
        Ok(())
    }

    /// A shell expands `out/part-*` to names, so that `out` is never listed.
    fn check_parent_is_complete(&mut self, file: &Location) -> Result<()> {
        let is_part = file.name().as_encoded_bytes().starts_with(b"part-");
        if let Some(parent) = file.parent().filter(|_| is_part)
            && self.checked_directory.as_deref() != Some(parent.as_path())
        {
            self.checked_directory = Some(parent.as_path().into());
            if parent.join(SUCCESS_MARKER).get_status()?.is_none() {
                reject_unfinished_output(&parent)?;
            }
        }
        Ok(())
    }

    fn match_pattern(&mut self, pattern: &[u8]) -> Result<Vec<ResolvedPath>> {
        let mut matches = Vec::new();
        for group in glob::expand_braces(pattern).with_context(|| format_pattern_error(pattern))? {
            let mut group_matches = Vec::new();
            for alternative in group {
                group_matches.append(&mut self.match_alternative(&alternative, pattern)?);
            }
            group_matches.sort_by(|a, b| a.path().cmp(b.path()));
            group_matches.dedup_by(|a, b| a.path().as_os_str() == b.path().as_os_str());
            matches.append(&mut group_matches);
        }
        matches.sort_by(|a, b| a.path().cmp(b.path()));
        Ok(matches)
    }

    /// The paths that match one alternative of the braces in `pattern`.
    fn match_alternative(
        &mut self,
        alternative: &[u8],
        pattern: &[u8],
    ) -> Result<Vec<ResolvedPath>> {
        let (start, segments) = match resolve_remote(self.config, alternative)? {
            Some(location) => {
                let names = location.remote_path().unwrap_or_default().split('/');
                let names = names.filter(|name| !name.is_empty()).map(str::as_bytes);
                (location.with_remote_path("/"), glob::parse_segments(names))
            }
            None => {
                let path = parse_local_path(self.config, alternative)?;
                let (names, start): (Vec<_>, Vec<_>) =
                    path.components().partition(|part| matches!(part, Component::Normal(_)));
                let names = names.iter().map(|name| name.as_os_str().as_encoded_bytes());
                (
                    Location::local(to_absolute(&PathBuf::from_iter(start))?),
                    glob::parse_segments(names),
                )
            }
        };
        let (segments, mut matches) =
            (segments.with_context(|| format_pattern_error(pattern))?, Vec::new());
        self.match_segments(start, &segments, &mut Vec::new(), &mut matches)?;
        if segments.iter().any(|segment| matches!(segment, Segment::AnyDepth)) {
            // `in/**/*` matches a directory and its files, which must be read once.
            matches.sort_by(|a, b| b.path().cmp(a.path()));
            matches.dedup_by(|outer, inner| inner.path().starts_with(outer.path()));
        }
        Ok(matches)
    }

    fn match_segments(
        &mut self,
        mut location: Location,
        mut segments: &[Segment],
        ancestors: &mut Ancestors,
        matches: &mut Vec<ResolvedPath>,
    ) -> Result<()> {
        while let [Segment::Name(name), rest @ ..] = segments
            && let Some(child) = resolve_without_listing(&location, name)?
        {
            (location, segments) = (child, rest);
        }
        let Some(current) = self.resolve_path(location)? else { return Ok(()) };
        match segments {
            [] => matches.push(current),
            _ if !current.is_directory() => {}
            [Segment::AnyDepth, rest @ ..] => {
                self.match_segments(current.location.clone(), rest, ancestors, matches)?;
                push_ancestor(&current.location, ancestors)?;
                for child in self.list_children(&current, |_| true, true)? {
                    if child.is_directory() {
                        self.match_segments(child.location, segments, ancestors, matches)?;
                    }
                }
                ancestors.pop();
            }
            [Segment::Name(name), rest @ ..] => {
                let ignores_case = cfg!(windows) && current.location.is_local();
                // An incomplete copy matches by its final name too, and is then rejected.
                let is_match = |child: &[u8]| {
                    let mut names =
                        [Some(child), strip_incomplete_suffix(child)].into_iter().flatten();
                    names.any(|child| name.matches(child, ignores_case))
                };
                // `_logs*/a` asks for hidden directories, while `*/a` does not.
                let skips_hidden = rest.is_empty() || name.starts_with_wildcard();
                for child in self.list_children(&current, is_match, skips_hidden)? {
                    if rest.is_empty() {
                        reject_incomplete_file(&child)?;
                        matches.push(child);
                    } else if child.is_directory() {
                        self.match_segments(child.location, rest, ancestors, matches)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds a file, or a directory's files.
    fn add_path(&mut self, resolved: ResolvedPath, ancestors: &mut Ancestors) -> Result<()> {
        // A partition's name is data, and may end in anything.
        if !resolved.is_partition() {
            reject_incomplete_copy(&resolved, names::is_incomplete_copy)?;
        }
        if !resolved.is_directory() {
            self.files.push(resolved);
            return Ok(());
        }
        let children = self.list_children(&resolved, |_| true, true)?;
        let has_subdirectories = children.iter().any(ResolvedPath::is_directory);
        if has_subdirectories {
            push_ancestor(&resolved.location, ancestors)?;
        }
        for child in children {
            reject_incomplete_file(&child)?;
            let is_read_partition = child.is_partition() && !self.ignores_subdirectories;
            if self.is_recursive || is_read_partition || !child.is_directory() {
                self.add_path(child, ancestors)?;
            } else if !self.ignores_subdirectories {
                bail!(
                    "the input has a subdirectory, {}; pass -D{INPUT_RECURSIVE}=true to read it, \
                     or -D{IGNORE_SUBDIRECTORIES}=true to skip it",
                    quote_path(child.path())
                );
            }
        }
        if has_subdirectories {
            ancestors.pop();
        }
        Ok(())
    }

    /// The entries of `directory` whose names pass `filter`, in order.
    fn list_children(
        &mut self,
        directory: &ResolvedPath,
        filter: impl Fn(&[u8]) -> bool,
        skips_hidden: bool,
    ) -> Result<Vec<ResolvedPath>> {
        let (mut has_task_directory, mut has_success_marker) = (false, false);
        let (mut may_have_checksum_file, mut has_commit_marker) = (false, false);
        let entries = directory.location.list_entries(|name| {
            may_have_checksum_file |= name.as_encoded_bytes().ends_with(b".crc");
            has_task_directory |= name == TASK_OUTPUT_DIRECTORY;
            has_success_marker |= name == SUCCESS_MARKER;
            has_commit_marker |= name == COMMIT_MARKER;
            let bytes = name.as_encoded_bytes();
            if !filter(bytes) {
                return false;
            }
            let is_skipped =
                skips_hidden && names::is_skipped(bytes) && !names::is_partition_name(bytes);
            if is_skipped && !names::is_metadata(bytes) {
                self.hidden_names.push(name.into());
            }
            !is_skipped
        });
        let entries = entries.map_err(|error| add_path_context("list", directory.path(), error))?;
        if has_commit_marker {
            wait_for_commit(&directory.location)?;
            return self.list_children(directory, filter, skips_hidden);
        }
        if has_task_directory && !has_success_marker {
            reject_unfinished_output(&directory.location)?;
        }
        let mut children = Vec::new();
        for (location, status) in entries {
            match ignore_not_found(status).map_err(|error| add_read_context(&location, error))? {
                Some(status) => {
                    children.push(ResolvedPath { location, status, may_have_checksum_file })
                }
                None => {
                    log::warn!(
                        "Skipped {}, which is a dangling link",
                        quote_path(location.as_path())
                    )
                }
            }
        }
        if skips_hidden {
            self.remove_hidden(&mut children);
        }
        Ok(children)
    }

    /// Removes the skipped names of the form `key=value`, which depend on the entry's kind.
    ///
    /// `_id=1` is a partition if nothing visible is beside it. Beside `id=2`, a user has hidden it.
    fn remove_hidden(&mut self, children: &mut Vec<ResolvedPath>) {
        let is_visible = |child: &ResolvedPath| match child.is_partition() {
            true => !names::is_hidden(child.name()),
            false => !names::is_skipped(child.name()),
        };
        let has_hidden_key = !self.ignores_subdirectories && !children.iter().any(is_visible);
        let is_read =
            |child: &ResolvedPath| is_visible(child) || has_hidden_key && child.is_partition();
        for child in children.extract_if(.., |child| !is_read(child)) {
            if !names::is_metadata(child.name()) {
                self.hidden_names.push(child.location.name().into());
            }
        }
    }
}

/// The one child of `directory` that `name` stands for: it has no wildcard, or exists literally.
fn resolve_without_listing(directory: &Location, name: &NamePattern) -> Result<Option<Location>> {
    if let Some(literal) = name.to_literal() {
        return directory.child(&platform::os_string(&literal)?).map(Some);
    }
    let child = directory.child(&platform::os_string(name.source())?)?;
    Ok(matches!(child.get_status(), Ok(Some(_))).then_some(child))
}

fn push_ancestor(directory: &Location, ancestors: &mut Ancestors) -> Result<()> {
    let path = directory.as_path();
    let real_path = directory
        .file_system()
        .get_real_path(path)
        .map_err(|error| add_path_context("list", path, error))?;
    ensure!(
        !ancestors.contains(&real_path),
        "symbolic links form a loop: input {} resolves to its ancestor {}",
        quote_path(path),
        quote_path(&real_path)
    );
    ancestors.push(real_path);
    Ok(())
}

/// Fails for a file that a listing has found, if its name suggests that it is being written.
fn reject_incomplete_file(path: &ResolvedPath) -> Result<()> {
    reject_incomplete_copy(path, |name| {
        !path.is_directory() && strip_incomplete_suffix(name).is_some()
    })
}

fn reject_incomplete_copy(
    path: &ResolvedPath,
    is_incomplete: impl Fn(&[u8]) -> bool,
) -> Result<()> {
    ensure!(
        !is_incomplete(path.location.name().as_encoded_bytes()),
        "input {} is an incomplete copy, by its suffix; wait until it is complete, or rename or \
         delete it",
        quote_path(path.path())
    );
    Ok(())
}

/// Fails if Hadoop's committer still has task output in `_temporary/<attempt number>`.
fn reject_unfinished_output(directory: &Location) -> Result<()> {
    let task_directory = directory.child(TASK_OUTPUT_DIRECTORY.as_ref())?;
    let is_number = |name: &OsStr| name.as_encoded_bytes().iter().all(u8::is_ascii_digit);
    // Either may be a file, or vanish as the other job commits.
    let attempts = task_directory.list_entries(is_number).unwrap_or_default();
    let has_entries = |attempt: &Location| {
        attempt.list_entries(|_| true).is_ok_and(|entries| !entries.is_empty())
    };
    ensure!(
        !attempts.iter().any(|(attempt, _)| has_entries(attempt)),
        "input {} is the output of a job that is running or has failed: it has task output in \
         `{TASK_OUTPUT_DIRECTORY}`, and no `{SUCCESS_MARKER}`",
        quote_path(directory.as_path())
    );
    Ok(())
}

fn add_read_context(location: &Location, error: io::Error) -> io::Error {
    add_path_context("read input", location.as_path(), error)
}

fn format_pattern_error(pattern: &[u8]) -> String {
    format!("input {} is not a valid pattern", quote_bytes(pattern))
}
