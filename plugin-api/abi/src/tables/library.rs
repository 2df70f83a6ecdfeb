//! The tables that describe a library's tools and stages.

use std::ffi::c_void;

use super::{Context, Records, Slice, Status, Str};

/// All that a library exports.
#[repr(C)]
pub struct Library {
    /// The [`MAJOR`](super::MAJOR) that it was built with.
    pub major: u32,
    /// The [`MINOR`](super::MINOR) that it was built with.
    pub minor: u32,
    /// The size of this struct.
    pub size: usize,
    /// No two have the same name. None is null.
    pub tools: Slice<'static, *const Tool>,
    /// No two have the same role and name. None is null.
    pub stages: Slice<'static, *const Stage>,
}

/// A program that builds and submits jobs.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Tool {
    /// The size of this struct.
    pub size: usize,
    /// The name on the command line.
    pub name: Str<'static>,
    /// Its arguments, such as `<in>... <out>`.
    pub usage: Str<'static>,
    /// Runs once, on the thread that loaded the library, with the arguments that are not generic
    /// options. Returns the process's exit code, from 0 to 255. With 2, the reason given to
    /// [`Host::fail`](super::Host::fail) is shown as it is, as a usage line.
    pub run: Option<unsafe extern "C" fn(context: *mut Context, arguments: Slice<Str>) -> i32>,
}

/// What a stage does, which decides the callbacks that it needs.
pub type Role = u32;
/// Has `run`: takes a split's records and emits any.
pub const MAPPER: Role = 1;
/// Has `run`: takes groups of records in key order and emits any.
pub const REDUCER: Role = 2;
/// A reducer that keeps its key, whatever its type. Has `run`, and `fold` if values have one width.
pub const COMBINER: Role = 3;
/// Has `partition`.
pub const PARTITIONER: Role = 4;
/// Has `compare`.
pub const COMPARATOR: Role = 5;
/// Has `run`: takes one file's bytes as the values of records, and emits the file's records.
pub const INPUT_FORMAT: Role = 6;
/// Has `run`, called many times for one file: takes records, and emits the file's bytes as values.
/// An instance may move from thread to thread between calls.
pub const OUTPUT_FORMAT: Role = 7;

/// In [`Stage::flags`]: the mapper or reducer keeps no state between records or groups. One
/// instance may then get many `run` calls, each for any sub-range of any task's input.
pub const STATELESS: u32 = 1;
/// In [`Stage::flags`]: the stage's batches are well-formed by construction, so the host need not
/// validate their datums. A malformed datum may then cause an incorrect result.
pub const WELL_FORMED: u32 = 2;
/// In [`Stage::flags`]: the format's files are text. An input format gets them as checked UTF-8,
/// without a byte-order mark. An output format emits UTF-8, with whole characters in each value.
/// The host converts from and to the user's encodings.
pub const TEXT_FILES: u32 = 4;

/// In the flags of `run`: this is the first call for the task or file.
pub const FIRST_RUN: u32 = 1;
/// In the flags of `run`: this is the last call for the task or file.
pub const LAST_RUN: u32 = 2;
/// In the flags of `run`: an emitted batch may end inside a `text` value.
pub const PARTIAL_VALUES: u32 = 4;
/// Since 1.1. In the flags of `run`, for a combiner that has [`Stage::accumulate`]: its output will
/// be combined again, so it may emit several partial totals for a key. Without this flag it is
/// given all of a key's values, and emits the one final total.
pub const PARTIAL_TOTALS: u32 = 8;

/// The largest [`Stage::slot_count`].
pub const MAX_SLOT_COUNT: u32 = 64;

/// The signatures of a key and a value. An empty one means that the stage ignores that field.
/// From 1.1, each may be a schema, which also has the names of fields.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Types<'a> {
    /// The key's signature.
    pub key: Str<'a>,
    /// The value's signature.
    pub value: Str<'a>,
}

/// One step of `fold`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Fold {
    /// The offset of the encoded total in `totals`.
    pub total: usize,
    /// The index of the record whose value is added to it.
    pub record: usize,
}

/// A unit of a job's logic. The host creates any number of instances, on any threads, and uses each
/// only on the thread that created it. An output format's is the exception: any thread may make
/// its next call, or destroy it, though never two at once.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Stage {
    /// The size of this struct.
    pub size: usize,
    /// How jobs refer to it.
    pub name: Str<'static>,
    /// Its role.
    pub role: Role,
    /// Any of [`STATELESS`], [`WELL_FORMED`] and [`TEXT_FILES`].
    pub flags: u32,
    /// The input record type.
    pub input: Types<'static>,
    /// The output record type.
    pub output: Types<'static>,
    /// Creates an instance and stores it in `state`, which the library owns and the host only
    /// passes back. If this is null, so is `state`. If it fails, `destroy` is not called.
    pub create:
        Option<unsafe extern "C" fn(context: *mut Context, state: &mut *mut c_void) -> Status>,
    /// Destroys an instance, even after a failure: on its thread, unless it is an output format's.
    /// It is the last use of `state`. May be null.
    pub destroy: Option<unsafe extern "C" fn(context: *mut Context, state: *mut c_void) -> Status>,
    /// On the instance's thread, or any for an output format: takes batches from
    /// [`Host::next`](super::Host::next) until there are none, and passes all of its output to
    /// [`Host::emit`](super::Host::emit) before it returns.
    pub run: Option<
        unsafe extern "C" fn(context: *mut Context, state: *mut c_void, flags: u32) -> Status,
    >,
    /// On the instance's thread: performs `steps` in order, each replacing an encoded total within
    /// `totals`, which the host lends for the call. May be null, and then `run` combines.
    pub fold: Option<
        unsafe extern "C" fn(
            context: *mut Context,
            state: *mut c_void,
            batch: &Records,
            steps: Slice<Fold>,
            totals: *mut u8,
            totals_len: usize,
        ) -> Status,
    >,
    /// On the instance's thread: stores a partition index below `reducers` for each record in
    /// `partitions`, which the host lends for the call.
    pub partition: Option<
        unsafe extern "C" fn(
            context: *mut Context,
            state: *mut c_void,
            batch: &Records,
            reducers: u32,
            partitions: *mut i64,
        ) -> Status,
    >,
    /// On the instance's thread: stores in `order` a negative number, zero or a positive number if
    /// the encoded key `a` is less than, equal to or greater than `b`.
    pub compare: Option<
        unsafe extern "C" fn(
            context: *mut Context,
            state: *mut c_void,
            a: Str,
            b: Str,
            order: &mut i32,
        ) -> Status,
    >,
    /// Since 1.1. Replaces `fold` for a commutative combiner whose partial total may not fit in one
    /// value. Each total is `slot_count` adjacent encoded values. The first starts as the key's
    /// first value; any other is empty while all of its bytes are zero. What the slots cannot hold
    /// is passed to [`Host::emit`](super::Host::emit) as a residual: at most one record for each
    /// step, with that step's key. Slots and residuals become ordinary values of the key, and a
    /// reducer gets only their final total: see [`PARTIAL_TOTALS`]. May be null.
    pub accumulate: Option<
        unsafe extern "C" fn(
            context: *mut Context,
            state: *mut c_void,
            batch: &Records,
            steps: Slice<Fold>,
            totals: *mut u8,
            totals_len: usize,
        ) -> Status,
    >,
    /// Since 1.1. With `accumulate`, from 1 to [`MAX_SLOT_COUNT`].
    pub slot_count: usize,
}
