//! After any failure, the output is complete or absent, and the message names the cause.

mod child_process;
mod crashes;
#[cfg(target_os = "linux")]
mod faults;
mod kills;
#[cfg(target_os = "linux")]
mod library_file;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod partition_faults;
#[cfg(target_os = "linux")]
mod signals;
mod spilling;
mod system;
#[cfg(target_os = "linux")]
mod valgrind;
