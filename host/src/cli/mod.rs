//! The command line. Without the feature `cli`, only [`run()`] and its options are compiled.

pub mod generic_options;
mod run;
mod typography;

#[cfg(feature = "cli")]
mod cat;
#[cfg(feature = "cli")]
mod data_description;
#[cfg(feature = "cli")]
mod inputs;
#[cfg(feature = "cli")]
mod inspect;
#[cfg(feature = "cli")]
mod library;
#[cfg(feature = "cli")]
mod new;
#[cfg(feature = "cli")]
mod program;
#[cfg(feature = "cli")]
mod row_struct;
#[cfg(feature = "cli")]
mod stdout;
#[cfg(feature = "cli")]
mod vendor;

#[cfg(feature = "cli")]
pub use self::program::main;
pub use self::run::run;
