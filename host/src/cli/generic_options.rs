//! Hadoop's generic options, which are removed from a tool's arguments and applied to its
//! configuration.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::vec;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::keys::{
    DEFAULT_FILE_SYSTEM, OPTION_ARCHIVES, OPTION_FILES, RESOURCE_MANAGER_ADDRESS, RUNNER,
};
use mrhost_common::config::{self, Configuration};
use mrhost_common::diagnostics::quote_path;
use mrhost_common::regular_file;
use mrhost_storage as storage;
use percent_encoding::percent_decode_str;

use super::typography;
use crate::runner::{LOCAL_RUNNER_NAME, YARN_RUNNER_NAME};

/// Builds the configuration from the defaults, the site files and the generic options anywhere
/// before `--`. Returns it with the remaining arguments, which are the tool's.
pub fn parse(args: Vec<OsString>) -> Result<(Configuration, Vec<OsString>)> {
    parse_with_site_files(config::find_site_files()?, args)
}

/// [`parse`] with `files` as the site files.
pub fn parse_with_site_files(
    mut files: Vec<PathBuf>,
    args: Vec<OsString>,
) -> Result<(Configuration, Vec<OsString>)> {
    let (options, tool_args) = split_arguments(args)?;
    for path in options.values(OptionKind::Conf) {
        files.push(resolve_local_path(path).context("invalid -conf")?);
    }
    let mut configuration = Configuration::load(&files)?;
    options.apply(&mut configuration)?;
    configuration.register_secrets()?;
    for argument in &tool_args {
        configuration.register_embedded_secrets(&argument.to_string_lossy())?;
    }
    Ok((configuration, tool_args))
}

#[derive(Clone, Copy, PartialEq)]
enum OptionKind {
    Define,
    Conf,
    Fs,
    Jt,
    Files,
    Archives,
    Libjars,
    TokenCacheFile,
}

impl OptionKind {
    /// Recognises `-name`, `-name=value`, both with two dashes, and `-Dvalue`.
    fn parse(arg: &str) -> Option<(Self, Option<&str>)> {
        let body = arg.strip_prefix("--").or(arg.strip_prefix('-'))?;
        let (name, value) =
            body.split_once('=').map_or((body, None), |(name, value)| (name, Some(value)));
        let kind = match name {
            "D" => Self::Define,
            "conf" => Self::Conf,
            "fs" => Self::Fs,
            "jt" => Self::Jt,
            "files" => Self::Files,
            "archives" => Self::Archives,
            "libjars" => Self::Libjars,
            "tokenCacheFile" => Self::TokenCacheFile,
            _ => return Some((Self::Define, Some(arg.strip_prefix("-D")?))),
        };
        Some((kind, value))
    }
}

/// Whether `-` and `text` are a well-formed generic option. `-Data` is not.
fn is_generic_option(text: &str) -> bool {
    let name = text.split(['=', ' ']).next().unwrap_or_default();
    match OptionKind::parse(&format!("-{name}")) {
        Some((_, None)) => true,
        Some((_, Some(key))) => {
            key.chars().all(config::is_key_character) && text[name.len()..].starts_with('=')
        }
        None => false,
    }
}

type Args = Peekable<vec::IntoIter<OsString>>;

fn split_arguments(args: Vec<OsString>) -> Result<(Options, Vec<OsString>)> {
    let (mut options, mut tool_args) = (Vec::new(), Vec::new());
    let mut args = args.into_iter().peekable();
    while let Some(arg) = args.next().filter(|arg| arg != "--") {
        let Some((kind, _)) = OptionKind::parse(&arg.to_string_lossy()) else {
            typography::reject_rewritten_option(&arg, is_generic_option).context(
                "invalid generic option (if it is meant for the tool, put `--` before it)",
            )?;
            tool_args.push(arg);
            continue;
        };
        let value = take_value(kind, &arg, &mut args).with_context(|| {
            let arg = format_without_value(&arg.to_string_lossy());
            format!(
                "invalid generic option {arg} (if it is meant for the tool, put `--` before it)"
            )
        })?;
        options.push((kind, value));
    }
    tool_args.extend(args);
    Ok((Options(options), tool_args))
}

