//! The local directories that must never be deleted.

use std::path::Path;
use std::{env, io};

use anyhow::{Result, bail};

/// Fails if `path`, which exists, must not be deleted.
pub(super) fn ensure_not_protected(path: &Path) -> Result<()> {
    match get_protection_reason(path, env::home_dir().as_deref(), &env::current_dir()?)? {
        Some(reason) => bail!("it {reason}"),
        None => Ok(()),
    }
}

fn get_protection_reason(
    path: &Path,
    home: Option<&Path>,
    current_directory: &Path,
) -> io::Result<Option<&'static str>> {
    let is_link = path.symlink_metadata()?.is_symlink();
    let real_path = if is_link { path.to_owned() } else { path.canonicalize()? };
    let contains = |directory: &Path| {
        directory.starts_with(path)
            || directory
                .canonicalize()
                .is_ok_and(|real_directory| real_directory.starts_with(&real_path))
    };
    Ok(if real_path.parent().is_none() {
        Some("is the root of a file system")
    } else if home.is_some_and(contains) {
        Some("is or contains your home directory")
    } else if contains(current_directory) {
        Some("is or contains the current directory")
    } else {
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestDirectory;

    #[test]
    fn the_root_home_and_current_directories_are_protected() {
        let directory = TestDirectory::create(&["users/me/out/", "work/here/out/", "work/her/"]);
        let (home, current_directory) = (directory.join("users/me"), directory.join("work/here"));
        let reason =
            |path: &Path| get_protection_reason(path, Some(&home), &current_directory).unwrap();
        assert!(reason(home.ancestors().last().unwrap()).unwrap().contains("root"));
        for (name, expected) in
            [("users/me", "home"), ("users", "home"), ("work/here", "current"), ("work", "current")]
        {
            assert!(reason(&directory.join(name)).unwrap().contains(expected), "{name}");
        }
        for name in ["users/me/out", "work/here/out", "work/her"] {
            assert_eq!(reason(&directory.join(name)), None, "{name}");
        }
        #[cfg(unix)]
        {
            directory.create_link("alias", "users");
            assert!(reason(&directory.join("alias/me")).unwrap().contains("home"));
            assert_eq!(reason(&directory.join("alias")), None);
        }
    }
}
