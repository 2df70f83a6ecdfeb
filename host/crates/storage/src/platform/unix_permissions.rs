//! The owner, group, mode and ACL of a file on Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use crate::permissions::{AccessControl, PosixPermissions};

/// The extended attributes that hold POSIX and NFSv4 ACLs.
const ACL_ATTRIBUTES: [&str; 3] =
    ["system.posix_acl_access", "system.posix_acl_default", "system.nfs4_acl"];

pub fn create_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Creates a file in `directory` that only this user can open, and that is removed when it is
/// closed.
pub fn create_spill_file(directory: &Path) -> io::Result<File> {
    tempfile::tempfile_in(directory)
}

/// The mode of a private directory keeps others out, so its entries have the usual permissions.
pub fn inherit_permissions(_: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg_attr(not(feature = "hdfs"), allow(dead_code))]
pub fn get_unix_mode(metadata: &fs::Metadata) -> Option<u32> {
    Some(metadata.mode())
}

impl AccessControl for Path {
    type Permissions = PosixPermissions<u32, (OsString, Vec<u8>)>;

    fn get_permissions(&self, relative_path: &Path) -> io::Result<Self::Permissions> {
        let path = PathBuf::from_iter(self.iter().chain(relative_path));
        let (metadata, mut acl) = (path.metadata()?, Vec::new());
        for name in list_acl_attributes(&path)? {
            acl.extend(xattr::get_deref(&path, &name)?.map(|value| (name, value)));
        }
        // New content must not run as the old file's owner or group.
        let mode = metadata.mode() & if metadata.is_dir() { 0o3777 } else { 0o777 };
        Ok(PosixPermissions { owner: metadata.uid(), group: metadata.gid(), mode, acl })
    }

    fn set_permissions(
        &self,
        relative_path: &Path,
        permissions: &Self::Permissions,
    ) -> io::Result<()> {
        let path = PathBuf::from_iter(self.iter().chain(relative_path));
        // Only root may change the owner, and only a group's member may choose it.
        _ = chown(&path, Some(permissions.owner), None);
        let has_group = path.metadata()?.gid() == permissions.group
            || chown(&path, None, Some(permissions.group)).is_ok();
        let PosixPermissions { mut mode, acl, .. } =
            if has_group { permissions.clone() } else { permissions.drop_group() };
        // An NFSv4 ACL cannot be removed, only replaced.
        for name in list_acl_attributes(&path)? {
            if name.as_bytes().starts_with(b"system.posix_acl") {
                xattr::remove(&path, name)?;
            }
        }
        match acl.iter().try_for_each(|(name, value)| xattr::set(&path, name, value)) {
            // A copy may be on a file system without ACLs.
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                mode = permissions.drop_group().mode;
            }
            result => result?,
        }
        // A needless `chmod` would rewrite an NFSv4 ACL.
        if path.metadata()?.mode() & 0o7777 == mode {
            return Ok(());
        }
        fs::set_permissions(&path, PermissionsExt::from_mode(mode))
    }
}

fn list_acl_attributes(path: &Path) -> io::Result<Vec<OsString>> {
    let names = match xattr::list_deref(path) {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(Vec::new()),
        names => names?,
    };
    Ok(names.filter(|name| ACL_ATTRIBUTES.iter().any(|attribute| name == attribute)).collect())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::permissions;
    use crate::testing::TestDirectory;

    /// `user::rw- user:4321:r-- group::--- mask::r-- other::---`, as Linux encodes it.
    fn encode_acl() -> Vec<u8> {
        let entries = [(1_u16, 6_u16, !0_u32), (2, 4, 4321), (4, 0, !0), (16, 4, !0), (32, 0, !0)];
        let encode = |(tag, rights, id): (u16, u16, u32)| {
            [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
        };
        [2_u32.to_le_bytes().to_vec(), entries.map(encode).concat()].concat()
    }

    #[test]
    fn a_copy_has_exactly_the_acl_of_its_source() {
        let directory = TestDirectory::create(&["with", "without", "target"]);
        xattr::set(directory.join("with"), ACL_ATTRIBUTES[0], &encode_acl()).unwrap();
        for (source, expected) in [("with", Some(encode_acl())), ("without", None)] {
            let [source, target] = [source, "target"].map(|name| directory.join(name));
            permissions::copy(&*source, &*target).unwrap();
            assert_eq!(xattr::get(&target, ACL_ATTRIBUTES[0]).unwrap(), expected);
            assert_eq!(target.metadata().unwrap().mode(), source.metadata().unwrap().mode());
        }
    }
}