fn take_value(kind: OptionKind, option: &OsStr, remaining_args: &mut Args) -> Result<String> {
    let mut value = match OptionKind::parse(to_utf8(option)?) {
        Some((_, Some(attached))) => attached.to_owned(),
        _ => to_utf8(&remaining_args.next_if(is_value).unwrap_or_default())?.to_owned(),
    };
    // Hadoop drops one pair of quotes that a script left around the whole value.
    if let ["", inside, ""] = value.split('"').collect::<Vec<_>>()[..] {
        value = inside.to_owned();
    }
    ensure!(!value.is_empty(), "the option needs a value");
    if kind == OptionKind::Define {
        if !value.contains('=')
            && let Some(tail) = remaining_args.next_if(is_powershell_split_suffix)
        {
            value.push_str(to_utf8(&tail)?);
        }
        typography::validate_option_name(value.trim_start())?;
        let has_key = value.split_once('=').is_some_and(|(key, _)| !key.trim().is_empty());
        ensure!(has_key, "expected key=value, but found {}", format_without_value(&value));
    }
    Ok(value)
}

/// Formats a malformed option for an error message. The text after its key may be a secret.
fn format_without_value(option: &str) -> String {
    match option.split_once(|c| !config::is_key_character(c)) {
        Some((key, _)) => format!("{key:?}..."),
        None => format!("{option:?}"),
    }
}

fn is_value(arg: &OsString) -> bool {
    arg != "--" && OptionKind::parse(&arg.to_string_lossy()).is_none()
}

/// PowerShell passes an unquoted `-Da.b=c` as `-Da` and `.b=c`.
fn is_powershell_split_suffix(arg: &OsString) -> bool {
    let arg = arg.to_string_lossy();
    arg.split_once('=').is_some_and(|(key, _)| key.starts_with('.') && !key.contains(['/', '\\']))
}

fn to_utf8(text: &OsStr) -> Result<&str> {
    text.to_str().context("the argument is not valid Unicode")
}

/// The generic options of a command line, in order.
struct Options(Vec<(OptionKind, String)>);

impl Options {
    fn values(&self, selected_kind: OptionKind) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(kind, _)| *kind == selected_kind)
            .map(|(_, value)| value.as_str())
    }

    /// The order of the steps is Hadoop's precedence, whatever the order on the command line.
    fn apply(&self, configuration: &mut Configuration) -> Result<()> {
        configuration.set("mapreduce.client.genericoptionsparser.used", "true");
        for name in self.values(OptionKind::Fs) {
            configuration.set(DEFAULT_FILE_SYSTEM, storage::to_file_system_uri(name));
        }
        for address in self.values(OptionKind::Jt) {
            let is_local = address.eq_ignore_ascii_case(LOCAL_RUNNER_NAME);
            let runner = if is_local { LOCAL_RUNNER_NAME } else { YARN_RUNNER_NAME };
            configuration.set(RUNNER, runner);
            configuration.set(RESOURCE_MANAGER_ADDRESS, address);
        }
        let definitions =
            || self.values(OptionKind::Define).filter_map(|pair| pair.split_once('='));
        definitions().for_each(|(key, value)| configuration.set(key, value));
        configuration.track_access(definitions().map(|(key, _)| key));
        for (kind, option, key) in [
            (OptionKind::Files, "-files", OPTION_FILES.name()),
            (OptionKind::Archives, "-archives", OPTION_ARCHIVES.name()),
            (OptionKind::Libjars, "-libjars", "tmpjars"),
        ] {
            let mut entries = Vec::new();
            for entry in self.values(kind).flat_map(|list| list.split_terminator(',')) {
                let uris = qualify_entry(entry, kind)
                    .with_context(|| format!("invalid {option} {entry:?}"));
                entries.extend(uris?);
            }
            if !entries.is_empty() {
                configuration.set(key, entries.join(","));
            }
        }
        for path in self.values(OptionKind::TokenCacheFile) {
            let uri = resolve_local_path(path).and_then(|path| {
                regular_file::open(&path)
                    .with_context(|| format!("cannot read {}", quote_path(&path)))?;
                get_existing_file_uri(&path)
            });
            configuration
                .set("mapreduce.job.credentials.binary", uri.context("invalid -tokenCacheFile")?);
        }
        Ok(())
    }
}

