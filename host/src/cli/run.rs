//! `mrhost::run`, and the flags and steps that it shares with `mrhost run`.

use std::ffi::{OsStr, OsString};

use anyhow::Result;
use lexopt::prelude::*;
use log::LevelFilter;
use mrhost_common::config::keys::{CHECK, OVERWRITE};
use mrhost_common::diagnostics;
use mrhost_storage::StdinSpool;

use super::{generic_options, typography};
use crate::driver::{self, USAGE_EXIT_CODE};
use crate::loader::{Library, Linked, Tool};
use crate::report::{ReportFile, Reports};

/// Whether a name, without its dashes, is that of a flag that precedes the tool's name.
type FlagPredicate = fn(&str) -> bool;

const LINKED_USAGE: &str = "\
Usage: [--overwrite] [--check] [--report <FILE>]... <TOOL> [generic options] [the tool's arguments]
`mrhost help run` describes the flags and the generic options.";

#[derive(Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(super) struct RunFlags {
    /// Replace an earlier job's output, once the new output is complete
    #[cfg_attr(feature = "cli", arg(long))]
    overwrite: bool,
    /// Run the jobs on a sample in several ways, show any result that differs, and write nothing
    #[cfg_attr(feature = "cli", arg(long))]
    check: bool,
    /// Write a report on the jobs, even if they fail: FILE.json for scripts, FILE.html for browsers
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", value_parser = ReportFile::new))]
    report: Vec<ReportFile>,
}

/// Does what `mrhost run` does, in this process and with a library that is linked into it, and
/// returns the exit code.
///
/// `library` is the `mrhost_library` that `export!` defines. `arguments` are any flags such as
/// `--overwrite`, then the tool's name, generic options and the tool's own arguments.
#[must_use = "an exit code other than 0 is a failure"]
pub fn run(library: Linked, arguments: impl IntoIterator<Item: Into<OsString>>) -> u8 {
    diagnostics::init_logging(LevelFilter::Info);
    let (flags, command) = match parse_linked_arguments(lexopt::Parser::from_args(arguments)) {
        Ok(Some(parsed)) => parsed,
        Ok(None) => {
            println!("{LINKED_USAGE}");
            return 0;
        }
        Err(error) => {
            diagnostics::print(&format!("error: {error}\n{LINKED_USAGE}"));
            return USAGE_EXIT_CODE;
        }
    };
    let is_flag = |name: &str| ["overwrite", "check", "report", "help", "h"].contains(&name);
    let run_tool = || flags.run_tool(&command, is_flag, || Library::from_linked(library));
    flags.run_with_reports(&command, run_tool).inspect_err(diagnostics::print_error).unwrap_or(1)
}

/// Returns the flags and the command after them, or `None` for `--help`. This does not use clap,
/// which a job's tests would have to compile.
fn parse_linked_arguments(
    mut parser: lexopt::Parser,
) -> Result<Option<(RunFlags, Vec<OsString>)>, lexopt::Error> {
    let (mut flags, mut command) = (RunFlags::default(), Vec::new());
    while let Some(argument) = parser.next()? {
        match argument {
            Long("overwrite") => flags.overwrite = true,
            Long("check") => flags.check = true,
            Long("report") => flags.report.push(parser.value()?.parse_with(ReportFile::new)?),
            Long("help") | Short('h') => return Ok(None),
            Value(tool_name) => command.extend([tool_name].into_iter().chain(parser.raw_args()?)),
            _ => return Err(argument.unexpected()),
        }
    }
    Ok(Some((flags, command)))
}

