//! The functions that a library calls.

use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Error, Result, anyhow, ensure};
use mrhost_abi::{self as abi, Records, Reply, Slice, Status, Str, Table};
use mrhost_common::record::{Batch, PairType, Source};
use mrhost_engine::{JobContext, Sink, TaskId};

use crate::loader::batch_validator::BatchValidator;
use crate::loader::{Environment, JobSpec, ToolHost};

pub static HOST: abi::Host = abi::Host {
    major: abi::MAJOR,
    minor: abi::MINOR,
    size: size_of::<abi::Host>(),
    log_level,
    log,
    fail,
    ask,
    submit,
    count,
    next,
    emit,
    emit_named,
};

/// What an [`abi::Context`] points to: the resources of one callback, and its errors.
pub struct Call<'a> {
    pub environment: &'a Environment,
    /// `Some` in a tool.
    pub tool_host: Option<&'a dyn ToolHost>,
    /// `Some` in a stage.
    pub job_context: Option<&'a JobContext>,
    /// `Some` in a stage's `run`.
    pub stream: Option<Stream<'a>>,
    /// `Some` in the `run` of a stage that does not declare `WELL_FORMED`.
    pub validator: Option<&'a mut BatchValidator>,
    /// The library's error message, and the index of the failing record.
    pub failure: Option<(String, usize)>,
    /// The host's own failure while it served the callback, which no library can ignore.
    pub host_error: Option<Error>,
}

/// A stage's input and output.
pub struct Stream<'a> {
    pub task: Option<TaskId<'a>>,
    pub source: &'a mut dyn Source,
    pub sink: &'a mut dyn Sink,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn new(environment: &'a Environment) -> Self {
        Self {
            environment,
            tool_host: None,
            job_context: None,
            stream: None,
            validator: None,
            failure: None,
            host_error: None,
        }
    }

    #[inline]
    pub(super) fn as_context(&mut self) -> *mut abi::Context {
        (&raw mut *self).cast()
    }

    /// # Safety
    ///
    /// `context` is that of the callback which is calling the host.
    unsafe fn from_context<'call>(context: *mut abi::Context) -> &'call mut Self {
        // SAFETY: it came from `Call::as_context`, and its owner waits for the callback to return.
        unsafe { &mut *context.cast() }
    }

    fn run_with_stream<'call>(
        &'call mut self,
        action: impl FnOnce(&'call mut Stream<'a>, Option<&mut BatchValidator>) -> Result<()>,
    ) -> Status {
        if self.host_error.is_none() {
            let stream = self.stream.as_mut().context("a library streamed records outside `run`");
            self.host_error = catch_panic(|| action(stream?, self.validator.as_deref_mut())).err();
        }
        if self.host_error.is_none() { abi::OK } else { abi::FAILED }
    }
}

fn catch_panic(action: impl FnOnce() -> Result<()>) -> Result<()> {
    panic::catch_unwind(AssertUnwindSafe(action))
        .unwrap_or_else(|_| Err(anyhow!("the host panicked")))
}

/// Pushes the items from `create_items`, or its error message, to `reply`.
fn send_reply(reply: &Reply, create_items: impl FnOnce() -> Result<Vec<Vec<u8>>>) -> Status {
    // SAFETY: the library created `reply` for this call.
    let push = |item: &[u8]| unsafe { (reply.push)(reply.receiver, Slice::new(item)) };
    match catch_panic(|| create_items().map(|items| items.iter().for_each(|item| push(item)))) {
        Ok(()) => abi::OK,
        Err(error) => {
            push(format!("{error:#}").as_bytes());
            abi::FAILED
        }
    }
}

extern "C" fn log_level() -> u32 {
    log::max_level() as u32
}

extern "C" fn log(level: u32, target: Str, message: Str) {
    let level = log::Level::iter().nth(level.saturating_sub(1) as usize);
    // Masked here, since the program that embeds the host may have a logger of its own.
    let message = mrhost_common::redaction::mask_external_text(message.to_text());
    log::log!(target: &target.to_text(), level.unwrap_or(log::Level::Trace), "{message}");
}

unsafe extern "C" fn fail(context: *mut abi::Context, message: Str, record: usize) {
    // SAFETY: the library passes its callback's context, here and in the functions below.
    unsafe { Call::from_context(context) }.failure.get_or_insert((message.to_text(), record));
}

