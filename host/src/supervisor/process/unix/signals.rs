//! Safe wrappers for the signal calls that rustix does not provide.

use std::ffi::c_int;
use std::{io, mem, ptr};

/// A set of signals. Its methods apply to the calling thread.
pub struct SignalSet(libc::sigset_t);

impl SignalSet {
    pub fn new(signals: impl IntoIterator<Item = c_int>) -> Self {
        // SAFETY: zeros are a valid `sigset_t`, and the calls write only to `set`.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigemptyset(&mut set);
            signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
            Self(set)
        }
    }

    /// Changes the signal mask with `operation`, such as `SIG_BLOCK`. Returns the previous mask.
    pub fn apply_to_mask(&self, operation: c_int) -> io::Result<Self> {
        let mut previous_mask = Self::new([]);
        // SAFETY: both sets are initialized.
        check_error_code(unsafe {
            libc::pthread_sigmask(operation, &self.0, &mut previous_mask.0)
        })?;
        Ok(previous_mask)
    }

    /// Waits for one of the signals, which must be blocked.
    pub fn wait(&self) -> io::Result<c_int> {
        let mut signal = 0;
        // SAFETY: the set is initialized, and the call writes only to `signal`.
        check_error_code(unsafe { libc::sigwait(&self.0, &mut signal) })?;
        Ok(signal)
    }
}

fn check_error_code(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

/// Sends `signal` to the calling thread. It is async-signal-safe.
pub fn raise(signal: c_int) {
    // SAFETY: the call has no preconditions.
    unsafe { libc::raise(signal) };
}

/// Schedules a `SIGALRM`, and cancels any earlier one.
pub fn set_alarm(seconds: u32) {
    // SAFETY: the call has no preconditions.
    unsafe { libc::alarm(seconds) };
}

pub fn get_action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and with a null new action the call changes nothing.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

/// Restores the default action of `signal`. It is async-signal-safe.
pub fn reset_handler(signal: c_int) {
    // SAFETY: this installs no handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// A handler for an action with `SA_SIGINFO`.
pub type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut libc::c_void);

/// Installs `handler`, which runs on the thread's alternate stack.
///
/// # Safety
///
/// `handler` is async-signal-safe.
pub unsafe fn set_handler(signal: c_int, handler: Handler) -> io::Result<()> {
    let mut action = get_action(signal);
    action.sa_sigaction = handler as libc::sighandler_t;
    action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
    action.sa_mask = SignalSet::new([]).0;
    // SAFETY: the handler's type matches `SA_SIGINFO`, and the caller guarantees the rest.
    match unsafe { libc::sigaction(signal, &action, ptr::null_mut()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Formats a signal that terminates a process, such as `SIGSEGV`.
pub fn format_name(signal: c_int) -> String {
    macro_rules! match_names {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => stringify!($name).into(),)*
                _ => format!("signal {signal}"),
            }
        };
    }
    match_names! {
        SIGABRT SIGALRM SIGBUS SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGKILL SIGPIPE SIGPROF SIGQUIT
        SIGSEGV SIGSYS SIGTERM SIGTRAP SIGUSR1 SIGUSR2 SIGVTALRM SIGXCPU SIGXFSZ
    }
}
