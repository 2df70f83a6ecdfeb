//! Building a job, step by step.

mod finished;
mod plan;
mod read;
mod table;

use std::ffi::OsStr;
use std::marker::PhantomData;

pub use finished::Finished;
use plan::Plan;
pub use read::{LineKey, Paths, class};

use crate::data::Pair;
use crate::runtime::export::*;
use crate::{
    Combiner, Comparator, Driver, Mapper, OutputFormat, Partitioner, RecordPartitioner, Reducer,
    Result, abi,
};

/// A job being built, whose records are of types `P` after the steps so far.
///
/// The steps come in the data's order: read, map, shuffle, reduce, write. An omitted step
/// passes records on unchanged, as in Hadoop. A `write` method runs the job, and rejects one that
/// has been given two different combiners, partitioners, orders or groupings.
#[must_use = "a job runs only when it is written"]
pub struct Job<'a, P, Step = step::Read> {
    driver: &'a Driver<'a>,
    plan: Plan,
    types: PhantomData<(P, Step)>,
}

/// How far a [`Job`] has been built.
pub mod step {
    /// Its input is chosen.
    pub struct Read;
    /// Its mapper is chosen, or omitted.
    pub struct Mapped;
    /// Its reducer is chosen.
    pub struct Reduced;

    /// The steps before the reducer.
    #[diagnostic::on_unimplemented(
        message = "this step belongs before the job's reducer",
        note = "to start another job on the reducer's output, call `.then()?`"
    )]
    pub trait Unreduced: crate::sealed::Sealed {}
    impl Unreduced for Read {}
    impl Unreduced for Mapped {}
}

use step::{Mapped, Read, Reduced, Unreduced};

impl<'a, P: Pair> Job<'a, P, Read> {
    /// Sets a key for this input alone, such as its separator or encoding.
    pub fn set_for_input(mut self, key: &str, value: impl ToString) -> Self {
        self.plan.inputs[0].settings.push((key.into(), value.to_string()));
        self
    }

    /// Runs `M` on each record.
    pub fn map<M: Mapper<In = P> + Listed<mappers>>(self) -> Job<'a, M::Out, Mapped> {
        self.apply_step(|plan| plan.inputs[0].mapper = get_stage_name::<mappers, M>())
    }
}

// `Unreduced` bounds each method, as the compiler would not show its message for a bound here.
impl<'a, P: Pair, S> Job<'a, P, S> {
    /// Adds another input, with its own format and mapper, like Hadoop's `MultipleInputs`. For one
    /// key, its values come after this job's. All other settings of `other` apply to the whole job.
    pub fn and(self, other: Job<'a, P, impl Unreduced>) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
    {
        self.apply_step(|plan| plan.merge(other.plan))
    }

    /// Pre-aggregates the mapper's output with `C`. If `C` is a [`Sum`](crate::Sum), or the job has
    /// no reducer, each key is left with one value, its total.
    pub fn combine<C>(self) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
        C: Combiner<Value = P::Value> + Listed<combiners>,
    {
        self.apply_step(|plan| plan.combiner.set(get_stage_name::<combiners, C>()))
    }

    /// Pre-aggregates the mapper's output with a reducer, which may run any number of times and
    /// must emit only the key that it was given.
    pub fn combine_with_reducer<R>(self) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
        R: Reducer<In = P, Out = P> + Listed<reducers>,
    {
        self.apply_step(|plan| plan.combiner.set(get_stage_name::<reducers, R>()))
    }

    /// Partitions keys with `T` and not by their hash.
    pub fn partition<T>(self) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
        T: Partitioner<Key = P::Key> + Listed<partitioners>,
    {
        self.apply_step(|plan| plan.partitioner.set(get_stage_name::<partitioners, T>()))
    }

    /// Partitions records with `T` and not by their keys' hash.
    pub fn partition_records<T>(self) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
        T: RecordPartitioner<In = P> + Listed<record_partitioners>,
    {
        self.apply_step(|plan| plan.partitioner.set(get_stage_name::<record_partitioners, T>()))
    }

    /// Partitions keys by ranges, so that the concatenated part files are sorted. To find the
    /// ranges, the mapper first runs on a sample of the input; that run's output and counters are
    /// dropped.
    pub fn total_order(self) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
    {
        self.apply_step(|plan| plan.flags |= abi::TOTAL_ORDER)
    }

    /// Secondary sort: partitions and groups keys, which are tuples or structs, by their first
    /// `field_count` fields. The other fields order each group's values.
    pub fn group_by_first(self, field_count: u32) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
    {
        self.apply_step(|plan| plan.group_fields.set(field_count))
    }

    /// Sorts keys with `C`. Keys that it finds equal are one group, in their type's own order.
    ///
    /// If the default hash sends a group to two reducers, the job runs again with
    /// [`Job::total_order`]. If a [`Partitioner`] does, the job fails and names two of the keys.
    pub fn sort_by<C>(self) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
        C: Comparator<Key = P::Key> + Listed<comparators>,
    {
        self.apply_step(|plan| plan.sort_comparator.set(get_stage_name::<comparators, C>()))
    }

    /// Makes one group of the keys that `C` finds equal. The sort order must make them adjacent,
    /// or the job fails and names two of them. They reach one reducer as with [`Job::sort_by`].
    pub fn group_by<C>(self) -> Job<'a, P, Mapped>
    where
        S: Unreduced,
        C: Comparator<Key = P::Key> + Listed<comparators>,
    {
        self.apply_step(|plan| plan.group_comparator.set(get_stage_name::<comparators, C>()))
    }

    /// Runs `R` on each group.
    pub fn reduce<R: Reducer<In = P> + Listed<reducers>>(self) -> Job<'a, R::Out, Reduced>
    where
        S: Unreduced,
    {
        self.apply_step(|plan| plan.reducer = Some(get_stage_name::<reducers, R>()))
    }

    /// Uses `C` as both combiner and reducer, which leaves one record for each key.
    pub fn aggregate<C>(self) -> Job<'a, P, Reduced>
    where
        S: Unreduced,
        C: Combiner<Value = P::Value> + Listed<combiners>,
    {
        self.combine::<C>().apply_step(|plan| plan.reducer = Some(get_stage_name::<combiners, C>()))
    }
}

impl<'a, P: Pair, S> Job<'a, P, S> {
    /// Sets a configuration key for this job, overriding the user's setting.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.plan.settings.push((key.into(), value.to_string()));
        self
    }

