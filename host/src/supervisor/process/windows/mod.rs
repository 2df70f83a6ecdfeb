//! The worker is a second instance of the program, in a job object that closes with the supervisor.

mod crash_handler;

use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::{Child, Command};
use std::ptr::{self, null};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, fmt, io, thread};

use mrhost_common::worker_state::SharedWorkerState;
use windows_sys::Win32::Foundation::{self as win, HANDLE};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::System::{Console, JobObjects as jobs, Memory as memory, Threading};

use super::Event;

/// The environment variable that marks the worker, and holds the inherited shared state's handle.
const STATE_HANDLE_VARIABLE: &str = "MRHOST_WORKER_STATE_HANDLE";
const NO_STOP_REQUEST: u32 = u32::MAX;

/// The console's latest request, such as `CTRL_C_EVENT`.
static STOP_REQUEST: AtomicU32 = AtomicU32::new(NO_STOP_REQUEST);

/// The supervisor's handle to its worker.
pub struct Worker {
    process: Child,
    /// Contains the worker and its descendants.
    worker_job_object: Option<OwnedHandle>,
    /// Also contains the supervisor. However this process exits, the system closes the handle,
    /// which terminates all of them.
    job_object: ManuallyDrop<OwnedHandle>,
    shared_state: &'static SharedWorkerState,
}

/// A request to terminate the program.
pub struct StopRequest(u32);

/// Returns the worker in the supervisor. The worker runs the program from its start with the same
/// arguments, and gets `None` here.
pub fn start_worker() -> io::Result<Option<Worker>> {
    if let Some(handle) =
        env::var(STATE_HANDLE_VARIABLE).ok().and_then(|number| number.parse().ok())
    {
        map_shared_state(ptr::without_provenance_mut(handle))?.install();
        // SAFETY: the environment is always safe to change on Windows.
        unsafe { env::remove_var(STATE_HANDLE_VARIABLE) };
        crash_handler::install();
        return Ok(None);
    }
    // SAFETY: the call has no arguments, and returns a constant pseudo-handle.
    let current_process = unsafe { Threading::GetCurrentProcess() };
    // The worker then inherits this job object at creation, so it can never be orphaned.
    let job_object = ManuallyDrop::new(create_job_object(current_process)?);
    set_limit_flags(&job_object, jobs::JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
    let mapping = create_inheritable_mapping()?;
    let shared_state = map_shared_state(mapping.as_raw_handle())?;
    // SAFETY: the handler only stores a number and waits.
    check_result(unsafe { Console::SetConsoleCtrlHandler(Some(handle_console_event), 1) })?;
    let process = Command::new(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(STATE_HANDLE_VARIABLE, mapping.as_raw_handle().addr().to_string())
        .spawn()?;
    // This fails if the worker has ended already, and leaves nothing to kill.
    let worker_job_object = create_job_object(process.as_raw_handle()).ok();
    Ok(Some(Worker { process, worker_job_object, job_object, shared_state }))
}

fn create_inheritable_mapping() -> io::Result<OwnedHandle> {
    let inheritable = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        bInheritHandle: 1,
        ..Default::default()
    };
    let (no_file, size) = (win::INVALID_HANDLE_VALUE, size_of::<SharedWorkerState>() as u32);
    // SAFETY: the attributes outlast the call, whose result is ours alone.
    unsafe {
        let access = memory::PAGE_READWRITE;
        to_owned_handle(memory::CreateFileMappingW(no_file, &inheritable, access, 0, size, null()))
    }
}

fn map_shared_state(mapping: HANDLE) -> io::Result<&'static SharedWorkerState> {
    // SAFETY: the view has the size of a `SharedWorkerState`, is zeroed, and is never unmapped.
    let shared_state = unsafe {
        let address = memory::MapViewOfFile(
            mapping,
            memory::FILE_MAP_WRITE,
            0,
            0,
            size_of::<SharedWorkerState>(),
        );
        address.Value.cast::<SharedWorkerState>().as_ref()
    };
    shared_state.ok_or_else(io::Error::last_os_error)
}

fn create_job_object(process: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the new handle is ours alone.
    let handle = unsafe { to_owned_handle(jobs::CreateJobObjectW(null(), null())) }?;
    set_limit_flags(&handle, 0)?;
    // SAFETY: the call checks both handles.
    check_result(unsafe { jobs::AssignProcessToJobObject(handle.as_raw_handle(), process) })?;
    Ok(handle)
}

