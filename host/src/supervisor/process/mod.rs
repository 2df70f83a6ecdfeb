//! Starts a worker process that cannot outlive its supervisor.

#![allow(unsafe_code)]

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::{StopRequest, Worker, start_worker};
#[cfg(windows)]
pub use windows::{StopRequest, Worker, start_worker};

/// The result of waiting for the worker.
pub enum Event {
    /// The worker has exited with this code.
    Exited(i32),
    /// The worker has crashed with this cause, such as `SIGSEGV (invalid memory access)`.
    Crashed(String),
    /// The user or the system has requested termination.
    Stop(StopRequest),
    /// About a second has passed.
    Tick,
}
