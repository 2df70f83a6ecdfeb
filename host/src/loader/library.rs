//! A loaded library and its tools.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::worker_state::{EntryKind, StateEntry};
use mrhost_plugin_api::{Driver, Exported, abi};

use super::ffi::{self, Call, Tables};
use super::loaded_file::LoadedFile;
use super::stage::{get_role_name, validate_table};
use super::{Environment, PluginStage, StageName, ToolHost, unloadable};

/// A job library whose tables have been validated.
pub struct Library {
    /// The minor version of the ABI that the library was built with.
    pub(super) minor: u32,
    tools: Vec<Tool>,
    pub(super) stages: Vec<abi::Stage>,
    file: Option<LoadedFile>,
}

/// One of a library's programs.
pub struct Tool {
    name: String,
    usage: String,
    body: ToolBody,
}

enum ToolBody {
    Table(abi::Tool),
    Closure(Box<ToolClosure>),
}

/// A tool in the host's own program.
pub type ToolClosure = dyn Fn(&Driver) -> Result<()> + Send + Sync;

/// The function `mrhost_library` that `export!` defines.
pub type Linked = fn() -> &'static Exported;

impl Library {
    /// Loads a dynamic library, which runs its initialisers. It stays loaded until the process
    /// ends.
    pub fn load(path: &Path) -> Result<Self> {
        let load = || -> Result<Self> {
            let file = Some(LoadedFile::open(path)?);
            unloadable::reject_unloadable(path)?;
            Ok(Self { file, ..Self::new(ffi::load(path)?)? })
        };
        load().with_context(|| format!("cannot load {}", quote_path(path)))
    }

    /// The file that the library was loaded from, even if another file has since replaced it.
    pub fn file(&self) -> Option<&File> {
        self.file.as_ref().map(LoadedFile::file)
    }

    /// The path that the library was loaded from.
    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| file.path.as_path())
    }

    /// Fails if the file was modified after loading, which makes the results unreliable.
    pub fn check_unchanged(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), LoadedFile::check_unchanged)
    }

    /// Initializes a library that is statically linked into this program.
    pub fn from_linked(library: Linked) -> Result<Self> {
        Self::new(ffi::link(library())?)
    }

    /// [`Library::from_linked`], with `closure` as its only tool.
    pub fn from_linked_with_tool(
        library: Linked,
        name: &str,
        closure: Box<ToolClosure>,
    ) -> Result<Self> {
        let tool =
            Tool { name: name.into(), usage: String::new(), body: ToolBody::Closure(closure) };
        Ok(Self { tools: vec![tool], ..Self::from_linked(library)? })
    }

    fn new(Tables { minor, tools, stages }: Tables) -> Result<Self> {
        let tools = tools.into_iter().map(|tool| {
            let (name, usage) = (tool.name.to_text(), tool.usage.to_text());
            ensure!(!name.is_empty(), "one of its tools has no name");
            Ok(Tool { name, usage, body: ToolBody::Table(tool) })
        });
        let library = Self { minor, tools: tools.collect::<Result<_>>()?, stages, file: None };
        library.stages.iter().try_for_each(validate_table)?;
        // A duplicate name would silently resolve to its first occurrence.
        let tools = library.tools.iter().map(|tool| (None, tool.name.as_str().into()));
        let stages = library.stages.iter().map(|stage| (Some(stage.role), stage.name));
        let mut exported_names = std::collections::HashSet::new();
        for (role, name) in tools.chain(stages) {
            ensure!(
                exported_names.insert((role, name.get())),
                "it exports {:?} twice",
                name.to_text()
            );
        }
        Ok(library)
    }

    /// The tools, in export order.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// Finds the stage `name`, which must have one of `roles`, and binds it to the first of
    /// `roles`.
    pub fn find_stage(
        &self,
        name: &StageName,
        roles: &[abi::Role],
        environment: &Arc<Environment>,
    ) -> Result<PluginStage> {
        let StageName { role, name } = name;
        let table = self
            .stages
            .iter()
            .find(|stage| stage.role == *role && stage.name.get() == name.as_bytes());
        let table = table.with_context(|| {
            format!("the library does not export the {} {name:?}", get_role_name(*role))
        })?;
        ensure!(roles.contains(role), "the job uses the stage {name:?} in another role");
        Ok(PluginStage::new(*table, roles[0], Arc::clone(environment)))
    }
}

impl Tool {
    /// The name on the command line.
    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// Its arguments, such as `<in>... <out>`.
    pub fn usage(&self) -> String {
        self.usage.clone()
    }

    /// Runs the tool, and returns its exit code and its failure message, if any.
    pub fn run(
        &self,
        environment: &Environment,
        tool_host: &dyn ToolHost,
        arguments: &[OsString],
    ) -> (u8, Option<String>) {
        let _tool_entry = StateEntry::from_text(EntryKind::Tool, self.name());
        let mut call = Call { tool_host: Some(tool_host), ..Call::new(environment) };
        let code = match &self.body {
            ToolBody::Table(table) => ffi::run_tool(table, &mut call, arguments),
            ToolBody::Closure(closure) => ffi::run_closure(closure, &mut call),
        };
        (to_exit_code(code), call.failure.map(|(message, _)| message))
    }
}

/// Converts `code` to this program's exit code. Truncating it to a byte would turn 256 into
/// success.
pub fn to_exit_code(code: i32) -> u8 {
    u8::try_from(code).unwrap_or(u8::MAX)
}
