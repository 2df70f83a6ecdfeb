//! The owner, group, mode and ACL of a path on HDFS.

use std::io;
use std::path::Path;

use hdfs_native::HdfsError;
use hdfs_native::acl::{AclEntry, AclEntryScope, AclEntryType, FsAction};
use hdfs_native::sync::Client;

use super::connection::to_io_error;
use crate::permissions::{AccessControl, PosixPermissions};

/// The other bits of a status are flags, such as for encryption.
const MODE_MASK: u32 = 0o1777;

/// A path without scheme and authority, and the client of its NameNode.
pub(super) struct HdfsPath<'a> {
    pub client: &'a Client,
    pub path: String,
}

impl HdfsPath<'_> {
    fn join_path(&self, relative_path: &Path) -> Self {
        let names = relative_path.iter().map(|name| format!("/{}", name.display()));
        Self { client: self.client, path: self.path.clone() + &String::from_iter(names) }
    }

    /// Clears the bits of its mode that `allowed` lacks.
    pub fn restrict_mode(&self, allowed: u32) -> io::Result<()> {
        let client = self.client;
        let mode = u32::from(client.get_file_info(&self.path).map_err(to_io_error)?.permission);
        client.set_permission(&self.path, mode & allowed & MODE_MASK).map_err(to_io_error)
    }

    fn get_acl(&self) -> io::Result<Vec<AclEntry>> {
        match self.client.get_acl_status(&self.path) {
            // `dfs.namenode.acls.enabled` is false.
            Err(HdfsError::RPCError(class, _)) if class.ends_with(".AclException") => {
                Ok(Vec::new())
            }
            status => Ok(status.map_err(to_io_error)?.entries),
        }
    }
}

impl AccessControl for HdfsPath<'_> {
    type Permissions = PosixPermissions<String, AclEntry>;

    fn get_permissions(&self, relative_path: &Path) -> io::Result<Self::Permissions> {
        let entry = self.join_path(relative_path);
        let status = self.client.get_file_info(&entry.path).map_err(to_io_error)?;
        let mode = u32::from(status.permission) & MODE_MASK;
        Ok(PosixPermissions {
            owner: status.owner,
            group: status.group,
            mode,
            acl: entry.get_acl()?,
        })
    }

    fn set_permissions(
        &self,
        relative_path: &Path,
        permissions: &Self::Permissions,
    ) -> io::Result<()> {
        let (entry, client) = (self.join_path(relative_path), self.client);
        // Only the superuser may change the owner, and only a group's member may choose it.
        _ = client.set_owner(&entry.path, Some(&permissions.owner), None);
        let PosixPermissions { mode, mut acl, .. } =
            match client.set_owner(&entry.path, None, Some(&permissions.group)) {
                Ok(()) => permissions.clone(),
                Err(_) => permissions.drop_group(),
            };
        if !entry.get_acl()?.is_empty() {
            client.remove_acl(&entry.path).map_err(to_io_error)?;
        }
        if !acl.is_empty() {
            // A status omits the entries that the mode holds. Setting the mode last restores them.
            if acl.iter().any(|acl_entry| acl_entry.scope == AclEntryScope::Access) {
                acl.extend(
                    [AclEntryType::User, AclEntryType::Mask, AclEntryType::Other].map(|kind| {
                        AclEntry::new(kind, AclEntryScope::Access, FsAction::None, None)
                    }),
                );
            }
            client.set_acl(&entry.path, acl).map_err(to_io_error)?;
        }
        client.set_permission(&entry.path, mode).map_err(to_io_error)
    }
}