/// Sets the job object's limit flags. Breakaway is always allowed.
fn set_limit_flags(handle: &OwnedHandle, flags: jobs::JOB_OBJECT_LIMIT) -> io::Result<()> {
    let mut limits = jobs::JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags | jobs::JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    // SAFETY: the handle is open, and the limits are of the class and size given.
    check_result(unsafe {
        jobs::SetInformationJobObject(
            handle.as_raw_handle(),
            jobs::JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size_of_val(&limits) as u32,
        )
    })
}

/// # Safety
///
/// `handle` is null, or open and owned by nothing else.
unsafe fn to_owned_handle(handle: HANDLE) -> io::Result<OwnedHandle> {
    check_result((!handle.is_null()).into())?;
    // SAFETY: the caller guarantees it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn check_result(success: i32) -> io::Result<()> {
    if success == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Never returns, since a closing console would then terminate this process before its cleanup.
extern "system" fn handle_console_event(request: u32) -> i32 {
    STOP_REQUEST.store(request, Relaxed);
    loop {
        thread::park();
    }
}

impl Worker {
    /// The state that the worker has published.
    pub fn shared_state(&self) -> &'static SharedWorkerState {
        self.shared_state
    }

    /// Waits for the next event. Ctrl-C reaches the worker too, whose exit ends the wait.
    pub fn wait(&mut self) -> io::Result<Event> {
        // SAFETY: the handle is open.
        unsafe { Threading::WaitForSingleObject(self.process.as_raw_handle(), 1000) };
        let code = self.process.try_wait()?.and_then(|status| status.code());
        if code.is_some()
            && !self.shared_state.is_finished()
            && STOP_REQUEST.load(Relaxed) == NO_STOP_REQUEST
        {
            // The console handler runs on a new thread and may be late, and the exit code does not
            // always indicate Ctrl-C.
            thread::sleep(std::time::Duration::from_millis(200));
        }
        if code == Some(win::STATUS_CONTROL_C_EXIT) {
            _ = STOP_REQUEST.compare_exchange(
                NO_STOP_REQUEST,
                Console::CTRL_C_EVENT,
                Relaxed,
                Relaxed,
            );
        }
        Ok(match (STOP_REQUEST.swap(NO_STOP_REQUEST, Relaxed), code) {
            (NO_STOP_REQUEST, None) => Event::Tick,
            (NO_STOP_REQUEST, Some(code)) => self.interpret_exit_status(code),
            (request, _) => Event::Stop(StopRequest(request)),
        })
    }

    fn interpret_exit_status(&self, code: i32) -> Event {
        let is_unexpected = !self.shared_state.has_failed();
        match (crash_handler::describe_exception(code), code) {
            (Some(description), _) => {
                Event::Crashed(format!("exception {code:#X} ({description})"))
            }
            // Exceptions have the top bit set, and `exit` is seldom given less than -255.
            (None, ..-255) => Event::Crashed(format!("exception {code:#X}")),
            // Task Manager gives the first, and PowerShell the second.
            (None, 1 | -1) if is_unexpected => {
                Event::Crashed(format!("exit code {code} (killed, or `exit` was called)"))
            }
            (None, _) => Event::Exited(code),
        }
    }

    /// Kills the worker and its descendants, and waits for the worker to exit.
    pub fn kill(&mut self) {
        if let Some(worker_job_object) = &self.worker_job_object {
            // SAFETY: the handle is open.
            unsafe { jobs::TerminateJobObject(worker_job_object.as_raw_handle(), 1) };
        }
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Drop for Worker {
    /// Keeps alive the processes that a tool has left running after a normal exit.
    fn drop(&mut self) {
        _ = set_limit_flags(&self.job_object, 0);
    }
}

impl StopRequest {
    /// The exit code that shells give for Ctrl-C.
    pub fn reraise_signal(self) -> u8 {
        130
    }
}

impl fmt::Display for StopRequest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.0 {
            Console::CTRL_C_EVENT => "Ctrl-C",
            Console::CTRL_BREAK_EVENT => "Ctrl-Break",
            _ => "the end of its console",
        })
    }
}
