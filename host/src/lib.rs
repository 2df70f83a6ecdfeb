//! Runs MapReduce jobs from dynamic libraries.
//!
//! A job's author needs only [`run`], to run a tool from an IDE, and [`Harness`], to test stages on
//! records in memory.
//!
//! # Cargo features
//!
//! All are enabled by default. [`run`] and [`Harness`] run local jobs without any of them.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `all-codecs` | The bzip2 and Zstandard codecs |
//! | `archives` | Unpacking of the side files that `-archives` names |
//! | `cli` | The `mrhost` program: its subcommands and its supervisor process |
//! | `hdfs` | The back end for `hdfs:` and `viewfs:` paths |
//! | `parquet` | Parquet input and output |
//! | `reports` | Report files, progress, and the time, memory and skew in a job's summary |
//! | `yarn` | The YARN runner |

// Shared modules contain items that only one feature uses. A build with all features checks them.
#![cfg_attr(not(all(feature = "cli", feature = "reports", feature = "yarn")), allow(dead_code))]

// The hidden modules are public for the program and the tests, and may change in any release.
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod driver;
mod harness;
#[doc(hidden)]
pub mod loader;
mod report;
mod runner;
#[cfg(feature = "cli")]
mod supervisor;

#[doc(inline)]
pub use cli::run;
pub use harness::{Harness, JobOutput, Record};
