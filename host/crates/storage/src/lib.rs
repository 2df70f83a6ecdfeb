//! File systems, input listing and output commit.
//!
//! A [`Location`] is a path on a [`FileSystem`]. A job finds its files with [`list_inputs`], reads
//! each [`InputFile`], and writes into a [`StagedOutput`], whose [`OutputCommitter`] publishes it
//! as the output directory. Its tasks find [`SideFiles`] by name.
//!
//! A new file system implements [`FileSystem`] under `backend/`, gets a row in `registry.rs`, and
//! passes the tests in `contract/`.

// `platform` contains items that only unpacking uses. A build with that feature checks them.
#![cfg_attr(not(feature = "archives"), allow(dead_code))]

mod backend;
mod blocking;
mod commit;
#[doc(hidden)]
pub mod contract;
mod copy;
mod error;
mod file_system;
mod files;
mod input;
mod journal;
mod listing;
mod location;
mod names;
mod parent_directories;
mod path;
#[cfg_attr(all(windows, not(feature = "hdfs")), allow(dead_code))]
mod permissions;
mod platform;
mod registry;
mod remote;
mod scratch;
mod side_files;
mod stdin;
mod temp_directory;
#[cfg(test)]
mod testing;
mod tree;

pub use blocking::map_blocking;
pub use commit::{
    JobFiles, OutputCommitter, OutputDirectory, OutputPartitioning, OutputPolicy, ProtectedInputs,
    RemoteDirectory, StagedOutput, check_output_path,
};
pub use error::has_path_context;
pub use file_system::{
    DeleteMode, DirectoryEntry, DirectoryLock, FileKind, FileStatus, FileSystem, FileWriter,
    ReadAt, RenameMode, Revision, Tree,
};
pub use files::{Entry, delete, exists, list, open, read, rename, write, write_unsynced};
pub use input::{InputFile, InputStream, Remote, verify_reads, verify_versions};
pub use listing::{list_inputs, list_paths, split_list};
pub use location::Location;
pub use platform::{create_spill_file, read_exact_at, write_all_at};
pub use registry::{has_local_default, resolve, to_file_system_uri};
pub use remote::RemoteFiles;
pub use scratch::{create_cluster_scratch_directory, create_scratch_directory, get_scratch_root};
pub use side_files::{SideFile, SideFiles, join_alias, redirect_side_files, split_alias};
pub use stdin::{StdinSpool, includes_stdin, list_inputs_with_stdin};
pub use temp_directory::{LockedTempDirectory, remove_if_abandoned, remove_if_empty};
