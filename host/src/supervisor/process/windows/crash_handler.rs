//! Records which thread terminates the worker with an exception.

use mrhost_common::worker_state;
use windows_sys::Win32::Foundation as win;
use windows_sys::Win32::System::Diagnostics::Debug::{self as debug, EXCEPTION_POINTERS};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// Also suppresses the system's crash dialog.
pub fn install() {
    // SAFETY: the handler only stores numbers, or ends the process.
    unsafe {
        debug::AddVectoredExceptionHandler(1, Some(on_exception));
        debug::SetErrorMode(debug::GetErrorMode() | debug::SEM_NOGPFAULTERRORBOX);
    }
}

/// Describes the exception `status`, if it is a known cause of crashes.
pub fn describe_exception(status: win::NTSTATUS) -> Option<&'static str> {
    Some(match status {
        win::STATUS_ACCESS_VIOLATION | win::STATUS_IN_PAGE_ERROR => "invalid memory access",
        win::STATUS_STACK_OVERFLOW => "stack overflow",
        // The status of `abort` and of Rust's `panic=abort`, which bypass all handlers.
        win::STATUS_STACK_BUFFER_OVERRUN => "aborted",
        win::STATUS_ILLEGAL_INSTRUCTION => "illegal instruction",
        win::STATUS_INTEGER_DIVIDE_BY_ZERO => "arithmetic error",
        win::STATUS_HEAP_CORRUPTION => "heap corruption",
        _ => return None,
    })
}

unsafe extern "system" fn on_exception(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes a valid record.
    let status = unsafe { (*(*exception).ExceptionRecord).ExceptionCode };
    if describe_exception(status).is_some() {
        worker_state::record_faulting_thread(false);
    }
    if status == win::STATUS_STACK_OVERFLOW {
        // The search for a handler could use up the last of the stack, and lose the status.
        // SAFETY: the handle is always valid.
        unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
    }
    debug::EXCEPTION_CONTINUE_SEARCH
}
