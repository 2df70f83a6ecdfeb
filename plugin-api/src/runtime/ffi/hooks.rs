//! Converts panics to errors, and forwards `log` records to the host.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use crate::{Error, Result, abi};

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    /// The latest panic's location and backtrace, which only the panic hook receives.
    static PANIC_LOCATION: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `callback`, whose panic becomes an error.
#[inline(always)]
pub(super) fn catch_panic<T>(callback: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(callback));
    IS_CATCHING.set(was_catching);
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Error::msg(format!("panicked: {text}{}", PANIC_LOCATION.take())))
    })
}

/// A dynamic library has its own copy of `std` and `log`, which nothing else will set up.
pub(super) fn install(host: &'static abi::Host) {
    let previous_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        // A panic that aborts never becomes an error, so this is the last chance to show it.
        if !IS_CATCHING.get() || cfg!(panic = "abort") {
            return previous_hook(info);
        }
        let mut location =
            info.location().map_or(String::new(), |location| format!(" (at {location})"));
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            location += &format!("\n{backtrace}");
        }
        PANIC_LOCATION.set(location);
    }));
    if log::set_logger(Box::leak(Box::new(HostLogger(host)))).is_ok() {
        let level = log::LevelFilter::iter().nth((host.log_level)() as usize);
        log::set_max_level(level.unwrap_or(log::LevelFilter::Trace));
    }
}

struct HostLogger(&'static abi::Host);

impl log::Log for HostLogger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &log::Record) {
        let message = record.args().to_string();
        (self.0.log)(record.level() as u32, record.target().into(), message.as_str().into());
    }

    fn flush(&self) {}
}
