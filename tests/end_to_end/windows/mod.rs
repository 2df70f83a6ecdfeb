//! Behaviour that is specific to Windows.

mod libraries;
mod outputs;
mod paths;
