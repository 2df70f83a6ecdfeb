//! The worker's current state, in shared memory that the supervisor can read after a crash.
//!
//! No entry is written per batch. Without a supervisor, no entry is written at all.

use std::cell::Cell;
use std::fmt::Display;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32};

use crate::redaction;

/// Two entries for each thread at the maximum thread count. Only used slots become resident.
const SLOT_COUNT: usize = 2560;
/// Approximately Linux's `PATH_MAX`. Longer text is truncated, and a longer path is not recorded.
const SLOT_BYTES: usize = 4094;
const FREE: u8 = 0;
const BEING_WRITTEN: u8 = u8::MAX;
const NO_SLOT: u16 = u16::MAX;

static SHARED_STATE: OnceLock<&'static SharedWorkerState> = OnceLock::new();
static ORPHANED: AtomicBool = AtomicBool::new(false);

thread_local! {
    // Slot indices have no destructor, so a signal handler or an `exit` handler can read them.
    static STAGE_SLOT: Cell<u16> = const { Cell::new(NO_SLOT) };
    static TASK_SLOT: Cell<u16> = const { Cell::new(NO_SLOT) };
}

/// The meaning of an entry's bytes.
#[derive(Clone, Copy)]
pub enum EntryKind {
    /// The path of the library that is being loaded, or has been.
    Library = 1,
    /// The running tool's name.
    Tool,
    /// The running job's display name.
    Job,
    /// The job's error message, while its other tasks are still stopping.
    Failure,
    /// The display name of one of the job's stages.
    Stage,
    /// A running task, with its stage and its input.
    Task,
    /// The path of a private directory.
    Directory,
    /// The path of a directory that was created for an output, and is removed if it stays empty.
    CreatedDirectory,
    /// The id of a child process that cleans up after the worker dies. The supervisor waits for it.
    CleanupProcessId,
    /// A progress bar occupies the terminal's last line.
    ProgressBar,
}

/// The shared memory. It contains only atomics, and all zeros is the valid empty state.
#[repr(C)]
pub struct SharedWorkerState {
    finished: AtomicBool,
    failed: AtomicBool,
    faulted: AtomicBool,
    /// The slot indices of the faulting thread's stage and task, inverted so that 0 means none.
    faulting_slots: AtomicU32,
    suspension_count: AtomicU32,
    kinds: [AtomicU8; SLOT_COUNT],
    slots: [Slot; SLOT_COUNT],
}

#[repr(C)]
struct Slot {
    len: AtomicU16,
    bytes: [AtomicU8; SLOT_BYTES],
}

/// An entry in the shared state, removed on drop. It is not recorded if no slot is free.
#[derive(Debug)]
pub struct StateEntry(u16);

impl StateEntry {
    /// Records `text`, with secrets masked, for use in a message.
    pub fn from_text(kind: EntryKind, text: impl Display) -> Self {
        let write = |shared_state: &&SharedWorkerState| {
            shared_state.write_slot(kind, redaction::mask_message(text).as_bytes())
        };
        Self(SHARED_STATE.get().map_or(NO_SLOT, write))
    }

    /// Records `path`.
    pub fn from_path(kind: EntryKind, path: &Path) -> Self {
        let bytes = path.as_os_str().as_encoded_bytes();
        let shared_state = SHARED_STATE.get().filter(|_| bytes.len() <= SLOT_BYTES);
        Self(shared_state.map_or(NO_SLOT, |shared_state| shared_state.write_slot(kind, bytes)))
    }

    /// Runs `callback` with this entry as the thread's current stage, which a crash report names.
    #[inline(always)]
    pub fn run_in_stage<T>(&self, callback: impl FnOnce() -> T) -> T {
        let previous_slot = STAGE_SLOT.replace(self.0);
        let result = callback();
        STAGE_SLOT.set(previous_slot);
        result
    }
}

impl Drop for StateEntry {
    fn drop(&mut self) {
        if let Some(kind) =
            SHARED_STATE.get().and_then(|shared_state| shared_state.kinds.get(usize::from(self.0)))
        {
            kind.store(FREE, Release);
        }
    }
}

