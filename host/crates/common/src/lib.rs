//! What every layer of the host uses: the configuration, records, messages and the system.

pub mod config;
pub mod diagnostics;
pub mod executor;
pub mod record;
pub mod redaction;
pub mod regular_file;
pub mod sys;
pub mod worker_state;
