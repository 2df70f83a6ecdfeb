//! File operations that differ between operating systems.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_permissions;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_acl;
#[cfg(windows)]
mod windows_permissions;

pub(super) use hints::*;
#[cfg(unix)]
pub use {unix::*, unix_permissions::*};
#[cfg(windows)]
pub use {windows::*, windows_permissions::*};

/// The alignment of a direct write's address, offset and length.
pub(super) const DIRECT_ALIGNMENT: usize = 4096;

/// Whether `path` is on tmpfs or ramfs.
#[cfg(target_os = "linux")]
pub(super) fn is_in_memory(path: &std::path::Path) -> bool {
    const TMPFS_MAGIC: u32 = 0x0102_1994;
    const RAMFS_MAGIC: u32 = 0x8584_58F6;
    rustix::fs::statfs(path)
        .is_ok_and(|status| matches!(status.f_type as u32, TMPFS_MAGIC | RAMFS_MAGIC))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn is_in_memory(_: &std::path::Path) -> bool {
    false
}

/// These only make writing and syncing faster. The syncs report any failure.
#[cfg(target_os = "linux")]
mod hints {
    use std::fs::File;
    use std::ops::Range;
    use std::path::Path;

    use rustix::fs::{
        Advice, AtFlags, CWD, Mode, OFlags, StatxFlags, fadvise, open, statx, syncfs,
    };

    /// Opens a file for writes that bypass the cache, if it is on a block device that supports
    /// them.
    pub fn open_direct(path: &Path) -> Option<File> {
        let status = statx(CWD, path, AtFlags::empty(), StatxFlags::DIOALIGN).ok()?;
        let is_supported = |alignment| super::DIRECT_ALIGNMENT.is_multiple_of(alignment as usize);
        let is_on_block_device = status.stx_dev_major != 0;
        if !(is_on_block_device
            && is_supported(status.stx_dio_mem_align)
            && is_supported(status.stx_dio_offset_align))
        {
            return None;
        }
        let flags = OFlags::WRONLY | OFlags::DIRECT | OFlags::CLOEXEC;
        open(path, flags, Mode::empty()).ok().map(File::from)
    }

    /// Starts writing the range's dirty pages, and drops those that have been written.
    pub fn write_back(file: &File, range: Range<u64>) {
        _ = fadvise(file, range.start, (range.end - range.start).try_into().ok(), Advice::DontNeed);
    }

    pub fn flush_file_system(directory: &Path) {
        _ = File::open(directory).map(syncfs);
    }
}

#[cfg(not(target_os = "linux"))]
mod hints {
    pub fn open_direct(_: &std::path::Path) -> Option<std::fs::File> {
        None
    }

    pub fn write_back(_: &std::fs::File, _: std::ops::Range<u64>) {}

    pub fn flush_file_system(_: &std::path::Path) {}
}
