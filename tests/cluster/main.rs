//! Tests on a real cluster. `tests/run` runs them, as does this:
//!
//!     tests/cluster/with-cluster cargo test --workspace --test cluster -- --test-threads=3
//!
//! More threads would fill the cluster with ApplicationMasters that wait for each other.

#![cfg(target_os = "linux")]

#[allow(dead_code)]
#[path = "../end_to_end/artifacts.rs"]
mod artifacts;
mod bad_input;
mod case;
mod doc_examples;
mod examples;
mod faults;
mod grouping;
mod hdfs;
mod linked;
#[allow(dead_code)]
#[path = "../end_to_end/markdown.rs"]
mod markdown;
mod partitions;
mod privacy;
mod samples;
mod tables;
mod yarn;
