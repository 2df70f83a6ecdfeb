//! The functions that the host calls. Each relies on the contract in [`abi::Stage`].

use std::cell::Cell;
use std::cmp::Ordering;
use std::ffi::{OsString, c_void};
use std::io::{self, Write};
use std::marker::PhantomData;
use std::slice;

use mrhost_abi::batch::Batch;

use super::hooks::catch_panic;
use crate::abi::{self, Context, Records, Slice, Status, Str};
use crate::driver::outcome::report_outcome;
use crate::host::{BatchReader, HOST, HostHandle};
use crate::stage::counters::Counters;
use crate::{Create, Driver, Outcome, Result, Task};

/// # Safety
///
/// As for [`HostHandle::new`].
#[inline(always)]
unsafe fn create_host_handle<'a>(context: *mut Context) -> HostHandle<'a> {
    let functions = HOST.get().expect("the host calls the entry point first");
    // SAFETY: passed on to our caller.
    unsafe { HostHandle::new(functions, context) }
}

/// The body of [`abi::Tool::run`].
///
/// # Safety
///
/// `context` is the one that the host gave to the running callback.
pub unsafe fn run_tool<T: Outcome>(
    context: *mut Context,
    arguments: Slice<Str>,
    usage: &str,
    tool: impl FnOnce(&Driver, &[OsString]) -> Result<T>,
) -> i32 {
    // SAFETY: the callback outlasts this function.
    let host = unsafe { create_host_handle(context) };
    let arguments = Vec::from_iter(arguments.get().iter().map(|argument| argument.to_os_string()));
    let outcome = catch_panic(|| {
        let exit_code = tool(&Driver::new(host), &arguments).map(T::exit_code);
        // Nothing flushes a dynamic library's own buffer at exit.
        let flushed = io::stdout().flush();
        exit_code.and_then(|exit_code| Ok(flushed.map(|()| exit_code)?))
    });
    report_outcome(host, outcome, usage).into()
}

/// A stage that has [`abi::Stage::run`].
pub(crate) trait Run: Create {
    fn run(&mut self, task: Task, reader: BatchReader, flags: u32) -> Result;
}

/// A stage that has [`abi::Stage::fold`] or [`abi::Stage::accumulate`].
pub(crate) trait FoldInPlace: Create {
    fn fold(&mut self, task: Task, batch: Batch, steps: &[abi::Fold], totals: &mut [u8]) -> Result;
}

/// A stage that has [`abi::Stage::partition`].
pub(crate) trait Partition: Create {
    fn partition(
        &mut self,
        task: Task,
        batch: Batch,
        reducer_count: usize,
        out: &mut [i64],
    ) -> Result;
}

/// A stage that has [`abi::Stage::compare`].
pub(crate) trait Compare: Create {
    fn compare(&mut self, a: &[u8], b: &[u8]) -> Result<Ordering>;
}

struct Instance<S> {
    stage: S,
    counters: Counters,
}

/// An [`abi::Stage`] whose callbacks all take an `S` as their state.
pub(crate) struct StageTableBuilder<S>(abi::Stage, PhantomData<S>);

