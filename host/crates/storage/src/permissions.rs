//! Giving a replacement the permissions of what it replaces, on any file system.

use std::io;
use std::path::Path;

use crate::file_system::{FileKind, Tree};

/// The access rights of a file or directory.
pub(crate) trait Permissions: Clone + PartialEq {
    /// Permissions that give no user more than either does.
    fn intersect(self, other: Self) -> Self;
}

/// A path whose permissions, and those of the entries under it, can be read and set.
pub(crate) trait AccessControl {
    type Permissions: Permissions;

    /// An empty `relative_path` stands for this path itself, here and below.
    fn get_permissions(&self, relative_path: &Path) -> io::Result<Self::Permissions>;

    /// Sets `permissions`, or narrower ones if this user may not set those.
    fn set_permissions(
        &self,
        relative_path: &Path,
        permissions: &Self::Permissions,
    ) -> io::Result<()>;

    /// Gives a staged entry the permissions of a new one in its directory, where they differ.
    fn reset_permissions(&self, _relative_path: &Path) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the file or directory `target` the permissions of `source`.
pub(crate) fn copy<A: AccessControl + ?Sized>(source: &A, target: &A) -> io::Result<()> {
    update_permissions(target, Path::new(""), &source.get_permissions(Path::new(""))?)
}

/// Makes the directory `new` and its entries no more accessible than `old` and its entries.
///
/// An entry takes the permissions of the old one at its path, narrowed by those of the old entries
/// that have no successor, whose data it may now hold. Without one, all old entries narrow it.
pub(crate) fn copy_tree<A: AccessControl + ?Sized>(
    (old, old_tree): (&A, &Tree),
    (new, new_tree): (&A, &Tree),
) -> io::Result<()> {
    copy(old, new)?;
    for kind in [FileKind::Directory, FileKind::File] {
        let (mut all_limit, mut removed_limit) = (None, None);
        for (path, _) in old_tree.iter().filter(|(_, old_kind)| **old_kind == kind) {
            let permissions = old.get_permissions(path)?;
            if new_tree.get(path) != Some(&kind) {
                removed_limit = Some(apply_limit(permissions.clone(), removed_limit));
            }
            all_limit = Some(apply_limit(permissions, all_limit));
        }
        for (path, _) in new_tree.iter().filter(|(_, new_kind)| **new_kind == kind) {
            if old_tree.get(path) == Some(&kind) {
                update_permissions(
                    new,
                    path,
                    &apply_limit(old.get_permissions(path)?, removed_limit.clone()),
                )?;
            } else if let Some(permissions) = &all_limit {
                update_permissions(new, path, permissions)?;
            } else {
                new.reset_permissions(path)?;
            }
        }
    }
    Ok(())
}

fn apply_limit<P: Permissions>(permissions: P, limit: Option<P>) -> P {
    limit.into_iter().fold(permissions, P::intersect)
}

/// A file system with fixed permissions, such as FAT, rejects even a change to the same ones.
fn update_permissions<A: AccessControl + ?Sized>(
    root: &A,
    relative_path: &Path,
    permissions: &A::Permissions,
) -> io::Result<()> {
    if root.get_permissions(relative_path)? == *permissions {
        return Ok(());
    }
    root.set_permissions(relative_path, permissions)
}

/// The permissions of Unix and HDFS, which differ in how they name users and encode ACL entries.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PosixPermissions<Id, AclEntry> {
    pub owner: Id,
    pub group: Id,
    pub mode: u32,
    /// The entries that `mode` does not express.
    pub acl: Vec<AclEntry>,
}

impl<Id: Clone, AclEntry> PosixPermissions<Id, AclEntry> {
    /// The widest permissions that are safe with any other group and no ACL.
    pub fn drop_group(&self) -> Self {
        // An ACL may deny a user what the mode allows.
        let shared = if self.acl.is_empty() { self.mode & self.mode >> 3 & 0o7 } else { 0 };
        let mode = self.mode & 0o1700 | shared << 3 | shared;
        Self { owner: self.owner.clone(), group: self.group.clone(), mode, acl: Vec::new() }
    }
}

impl<Id: Clone + PartialEq, AclEntry: Clone + PartialEq> Permissions
    for PosixPermissions<Id, AclEntry>
{
    fn intersect(self, other: Self) -> Self {
        if self.group == other.group && self.acl == other.acl {
            return Self { mode: self.mode & other.mode, ..self };
        }
        let (first, second) = (self.drop_group(), other.drop_group());
        Self { mode: first.mode & second.mode, ..first }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_intersection_gives_no_user_more_than_either_operand() {
        let create =
            |group, mode, acl: &[u8]| PosixPermissions { owner: 0, group, mode, acl: acl.into() };
        for (other, expected) in [
            (create(1, 0o660, &[]), 0o660),
            (create(2, 0o664, &[]), 0o644),
            (create(2, 0o640, &[]), 0o600),
            (create(2, 0o604, &[]), 0o600),
            (create(1, 0o664, &[7]), 0o600),
        ] {
            assert_eq!(create(1, 0o664, &[]).intersect(other), create(1, expected, &[]));
        }
    }
}
