//! The preparation that every runner, and every task on YARN, performs before it executes a job.

use std::sync::Arc;

use anyhow::Result;
use mrhost_common::executor::Executor;
use mrhost_common::record::PairType;
use mrhost_engine::Job;

use super::JobRequest;
use super::resolve::Resolver;
use crate::loader::{Environment, JobSpec, Library};

/// A job whose stages are type-checked and whose inputs are listed.
pub(super) struct PreparedJob<'a> {
    library: &'a Library,
    spec: &'a JobSpec,
    pub environment: Arc<Environment>,
    executor: Executor,
    pub job: Job,
    pub output_types: PairType,
}

impl<'a> PreparedJob<'a> {
    pub fn new(
        library: &'a Library,
        spec: &'a JobSpec,
        environment: Environment,
        executor: &Executor,
    ) -> Result<Self> {
        let environment = Arc::new(environment);
        let (job, output_types) =
            Resolver::new(library, spec, &environment, executor).resolve_job()?;
        Ok(Self { library, spec, environment, executor: executor.clone(), job, output_types })
    }

    pub fn create_resolver(&self) -> Resolver<'_> {
        Resolver::new(self.library, self.spec, &self.environment, &self.executor)
    }
}

impl<'a> JobRequest<'a> {
    /// Prepares the job with the side files that its configuration names.
    pub(super) fn prepare_job(&self) -> Result<PreparedJob<'a>> {
        let environment = Environment::for_job(self.config.clone(), self.spec)?;
        PreparedJob::new(self.library, self.spec, environment, &self.job_context.executor)
    }
}
