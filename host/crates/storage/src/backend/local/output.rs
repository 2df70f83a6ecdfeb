//! The files of a staged local output, which are synced together at the commit.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use mrhost_common::diagnostics::quote_path;
use parking_lot::Mutex;

use super::output_file::{OutputFile, WriteState};
use super::sync::{sync_directories, sync_files};
use crate::commit::{OutputDirectory, OutputPolicy, StagedFiles, check_file_name};
use crate::file_system::FileKind;
use crate::location::Location;
use crate::tree::list_tree;

pub(super) struct LocalOutputFiles {
    staged: PathBuf,
    /// The output's path in messages.
    display_path: PathBuf,
    is_durable: bool,
    files: Mutex<Vec<PathBuf>>,
    directories: Mutex<BTreeSet<PathBuf>>,
    write_state: Arc<WriteState>,
}

impl LocalOutputFiles {
    pub fn new(staged: &Location, policy: &OutputPolicy) -> Self {
        Self {
            staged: staged.as_path().into(),
            display_path: policy.display_path.clone(),
            is_durable: policy.is_durable,
            files: Mutex::default(),
            directories: Mutex::default(),
            write_state: Arc::default(),
        }
    }

    fn create_file_unchecked(&self, name: &str) -> Result<OutputFile> {
        let quoted_path = quote_path(self.display_path.join(name));
        let context = || format!("cannot create output file {quoted_path}");
        let mut path = self.staged.clone();
        for (depth, component) in name.split('/').enumerate() {
            if depth > 0 {
                self.create_directory(&path).map_err(map_name_conflict).with_context(context)?;
            }
            path.push(component);
        }
        File::create_new(&path).map_err(map_name_conflict).with_context(context)?;
        self.files.lock().push(path.clone());
        Ok(OutputFile::new(path, quoted_path, self.is_durable, Arc::clone(&self.write_state)))
    }

    /// Consults `directories`, since a case-insensitive file system would merge `US/` with `us/`.
    fn create_directory(&self, path: &Path) -> io::Result<()> {
        let mut directories = self.directories.lock();
        if !directories.contains(path) {
            // Not `create_dir_all`, which would recreate a staging directory that was deleted.
            fs::create_dir(path)?;
            directories.insert(path.to_owned());
        }
        Ok(())
    }
}

impl OutputDirectory for LocalOutputFiles {
    fn create_file(&self, name: &str) -> Result<Box<dyn Write + Send>> {
        check_file_name(name)?;
        Ok(Box::new(self.create_file_unchecked(name)?))
    }
}

impl StagedFiles for LocalOutputFiles {
    fn register_external_files(&self) -> Result<()> {
        for (relative_path, kind) in list_tree(&Location::local(self.staged.clone()))? {
            let path = self.staged.join(relative_path);
            match kind {
                FileKind::Directory => _ = self.directories.lock().insert(path),
                _ => self.files.lock().push(path),
            }
        }
        Ok(())
    }

    fn finish(&self, marker_name: Option<&str>) -> Result<()> {
        self.write_state.ensure_complete()?;
        if let Some(name) = marker_name {
            self.create_file_unchecked(name)?;
        }
        if self.is_durable {
            sync_files(&self.staged, &self.files.lock())?;
            let directories = self.directories.lock();
            let directories = [&self.staged].into_iter().chain(&*directories);
            sync_directories(&Vec::from_iter(directories.cloned()))?;
        }
        Ok(())
    }
}