impl<S: Create> StageTableBuilder<S> {
    pub fn new(role: abi::Role, flags: u32, [input, output]: [abi::Types<'static>; 2]) -> Self {
        let stage = abi::Stage {
            size: size_of::<abi::Stage>(),
            name: Str::default(),
            role,
            flags: flags | abi::WELL_FORMED,
            input,
            output,
            create: Some(create::<S>),
            destroy: Some(destroy::<S>),
            run: None,
            fold: None,
            partition: None,
            compare: None,
            accumulate: None,
            slot_count: 0,
        };
        Self(stage, PhantomData)
    }

    pub fn with_run(mut self) -> Self
    where
        S: Run,
    {
        self.0.run = Some(run::<S>);
        self
    }

    pub fn with_fold(mut self) -> Self
    where
        S: FoldInPlace,
    {
        self.0.fold = Some(fold::<S>);
        self
    }

    pub fn with_accumulate(mut self, slot_count: usize) -> Self
    where
        S: FoldInPlace,
    {
        self.0.accumulate = Some(fold::<S>);
        self.0.slot_count = slot_count;
        self
    }

    pub fn with_partition(mut self) -> Self
    where
        S: Partition,
    {
        self.0.partition = Some(partition::<S>);
        self
    }

    pub fn with_compare(mut self) -> Self
    where
        S: Compare,
    {
        self.0.compare = Some(compare::<S>);
        self
    }

    pub fn finish(self) -> abi::Stage {
        self.0
    }
}

/// Runs `body`, and reports its error or panic to the host.
#[inline(always)]
fn run_and_report_error(
    host: HostHandle,
    counters: &Counters,
    body: impl FnOnce(Task) -> Result,
) -> Status {
    let record_index = Cell::new(abi::NO_RECORD);
    match catch_panic(|| body(Task::new(host, counters, &record_index))) {
        Ok(()) => abi::OK,
        Err(error) => {
            host.report_error(&format!("{error:#}"), record_index.get());
            abi::FAILED
        }
    }
}

/// # Safety
///
/// `context` is the running callback's, and `state` came from `create::<S>` and is not in use.
#[inline(always)]
unsafe fn with_instance<S>(
    context: *mut Context,
    state: *mut c_void,
    body: impl FnOnce(&mut S, Task) -> Result,
) -> Status {
    // SAFETY: passed on to our caller.
    let (host, instance) =
        unsafe { (create_host_handle(context), &mut *state.cast::<Instance<S>>()) };
    run_and_report_error(host, &instance.counters, |task| body(&mut instance.stage, task))
}

unsafe extern "C" fn create<S: Create>(context: *mut Context, state: &mut *mut c_void) -> Status {
    let (counters, mut stage) = (Counters::default(), None);
    // SAFETY: the context is this callback's.
    let status = run_and_report_error(unsafe { create_host_handle(context) }, &counters, |task| {
        S::create(&task).map(|created| stage = Some(created))
    });
    if let Some(stage) = stage {
        *state = Box::into_raw(Box::new(Instance { stage, counters })).cast();
    }
    status
}

unsafe extern "C" fn destroy<S>(context: *mut Context, state: *mut c_void) -> Status {
    // SAFETY: the context is this callback's; `state` is the box from `create`, at its last use.
    let (host, instance) =
        unsafe { (create_host_handle(context), Box::from_raw(state.cast::<Instance<S>>())) };
    let Instance { stage, counters } = *instance;
    run_and_report_error(host, &counters, |_| {
        drop(stage);
        counters.flush(host)
    })
}

unsafe extern "C" fn run<S: Run>(context: *mut Context, state: *mut c_void, flags: u32) -> Status {
    // SAFETY: the host's contract, and this is the callback's only `BatchReader`.
    unsafe {
        let reader = BatchReader::new(create_host_handle(context));
        with_instance(context, state, |stage: &mut S, task| stage.run(task, reader, flags))
    }
}

unsafe extern "C" fn fold<S: FoldInPlace>(
    context: *mut Context,
    state: *mut c_void,
    batch: &Records,
    steps: Slice<abi::Fold>,
    totals: *mut u8,
    totals_len: usize,
) -> Status {
    // SAFETY: the host's contract, by which `totals` is exclusively borrowed during the call.
    unsafe {
        let totals = slice::from_raw_parts_mut(totals, totals_len);
        with_instance(context, state, |stage: &mut S, task| {
            stage.fold(task, (*batch).into(), steps.get(), totals)
        })
    }
}

unsafe extern "C" fn partition<S: Partition>(
    context: *mut Context,
    state: *mut c_void,
    batch: &Records,
    reducer_count: u32,
    partitions: *mut i64,
) -> Status {
    let batch = Batch::from(*batch);
    // SAFETY: the host's contract, by which `partitions` has one item for each record.
    unsafe {
        let partitions = slice::from_raw_parts_mut(partitions, batch.records.len());
        with_instance(context, state, |stage: &mut S, task| {
            stage.partition(task, batch, reducer_count as usize, partitions)
        })
    }
}

unsafe extern "C" fn compare<S: Compare>(
    context: *mut Context,
    state: *mut c_void,
    a: Str,
    b: Str,
    order: &mut i32,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        with_instance(context, state, |stage: &mut S, _| {
            stage.compare(a.get(), b.get()).map(|ordering| *order = ordering as i32)
        })
    }
}
