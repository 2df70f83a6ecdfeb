//! Hadoop's path syntax, and the file system of each URI scheme.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::DEFAULT_FILE_SYSTEM;
use mrhost_common::config::uri::{self, split_authority, split_scheme};
use mrhost_common::diagnostics::{quote_bytes, quote_path};

use crate::file_system::FileSystem;
use crate::location::Location;
use crate::path::{check_names, normalize, reject_parent_of_link, to_absolute};
use crate::platform;

/// A remote file system.
struct Backend {
    schemes: &'static [&'static str],
    /// What the authority of its URIs names.
    authority_noun: &'static str,
    /// The Cargo feature that compiles it.
    feature: &'static str,
    /// `None` without that feature.
    connect: Option<Connect>,
}

/// Connects to a root URI, such as `hdfs://namenode:8020`.
type Connect = fn(&Configuration, &str) -> Result<Arc<dyn FileSystem>>;

/// Every file system but the local one, which has the scheme `file`.
const BACKENDS: &[Backend] = &[Backend {
    // ViewFS is a mount table of HDFS paths.
    schemes: &["hdfs", "viewfs"],
    authority_noun: "NameNode",
    feature: "hdfs",
    connect: cfg_select! {
        feature = "hdfs" => Some(crate::backend::hdfs::connect),
        _ => None,
    },
}];

fn find_backend(scheme: &str) -> Option<&'static Backend> {
    let is_match = |name: &&str| name.eq_ignore_ascii_case(scheme);
    BACKENDS.iter().find(|backend| backend.schemes.iter().any(is_match))
}

impl Location {
    /// Resolves a `path` from the user, which is not a pattern, and connects to its file system.
    pub fn new(config: &Configuration, path: &OsStr) -> Result<Self> {
        match resolve_remote(config, path.as_encoded_bytes())? {
            Some(location) => Ok(location),
            None => resolve(config, path).map(Self::local),
        }
    }

    /// The inverse of [`Self::as_path`]. Only a remote `path` calls `load_config`.
    pub fn from_absolute_path(
        path: PathBuf,
        load_config: impl FnOnce() -> Result<Configuration>,
    ) -> Result<Self> {
        if path.is_absolute() {
            return Ok(Self::local(path));
        }
        Self::new(&load_config()?, path.as_os_str())
    }

    /// A path that resolves to this location under `config`, without a scheme if it needs none.
    pub fn to_qualified_path(&self, config: &Configuration) -> PathBuf {
        if has_local_default(config) { self.as_path().into() } else { self.to_uri().into() }
    }
}

/// Returns the location of `text`, or `None` if that is on no remote file system.
pub(crate) fn resolve_remote(config: &Configuration, text: &[u8]) -> Result<Option<Location>> {
    let Some(RemoteAddress { backend, root_uri, path }) = parse_remote_address(config, text)?
    else {
        return Ok(None);
    };
    let connect = backend.connect.with_context(|| {
        format!(
            "{}: {} needs the Cargo feature `{}`, without which this mrhost was built",
            format_path_error(text),
            quote_path(&root_uri),
            backend.feature
        )
    })?;
    Ok(Some(Location::from_remote_path(connect(config, &root_uri)?, path)))
}

/// Returns the absolute local path for `path`. It need not exist, and is not a pattern.
///
/// As in Hadoop, `..` cancels the name before it, and `%` is no escape.
pub fn resolve(config: &Configuration, path: &OsStr) -> Result<PathBuf> {
    to_absolute(&parse_local_path(config, path.as_encoded_bytes())?)
}

/// Checks that `text` is on the local file system, and returns it normalized and without a scheme.
pub(crate) fn parse_local_path(config: &Configuration, text: &[u8]) -> Result<PathBuf> {
    ensure!(!text.is_empty(), "a path cannot be empty");
    let local = match split_scheme(text) {
        Some((scheme, rest)) => parse_file_uri(scheme, rest),
        None => ensure_local_default(config).map(|()| text),
    };
    let local = local.and_then(platform::os_string).with_context(|| format_path_error(text))?;
    check_names(local.as_ref()).with_context(|| format_path_error(text))?;
    reject_parent_of_link(local.as_ref()).with_context(|| format_path_error(text))?;
    Ok(normalize(Path::new(&local)))
}