/// Makes a local `path#alias` an absolute URI. A remote one is left to the runner that fetches it.
fn qualify_entry(entry: &str, kind: OptionKind) -> Result<Vec<String>> {
    if entry.split_once("://").is_some_and(|(scheme, _)| !scheme.eq_ignore_ascii_case("file")) {
        return Ok(vec![entry.to_owned()]);
    }
    let (path, alias) = storage::split_alias(entry);
    // Hadoop users write a space as `%20`, since Hadoop accepts no other form.
    let path = percent_decode_str(path).decode_utf8().context("write a percent sign as %25")?;
    let path = resolve_local_path(&path)?;
    let paths = match path.parent() {
        Some(directory) if kind == OptionKind::Libjars && path.ends_with("*") => {
            list_jars(directory)?
        }
        _ => vec![path],
    };
    paths.iter().map(|path| Ok(storage::join_alias(&get_existing_file_uri(path)?, alias))).collect()
}

fn list_jars(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut jars = fs::read_dir(directory)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .with_context(|| format!("cannot list {}", quote_path(directory)))?;
    jars.retain(|path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar"))
    });
    jars.sort();
    Ok(jars)
}

/// A path in a generic option is local, regardless of `fs.defaultFS`.
fn resolve_local_path(path: &str) -> Result<PathBuf> {
    storage::resolve(&Configuration::default(), path.as_ref())
}

