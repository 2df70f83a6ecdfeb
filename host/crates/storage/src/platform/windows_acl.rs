//! The Windows calls that read and set a file's access control list.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::File;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::{io, slice};

use windows_sys::Win32::Foundation::{ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW, SDDL_REVISION_1,
    SE_FILE_OBJECT, SetNamedSecurityInfoW,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetSecurityDescriptorDacl, GetTokenInformation,
    PROTECTED_DACL_SECURITY_INFORMATION, SECURITY_ATTRIBUTES, SetFileSecurityW,
    SetKernelObjectSecurity, TOKEN_QUERY, TOKEN_USER, TokenUser,
    UNPROTECTED_DACL_SECURITY_INFORMATION,
};
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::BOOL;

use super::windows::to_verbatim_path;

/// The SDDL of a file system that has no ACLs, such as FAT.
const NO_ACCESS_CONTROL: &str = "D:NO_ACCESS_CONTROL";

/// A discretionary access control list, in the Security Descriptor Definition Language.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Dacl(String);

impl Dacl {
    /// Full access for this user, which entries inherit, and nothing from the parent.
    pub fn create_owner_only() -> io::Result<Self> {
        Ok(Self(format!("D:P(A;OICI;FA;;;{})", get_user_sid()?)))
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        let (path, mut descriptor) = (encode_path(path)?, LocalMemory(null_mut()));
        // SAFETY: `path` ends in a NUL, and the outputs that are null are optional.
        let status = unsafe {
            GetNamedSecurityInfoW(
                path.as_ptr(),
                SE_FILE_OBJECT,
                DACL_SECURITY_INFORMATION,
                null_mut(),
                null_mut(),
                null_mut(),
                null_mut(),
                &mut descriptor.0,
            )
        };
        ignore_unsupported(check_status(status))?;
        if descriptor.0.is_null() {
            return Ok(Self(NO_ACCESS_CONTROL.into()));
        }
        let mut text = null_mut();
        // SAFETY: `descriptor` is valid, and on success `text` is a string from `LocalAlloc`.
        unsafe {
            check(ConvertSecurityDescriptorToStringSecurityDescriptorW(
                descriptor.0,
                SDDL_REVISION_1,
                DACL_SECURITY_INFORMATION,
                &mut text,
                null_mut(),
            ))?;
            Ok(Self(take_string(text)))
        }
    }

    /// Whether it denies everyone.
    pub fn is_empty(&self) -> bool {
        self.0.starts_with("D:")
            && !self.0.contains('(')
            && !self.0.ends_with(&NO_ACCESS_CONTROL[2..])
    }

    pub fn create_directory(&self, path: &Path) -> io::Result<()> {
        let (path, descriptor) = (encode_path(path)?, self.to_descriptor()?);
        let attributes = SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: descriptor.0,
            bInheritHandle: 0,
        };
        // SAFETY: `path` ends in a NUL, and `descriptor` outlasts the call.
        check(unsafe { CreateDirectoryW(path.as_ptr(), &attributes) })
    }

    /// Sets it as it is, with its inherited entries, and changes nothing under `path`.
    pub fn apply(&self, path: &Path) -> io::Result<()> {
        let (path, descriptor) = (encode_path(path)?, self.to_descriptor()?);
        // SAFETY: `path` ends in a NUL, and `descriptor` is valid.
        let result =
            unsafe { SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, descriptor.0) };
        ignore_unsupported(check(result))
    }

    /// [`Self::apply`] for a file that is open with `WRITE_DAC`.
    pub fn apply_to_file(&self, file: &File) -> io::Result<()> {
        let (handle, descriptor) = (file.as_raw_handle(), self.to_descriptor()?);
        // SAFETY: `handle` is open, and `descriptor` is valid.
        let result =
            unsafe { SetKernelObjectSecurity(handle, DACL_SECURITY_INFORMATION, descriptor.0) };
        ignore_unsupported(check(result))
    }

    /// Sets it on `path`, from which everything under that inherits.
    pub fn apply_recursively(&self, path: &Path) -> io::Result<()> {
        self.propagate(path, PROTECTED_DACL_SECURITY_INFORMATION)
    }

    /// Has `path` and everything under it inherit from its parent.
    pub fn inherit(path: &Path) -> io::Result<()> {
        Self("D:".into()).propagate(path, UNPROTECTED_DACL_SECURITY_INFORMATION)
    }

    fn propagate(&self, path: &Path, protection: u32) -> io::Result<()> {
        let (path, descriptor) = (encode_path(path)?, self.to_descriptor()?);
        let (mut is_present, mut acl, mut is_defaulted) = (0, null_mut(), 0);
        // SAFETY: `path` ends in a NUL, and `acl` points into `descriptor`, which outlasts the
        // calls.
        let status = unsafe {
            check(GetSecurityDescriptorDacl(
                descriptor.0,
                &mut is_present,
                &mut acl,
                &mut is_defaulted,
            ))?;
            let information = DACL_SECURITY_INFORMATION | protection;
            let no_sid = null_mut();
            SetNamedSecurityInfoW(
                path.as_ptr(),
                SE_FILE_OBJECT,
                information,
                no_sid,
                no_sid,
                acl,
                null(),
            )
        };
        ignore_unsupported(check_status(status))
    }

    fn to_descriptor(&self) -> io::Result<LocalMemory> {
        let text = Vec::from_iter(self.0.encode_utf16().chain([0]));
        let mut descriptor = LocalMemory(null_mut());
        // SAFETY: `text` ends in a NUL, and the size is optional.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor.0,
                null_mut(),
            )
        })?;
        Ok(descriptor)
    }
}

