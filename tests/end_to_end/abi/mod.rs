//! The ABI, as libraries in other languages and of other versions use it.

mod c_helpers;
mod c_tables;
mod compatibility;
mod first_release;
mod header;
mod invalid_libraries;
mod layout;

use std::path::{Path, PathBuf};

use crate::sandbox::{CommandResult, Sandbox};

const STRICT_FLAGS: [&str; 5] = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"];
const INCLUDE: &str = "plugin-api/include";
const FROZEN_INCLUDE: &str = "tests/end_to_end/abi/v1.0";

fn resolve_repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

impl Sandbox {
    /// Builds `job.so` from C23 without a warning. Spaces separate the `options`, where a `-std`
    /// selects another standard.
    #[track_caller]
    fn compile_c_library(&self, source: impl AsRef<Path>, include: &str, options: &str) {
        let mut cc = self.create_command("cc");
        cc.args(["-std=c23", "-shared", "-fPIC", "-fvisibility=hidden", "-o", "job.so"]);
        cc.args(STRICT_FLAGS).arg("-I").arg(resolve_repository_path(include)).arg(source.as_ref());
        self.run_command(cc.args(options.split_whitespace())).assert_success();
    }

    /// A sandbox with an input, and `bare.c` built from the frozen header.
    #[track_caller]
    fn with_bare_library(options: &str) -> Self {
        let sandbox = Self::with_files(&[("in", "pear\nfig\npear\n")]);
        sandbox.compile_c_library(
            resolve_repository_path("tests/end_to_end/abi/bare.c"),
            FROZEN_INCLUDE,
            options,
        );
        sandbox
    }

    #[track_caller]
    fn run_c_job(&self, arguments: &str) -> CommandResult {
        self.run_mrhost(&format!("run job.so {arguments}"))
    }
}
