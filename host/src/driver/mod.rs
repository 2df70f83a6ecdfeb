//! Runs a library's tool, and serves its calls: job submissions, temporary paths and file calls.

mod dry_run;
mod session;
mod zero_reducers;

use std::ffi::OsString;

use anyhow::{Result, bail};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{CHECK, RUNNER};
use mrhost_common::diagnostics::{self, escape_line};
use mrhost_common::redaction::mask_external_text;
use mrhost_storage::StdinSpool;

use self::dry_run::DryRunHost;
use self::session::Session;
use crate::loader::{Environment, Library, Tool};
use crate::report::{Reports, hints};
use crate::runner::LOCAL_RUNNER_NAME;

/// The exit code of a tool whose arguments are invalid.
pub(crate) const USAGE_EXIT_CODE: u8 = 2;

/// Runs the tool `name` and returns its exit code. Progress and failures of its jobs go to stderr.
///
/// The input `-` is an error, since a test's stdin belongs to its runner.
pub fn run_tool(
    library: &Library,
    name: &str,
    config: Configuration,
    arguments: &[OsString],
) -> Result<u8> {
    run_tool_with_stdin(library, name, config, arguments, None)
}

/// [`run_tool`], whose jobs read the input `-` from `stdin`.
pub(crate) fn run_tool_with_stdin(
    library: &Library,
    name: &str,
    mut config: Configuration,
    arguments: &[OsString],
    stdin: Option<StdinSpool>,
) -> Result<u8> {
    let tool = find_tool(library, name)?;
    let is_dry_run = config.get_value(CHECK)?.unwrap_or(false);
    if is_dry_run {
        config.set(RUNNER, LOCAL_RUNNER_NAME);
    }
    hints::log_misspelled_keys(&config);
    let reports = Reports::from_config(name, &config)?;
    let environment = Environment::new(config)?;
    let session = Session::new(library, name, &environment.config, reports, stdin);
    let (exit_code, failure_message) = if is_dry_run {
        tool.run(&environment, &DryRunHost::new(&session)?, arguments)
    } else {
        tool.run(&environment, &session, arguments)
    };
    let (exit_code, failure_message) = match (exit_code == 0).then(|| session.commit_bad_rows()) {
        Some(Err(error)) => (1, Some(format!("{error:#}"))),
        _ => (exit_code, failure_message),
    };
    // The library's usage line is a constant, so it contains no secret.
    let usage = format!("Usage: {name} {}", tool.usage());
    let failure_message =
        failure_message.map(|text| if text == usage { text } else { mask_external_text(text) });
    match &failure_message {
        Some(usage) if exit_code == USAGE_EXIT_CODE => diagnostics::print(usage),
        Some(cause) => diagnostics::print(&format!("error: tool {name} failed: {cause}")),
        None => {}
    }
    session.finish(exit_code, failure_message.as_deref());
    Ok(exit_code)
}

/// Formats the library's tools, each with its usage.
pub(crate) fn format_tool_list(library: &Library) -> String {
    let lines = library.tools().iter().map(|tool| format!("\n  {} {}", tool.name(), tool.usage()));
    format!("The library's tools are:{}", String::from_iter(lines))
}

fn find_tool<'a>(library: &'a Library, name: &str) -> Result<&'a Tool> {
    let Some(tool) = library.tools().iter().find(|tool| tool.name() == name) else {
        let suggestion = hints::find_closest_match(name, library.tools().iter().map(Tool::name))
            .map_or(String::new(), |closest| format!("\nDid you mean {closest}?"));
        bail!("No such tool: {}{suggestion}\n{}", escape_line(name), format_tool_list(library));
    };
    Ok(tool)
}
