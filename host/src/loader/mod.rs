//! Loads job libraries, and adapts their tools and stages to the host's traits.

mod batch_validator;
#[cfg(feature = "cli")]
mod description;
mod environment;
mod failure;
mod ffi;
mod file_call;
mod library;
mod loaded_file;
mod output_format;
mod spec;
mod stage;
mod target;
mod unloadable;

#[cfg(feature = "cli")]
pub(crate) use self::target::has_executable_header;
pub use environment::{Environment, ToolHost};
pub use file_call::FileCall;
pub use library::{Library, Linked, Tool, ToolClosure, to_exit_code};
pub use output_format::PluginOutput;
pub use spec::{InputSpec, JobSpec, StageName};
pub use stage::PluginStage;
pub use target::Target;
