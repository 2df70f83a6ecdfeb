//! The YARN runner, which submits an ordinary MapReduce job whose tasks delegate all record
//! processing to mrhost.
//!
//! ```text
//! client:     mrhost plans, stages, commits  <-client.rs->  JVM submits and monitors
//! container:  JVM reads, writes, shuffles    <-jvm.rs->     `mrhost task` maps or reduces
//! ```
//!
//! The JVMs run `host/adapter`.

mod bad_row_files;
mod client;
mod counter_files;
mod descriptor;
mod jvm;
mod local_resources;
mod platform;
mod properties;
// Only the program runs in a container.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub mod task;
mod wire;

use anyhow::{Result, ensure};
use mrhost_common::config;
use mrhost_common::config::keys::{BUNDLE_SIZE, RUNNER};
use mrhost_engine::{Counters, task_runner};
use mrhost_storage::{self as storage, LockedTempDirectory};

use self::client::Submission;
use self::descriptor::{JobDescriptor, SplitDescriptor};
use self::local_resources::LocalResources;
use super::outputs::{self, OutputFormats};
use super::{JobRequest, JobRunner, YARN_RUNNER_NAME};

pub(super) struct YarnRunner;

impl JobRunner for YarnRunner {
    fn name(&self) -> &'static str {
        YARN_RUNNER_NAME
    }

    fn is_distributed(&self) -> bool {
        true
    }

    fn run_job(&self, request: JobRequest) -> Result<Counters> {
        let JobRequest { library, spec, config, job_name, job_context, temporary_paths, .. } =
            request;
        let hadoop = client::find_hadoop()?;
        let mut local_resources = LocalResources::new(config, library)?;
        let prepared = request.prepare_job()?;
        let (resolver, job) = (prepared.create_resolver(), &prepared.job);
        // An invalid output format would fail every task, so it is rejected before submission.
        let partitioning = OutputFormats::new(&resolver, job_context)?
            .describe_partitioning(&prepared.output_types)?;

        let staging = outputs::begin_staged_output(
            &resolver,
            job,
            partitioning,
            request.protected_inputs,
            None,
        )?;
        let staged_output = staging.location();
        ensure!(
            !spec.intermediate || !staged_output.is_local() || storage::has_local_default(config),
            "its output is a temporary directory on this machine; set {RUNNER} for the whole tool"
        );
        let plan = task_runner::plan_job(job)?;
        let side_files = local_resources.add_side_files(prepared.environment.side_files())?;
        local_resources.add_descriptor(&JobDescriptor::new(
            config,
            spec,
            plan.range_boundaries,
            side_files,
        ))?;
        let reducer_count = job.shuffle.as_ref().map_or(0, |shuffle| shuffle.reducer_count);
        let submission = Submission {
            properties: properties::build_hadoop_properties(
                config,
                &config::find_site_files()?,
                job_name,
                reducer_count,
            )?,
            local_resources: &local_resources,
            staged_output: &staged_output,
            cleanup_directories: Vec::from_iter(
                [staging.temp_directory(), temporary_paths.temp_directory()]
                    .into_iter()
                    .flatten()
                    .map(LockedTempDirectory::root)
                    .filter(|root| !root.is_local()),
            ),
            bundle_size: config.get_value(BUNDLE_SIZE)?,
            splits: Vec::from_iter(plan.tasks.iter().enumerate().map(SplitDescriptor::new)),
        };
        client::run_job(&hadoop, &submission)?;
        storage::verify_versions(job.inputs.iter().flat_map(|input| &input.files))?;

        let task_count = if reducer_count == 0 { plan.tasks.len() } else { reducer_count as usize };
        let counters = counter_files::collect_counters(config, &staged_output, task_count)?;
        let importer = task_runner::BadRowImporter::new(job, plan.tasks, job_context);
        bad_row_files::collect_bad_rows(config, &staged_output, &importer)?;
        // A speculative attempt may have written here after Hadoop's cleanup.
        storage::delete(config, &staged_output.child("_temporary".as_ref())?.to_uri())?;
        staging.register_external_files()?;
        (request.commit_output)(staging, request.protected_inputs)?;
        Ok(counters)
    }
}
