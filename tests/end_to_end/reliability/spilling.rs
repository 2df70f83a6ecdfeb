//! A small job that spills, and assertions on its output.

use std::fs;
use std::process::Command;

use crate::artifacts;
use crate::sandbox::Sandbox;

type Files = Vec<(String, String)>;

pub struct SpillingJob {
    pub sandbox: Sandbox,
    thread_count: usize,
    is_overwrite: bool,
    expected_files: Files,
}

impl SpillingJob {
    pub fn new(thread_count: usize, is_overwrite: bool) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let words = (0..500 * thread_count).map(|_| format!("{:032x}\n", rng.u128(..)));
        let sandbox = Sandbox::with_files(&[("in", &String::from_iter(words))]);
        sandbox.run_job("wordcount", "wordcount -Dmapreduce.job.reduces=2 in out").assert_success();
        let mut job = Self { sandbox, thread_count, is_overwrite, expected_files: Vec::new() };
        job.expected_files = job.read_output().unwrap();
        job.reset();
        job
    }

    pub fn create_command(&self, flags: &[&str]) -> Command {
        let arguments = format!(
            "wordcount -Dmapreduce.job.reduces=2 -Dmrhost.memory=64k -Dmrhost.threads={} \
             -Dmrhost.output.overwrite={} in out",
            self.thread_count, self.is_overwrite
        );
        self.sandbox.create_job_command_with_flags(
            flags,
            artifacts::get_library_path("wordcount"),
            &arguments,
        )
    }

    fn get_old_output(&self) -> Option<Files> {
        self.is_overwrite.then(|| {
            vec![("_SUCCESS".into(), String::new()), ("part-r-00007".into(), "old".into())]
        })
    }

    fn read_output(&self) -> Option<Files> {
        let file = |name: String| (name.clone(), self.sandbox.read_file(&format!("out/{name}")));
        let exists = self.sandbox.resolve_path("out").exists();
        exists.then(|| self.sandbox.list_directory("out").into_iter().map(file).collect())
    }

    pub fn reset(&self) {
        _ = fs::remove_dir_all(self.sandbox.resolve_path("out"));
        for (name, text) in self.get_old_output().into_iter().flatten() {
            self.sandbox.write_file(&format!("out/{name}"), text);
        }
    }

    /// Whether the output equals `expected_files`. Otherwise it must be unchanged from before.
    #[track_caller]
    pub fn is_committed(&self, context: &str) -> bool {
        let output = self.read_output();
        let is_expected = output.as_ref() == Some(&self.expected_files);
        assert!(is_expected || output == self.get_old_output(), "a partial output: {context}");
        is_expected
    }

    /// Asserts that a rerun produces the expected output, and leaves no other files.
    #[track_caller]
    pub fn assert_rerun_recovers(&self, context: &str) {
        let is_rejected = self.is_committed(context) && !self.is_overwrite;
        let run = self.sandbox.run_command(&mut self.create_command(&[]));
        assert_eq!(run.exit_code, i32::from(is_rejected), "{context}\n{}", run.stderr);
        assert!(self.is_committed(context));
        assert_eq!(self.sandbox.list_directory(""), ["in", "out"], "{context}");
        self.reset();
    }
}