struct RemoteAddress<'a> {
    backend: &'static Backend,
    /// Such as `hdfs://namenode:8020`.
    root_uri: String,
    path: &'a str,
}

/// Splits `text` if it is remote. A missing scheme or authority comes from `fs.defaultFS`.
fn parse_remote_address<'a>(
    config: &Configuration,
    text: &'a [u8],
) -> Result<Option<RemoteAddress<'a>>> {
    ensure!(!text.is_empty(), "a path cannot be empty");
    let parse = || {
        let default_uri = get_default_file_system(config)?;
        let default = split_scheme(default_uri.as_bytes());
        let (scheme, (mut authority, mut path)) = match (split_scheme(text), default) {
            (Some((scheme, rest)), _) => (scheme, split_authority(rest)),
            (None, Some((scheme, _))) => (scheme, (&[][..], text)),
            (None, None) => return Ok(None),
        };
        let Some(backend) = find_backend(scheme) else { return Ok(None) };
        if split_scheme(text).is_some() {
            path = if path.is_empty() { b"/" } else { path };
            ensure!(path.starts_with(b"/"), "it must be absolute, as in `{scheme}:///data`");
        }
        if authority.is_empty() {
            let default = default.filter(|(default, _)| default.eq_ignore_ascii_case(scheme));
            authority = default.map_or(authority, |(_, rest)| split_authority(rest).0);
            let noun = backend.authority_noun;
            ensure!(!authority.is_empty(), "neither it nor {DEFAULT_FILE_SYSTEM} names a {noun}");
        }
        let root_uri = format!("{}://{}", scheme.to_ascii_lowercase(), str::from_utf8(authority)?);
        let path = str::from_utf8(path).context("a remote path must be UTF-8")?;
        Ok(Some(RemoteAddress { backend, root_uri, path }))
    };
    parse().with_context(|| format_path_error(text))
}

fn format_path_error(path: &[u8]) -> String {
    format!("cannot use the path {}", quote_bytes(path))
}

fn parse_file_uri<'a>(scheme: &str, rest: &'a [u8]) -> Result<&'a [u8]> {
    ensure!(find_backend(scheme).is_none(), "it must be a local path");
    ensure!(
        scheme.eq_ignore_ascii_case("file"),
        "the file system `{scheme}` is not supported; only local files and HDFS are"
    );
    uri::parse_file_path(rest)
}

/// `fs.defaultFS`, with a scheme.
fn get_default_file_system(config: &Configuration) -> Result<String> {
    Ok(to_file_system_uri(
        config.get_value(DEFAULT_FILE_SYSTEM)?.as_deref().map_or("local", str::trim),
    ))
}

/// Expands Hadoop's shorthands: a bare `host:port` is HDFS, and `local` is `file:///`.
pub fn to_file_system_uri(name: &str) -> String {
    match name {
        "local" => "file:///".into(),
        uri if split_scheme(uri.as_bytes()).is_some() => uri.into(),
        name_node => format!("hdfs://{name_node}"),
    }
}

/// Whether a path with no scheme is local.
pub fn has_local_default(config: &Configuration) -> bool {
    ensure_local_default(config).is_ok()
}

