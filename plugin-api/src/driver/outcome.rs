//! Converts a tool's result to an exit code.

use std::ffi::OsString;
use std::fmt;

use crate::host::HostHandle;
use crate::sealed::Sealed;
use crate::{Error, Result, abi};

/// What a tool may return: a `u8` is its exit code, and the other types mean exit code 0. An error
/// is printed, and means exit code 1.
pub trait Outcome: Sealed {
    /// The process's exit code.
    fn exit_code(self) -> u8;
}

impl Outcome for u8 {
    fn exit_code(self) -> u8 {
        self
    }
}

impl Outcome for () {
    fn exit_code(self) -> u8 {
        0
    }
}

/// Ends a tool with its usage line and exit code 2.
pub fn usage<T>() -> Result<T> {
    Err(Error::msg(UsageError))
}

/// Reads the usual arguments `<in>... <out>`, or returns [`usage`].
pub fn inputs_and_output(arguments: &[OsString]) -> Result<(&[OsString], &OsString)> {
    match arguments {
        [inputs @ .., output] if !inputs.is_empty() => Ok((inputs, output)),
        _ => usage(),
    }
}

#[derive(Debug)]
struct UsageError;

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("wrong arguments")
    }
}

/// A job's failure, which the host has already reported.
#[derive(Debug)]
pub(crate) struct ReportedJobError(pub Error);

impl fmt::Display for ReportedJobError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for ReportedJobError {}

/// Reports a tool's error, if any, and returns the exit code.
pub(crate) fn report_outcome(host: HostHandle, outcome: Result<u8>, usage: &str) -> u8 {
    let (message, exit_code) = match outcome {
        Ok(exit_code) => return exit_code,
        Err(error)
            if error.chain().next().is_some_and(|outermost| outermost.is::<ReportedJobError>()) =>
        {
            return 1;
        }
        Err(error) if error.is::<UsageError>() => (format!("Usage: {usage}"), 2),
        Err(error) => (format!("{error:#}"), 1),
    };
    host.report_error(&message, abi::NO_RECORD);
    exit_code
}
