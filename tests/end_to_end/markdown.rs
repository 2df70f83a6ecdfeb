//! Parses the manual's pages and their code samples.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn read_repository_file(path: impl AsRef<Path>) -> String {
    fs::read_to_string(get_repository_root().join(path)).unwrap()
}

pub fn find_files(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(get_repository_root().join(directory))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let (directories, mut files): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
    files.retain(|path| path.extension().is_some_and(|actual| actual == extension));
    files.extend(directories.iter().flat_map(|directory| find_files(directory, extension)));
    files
}

pub fn list_pages() -> Vec<PathBuf> {
    [find_files("docs".as_ref(), "md"), vec![get_repository_root().join("README.md")]].concat()
}

/// Returns capture group 1 of each match of `pattern` in `text`.
pub fn find_captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|captures| captures[1].into()).collect()
}

/// Each fenced block's language and text.
pub fn parse_fenced_blocks(page: impl AsRef<Path>) -> Vec<(String, String)> {
    let page = read_repository_file(page);
    let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(language, text)| (language.into(), text.into())).collect()
}

/// A sequence of shell commands from the manual.
pub struct Script {
    pub commands: String,
    /// The output that the page shows. Such a block has one command, after a `$`.
    pub expected_output: String,
}

/// Returns the indented blocks, shell blocks and inline `mrhost run` commands, but no errors.
pub fn parse_scripts(page: impl AsRef<Path>) -> Vec<Script> {
    let prose = String::from_iter(read_repository_file(&page).split("```").step_by(2));
    let indented = find_captures(r"\n\n((?: {4}.*\n)+)", &prose);
    let indented = indented.iter().map(|block| block[4..].replace("\n    ", "\n"));
    let shell = parse_fenced_blocks(&page)
        .into_iter()
        .filter(|(language, _)| ["", "sh"].contains(&&**language));
    let inline = find_captures(r"`(mrhost run [^-<`][^`]*)`", &prose);
    let blocks = indented.chain(shell.map(|(_, text)| text)).chain(inline);
    let scripts = blocks.filter(|block| !block.starts_with("error: ")).map(|block| {
        let with_output = block.strip_prefix("$ ").and_then(|rest| rest.split_once('\n'));
        let (commands, expected_output) = with_output.unwrap_or((&block, ""));
        Script { commands: commands.into(), expected_output: expected_output.into() }
    });
    scripts.collect()
}
