//! Write mrhost jobs in safe Rust.
//!
//! A job library is a `cdylib` with three kinds of things in it:
//!
//! - *Stages* hold the logic: a [`Mapper`], a [`Reducer`], a [`Combiner`] and so on. Their keys and
//!   values are [`Data`].
//! - A *tool* is a function that users run by name. It builds a [`Job`] from stages and runs it.
//! - One [`export!`] lists both.
//!
//! ```standalone_crate
//! use mrhost_plugin_api::prelude::*;
//!
//! #[derive(Default)]
//! struct Tokenize;
//!
//! impl StatelessMapper for Tokenize {
//!     type In = ((), Text);
//!     type Out = (Text, u64);
//!
//!     fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
//!         words(line).try_for_each(|word| out.emit(word, 1))
//!     }
//! }
//!
//! fn word_count(driver: &Driver, args: &[OsString]) -> Result<Finished> {
//!     let (inputs, output) = inputs_and_output(args)?;
//!     driver.read_lines(inputs).map::<Tokenize>().aggregate::<Sum>().write(output)
//! }
//!
//! export! {
//!     tools: ["wordcount" "<in>... <out>" => word_count],
//!     mappers: [Tokenize],
//! }
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! | --- | --- |
//! | Read files, and add steps to a job | [`Driver`], [`Job`] |
//! | Turn a record into others | [`StatelessMapper`], and [`Mapper`] to keep state |
//! | Work on each key's values | [`StatelessReducer`], [`Values`], and [`Reducer`] to keep state |
//! | Aggregate values before the shuffle | [`Combiner`], [`Sum`] |
//! | Use a struct as a key or a value | [`Data`](trait@Data) |
//! | Read and write CSV, JSON Lines and Parquet | [`Driver::read_table`], [`Job::write_csv`] |
//! | Compute with dates and money | [`Date`], [`Timestamp`], [`Decimal`] |
//! | Read a `-D` option or a side file | [`Create`], [`Config`], [`Task::shared`] |
//! | Partition, sort or group keys your own way | [`Partitioner`], [`Job::group_by_first`], [`Desc`], [`Comparator`] |
//! | Write more than one output | [`Emitter::emit_to`] |
//! | Chain jobs | [`Job::then`] |
//! | Read or write a format of your own | [`InputFormat`], [`OutputFormat`] |
//! | Test a job | `Harness`, in the `mrhost` crate |
//!
//! An error or a panic in any callback fails the job, which then leaves no output.
//! `println!` and the [`log`] macros reach the user from tools and stages alike.

// Each module uses only those before it in this order: host, config, stage, driver, runtime, job.
mod config;
mod driver;
mod host;
mod job;
mod runtime;
mod sealed;
mod stage;

pub use anyhow::{Context, Error, anyhow, bail, ensure};
#[doc(inline)]
pub use data::{Blob, Bytes, Data, Date, Decimal, Desc, Text, Timestamp, as_str};
pub use log;
#[doc(inline)]
pub use mrhost_abi::digits::parse_integer;
// The hidden items are for the host and the macros, and may change in any release.
pub use config::Config;
pub use driver::outcome::{Outcome, inputs_and_output, usage};
pub use driver::{Driver, Entry};
pub use job::{Finished, Job, LineKey, Paths, class, step};
#[doc(hidden)]
pub use mrhost_abi as abi;
#[doc(inline)]
pub use mrhost_abi::data;
#[doc(inline)]
pub use mrhost_abi::scan::{split_once, words};
pub use mrhost_derive::Data;
#[doc(hidden)]
pub use runtime::export as __export;
pub use runtime::export::Exported;
pub use stage::counters::Counter;
pub use stage::emitter::Emitter;
pub use stage::roles::*;
pub use stage::sum::Sum;
pub use stage::task::{Create, Task};
pub use stage::text_writer::TextWriter;
pub use stage::values::{Cursor, OwnedValues, Values};

/// The C headers, by their paths under the include directory.
#[cfg(feature = "c-headers")]
#[doc(hidden)]
pub const C_HEADERS: [(&str, &str); 7] = [
    ("mrhost.h", include_str!("../include/mrhost.h")),
    ("mrhost/data.h", include_str!("../include/mrhost/data.h")),
    ("mrhost/job.h", include_str!("../include/mrhost/job.h")),
    ("mrhost/loops.h", include_str!("../include/mrhost/loops.h")),
    ("mrhost/table.h", include_str!("../include/mrhost/table.h")),
    ("mrhost/task.h", include_str!("../include/mrhost/task.h")),
    ("mrhost/text.h", include_str!("../include/mrhost/text.h")),
];

/// What tools and stages return. Any error type converts with `?`.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// All that a job usually needs, for `use mrhost_plugin_api::prelude::*`.
pub mod prelude {
    pub use std::ffi::OsString;

    pub use crate::stage::roles::*;
    pub use crate::{
        Blob, Bytes, Context, Counter, Create, Data, Date, Decimal, Desc, Driver, Emitter,
        Finished, Job, Result, Sum, Task, Text, Timestamp, Values, anyhow, as_str, bail, class,
        ensure, export, inputs_and_output, log, parse_integer, split_once, usage, words,
    };
}