/// Runs `work` as the task that `description` names.
pub fn run_in_task<T>(description: impl Display, work: impl FnOnce() -> T) -> T {
    let entry = StateEntry::from_text(EntryKind::Task, description);
    let previous_slot = TASK_SLOT.replace(entry.0);
    let result = work();
    TASK_SLOT.set(previous_slot);
    result
}

/// Whether a supervisor reads the entries.
pub fn is_supervised() -> bool {
    SHARED_STATE.get().is_some()
}

/// The number of times that the supervisor has released the terminal to the shell on Ctrl-Z.
pub fn get_suspension_count() -> u32 {
    SHARED_STATE.get().map_or(0, |shared_state| shared_state.suspension_count.load(Relaxed))
}

/// Whether the supervisor has died, so that this process is about to end itself and its children.
pub fn is_orphaned() -> bool {
    ORPHANED.load(SeqCst)
}

/// Records that the supervisor has died.
#[cfg(unix)]
pub fn set_orphaned() {
    ORPHANED.store(true, SeqCst);
}

/// Records the calling thread's stage and task as the cause of the crash. Async-signal-safe.
pub fn record_faulting_thread(is_memory_fault: bool) {
    if let Some(shared_state) = SHARED_STATE.get() {
        shared_state
            .faulting_slots
            .store(!(u32::from(STAGE_SLOT.get()) << 16 | u32::from(TASK_SLOT.get())), Relaxed);
        shared_state.faulted.store(is_memory_fault, Relaxed);
    }
}

/// Records that this process is about to exit normally.
pub fn record_exit(has_failed: bool) {
    if let Some(shared_state) = SHARED_STATE.get() {
        shared_state.failed.store(has_failed, Relaxed);
        shared_state.finished.store(true, Relaxed);
    }
}

impl SharedWorkerState {
    /// Makes this the state that the process's entries are written to.
    pub fn install(&'static self) {
        SHARED_STATE.get_or_init(|| self);
    }

    fn write_slot(&self, kind: EntryKind, bytes: &[u8]) -> u16 {
        let try_reserve =
            |kind: &AtomicU8| kind.compare_exchange(FREE, BEING_WRITTEN, Acquire, Relaxed);
        let Some(index) = self.kinds.iter().position(|kind| try_reserve(kind).is_ok()) else {
            return NO_SLOT;
        };
        let slot = &self.slots[index];
        slot.bytes.iter().zip(bytes).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
        slot.len.store(bytes.len().min(SLOT_BYTES) as u16, Relaxed);
        self.kinds[index].store(kind as u8, Release);
        index as u16
    }

    /// The worker may have corrupted the memory before it crashed, so every index is checked.
    fn read_slot(&self, kind: EntryKind, index: usize) -> Option<Vec<u8>> {
        (self.kinds.get(index)?.load(Acquire) == kind as u8).then(|| {
            let Slot { len, bytes } = &self.slots[index];
            bytes.iter().take(len.load(Relaxed).into()).map(|cell| cell.load(Relaxed)).collect()
        })
    }

    /// Records that the supervisor has released the terminal.
    #[cfg(unix)]
    pub fn count_suspension(&self) {
        self.suspension_count.fetch_add(1, Relaxed);
    }

    /// The bytes of all entries of `kind`.
    pub fn read_entries(&self, kind: EntryKind) -> impl Iterator<Item = Vec<u8>> {
        (0..SLOT_COUNT).filter_map(move |index| self.read_slot(kind, index))
    }

    /// The stage and the task of the thread that ended the process, as far as they are known.
    pub fn get_faulting_thread(&self) -> [Option<Vec<u8>>; 2] {
        let slots = !self.faulting_slots.load(Relaxed) as usize;
        [
            self.read_slot(EntryKind::Stage, slots >> 16),
            self.read_slot(EntryKind::Task, slots & 0xFFFF),
        ]
    }

    /// Whether the faulting thread made an invalid memory access.
    #[cfg(unix)]
    pub fn has_faulted(&self) -> bool {
        self.faulted.load(Relaxed)
    }

    /// Whether the worker called [`record_exit`].
    pub fn is_finished(&self) -> bool {
        self.finished.load(Relaxed)
    }

    /// Whether the worker exited with a failure, which it reports itself.
    #[cfg(windows)]
    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }
}
