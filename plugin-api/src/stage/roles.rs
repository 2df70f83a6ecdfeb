//! The traits that a job's logic implements.
//!
//! An error or a panic in any callback fails the job, which then leaves no output.

use std::cmp::Ordering;
use std::io::BufRead;

use crate::data::{Data, Key, Owned, Pair, Value};
use crate::{Create, Emitter, Result, Values};

/// Turns each input record into any number of records.
///
/// As in Hadoop, each map task has one instance, one `setup` and one `cleanup`. A mapper that needs
/// none of that should be a [`StatelessMapper`].
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// /// Emits the length of the task's longest line.
/// #[derive(Default)]
/// struct Longest(u64);
///
/// impl Mapper for Longest {
///     type In = ((), Bytes);
///     type Out = ((), u64);
///
///     fn map(&mut self, _: (), line: &[u8], _: &mut Emitter<Self::Out>) -> Result {
///         self.0 = self.0.max(line.len() as u64);
///         Ok(())
///     }
///
///     fn cleanup(&mut self, out: &mut Emitter<Self::Out>) -> Result {
///         out.emit((), self.0)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `Mapper` or a `StatelessMapper`")]
pub trait Mapper: Create {
    /// The input record type, such as `(u64, Text)` for lines and their offsets. A key of `()`
    /// ignores the input's key, whatever its type.
    type In: Pair;
    /// The output record type.
    type Out: Pair;

    #[doc(hidden)]
    const STATELESS: bool = false;

    /// Runs before the task's first record.
    fn setup(&mut self, _out: &mut Emitter<Self::Out>) -> Result {
        Ok(())
    }

    /// Runs for each record, in input order.
    fn map(
        &mut self,
        key: Key<Self::In>,
        value: Value<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result;

    /// Runs after the task's last record, unless the task has failed.
    fn cleanup(&mut self, _out: &mut Emitter<Self::Out>) -> Result {
        Ok(())
    }
}

/// A [`Mapper`] that keeps no state between records, so that all cores can share even one split.
///
/// The [crate's front page](crate) has an example.
pub trait StatelessMapper: Create {
    /// See [`Mapper::In`].
    type In: Pair;
    /// The output record type.
    type Out: Pair;

    /// Runs for each record.
    fn map(
        &self,
        key: Key<Self::In>,
        value: Value<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result;
}

#[diagnostic::do_not_recommend]
impl<M: StatelessMapper> Mapper for M {
    type In = M::In;
    type Out = M::Out;
    const STATELESS: bool = true;

    #[inline(always)]
    fn map(&mut self, key: Key<M::In>, value: Value<M::In>, out: &mut Emitter<M::Out>) -> Result {
        StatelessMapper::map(self, key, value, out)
    }
}

/// Turns each key and its values into any number of records.
///
/// As in Hadoop, each reduce task has one instance, one `setup` and one `cleanup`. A reducer that
/// needs none of that should be a [`StatelessReducer`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `Reducer` or a `StatelessReducer`")]
pub trait Reducer: Create {
    /// The input record type, which the mapper emits.
    type In: Pair;
    /// The output record type.
    type Out: Pair;

    #[doc(hidden)]
    const STATELESS: bool = false;

    /// Runs before the task's first group.
    fn setup(&mut self, _out: &mut Emitter<Self::Out>) -> Result {
        Ok(())
    }

    /// Runs for each group, in key order. `key` is the group's first key.
    fn reduce(
        &mut self,
        key: Key<Self::In>,
        values: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result;

    /// Runs after the task's last group, unless the task has failed.
    fn cleanup(&mut self, _out: &mut Emitter<Self::Out>) -> Result {
        Ok(())
    }
}

/// A [`Reducer`] that keeps no state between groups, so that all cores can share even one
/// partition.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// #[derive(Default)]
/// struct Mean;
///
/// impl StatelessReducer for Mean {
///     type In = (Text, f64);
///     type Out = (Text, f64);
///
///     fn reduce(
///         &self,
///         name: &str,
///         scores: Values<Self::In>,
///         out: &mut Emitter<Self::Out>,
///     ) -> Result {
///         let (mut total, mut count) = (0.0, 0.0);
///         for score in scores {
///             total += score;
///             count += 1.0;
///         }
///         out.emit(name, total / count)
///     }
/// }
/// ```
pub trait StatelessReducer: Create {
    /// The input record type, which the mapper emits.
    type In: Pair;
    /// The output record type.
    type Out: Pair;

    /// Runs for each group. `key` is the group's first key.
    fn reduce(
        &self,
        key: Key<Self::In>,
        values: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result;
}

#[diagnostic::do_not_recommend]
impl<R: StatelessReducer> Reducer for R {
    type In = R::In;
    type Out = R::Out;
    const STATELESS: bool = true;

