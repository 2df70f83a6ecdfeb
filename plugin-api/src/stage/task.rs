//! A stage's access to the configuration, counters and shared data.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;

use super::counters::{Counter, Counters};
use super::shared;
use crate::Result;
use crate::config::Config;
use crate::host::HostHandle;

/// How the host creates an instance of a stage. Every [`Default`] type has it already; implement it
/// in place of `Default` for a stage that needs the configuration or a side file.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// struct LongWords {
///     min_length: usize,
///     skipped: Counter,
/// }
///
/// impl Create for LongWords {
///     fn create(task: &Task) -> Result<Self> {
///         // Users pass `-Dwords.least=8`.
///         let min_length = task.config().parse("words.least")?.unwrap_or(5);
///         Ok(Self { min_length, skipped: task.counter("words", "SKIPPED") })
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "the host cannot create a `{Self}`",
    note = "add `#[derive(Default)]`, or implement `Create` to read the configuration"
)]
pub trait Create: Sized + 'static {
    /// Creates an instance. An error fails the job.
    fn create(task: &Task) -> Result<Self>;
}

impl<T: Default + 'static> Create for T {
    fn create(_task: &Task) -> Result<Self> {
        Ok(Self::default())
    }
}

/// A stage's view of its job. An [`Emitter`](crate::Emitter) has these methods too.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub(crate) host: HostHandle<'a>,
    counters: &'a Counters,
    /// The batch index of the current record, which a failure's message names.
    pub(crate) record_index: &'a Cell<usize>,
}

impl<'a> Task<'a> {
    #[inline(always)]
    pub(crate) fn new(
        host: HostHandle<'a>,
        counters: &'a Counters,
        record_index: &'a Cell<usize>,
    ) -> Self {
        Self { host, counters, record_index }
    }

    /// The job's configuration. Read it in [`Create::create`], not for each record.
    pub fn config(&self) -> Config<'a> {
        Config(self.host)
    }

    /// Adds to a counter, which the job's summary and [`Finished`](crate::Finished) show.
    pub fn count(&self, group: &str, name: &str, amount: i64) {
        self.counters.with_counter(group, name, |counter| counter.add(amount));
    }

    /// A counter to keep, for a stage that has no emitter or counts for every record.
    pub fn counter(&self, group: &str, name: &str) -> Counter {
        self.counters.with_counter(group, name, Counter::clone)
    }

    /// The result of `load`, computed once for all of the job's tasks in this process. The sampling
    /// run of a total order computes its own.
    ///
    /// ```
    /// # use mrhost_plugin_api::prelude::*;
    /// # use std::{collections::HashSet, sync::Arc};
    /// struct StopWords(Arc<HashSet<String>>);
    ///
    /// impl Create for StopWords {
    ///     fn create(task: &Task) -> Result<Self> {
    ///         // Users pass `-files stop.txt`.
    ///         let load =
    ///             || Ok(task.config().side_text("stop.txt")?.lines().map(Into::into).collect());
    ///         task.shared("stop words", load).map(Self)
    ///     }
    /// }
    /// ```
    pub fn shared<T: Any + Send + Sync>(
        &self,
        name: &str,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        shared::get_or_load(self.host, name, load)
    }
}