fn get_existing_file_uri(path: &Path) -> Result<String> {
    let metadata =
        fs::metadata(path).with_context(|| format!("cannot find {}", quote_path(path)))?;
    regular_file::reject_special_file(&metadata)?;
    let uri = to_utf8(&storage::Location::local(path.into()).to_uri())?.to_owned();
    ensure!(
        !uri.contains(','),
        "{} has a comma, which Hadoop's lists cannot hold; move it",
        quote_path(path)
    );
    Ok(uri)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_args(args: &[&str]) -> Result<(Configuration, Vec<OsString>)> {
        parse_with_site_files(Vec::new(), args.iter().map(OsString::from).collect())
    }

    fn get_value(args: &[&str], key: &str) -> String {
        parse_args(args).unwrap().0.get(key).unwrap().unwrap()
    }

    fn get_error_message(args: &[&str]) -> String {
        format!("{:#}", parse_args(args).err().unwrap())
    }

    #[test]
    fn every_form_of_a_definition_sets_the_key() {
        for line in ["-Da.b=c=d", "-D a.b=c=d", "--D a.b=c=d", "-D=a.b=c=d", "-Da .b=c=d"] {
            assert_eq!(get_value(&line.split(' ').collect::<Vec<_>>(), "a.b"), "c=d", "{line}");
        }
        assert_eq!(get_value(&["-D", r#""a=b""#], "a"), "b");
        assert_eq!(get_value(&[r#"-D a ="b""#], "a"), r#""b""#);
    }

    #[test]
    fn options_are_accepted_anywhere_before_the_double_dash() {
        let args = ["in", "-Da=1", "-", "-con", "--help", "-D", "a=2", "--", "-Da=3", "--"];
        assert_eq!(parse_args(&args).unwrap().1, ["in", "-", "-con", "--help", "-Da=3", "--"]);
        assert_eq!(get_value(&args, "a"), "2");
    }

    #[test]
    fn a_malformed_option_is_named_with_a_workaround() {
        for args in [&["-Debug", "in"][..], &["-D", "=1"], &["-conf"], &["-fs", "-Da=1"]] {
            let message = get_error_message(args);
            assert!(message.contains(args[0]) && message.contains("`--`"), "{message}");
        }
        assert!(get_error_message(&["-Dkey", "./day=1"]).contains("expected key=value"));
    }

    #[test]
    fn an_option_with_typographic_characters_is_rejected_without_its_value() {
        for (args, description) in [
            (&["–Da.b=sesame"][..], "dash"),
            (&["—D", "a.b=sesame"], "dash"),
            (&["−conf", "a.xml"], "dash"),
            (&["-‑files=a"], "dash"),
            (&["－Ｄa.b＝sesame"], "dash"),
            (&["-Da.b＝sesame"], "full-width"),
            (&["-conf＝a.xml"], "full-width"),
            (&["-Da.b–c=sesame"], "dash"),
            (&["“-Da.b=sesame”"], "quote"),
            (&["-D", "‘a.b=sesame’"], "quote"),
            (&["-jt\u{A0}local"], "space"),
            (&["\u{200B}-Da.b=sesame"], "zero-width"),
        ] {
            let message = get_error_message(args);
            assert!(message.contains(description) && !message.contains("sesame"), "{message}");
        }
    }

    #[test]
    fn other_typographic_text_reaches_the_tool() {
        let args = ["—", "–Data", "−5", "“a=b”", "—Don’t go", "-Da=–b＝“c”", "--", "–Da=1"];
        assert_eq!(
            parse_args(&args).unwrap().1,
            ["—", "–Data", "−5", "“a=b”", "—Don’t go", "–Da=1"]
        );
        assert_eq!(get_value(&args, "a"), "–b＝“c”");
        assert_eq!(get_value(&["-Dユーザー=1"], "ユーザー"), "1");
    }

    #[test]
    fn definitions_override_fs_which_overrides_even_final_file_values() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "<property name='fs.defaultFS' value='xml' final='true'/>").unwrap();
        let args =
            ["-Dfs.default.name=d", "-fs", "nn:8020", "-conf", file.path().to_str().unwrap()];
        assert_eq!(get_value(&args, "fs.defaultFS"), "d");
        assert_eq!(get_value(&args[1..], "fs.defaultFS"), "hdfs://nn:8020");
        assert_eq!(get_value(&args[3..], "fs.defaultFS"), "xml");
    }

    #[test]
    fn jt_chooses_the_runner() {
        assert_eq!(get_value(&["-jt", "rm:8032"], "mapreduce.framework.name"), "yarn");
        assert_eq!(
            get_value(&["-jt", "rm:8032", "-jt=local"], "mapreduce.framework.name"),
            "local"
        );
    }

    #[test]
    fn side_files_accumulate_as_absolute_uris() {
        let args = ["-files", "src/../Cargo%2Etoml#manifest", "-files=hdfs://nn/a.txt"];
        let list = get_value(&args, "tmpfiles");
        let local = list.strip_suffix("#manifest,hdfs://nn/a.txt").unwrap();
        assert!(local.starts_with("file:/"));
        assert_eq!(resolve_local_path(local).unwrap(), std::path::absolute("Cargo.toml").unwrap());
        assert!(get_error_message(&["-files", "Cargo.toml,,src"]).contains("empty"));
    }

    #[test]
    fn a_wildcard_in_libjars_expands_to_the_jars_of_a_directory() {
        let directory = tempfile::tempdir().unwrap();
        for name in ["a.jar", "b.txt"] {
            fs::write(directory.path().join(name), "").unwrap();
        }
        let jars =
            get_value(&["-libjars", directory.path().join("*").to_str().unwrap()], "tmpjars");
        assert_eq!(jars, get_existing_file_uri(&directory.path().join("a.jar")).unwrap());
    }

    #[test]
    fn a_missing_file_is_named() {
        for option in ["-conf", "-files", "-archives", "-libjars", "-tokenCacheFile"] {
            assert!(get_error_message(&[option, "absent.x"]).contains("absent.x"), "{option}");
        }
    }

    #[test]
    #[cfg(unix)]
    fn bytes_that_are_not_unicode_reach_the_tool_but_not_the_configuration() {
        use std::os::unix::ffi::OsStringExt;
        let arg = |bytes: &[u8]| vec![OsString::from_vec(bytes.to_vec())];
        assert_eq!(parse_with_site_files(Vec::new(), arg(b"-\xff")).unwrap().1, arg(b"-\xff"));
        assert!(parse_with_site_files(Vec::new(), arg(b"-Da=\xff")).is_err());
    }
}
