//! What the host and a job library share: the C tables, batches, and the encoding of records.
//!
//! Job authors use `mrhost-plugin-api`, which exports what they need from here. All else may change
//! in any release.

pub mod batch;
pub mod data;
pub mod digits;
pub mod scan;
mod tables;

pub use tables::*;

/// The group of the counters that the engine itself keeps.
pub const FRAMEWORK_COUNTER_GROUP: &str = "Map-Reduce Framework";