unsafe extern "C" fn ask(
    context: *mut abi::Context,
    request: abi::Request,
    arguments: Slice<Str>,
    reply: &Reply,
) -> Status {
    // SAFETY: as in `fail`.
    let call = unsafe { Call::from_context(context) };
    let task = call.stream.as_ref().and_then(|stream| stream.task);
    let run_id = call.job_context.map(JobContext::get_run_id);
    send_reply(reply, || {
        call.environment.handle_request(request, arguments.get(), task, run_id, call.tool_host)
    })
}

unsafe extern "C" fn submit(
    context: *mut abi::Context,
    job: *const abi::Job,
    reply: &Reply,
) -> Status {
    // SAFETY: as in `fail`.
    let call = unsafe { Call::from_context(context) };
    send_reply(reply, || {
        let tool_host = call.tool_host.context("only a tool can submit a job")?;
        let id = call.environment.allocate_job_id();
        // SAFETY: the ABI makes these pointers valid for this call.
        let spec = unsafe { read_job(id, job) };
        let counters = tool_host.submit(spec)?;
        let items = counters
            .iter()
            .flat_map(|(group, name, total)| [group.into(), name.into(), total.to_string().into()]);
        Ok(items.collect())
    })
}

/// # Safety
///
/// `job` and its inputs are null, or valid for their declared sizes.
unsafe fn read_job(id: u64, job: *const abi::Job) -> Result<JobSpec> {
    const INVALID_JOB: &str = "the library's description of the job is null or too short";
    // SAFETY: the caller guarantees this.
    unsafe {
        let job = Table::read_sized(job).context(INVALID_JOB)?;
        let inputs =
            job.inputs.get().iter().map(|&input| Table::read_sized(input).context(INVALID_JOB));
        JobSpec::new(id, &job, &inputs.collect::<Result<Vec<_>>>()?)
    }
}

unsafe extern "C" fn count(context: *mut abi::Context, group: Str, name: Str, amount: i64) {
    // SAFETY: as in `fail`.
    if let Some(job_context) = unsafe { Call::from_context(context) }.job_context {
        job_context.lock_counters().add(group.to_text(), name.to_text(), amount);
    }
}

unsafe extern "C" fn next(context: *mut abi::Context, batch: &mut Records) -> Status {
    *batch = Records::default();
    // SAFETY: as in `fail`. The source keeps the batch until the next `next_batch`.
    unsafe { Call::from_context(context) }.run_with_stream(|stream, _| {
        *batch = stream.source.next_batch()?.unwrap_or_default().into();
        Ok(())
    })
}

unsafe extern "C" fn emit(context: *mut abi::Context, batch: &Records) -> Status {
    // SAFETY: as in `fail`.
    unsafe { Call::from_context(context) }.run_with_stream(|stream, validator| {
        let batch = to_emitted_batch(batch)?;
        if batch.records.is_empty() {
            return Ok(());
        }
        let is_allowed = !batch.continues || stream.sink.accepts_partial_values();
        ensure!(is_allowed, "a library emitted a part of a value without `PARTIAL_VALUES`");
        validator.map_or(Ok(()), |validator| validator.validate_main(batch))?;
        stream.sink.write(batch)
    })
}

fn to_emitted_batch<'a>(batch: &Records<'a>) -> Result<Batch<'a>> {
    ensure!(!batch.records.is_missing(), "a library emitted a null array of records");
    Ok(Batch { marks: &[], ..(*batch).into() })
}

unsafe extern "C" fn emit_named(
    context: *mut abi::Context,
    types: abi::Types,
    names: Slice<Str>,
    batch: &Records,
) -> Status {
    // SAFETY: as in `fail`.
    unsafe { Call::from_context(context) }.run_with_stream(|stream, validator| {
        let (names, batch) = (names.get(), to_emitted_batch(batch)?);
        let Batch { mut records, heap, .. } = batch;
        ensure!(
            names.len() == records.len(),
            "a library passed {} names for {} records",
            names.len(),
            records.len()
        );
        let types = PairType::try_from(types)?;
        validator.map_or(Ok(()), |validator| validator.validate_named(&types, batch))?;
        for same_name in names.chunk_by(|a, b| a.get() == b.get()) {
            let name =
                str::from_utf8(same_name[0].get()).context("a named output's name is not UTF-8")?;
            let named;
            (named, records) = records.split_at(same_name.len());
            stream.sink.write_named(
                name,
                &types,
                Batch { records: named, heap, ..Batch::default() },
            )?;
        }
        Ok(())
    })
}
