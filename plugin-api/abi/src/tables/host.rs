//! The host's function table, and the job description that it accepts.

use std::ffi::c_void;

use super::{Records, Role, Slice, Status, Str, Types};

/// The host's side of one callback. It is valid on that thread until the callback returns.
#[repr(C)]
pub struct Context {
    opaque: [u8; 0],
}

/// For [`Host::fail`]: the failure concerns no single record.
pub const NO_RECORD: usize = usize::MAX;

/// The host's functions.
#[repr(C)]
pub struct Host {
    /// The host's [`MAJOR`](super::MAJOR).
    pub major: u32,
    /// The host's [`MINOR`](super::MINOR).
    pub minor: u32,
    /// The size of this struct.
    pub size: usize,
    /// On any thread: the most detailed level that the user may see, from 0 for none and 1 for
    /// errors up to 5 for traces.
    pub log_level: extern "C" fn() -> u32,
    /// On any thread: logs a message. `target` names the module that logs it.
    pub log: extern "C" fn(level: u32, target: Str, message: Str),
    /// In any callback: reports why it is about to fail. `record` is an index into its latest
    /// batch, or [`NO_RECORD`]. Only the first message is kept.
    pub fail: unsafe extern "C" fn(context: *mut Context, message: Str, record: usize),
    /// In any callback: makes a [`Request`]. If it fails, the only reply is the reason.
    pub ask: unsafe extern "C" fn(
        context: *mut Context,
        request: Request,
        arguments: Slice<Str>,
        reply: &Reply,
    ) -> Status,
    /// In a tool: runs a job to its end. Replies with three items for each counter: group, name and
    /// decimal value. If it fails, the only reply is the reason, which the user has already seen.
    pub submit:
        unsafe extern "C" fn(context: *mut Context, job: *const Job, reply: &Reply) -> Status,
    /// In a stage: adds to a counter.
    pub count: unsafe extern "C" fn(context: *mut Context, group: Str, name: Str, amount: i64),
    /// In a stage's `run`: stores the next input in `batch`, which has no records at the end. Its
    /// arrays are the host's, and valid until the next call of this function or until `run`
    /// returns. After a failure here or in the two functions below, `run` should return at once;
    /// the task fails in any case.
    pub next: unsafe extern "C" fn(context: *mut Context, batch: &mut Records) -> Status,
    /// In a stage's `run` or `accumulate`: emits output. The library may reuse the arrays once
    /// this returns.
    pub emit: unsafe extern "C" fn(context: *mut Context, batch: &Records) -> Status,
    /// In a mapper's or reducer's `run`: writes each record to the output that `names` gives for
    /// it.
    pub emit_named: unsafe extern "C" fn(
        context: *mut Context,
        types: Types,
        names: Slice<Str>,
        batch: &Records,
    ) -> Status,
}

/// The callback that receives the host's reply, item by item, before its function returns.
#[repr(C)]
pub struct Reply {
    /// Passed to `push`.
    pub receiver: *mut c_void,
    /// Takes one item, on the requesting thread, and copies any bytes that it retains. It must not
    /// call the host.
    pub push: unsafe extern "C" fn(receiver: *mut c_void, item: Str),
}