fn ensure_local_default(config: &Configuration) -> Result<()> {
    let default = get_default_file_system(config)?;
    let (scheme, _) = split_scheme(default.as_bytes()).unwrap_or_default();
    ensure!(
        scheme.eq_ignore_ascii_case("file"),
        "{DEFAULT_FILE_SYSTEM} is {}, and the file system `{scheme}` is not supported; \
         for local files, pass `-fs file:///` or start the path with `file:///`",
        quote_path(&default)
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::env;

    use super::*;
    #[cfg(unix)]
    use crate::testing::TestDirectory;
    use crate::testing::{create_config, format_error};

    fn resolve_path(path: &str) -> Result<PathBuf> {
        resolve(&create_config(&[]), path.as_ref())
    }

    #[test]
    fn slashes_and_dots_are_normalized_lexically() {
        let current_directory = env::current_dir().unwrap();
        for path in ["in//a", "./in/a/", "in/absent/../a", ".//in/./a//"] {
            assert_eq!(
                resolve_path(path).unwrap().as_os_str(),
                current_directory.join("in").join("a"),
                "{path}"
            );
        }
        assert_eq!(resolve_path(".").unwrap(), current_directory);
        assert_eq!(resolve_path("a/../..").unwrap(), current_directory.parent().unwrap());
    }

    #[test]
    #[cfg(unix)]
    fn a_parent_component_after_a_link_must_be_unambiguous() {
        let directory = TestDirectory::create(&["releases/v2/", "a"]);
        directory.create_link("far", "releases/v2");
        directory.create_link("near", "releases");
        let resolve_name = |name| resolve_path(directory.join(name).to_str().unwrap());
        assert_eq!(resolve_name("near/../a").unwrap(), directory.join("a"));
        for name in ["far/../a", "far/absent/../../a", "far/.."] {
            assert!(format_error(resolve_name(name)).contains("far` is ambiguous"), "{name}");
        }
    }

    #[test]
    fn file_uris_name_local_paths_and_decode_nothing() {
        let local_path = if cfg!(windows) { "C:/a%20b #c" } else { "/a%20b #c" };
        for start in ["file:/", "file:///", "FILE://localhost/"] {
            let uri = format!("{start}{}", local_path.trim_start_matches('/'));
            assert_eq!(resolve_path(&uri).unwrap(), Path::new(local_path), "{uri}");
        }
    }

    #[test]
    #[cfg(windows)]
    fn drive_letters_are_not_schemes() {
        for path in [r"C:\data\in", "C:/data/in", r"file:///C:\data\in", "file://C:/data/in"] {
            assert_eq!(resolve_path(path).unwrap(), Path::new(r"C:\data\in"), "{path}");
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_colon_in_a_name_is_not_a_scheme() {
        assert!(resolve_path("app-12:30.log").unwrap().ends_with("app-12:30.log"));
    }

    #[test]
    fn a_path_that_is_not_local_is_rejected_with_the_reason() {
        for (path, reason) in [
            ("", "empty"),
            ("s3a://bucket/in", "file system `s3a`"),
            ("hdfs:///in", "must be a local path"),
            ("file://data/in", "host `data`"),
            ("file:in", "absolute"),
        ] {
            assert!(format_error(resolve_path(path)).contains(reason), "{path}");
        }
    }

    #[test]
    fn an_unknown_default_file_system_leaves_only_uris() {
        let config = create_config(&[(DEFAULT_FILE_SYSTEM.name(), "s3a://bucket")]);
        let error = format_error(resolve(&config, "/in".as_ref()));
        assert!(error.contains("`s3a`") && error.contains(DEFAULT_FILE_SYSTEM.name()), "{error}");
        assert!(resolve(&config, "file:///in".as_ref()).unwrap().ends_with("in"));
    }

    #[test]
    fn a_remote_path_defaults_to_the_scheme_and_authority_of_the_default_file_system() {
        let address = |default, path: &'static str| {
            let address = parse_remote_address(
                &create_config(&[(DEFAULT_FILE_SYSTEM.name(), default)]),
                path.as_bytes(),
            )?;
            anyhow::Ok(address.map(|address| format!("{} {}", address.root_uri, address.path)))
        };
        for (default, path, expected) in [
            ("file:///", "/in", None),
            ("file:///", "HDFS://other", Some("hdfs://other /")),
            ("hdfs://nn:1/", "file:///in", None),
            ("hdfs://nn:1/", "in/a", Some("hdfs://nn:1 in/a")),
            ("hdfs://nn:1/", "hdfs:///in", Some("hdfs://nn:1 /in")),
            ("hdfs://nn:1/", "hdfs://other:2/in", Some("hdfs://other:2 /in")),
            ("nn:1", "hdfs:/in", Some("hdfs://nn:1 /in")),
        ] {
            assert_eq!(address(default, path).unwrap().as_deref(), expected, "{path}");
        }
        assert!(format_error(address("file:///", "hdfs:///in")).contains("names a NameNode"));
        assert!(format_error(address("nn:1", "hdfs:in")).contains("absolute"));
    }

    #[test]
    #[cfg(not(feature = "hdfs"))]
    fn a_path_on_a_back_end_that_is_not_compiled_names_its_feature() {
        let error =
            format_error(Location::new(&create_config(&[]), "hdfs://localhost/in".as_ref()));
        assert!(error.contains("Cargo feature `hdfs`"), "{error}");
    }

    #[test]
    fn names_in_messages_stay_text() {
        assert_eq!(quote_bytes(b"a\n\x1b\xff\xe5\x8c\x97"), r"`a\n\u{1b}\xff北`");
    }
}
