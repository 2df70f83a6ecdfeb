//! Plans the renames that merge a staged output's partitions into an existing output.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mrhost_common::diagnostics::quote_path;

use super::overwrite::{check_deletable, check_writable, ensure_no_input};
use super::{JobFiles, OutputPartitioning};
use crate::file_system::FileKind;
use crate::journal::{Journal, Step};
use crate::location::Location;
use crate::names::{PARTITIONING_FILE, SUCCESS_MARKER};
use crate::tree::list_tree;

/// Checks what `journal`'s staged output would replace, gives it the old output's permissions, and
/// returns the renames. Partitions that the job has not written are not even listed.
pub(super) fn plan_merge(
    journal: &Journal,
    job: &JobFiles,
    partitioning: &OutputPartitioning,
) -> Result<Vec<Step>> {
    let Journal { output, staged, .. } = journal;
    let find_file = |name| {
        let file = output.join(name);
        file.get_status().map(|status| status.map(|_| file))
    };
    let (description, marker) = (find_file(PARTITIONING_FILE)?, find_file(SUCCESS_MARKER)?);
    let mut plan = MergePlan {
        journal,
        job,
        partitioning,
        inputs: list_contained_inputs(output, &job.inputs)?,
        // First, so that no reader takes the output for complete during the renames.
        steps: Vec::from_iter(marker.iter().map(|_| Step::Displace(SUCCESS_MARKER.into()))),
        file_template: description.or(marker),
    };
    plan.merge_directory("")?;
    if staged.join(SUCCESS_MARKER).get_status()?.is_some() {
        plan.publish_new(SUCCESS_MARKER.into(), FileKind::File, output)?;
    }
    Ok(plan.steps)
}

struct MergePlan<'a> {
    journal: &'a Journal,
    job: &'a JobFiles,
    partitioning: &'a OutputPartitioning,
    /// The job's inputs that are in the output, which are usually none.
    inputs: Vec<PathBuf>,
    /// An old file whose permissions new files take.
    file_template: Option<Location>,
    steps: Vec<Step>,
}

impl MergePlan<'_> {
    /// Merges a directory that exists in both outputs. `prefix` is its path and a slash, or empty.
    fn merge_directory(&mut self, prefix: &str) -> Result<()> {
        let (old, new) = (self.journal.output.join(prefix), self.journal.staged.join(prefix));
        check_writable(&old, old.as_path())?;
        let (old_entries, new_entries) = (list_kinds(&old)?, list_kinds(&new)?);
        let mut displaced_names = BTreeSet::new();
        // A named output is replaced as a whole, since it may now have fewer tasks.
        let get_basename = |name| self.job.parse_task_file(name).map(|file| file.basename);
        let basenames =
            BTreeSet::from_iter(new_entries.keys().filter_map(|name| get_basename(name)));
        for (name, _) in old_entries.iter().filter(|(_, kind)| **kind == FileKind::File) {
            let data_name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc"));
            let basename = get_basename(data_name.unwrap_or(name));
            if basename.is_some_and(|basename| basenames.contains(basename)) {
                ensure_no_input(&old.join(name), &self.inputs)
                    .with_context(|| format_replace_error(&old.join(name)))?;
                self.steps.push(Step::Displace(format!("{prefix}{name}")));
                displaced_names.insert(name);
            }
        }
        for (name, &kind) in &new_entries {
            let path = format!("{prefix}{name}");
            match old_entries.get(name) {
                _ if path == SUCCESS_MARKER => {}
                Some(_) if path == PARTITIONING_FILE => {}
                None => {
                    ensure!(
                        old.join(name).get_link_status()?.is_none(),
                        "this file system treats {} as equal to an existing name, such as one in \
                         another letter case",
                        quote_path(&path)
                    );
                    self.publish_new(path, kind, &old)?;
                }
                Some(_) if displaced_names.contains(name) => {
                    copy_permissions(&old.join(name), &new.join(name))?;
                    self.steps.push(Step::Publish(path));
                }
                Some(&old_kind) => {
                    let context = || format_replace_error(&old.join(name));
                    let are_directories = [kind, old_kind] == [FileKind::Directory; 2];
                    ensure!(are_directories, "{}: it is a link, or not a job's output", context());
                    if self.partitioning.is_partition(Path::new(&path)) {
                        self.replace_partition(path).with_context(context)?;
                    } else {
                        self.merge_directory(&format!("{path}/"))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn replace_partition(&mut self, path: String) -> Result<()> {
        let (old, new) = (self.journal.output.join(&path), self.journal.staged.join(&path));
        ensure_no_input(&old, &self.inputs)?;
        let (old_tree, new_tree) = (list_tree(&old)?, list_tree(&new)?);
        check_deletable(&old, &old_tree, self.job)?;
        old.file_system()
            .copy_tree_permissions((old.as_path(), &old_tree), (new.as_path(), &new_tree))
            .context("cannot copy its permissions")?;
        self.steps.extend([Step::Displace(path.clone()), Step::Publish(path)]);
        Ok(())
    }

    /// Adds an entry that has no predecessor in the old directory `parent`.
    fn publish_new(&mut self, path: String, kind: FileKind, parent: &Location) -> Result<()> {
        let root = self.journal.staged.join(&path);
        let mut entries = vec![(root.clone(), kind)];
        if kind == FileKind::Directory {
            let locate = |(path, kind)| (root.with_path(root.as_path().join(path)), kind);
            entries.extend(list_tree(&root)?.into_iter().map(locate));
        }
        for (entry, kind) in entries {
            match (kind, &self.file_template) {
                (FileKind::Directory, _) => copy_permissions(parent, &entry)?,
                (_, Some(template)) => copy_permissions(template, &entry)?,
                (_, None) => entry.file_system().inherit_permissions(entry.as_path())?,
            }
        }
        self.steps.push(Step::Publish(path));
        Ok(())
    }
}

/// The entries of `directory` whose names a job could have written, without following links.
fn list_kinds(directory: &Location) -> Result<BTreeMap<String, FileKind>> {
    let mut kinds = BTreeMap::new();
    for (entry, status) in directory.list_entries(|name| name.to_str().is_some())? {
        let kind = if entry.is_link() { FileKind::Link } else { status?.kind };
        kinds.insert(entry.name().to_string_lossy().into(), kind);
    }
    Ok(kinds)
}

fn list_contained_inputs(output: &Location, mut inputs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut contained = Vec::new();
    while let Some(input) = output.file_system().find_contained_path(output.as_path(), inputs)? {
        contained.push(input.clone());
        inputs = &inputs[inputs.element_offset(input).map_or(inputs.len(), |index| index + 1)..];
    }
    Ok(contained)
}

fn copy_permissions(source: &Location, target: &Location) -> Result<()> {
    let result = source.file_system().copy_permissions(source.as_path(), target.as_path());
    result
        .with_context(|| format!("cannot copy the permissions of {}", quote_path(source.as_path())))
}

fn format_replace_error(old: &Location) -> String {
    format!("cannot overwrite {}", quote_path(old.as_path()))
}