    /// Names the job. The default is the tool's name.
    pub fn name(self, name: &str) -> Self {
        self.set("mapreduce.job.name", name)
    }

    /// Sets the number of reducers. With 0, the mapper's output is written as it comes.
    pub fn reducers(self, reducer_count: usize) -> Self {
        self.set("mapreduce.job.reduces", reducer_count)
    }

    /// Omits the files that would hold no record, like Hadoop's `LazyOutputFormat`.
    pub fn lazy_output(self) -> Self {
        self.apply_step(|plan| plan.flags |= abi::LAZY_OUTPUT)
    }

    /// Runs the job into the new directory `output`: as text, unless the configuration names
    /// another format.
    pub fn write(self, output: impl AsRef<OsStr>) -> Result<Finished> {
        self.plan.submit(self.driver, output.as_ref())
    }

    /// Runs the job into SequenceFiles, which [`Driver::read_sequences`] reads with the same types.
    pub fn write_sequences(self, output: impl AsRef<OsStr>) -> Result<Finished> {
        self.set(class::OUTPUT_KEY, class::SEQUENCE_OUTPUT).write(output)
    }

    /// Runs the job into files of the format `F`.
    pub fn write_with<F>(mut self, output: impl AsRef<OsStr>) -> Result<Finished>
    where
        F: OutputFormat<In = P> + Listed<output_formats>,
    {
        self.plan.output_format = Some((get_stage_name::<output_formats, F>(), F::EXTENSION));
        self.write(output)
    }

    /// Runs the job into a temporary directory, and starts the next job on its output.
    ///
    /// ```standalone_crate
    /// # use mrhost_plugin_api::prelude::*;
    /// #[derive(Default)]
    /// struct ByCount;
    ///
    /// impl StatelessMapper for ByCount {
    ///     type In = (Text, u64);
    ///     type Out = (Desc<u64>, Text);
    ///
    ///     fn map(&self, word: &str, count: u64, out: &mut Emitter<Self::Out>) -> Result {
    ///         out.emit(Desc(count), word)
    ///     }
    /// }
    ///
    /// /// Adds up some counts, then ranks the totals.
    /// fn rank(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    ///     let (inputs, output) = inputs_and_output(args)?;
    ///     driver.check_output(output)?;
    ///     let totals = driver.read_sequences(inputs).aggregate::<Sum>().then()?;
    ///     totals.map::<ByCount>().write(output)
    /// }
    /// # export! { tools: ["rank" "<in>... <out>" => rank], mappers: [ByCount] }
    /// ```
    pub fn then(self) -> Result<Job<'a, P>> {
        self.then_with_counters().map(|(next, _)| next)
    }

    /// [`Job::then`], which also returns the counters of the job that ran.
    pub fn then_with_counters(mut self) -> Result<(Job<'a, P>, Finished)> {
        let (driver, intermediate_directory) = (self.driver, self.driver.temporary_path()?);
        self.plan.flags |= abi::INTERMEDIATE;
        let finished = self.write(&intermediate_directory)?;
        let mut next = driver.read_sequences(&intermediate_directory);
        next.plan.temporary_inputs.push(intermediate_directory);
        Ok((next, finished))
    }

    fn apply_step<Q, Next>(mut self, update: impl FnOnce(&mut Plan)) -> Job<'a, Q, Next> {
        update(&mut self.plan);
        Job { driver: self.driver, plan: self.plan, types: PhantomData }
    }
}
