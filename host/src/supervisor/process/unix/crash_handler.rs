//! Records which thread terminates the worker, by a fault or by `exit`.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, siginfo_t};
use mrhost_common::worker_state;

use super::signals::{self, Handler};

const FAULT_SIGNALS: [c_int; 6] = [SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP];

/// Rust's own handler, which distinguishes a stack overflow from other faults.
static OVERFLOW_HANDLER: OnceLock<Handler> = OnceLock::new();

pub fn install() -> io::Result<()> {
    let libc::sigaction { sa_sigaction: address, sa_flags, .. } = signals::get_action(SIGSEGV);
    if sa_flags & libc::SA_SIGINFO != 0 && ![libc::SIG_DFL, libc::SIG_IGN].contains(&address) {
        // SAFETY: with `SA_SIGINFO`, any other address is a function of this type.
        _ = OVERFLOW_HANDLER.set(unsafe { mem::transmute::<libc::sighandler_t, Handler>(address) });
    }
    for signal in FAULT_SIGNALS {
        // SAFETY: the handler neither allocates nor locks.
        unsafe { signals::set_handler(signal, handle_fault) }?;
    }
    // SAFETY: the function is part of the program, so it is still loaded at exit.
    unsafe { libc::atexit(handle_exit) };
    Ok(())
}

extern "C" fn handle_fault(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let is_memory_fault = matches!(signal, SIGSEGV | SIGBUS);
    worker_state::record_faulting_thread(is_memory_fault);
    if is_memory_fault && let Some(handler) = OVERFLOW_HANDLER.get() {
        // It aborts after an overflow, and the alternate stack is too small for a nested handler.
        signals::reset_handler(SIGABRT);
        handler(signal, info, context);
    }
    // The signal is delivered when this handler returns, so a core dump shows the fault.
    signals::reset_handler(signal);
    signals::raise(signal);
}

extern "C" fn handle_exit() {
    worker_state::record_faulting_thread(false);
}
