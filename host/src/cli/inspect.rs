//! `mrhost inspect`.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use mrhost_common::config::Configuration;
use mrhost_formats::describe_files;
use mrhost_storage::StdinSpool;

use super::inputs::list_inputs;
use super::library::{is_library_path, locate_library};
use super::stdout::write_to_stdout;
use super::{data_description, generic_options};
use crate::loader::Library;

#[derive(Args)]
pub(super) struct Inspect {
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    /// A dynamic library, or the directory of a Cargo package that builds one. Or else data: paths,
    /// globs or - for stdin, and generic options such as -Dmrhost.input.encoding=gbk
    #[arg(
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "PATH"
    )]
    arguments: Vec<OsString>,
}

impl Inspect {
    pub fn run(&self) -> Result<()> {
        // A library is always local, so the site's configuration cannot affect it.
        let text = match &self.arguments[..] {
            [path] if is_library_path(path.as_ref()) => self.describe_library(path.as_ref())?,
            arguments => match generic_options::parse(arguments.into())? {
                (_, paths) if paths.len() == 1 && is_library_path(paths[0].as_ref()) => {
                    self.describe_library(paths[0].as_ref())?
                }
                (config, paths) => self.describe_data(&config, &paths)?,
            },
        };
        write_to_stdout(|stdout| Ok(stdout.write_all(text.as_bytes())?))
    }

    fn describe_library(&self, path: &Path) -> Result<String> {
        let description = Library::load(&locate_library(path)?)?.describe();
        Ok(match self.json {
            true => serde_json::to_string_pretty(&description)? + "\n",
            false => description.to_string(),
        })
    }

    fn describe_data(&self, config: &Configuration, paths: &[OsString]) -> Result<String> {
        ensure!(!paths.is_empty(), "name a library, a file or a directory to inspect");
        let mut stdin = StdinSpool::default();
        let files = list_inputs(config, paths, &mut stdin)?;
        let description = describe_files(config, &files)?;
        Ok(match self.json {
            true => format!("{:#}\n", data_description::to_json(&description, files.len())),
            false => data_description::format_text(&description, files.len()),
        })
    }
}
