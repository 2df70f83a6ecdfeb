//! The `mrhost` program: its subcommands and their dispatch.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use log::LevelFilter;
use mrhost_common::config::Configuration;
use mrhost_common::diagnostics;

use super::run::{RunFlags, reject_rewritten_flag};
use super::stdout::write_to_stdout;
use super::{cat, generic_options, inspect, library, new, vendor};
use crate::loader::Library;
use crate::supervisor;

/// Runs MapReduce jobs from dynamic libraries, with Hadoop's options and results.
#[derive(Parser)]
#[command(
    name = "mrhost",
    version,
    after_help = "\
Examples:
  mrhost run libwordcount.so wordcount in out
  mrhost cat out
  mrhost inspect sales.parquet
  mrhost new myjob
  mrhost help run"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Show only warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Show debug messages too, a job's own included
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Runs a tool of a job library
    Run(RunArguments),
    /// Prints files or output directories as text, whatever their format, codec or encoding
    Cat(cat::Cat),
    /// Creates a job library with a word count to start from
    New(new::New),
    /// Updates a package's copy of the SDK, and lets its tests run after a clone
    Vendor(vendor::Vendor),
    /// Shows a data file's columns and a struct for them, or a library's tools and stages
    Inspect(inspect::Inspect),
    /// Prints a shell's script for completing these commands
    Completions { shell: Shell },
    /// Runs one task in a YARN container
    #[cfg(feature = "yarn")]
    #[command(hide = true)]
    Task,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  mrhost run libwordcount.so                      (lists the library's tools)
  mrhost run libwordcount.so wordcount in out
  mrhost run libwordcount.so wordcount -Dmapreduce.job.reduces=2 'logs/*.gz' out
  mrhost run --overwrite --report job.html path/to/package wordcount in out

Generic options, which are accepted anywhere after the tool's name and before `--`:
  -D <key=value>  -conf <file>  -fs <uri>  -jt <local|host:port>
  -files <list>  -archives <list>  -libjars <list>")]
struct RunArguments {
    #[command(flatten)]
    flags: RunFlags,
    /// Run without a supervisor process, for debuggers; a crash is then not reported
    #[arg(long)]
    single_process: bool,
    /// A dynamic library, or the directory of a Cargo package that builds one
    library: PathBuf,
    /// The tool's name, then generic options and the tool's own arguments
    #[arg(trailing_var_arg = true, value_name = "TOOL")]
    command: Vec<OsString>,
}

/// The entry point of the `mrhost` program.
pub fn main() -> ExitCode {
    let Arguments { command, quiet, verbose } =
        Arguments::parse_from(move_flags_before_paths(env::args_os().collect()));
    diagnostics::init_logging(match (quiet, verbose) {
        (true, _) => LevelFilter::Warn,
        (_, true) => LevelFilter::Debug,
        _ => LevelFilter::Info,
    });
    let result = match command {
        Command::Run(arguments) => arguments.run(),
        // The supervisor deletes a copy of stdin after Ctrl-C.
        Command::Cat(cat) => run_supervised(|| cat.run()),
        Command::New(new) => new.run().map(|()| 0),
        Command::Vendor(vendor) => vendor.run().map(|()| 0),
        // Loading a library runs its code, which may crash.
        Command::Inspect(inspect) => run_supervised(|| inspect.run()),
        Command::Completions { shell } => print_completions(shell).map(|()| 0),
        #[cfg(feature = "yarn")]
        Command::Task => run_supervised(crate::runner::yarn::task::run_task),
    };
    result.inspect_err(diagnostics::print_error).unwrap_or(1).into()
}

/// Lets the flags of `cat` and `inspect` follow a path or a generic option, after which clap takes
/// every argument for a path.
fn move_flags_before_paths(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_name = |index: &usize| !arguments[*index].as_encoded_bytes().starts_with(b"-");
    let name_index = (1..arguments.len()).find(is_name);
    let name_index =
        name_index.filter(|&index| arguments[index] == "cat" || arguments[index] == "inspect");
    let Some(name_index) = name_index else { return arguments };
    let mut parser = Arguments::command();
    parser.build();
    let subcommand = parser.find_subcommand(&arguments[name_index]).expect("it is declared");
    let (mut rest, mut paths) = (arguments.split_off(name_index + 1).into_iter(), Vec::new());
    while let Some(argument) = rest.next() {
        let text = argument.to_string_lossy().into_owned();
        let name = text.split('=').next().unwrap_or_default();
        let flag = subcommand.get_arguments().find(|flag| {
            flag.get_long().is_some_and(|long| name == format!("--{long}"))
                || flag.get_short().is_some_and(|short| name == format!("-{short}"))
        });
        match flag {
            Some(flag) => {
                let value_count = usize::from(flag.get_action().takes_values() && name == text);
                arguments.extend([argument].into_iter().chain(rest.by_ref().take(value_count)));
            }
            None if text == "--" => paths.extend([argument].into_iter().chain(&mut rest)),
            None => paths.push(argument),
        }
    }
    arguments.append(&mut paths);
    arguments
}

impl RunArguments {
    /// This builds a parser, which only error paths need.
    fn is_flag(name: &str) -> bool {
        Self::augment_args(Arguments::command()).get_arguments().any(|flag| {
            flag.get_long() == Some(name)
                || flag.get_short().is_some_and(|short| name.chars().eq([short]))
        })
    }

    fn run(&self) -> Result<u8> {
        reject_rewritten_flag(self.library.as_ref(), Self::is_flag)?;
        let load_library = || Library::load(&library::locate_library(&self.library)?);
        let run_tool = || self.flags.run_tool(&self.command, Self::is_flag, load_library);
        // Cleanup may need a name service, or Kerberos, that only the generic options configure.
        let load_config =
            || Ok(generic_options::parse(self.command.iter().skip(1).cloned().collect())?.0);
        self.flags.run_with_reports(&self.command, || match self.single_process {
            true => run_tool(),
            false => supervisor::supervise(load_config, run_tool),
        })
    }
}

/// Runs `work`, which must not create remote temporary directories, in a worker process.
fn run_supervised(work: impl FnOnce() -> Result<()>) -> Result<u8> {
    supervisor::supervise(|| Ok(Configuration::default()), || work().map(|()| 0))
}

fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "mrhost", &mut script);
    write_to_stdout(|stdout| Ok(stdout.write_all(&script)?))
}
