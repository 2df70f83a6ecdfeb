//! The worker is a fork, which avoids the cost of starting the program again.

mod children;
mod crash_handler;
mod signals;

use std::ffi::{c_int, c_void};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::ptr::null_mut;
use std::{fmt, thread};

use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, SIGALRM, SIGCHLD, SIGTSTP};
use mrhost_common::worker_state::{self, SharedWorkerState};
use rustix::mm::{self, MapFlags, ProtFlags};
use rustix::process::{Pid, WaitOptions, WaitStatus};

use self::signals::SignalSet;
use super::Event;

const STOP_SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// The supervisor's handle to its worker.
pub struct Worker {
    /// `None` once the worker is reaped, since its PID may then be reused.
    pid: Option<Pid>,
    shared_state: &'static SharedWorkerState,
    awaited_signals: SignalSet,
    /// Children from before this program started, such as a shell's `2> >(tee log)`.
    inherited_children: Vec<Pid>,
    /// Never written. The system closes it however this process exits.
    liveness_pipe: Option<PipeWriter>,
}

/// A signal that requests the program's termination.
pub struct StopRequest(c_int);

/// Returns twice: with the worker in the supervisor, and with `None` in the worker.
///
/// The program must not have started a thread yet.
pub fn start_worker() -> io::Result<Option<Worker>> {
    let protection = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: a new mapping overlaps nothing and is never unmapped, and zeros are a valid
    // `SharedWorkerState`.
    let shared_state: &'static SharedWorkerState = unsafe {
        &*mm::mmap_anonymous(
            null_mut(),
            size_of::<SharedWorkerState>(),
            protection,
            MapFlags::SHARED,
        )?
        .cast()
    };
    let (liveness_reader, liveness_pipe) = io::pipe()?;
    let inherited_children = children::list_children();
    children::adopt_orphans();

    // If `SIGCHLD` were ignored, which is inherited, the system would discard the worker's status.
    extern "C" fn do_nothing(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {}
    // SAFETY: the handler does nothing.
    unsafe { signals::set_handler(SIGCHLD, do_nothing) }?;
    // `nohup` and a script's `&` set signals to be ignored, and they must stay ignored.
    let is_handled = |signal: &c_int| signals::get_action(*signal).sa_sigaction != libc::SIG_IGN;
    let handled_signals = STOP_SIGNALS.into_iter().chain([SIGTSTP]).filter(is_handled);
    let awaited_signals = SignalSet::new(handled_signals.chain([SIGCHLD, SIGALRM]));
    let original_mask = awaited_signals.apply_to_mask(SIG_BLOCK)?;

    debug_assert!(children::list_threads().count() <= 1, "a thread was started before the fork");
    // SAFETY: there is no other thread that could hold a lock.
    let fork_result = unsafe { libc::fork() };
    if fork_result < 0 {
        return Err(io::Error::last_os_error());
    }
    if let Some(child) = Pid::from_raw(fork_result) {
        return Ok(Some(Worker {
            pid: Some(child),
            shared_state,
            awaited_signals,
            inherited_children,
            liveness_pipe: Some(liveness_pipe),
        }));
    }
    drop(liveness_pipe);
    signals::reset_handler(SIGCHLD);
    original_mask.apply_to_mask(SIG_SETMASK)?;
    shared_state.install();
    crash_handler::install()?;
    thread::Builder::new().spawn(|| exit_with_supervisor(liveness_reader))?;
    Ok(None)
}

fn exit_with_supervisor(mut liveness_pipe: PipeReader) {
    if liveness_pipe.read_to_end(&mut Vec::new()).is_ok() {
        worker_state::set_orphaned();
        children::adopt_orphans();
        children::kill_descendants(&[]);
        signals::raise(libc::SIGKILL);
    }
}

impl Worker {
    /// The state that the worker has published.
    pub fn shared_state(&self) -> &'static SharedWorkerState {
        self.shared_state
    }

    /// Waits for the next event.
    pub fn wait(&mut self) -> io::Result<Event> {
        signals::set_alarm(1);
        loop {
            match self.awaited_signals.wait()? {
                SIGALRM => return Ok(Event::Tick),
                SIGCHLD => {}
                SIGTSTP => self.suspend()?,
                signal => return Ok(Event::Stop(StopRequest(signal))),
            }
            while let Some((pid, status)) = rustix::process::wait(WaitOptions::NOHANG)? {
                if self.pid.take_if(|worker_pid| *worker_pid == pid).is_some() {
                    // Cleaning up may need every descriptor.
                    self.liveness_pipe.take();
                    return Ok(self.interpret_exit_status(status));
                }
            }
        }
    }

    /// Releases the status line and suspends this process. The worker has received Ctrl-Z too.
    fn suspend(&self) -> io::Result<()> {
        crate::supervisor::release_terminal(self.shared_state);
        self.shared_state.count_suspension();
        let signal_set = SignalSet::new([SIGTSTP]);
        signals::raise(SIGTSTP);
        signal_set.apply_to_mask(SIG_UNBLOCK)?;
        signal_set.apply_to_mask(SIG_BLOCK).map(drop)
    }

    fn interpret_exit_status(&self, status: WaitStatus) -> Event {
        let Some(signal) = status.terminating_signal() else {
            return Event::Exited(status.exit_status().unwrap_or(1));
        };
        let description = match signal {
            // Rust's own handler recognises the fault, and aborts.
            libc::SIGABRT if self.shared_state.has_faulted() => {
                return Event::Crashed("SIGSEGV (stack overflow)".into());
            }
            libc::SIGABRT => "aborted",
            libc::SIGSEGV => "invalid memory access",
            libc::SIGBUS => "bus error",
            libc::SIGILL | libc::SIGTRAP => "illegal instruction",
            libc::SIGFPE => "arithmetic error",
            libc::SIGKILL => "killed, perhaps for lack of memory; see mrhost.memory",
            libc::SIGXFSZ => "the limit on a file's size was reached",
            libc::SIGXCPU => "the limit on processor time was reached",
            _ => "killed",
        };
        Event::Crashed(format!("{} ({description})", signals::format_name(signal)))
    }

    /// Makes [`Worker::wait`] wait for the dead worker's child `process_id`. Returns whether this
    /// process has adopted that child.
    pub fn monitor_orphan(&mut self, process_id: i32) -> bool {
        self.pid =
            children::list_children().into_iter().find(|child| child.as_raw_pid() == process_id);
        self.pid.is_some()
    }

    /// Kills the worker and its descendants, and waits for them to exit.
    pub fn kill(&mut self) {
        self.pid.take().into_iter().for_each(children::kill_child);
        children::kill_descendants(&self.inherited_children);
    }
}

impl StopRequest {
    /// Terminates this process with the signal, so that a shell's loop stops too. Returns an exit
    /// code if the signal has no effect, as in a container's first process.
    pub fn reraise_signal(self) -> u8 {
        _ = SignalSet::new([self.0]).apply_to_mask(SIG_UNBLOCK);
        signals::raise(self.0);
        128 + self.0 as u8
    }
}

impl fmt::Display for StopRequest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&signals::format_name(self.0))
    }
}