/// A request code for [`Host::ask`]. Each code's doc lists the arguments, then the reply.
pub type Request = u32;
/// A configuration key; its expanded value, or nothing if it is not set.
pub const CONFIG_GET: Request = 1;
/// Nothing; all configuration keys, sorted.
pub const CONFIG_KEYS: Request = 2;
/// A side file's name; its local path.
pub const SIDE_FILE: Request = 3;
/// Nothing, in `run`; the task's number in decimal.
pub const TASK_NUMBER: Request = 4;
/// Nothing, in `run`; the path of the file being read, or nothing outside a map task.
pub const INPUT_FILE: Request = 5;
/// Nothing, in a tool; a path that does not exist, and that is removed when the tool ends.
pub const TEMPORARY_PATH: Request = 6;
/// A path, in a tool; one empty item if it exists.
pub const FILE_EXISTS: Request = 7;
/// A directory, in a tool; for each entry its path, then its decimal length or, for a directory,
/// `/`.
pub const FILE_LIST: Request = 8;
/// A path, in a tool; the file's bytes.
pub const FILE_READ: Request = 9;
/// A path and its new bytes, in a tool; nothing.
pub const FILE_WRITE: Request = 10;
/// An old and a new path, in a tool; nothing.
pub const FILE_RENAME: Request = 11;
/// A path, in a tool; one empty item if there was something to delete.
pub const FILE_DELETE: Request = 12;
/// A side file's name; its lines, decompressed and decoded as input is, each ended by LF.
pub const SIDE_TEXT: Request = 13;
/// Nothing; in decimal, a number that no other job in this process has. A tool gets that of its
/// latest job.
pub const JOB_ID: Request = 14;
/// A path, in a tool; nothing. It fails if the path would be rejected as a job's output.
pub const CHECK_OUTPUT: Request = 15;
/// Since 1.1. Nothing, in a stage; in decimal, a number that no other run in this process has. A
/// job has further runs, whose output and counters are discarded, when its input is sampled or
/// checked. State that instances share belongs to one run.
pub const RUN_ID: Request = 16;

/// A configuration key and its value.
#[repr(C)]
pub struct Setting<'a> {
    /// The key.
    pub key: Str<'a>,
    /// The value.
    pub value: Str<'a>,
}

/// Refers to one of the library's stages. All zeros refers to none.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct StageName<'a> {
    /// The stage's role.
    pub role: Role,
    /// The stage's name.
    pub name: Str<'a>,
}

/// Some of a job's files, and how they are read and mapped.
#[repr(C)]
pub struct Input<'a> {
    /// The size of this struct.
    pub size: usize,
    /// Each is a comma-separated list of paths or globs.
    pub paths: Slice<'a, Str<'a>>,
    /// If not 0, each of `paths` is one path, whatever characters it has.
    pub literal_paths: u32,
    /// Settings for this input alone, such as its format's class.
    pub settings: Slice<'a, Setting<'a>>,
    /// The records that the files are read as.
    pub types: Types<'a>,
    /// An input format of the library's, in place of one of the host's.
    pub format: StageName<'a>,
    /// Without one, records pass unchanged.
    pub mapper: StageName<'a>,
}

/// In [`Job::flags`]: partition keys by sampled ranges, so that the concatenated part files are
/// sorted.
pub const TOTAL_ORDER: u32 = 1;
/// In [`Job::flags`]: only the next job reads the output. It is written as SequenceFiles that hold
/// any type exactly, and a named output is an error, as it would be lost.
pub const INTERMEDIATE: u32 = 2;
/// In [`Job::flags`]: a task with no records leaves no file.
pub const LAZY_OUTPUT: u32 = 4;

/// A job, as data. Any process that has the library can rebuild a task from it.
#[repr(C)]
pub struct Job<'a> {
    /// The size of this struct.
    pub size: usize,
    /// Applied on top of the tool's configuration.
    pub settings: Slice<'a, Setting<'a>>,
    /// At least one. None is null.
    pub inputs: Slice<'a, *const Input<'a>>,
    /// A combiner, or a reducer that emits what it takes. It may run any number of times.
    pub combiner: StageName<'a>,
    /// Without one, keys are partitioned by Hadoop's hash.
    pub partitioner: StageName<'a>,
    /// Without one, keys sort by their encodings.
    pub sort_comparator: StageName<'a>,
    /// Adjacent keys that it finds equal are one group.
    pub group_comparator: StageName<'a>,
    /// If not 0, keys are tuples, partitioned and grouped by this many leading fields.
    pub group_fields: u32,
    /// Any of [`TOTAL_ORDER`], [`INTERMEDIATE`] and [`LAZY_OUTPUT`].
    pub flags: u32,
    /// Without one, records pass unchanged.
    pub reducer: StageName<'a>,
    /// An output format of the library's, in place of one of the host's.
    pub output_format: StageName<'a>,
    /// The suffix of the name of each file that `output_format` writes.
    pub extension: Str<'a>,
    /// The directory to create.
    pub output: Str<'a>,
}