fn map_name_conflict(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::AlreadyExists => anyhow!(
            "the job already has an output of that name, \
             or of one that this file system treats as equal, such as `A` and `a`"
        ),
        _ => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commit::{JobFiles, StagedOutput};
    use crate::testing::{TestDirectory, create_config, format_error};

    fn begin(directory: &TestDirectory, name: &str) -> Result<StagedOutput> {
        StagedOutput::begin(&create_config(&[]), directory.join(name).as_ref(), JobFiles::default())
    }

    fn stage_part(directory: &TestDirectory, name: &str, content: &str) -> StagedOutput {
        let staging = begin(directory, name).unwrap();
        staging.create_file("part").unwrap().write_all(content.as_bytes()).unwrap();
        staging
    }

    #[test]
    fn large_files_are_complete_at_any_length() {
        let directory = TestDirectory::create(&[]);
        let staging = begin(&directory, "out").unwrap();
        let mut bytes = vec![0; 41 << 20];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        let lens = [32 << 20, (32 << 20) + 1, bytes.len() - 7];
        let mut files = lens.map(|len| staging.create_file(&len.to_string()).unwrap());
        for (file, len) in files.iter_mut().zip(lens).rev() {
            bytes[..len].chunks(700_001).for_each(|chunk| file.write_all(chunk).unwrap());
        }
        files.iter_mut().for_each(|file| file.flush().unwrap());
        staging.commit().unwrap();
        for len in lens {
            assert!(
                fs::read(directory.join(&format!("out/{len}"))).unwrap() == bytes[..len],
                "{len}"
            );
        }
    }

    #[test]
    fn a_file_that_was_not_flushed_is_never_committed_truncated() {
        let directory = TestDirectory::create(&[]);
        let content = "x".repeat(33 << 20);
        match stage_part(&directory, "out", &content).commit() {
            Ok(()) => assert!(directory.read_file("out/part") == content),
            result => assert!(format_error(result).contains("never flushed")),
        }
    }

    #[test]
    fn files_from_other_processes_are_synced() {
        let directory = TestDirectory::create(&[]);
        let staging = begin(&directory, "out").unwrap();
        fs::create_dir(staging.location().as_path().join("day")).unwrap();
        fs::write(staging.location().as_path().join("day/part"), "a").unwrap();
        staging.register_external_files().unwrap();
        // Only its sync can detect this.
        fs::remove_file(staging.location().as_path().join("day/part")).unwrap();
        assert!(format_error(staging.commit()).contains("cannot sync"));
    }

    #[test]
    fn an_output_path_is_normalized_and_validated_before_the_job() {
        let directory = TestDirectory::create(&["old/"]);
        assert!(begin(&directory, &format!("old/new/{}", "n".repeat(300))).is_err());
        assert!(format_error(begin(&directory, "./old")).contains("./old` already exists"));
        begin(&directory, "out/").unwrap().commit().unwrap();
        assert_eq!(directory.list_leaves(), ["old/", "out/_SUCCESS"]);
    }

    #[test]
    fn a_duplicate_name_is_reported_as_such() {
        let directory = TestDirectory::create(&[]);
        let staging = stage_part(&directory, "out", "a");
        assert!(format_error(staging.create_file("part")).contains("already has"));
    }

    #[test]
    fn a_failed_write_names_the_file_and_prevents_the_commit() {
        let directory = TestDirectory::create(&[]);
        let staging = begin(&directory, "out").unwrap();
        let mut file = staging.create_file("part").unwrap();
        fs::remove_file(staging.location().as_path().join("part")).unwrap();
        assert!(format_error(file.write_all(b"lost")).contains("part`"));
        fs::write(staging.location().as_path().join("part"), "").unwrap();
        assert!(format_error(staging.commit()).contains("cannot write"));
        assert!(directory.list_leaves().is_empty());
    }

    #[test]
    fn more_files_than_the_descriptor_limit_can_be_open() {
        let directory = TestDirectory::create(&[]);
        let staging = begin(&directory, "out").unwrap();
        let mut files: Vec<_> = (0..1100)
            .map(|index| staging.create_file(&format!("{}/{index}", index % 20)).unwrap())
            .collect();
        files.iter_mut().for_each(|file| file.write_all(b"a").unwrap());
        staging.commit().unwrap();
        assert_eq!(directory.list_leaves().len(), files.len() + 1);
    }

    #[test]
    #[cfg(unix)]
    fn a_dangling_link_counts_as_an_output() {
        let directory = TestDirectory::create(&[]);
        directory.create_link("out", "absent");
        assert!(format_error(begin(&directory, "out")).contains("already exists"));
    }

    #[test]
    #[cfg(unix)]
    fn the_output_is_private_until_it_gets_the_usual_permissions() {
        use std::os::unix::fs::MetadataExt;
        let mode = |path: &Path| path.metadata().unwrap().mode();
        let directory = TestDirectory::create(&["usual/part"]);
        let staging = stage_part(&directory, "out", "a");
        assert_eq!(mode(staging.temp_directory().unwrap().root().as_path()) & 0o077, 0);
        staging.commit().unwrap();
        assert_eq!(mode(&directory.join("out")), mode(&directory.join("usual")));
        assert_eq!(mode(&directory.join("out/part")), mode(&directory.join("usual/part")));
    }
}
