#![allow(unsafe_code)]

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::Command;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp as tool_help;
use windows_sys::Win32::System::Threading::{self as threading, PROCESS_ALL_ACCESS};

pub const INVALID_ACCESS_MESSAGE: &str = "exception 0xC0000005 (invalid memory access)";
pub const ABORT_MESSAGE: &str = "exception 0xC0000409 (aborted)";
pub const KILL_MESSAGE: &str = "exit code 1 (killed, or `exit` was called)";

/// A process. Its handle is never closed, so that no other process gets its id.
#[derive(Clone, Copy)]
pub struct Pid(u32, HANDLE);

impl Pid {
    pub fn from_raw(id: i32) -> Self {
        // SAFETY: any id is allowed. The calls below fail on the null handle of an invalid id.
        Self(id as u32, unsafe { threading::OpenProcess(PROCESS_ALL_ACCESS, 0, id as u32) })
    }
}

/// Windows needs no group to end a process with its children.
pub fn set_process_group(command: &mut Command) -> &mut Command {
    command
}

/// As Task Manager and `taskkill /f` do.
pub fn kill_process(process: Pid) {
    // SAFETY: the handle is open, or null.
    unsafe { threading::TerminateProcess(process.1, 1) };
}

pub fn kill_process_tree(supervisor: Pid) {
    [Some(supervisor), find_worker(supervisor)].into_iter().flatten().for_each(kill_process);
}

pub fn is_alive(process: Pid) -> bool {
    // SAFETY: the handle is open, or null.
    unsafe { threading::WaitForSingleObject(process.1, 0) == WAIT_TIMEOUT }
}

pub fn find_worker(supervisor: Pid) -> Option<Pid> {
    let dw_size = size_of::<tool_help::PROCESSENTRY32W>() as u32;
    let mut entry = tool_help::PROCESSENTRY32W { dwSize: dw_size, ..Default::default() };
    // SAFETY: the snapshot is owned exclusively, and the entry states its size.
    unsafe {
        let snapshot = tool_help::CreateToolhelp32Snapshot(tool_help::TH32CS_SNAPPROCESS, 0);
        assert_ne!(snapshot, INVALID_HANDLE_VALUE);
        let snapshot = OwnedHandle::from_raw_handle(snapshot);
        // This skips the first process, which is the system's.
        tool_help::Process32FirstW(snapshot.as_raw_handle(), &mut entry);
        while tool_help::Process32NextW(snapshot.as_raw_handle(), &mut entry) != 0 {
            let is_mrhost = String::from_utf16_lossy(&entry.szExeFile).starts_with("mrhost.exe");
            if is_mrhost && entry.th32ParentProcessID == supervisor.0 {
                return Some(Pid::from_raw(entry.th32ProcessID as i32));
            }
        }
    }
    None
}