fn get_user_sid() -> io::Result<String> {
    let (mut token, mut text, mut len) = (null_mut(), null_mut(), 0);
    // A `TOKEN_USER`, aligned, and after it the SID, which has at most 68 bytes.
    let mut buffer = [0_u64; 16];
    // SAFETY: each call receives the result of the previous one, and `buffer` has the size that is
    // passed.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let (size, user) = (size_of_val(&buffer) as u32, buffer.as_mut_ptr().cast::<TOKEN_USER>());
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, user.cast(), size, &mut len))?;
        check(ConvertSidToStringSidW((*user).User.Sid, &mut text))?;
        Ok(take_string(text))
    }
}

/// Null, or memory from `LocalAlloc`.
struct LocalMemory(*mut c_void);

impl Drop for LocalMemory {
    fn drop(&mut self) {
        // SAFETY: see the type.
        unsafe { LocalFree(self.0) };
    }
}

/// # Safety
///
/// `text` ends in a NUL and comes from `LocalAlloc`. This frees it.
unsafe fn take_string(text: *mut u16) -> String {
    let _memory = LocalMemory(text.cast());
    // SAFETY: the units up to the NUL are readable.
    unsafe {
        let len = (0..).take_while(|&index| *text.add(index) != 0).count();
        String::from_utf16_lossy(slice::from_raw_parts(text, len))
    }
}

fn encode_path(path: &Path) -> io::Result<Vec<u16>> {
    Ok(to_verbatim_path(path)?.as_os_str().encode_wide().chain([0]).collect())
}

fn check(result: BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn check_status(status: u32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status as i32)) }
}

/// A file system without ACLs has nothing to keep or to restrict.
fn ignore_unsupported(result: io::Result<()>) -> io::Result<()> {
    let codes = [ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED].map(|code| Some(code as i32));
    result.or_else(|error| if codes.contains(&error.raw_os_error()) { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use mrhost_common::config::keys::OVERWRITE;

    use super::*;
    use crate::testing::{TestDirectory, create_config};
    use crate::{JobFiles, StagedOutput, create_scratch_directory};

    /// `WD` is the group of all users.
    fn is_public(path: &Path) -> bool {
        Dacl::read(path).unwrap().0.contains(";WD)")
    }

    fn create_public_directory() -> TestDirectory {
        let directory = TestDirectory::create(&[]);
        let dacl = Dacl(Dacl::create_owner_only().unwrap().0 + "(A;OICI;FRFX;;;WD)");
        dacl.apply(&directory.join("")).unwrap();
        directory
    }

    fn begin_output(directory: &TestDirectory) -> StagedOutput {
        let (config, output) =
            (create_config(&[(OVERWRITE.name(), "true")]), directory.join("out"));
        StagedOutput::begin(&config, output.as_ref(), JobFiles::default()).unwrap()
    }

    #[test]
    fn temporary_data_is_private_and_a_committed_output_is_not() {
        let directory = create_public_directory();
        let scratch = create_scratch_directory(&directory.join("")).unwrap();
        assert!(!is_public(scratch.path().parent().unwrap()));
        let staging = begin_output(&directory);
        assert!(!is_public(staging.location().as_path().ancestors().nth(2).unwrap()));
        staging.commit().unwrap();
        assert!(is_public(&directory.join("out")) && is_public(&directory.join("out/_SUCCESS")));
    }

    #[test]
    fn a_private_output_stays_private_when_it_is_overwritten() {
        let directory = create_public_directory();
        Dacl::create_owner_only().unwrap().create_directory(&directory.join("out")).unwrap();
        fs::write(directory.join("out/_SUCCESS"), "").unwrap();
        Dacl::create_owner_only().unwrap().apply(&directory.join("out/_SUCCESS")).unwrap();
        begin_output(&directory).commit().unwrap();
        assert!(!is_public(&directory.join("out")) && !is_public(&directory.join("out/_SUCCESS")));
    }
}