    #[inline(always)]
    fn reduce(
        &mut self,
        key: Key<R::In>,
        values: Values<R::In>,
        out: &mut Emitter<R::Out>,
    ) -> Result {
        StatelessReducer::reduce(self, key, values, out)
    }
}

/// Merges two values of one key, to pre-aggregate the mapper's output.
///
/// It may run any number of times, on adjacent values in input order, so it must be
/// associative. A growing total is decoded once for many values, never for each.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// /// Keeps the lowest and the highest. The mapper emits each number as both.
/// #[derive(Default)]
/// struct Widen;
///
/// impl Combiner for Widen {
///     type Value = (i64, i64);
///
///     fn combine(&self, range: &mut (i64, i64), (low, high): (i64, i64)) -> Result {
///         *range = (range.0.min(low), range.1.max(high));
///         Ok(())
///     }
/// }
/// ```
pub trait Combiner: Create {
    /// The values' type.
    type Value: Owned;

    /// Adds `next` to `total`.
    fn combine(&self, total: &mut Self::Value, next: Self::Value) -> Result;
}

/// Chooses each key's reducer. With one reducer it is never called.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// #[derive(Default)]
/// struct ByMonth;
///
/// impl Partitioner for ByMonth {
///     /// A month and a day.
///     type Key = (u8, u8);
///
///     fn partition(&self, (month, _): (u8, u8), reducer_count: usize) -> Result<usize> {
///         Ok(usize::from(month) % reducer_count)
///     }
/// }
/// ```
pub trait Partitioner: Create {
    /// The keys' type.
    type Key: Data;

    /// A partition index below `reducer_count`. It may be called once for many records with the
    /// same key.
    fn partition(&self, key: <Self::Key as Data>::At<'_>, reducer_count: usize) -> Result<usize>;
}

/// A [`Partitioner`] that also reads the value. It is called for every record, which is slower.
pub trait RecordPartitioner: Create {
    /// The input record type, which the mapper emits.
    type In: Pair;

    /// A partition index below `reducer_count`.
    fn partition(
        &self,
        key: Key<Self::In>,
        value: Value<Self::In>,
        reducer_count: usize,
    ) -> Result<usize>;
}

/// An order for keys. A key type that has the right order already, such as a tuple with a
/// [`Desc`](crate::Desc) field, is much faster.
pub trait Comparator: Create {
    /// The keys' type.
    type Key: Data;

    /// The order of `a` relative to `b`.
    fn compare(&self, a: <Self::Key as Data>::At<'_>, b: <Self::Key as Data>::At<'_>) -> Ordering;
}

/// Reads a file format of your own. Each file is one map task.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// # use std::io::BufRead;
/// /// Reads lines `key=value`.
/// #[derive(Default)]
/// struct Properties;
///
/// impl InputFormat for Properties {
///     type Out = (Text, Text);
///     const IS_TEXT: bool = true;
///
///     fn read(&mut self, file: &mut impl BufRead, out: &mut Emitter<Self::Out>) -> Result {
///         for line in file.lines() {
///             let line = line?;
///             let (key, value) = line.split_once('=').context("a line has no `=`")?;
///             out.emit(key, value)?;
///         }
///         Ok(())
///     }
/// }
/// ```
pub trait InputFormat: Create {
    /// The file's records.
    type Out: Pair;

    /// Whether the files are text. If so, `read` gets checked UTF-8 with no byte-order mark,
    /// decoded from UTF-16 or `mrhost.input.encoding` as lines are. If not, it gets the bytes as
    /// they are.
    const IS_TEXT: bool;

    /// Emits the records of `file`, which is already decompressed.
    fn read(&mut self, file: &mut impl BufRead, out: &mut Emitter<Self::Out>) -> Result;
}

/// Writes a file format of your own. Each file has one instance, whose callbacks append to `file`.
/// The host compresses, writes and commits the bytes.
pub trait OutputFormat: Create + Send {
    /// The job's output.
    type In: Pair;

    /// Whether the files are text. If so, each callback appends UTF-8, which the host converts to
    /// `mrhost.output.encoding`. If not, the bytes are written as they are.
    const IS_TEXT: bool;

    /// The suffix of each file's name, such as `.json`.
    const EXTENSION: &str = "";

    /// Runs before the first record.
    fn begin(&mut self, _file: &mut Vec<u8>) -> Result {
        Ok(())
    }

    /// Runs for each record, in order.
    fn write(&mut self, key: Key<Self::In>, value: Value<Self::In>, file: &mut Vec<u8>) -> Result;

    /// Runs after the last record.
    fn end(&mut self, _file: &mut Vec<u8>) -> Result {
        Ok(())
    }
}