impl RunFlags {
    /// Runs `command`: a tool's name, then generic options and the tool's own arguments.
    pub fn run_tool(
        &self,
        command: &[OsString],
        is_flag: FlagPredicate,
        load_library: impl Fn() -> Result<Library>,
    ) -> Result<u8> {
        let Some((tool_name, arguments)) = command.split_first() else {
            let tool_list = driver::format_tool_list(&load_library()?);
            diagnostics::print(&format!("Name a tool. {tool_list}"));
            return Ok(USAGE_EXIT_CODE);
        };
        // Options are validated first, because loading the library may require building it.
        let (mut config, tool_arguments) = generic_options::parse(arguments.into())?;
        let options = || command.iter().take_while(|argument| *argument != "--");
        options().try_for_each(|option| reject_rewritten_flag(option, is_flag))?;
        let flags = [(OVERWRITE, self.overwrite), (CHECK, self.check)];
        flags.iter().filter(|(_, is_set)| *is_set).for_each(|(key, _)| config.set(key, "true"));
        self.report.iter().for_each(|file| file.add_to_config(&mut config));
        let (library, tool_name) = (load_library()?, tool_name.to_string_lossy());
        let stdin = Some(StdinSpool::default());
        let exit_code =
            driver::run_tool_with_stdin(&library, &tool_name, config, &tool_arguments, stdin)?;
        // The flag may be the tool's own, so only a failure suggests that it is misplaced.
        if exit_code != 0 {
            let tool = library.tools().iter().find(|tool| tool.name() == tool_name);
            let usage = tool.map(Tool::usage).unwrap_or_default();
            let flags = options().filter_map(|option| parse_run_flag(option, is_flag));
            for flag in flags.filter(|flag| !usage.contains(flag)) {
                diagnostics::print(&format!(
                    "hint: {flag} was passed to the tool; mrhost's own flags go before the library"
                ));
            }
        }
        Ok(exit_code)
    }

    /// Calls `run`, and records its error, if any, in the report files.
    pub fn run_with_reports(
        &self,
        command: &[OsString],
        run: impl FnOnce() -> Result<u8>,
    ) -> Result<u8> {
        let Some(tool_name) = command.first() else { return run() };
        let reports = Reports::new(&tool_name.to_string_lossy(), self.report.clone())?;
        run().inspect_err(|error| reports.fail_tool(&format!("{error:#}")))
    }
}

/// Fails if `argument` is one of mrhost's flags, written with typographic characters.
pub(super) fn reject_rewritten_flag(argument: &OsStr, is_flag: FlagPredicate) -> Result<()> {
    let is_option = |name: &str| parse_run_flag(format!("--{name}").as_ref(), is_flag).is_some();
    typography::reject_rewritten_option(argument, is_option)
}

/// Returns `argument` without any `=value`, if it is one of mrhost's flags.
fn parse_run_flag(argument: &OsStr, is_flag: FlagPredicate) -> Option<&str> {
    let flag = argument.to_str()?.split('=').next()?;
    let name = flag.strip_prefix('-')?.trim_start_matches('-');
    is_flag(name).then_some(flag)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(arguments: &[&str]) -> Result<Option<(RunFlags, Vec<OsString>)>, lexopt::Error> {
        parse_linked_arguments(lexopt::Parser::from_args(arguments))
    }

    #[test]
    fn flags_end_at_the_tool_name() {
        let (flags, command) =
            parse(&["--overwrite", "sort", "--check", "--", "-x"]).unwrap().unwrap();
        assert!(flags.overwrite && !flags.check);
        assert_eq!(command, ["sort", "--check", "--", "-x"]);
        assert!(parse(&["--help"]).unwrap().is_none());
        for arguments in [&["--overwrit", "sort"][..], &["--report"], &["--report=a.txt"]] {
            assert!(parse(arguments).is_err(), "{arguments:?}");
        }
    }

    #[test]
    #[cfg(feature = "cli")]
    fn the_linked_parser_accepts_every_flag_of_the_program() {
        let command = <RunFlags as clap::Args>::augment_args(clap::Command::new("run"));
        for flag in command.get_arguments() {
            let name = format!("--{}", flag.get_long().unwrap());
            assert!(
                parse(&[&name, "absent.json"]).is_ok() && LINKED_USAGE.contains(&name),
                "{name}"
            );
        }
    }
}
