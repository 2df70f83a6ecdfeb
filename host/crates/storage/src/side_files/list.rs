//! The lists of side files in a configuration: entries `path#alias`, with commas between them.

use std::ffi::{OsStr, OsString};
use std::path::is_separator;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{CACHE_ARCHIVES, CACHE_FILES, OPTION_ARCHIVES, OPTION_FILES};

use crate::location::Location;

/// The keys that list side files, and whether theirs are archives.
pub(super) const LIST_KEYS: [(&str, bool); 4] = [
    (OPTION_FILES.name(), false),
    (OPTION_ARCHIVES.name(), true),
    (CACHE_FILES.name(), false),
    (CACHE_ARCHIVES.name(), true),
];

/// Splits an entry `path#alias`. The alias is empty if there is none.
pub fn split_alias(entry: &str) -> (&str, &str) {
    // A `#` in a directory's name starts no alias.
    entry.rsplit_once('#').filter(|(_, alias)| !alias.contains(is_separator)).unwrap_or((entry, ""))
}

/// The inverse of [`split_alias`].
pub fn join_alias(path: &str, alias: &str) -> String {
    match alias.is_empty() && split_alias(path).0 == path {
        true => path.into(),
        false => format!("{path}#{alias}"),
    }
}

pub(super) fn split_entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// The settings under which each side file keeps its name, but is read from the path that
/// `redirect` returns.
pub fn redirect_side_files(
    config: &Configuration,
    redirect: impl Fn(&OsStr) -> Result<OsString>,
) -> Result<Vec<(String, String)>> {
    let redirect_entry = |entry: &str| {
        let (path, alias) = split_alias(entry);
        let new_path = redirect(path.as_ref())?;
        if new_path == path {
            return anyhow::Ok(entry.to_owned());
        }
        let name = get_task_name(&Location::new(config, path.as_ref())?, alias);
        Ok(join_alias(&new_path.to_string_lossy(), &name))
    };
    let mut settings = Vec::new();
    for (key, _) in LIST_KEYS {
        let Some(list) = config.get(key)? else { continue };
        let list = split_entries(&list).map(redirect_entry).collect::<Result<Vec<_>>>()?;
        settings.push((key.into(), list.join(",")));
    }
    Ok(settings)
}

/// Returns the name by which tasks refer to a side file.
pub(super) fn get_task_name(source: &Location, alias: &str) -> String {
    if alias.is_empty() { source.name().to_string_lossy().into() } else { alias.into() }
}
