//! Tests of the built `mrhost` executable and job libraries, through the command line.

#[cfg(target_os = "linux")]
mod abi;
mod artifacts;
mod bad_input;
mod bad_rows;
mod cat;
mod check;
mod compile_fail;
#[cfg(target_os = "linux")]
mod doc_examples;
mod driver;
mod examples;
mod inspect;
#[cfg(target_os = "linux")]
mod markdown;
mod named_outputs;
#[cfg(target_os = "linux")]
mod new_package;
mod overwrite;
mod partitions;
#[cfg(any(target_os = "linux", windows))]
mod reliability;
mod reports;
mod sandbox;
mod secrets;
mod stdin;
mod table_output;
mod tasks;
mod tools;
#[cfg(windows)]
mod windows;
