//! Safe wrappers of the functions in [`abi::Host`].

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;

use anyhow::Context;
use mrhost_abi::batch::Batch;

use crate::abi::{self, Records, Slice, Str};
use crate::{Data, Error, Result};

/// The table that the host passed to the entry point.
pub(crate) static HOST: OnceLock<abi::Host> = OnceLock::new();

/// The schema of `T` or, as a host of ABI 1.0 cannot parse one, its signature.
pub(crate) fn describe_type<T: Data>() -> String {
    // Only a statically linked library is described before the entry point runs.
    if HOST.get().is_none_or(|host| host.minor >= 1) { T::schema() } else { T::signature() }
}

/// The host, as seen from inside one callback.
#[derive(Clone, Copy)]
pub(crate) struct HostHandle<'a> {
    functions: &'static abi::Host,
    context: *mut abi::Context,
    callback: PhantomData<&'a ()>,
}

impl<'a> HostHandle<'a> {
    /// # Safety
    ///
    /// `context` is that of a callback which runs on this thread for all of `'a`.
    #[inline(always)]
    pub unsafe fn new(functions: &'static abi::Host, context: *mut abi::Context) -> Self {
        Self { functions, context, callback: PhantomData }
    }

    pub fn report_error(self, message: &str, record_index: usize) {
        // SAFETY: the context is live, by the contract of `new`.
        unsafe { (self.functions.fail)(self.context, message.into(), record_index) }
    }

    pub fn request(self, request: abi::Request, arguments: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let arguments = Vec::from_iter(arguments.iter().map(|bytes| Slice::new(bytes)));
        // SAFETY: the context is live.
        collect_replies(|reply| unsafe {
            (self.functions.ask)(self.context, request, Slice::new(&arguments), reply)
        })
    }

    pub fn get_job_id(self) -> Result<u64> {
        parse_number(&self.request(abi::JOB_ID, &[])?.concat())
    }

    /// Returns 0 under a host of ABI 1.0, which fails the request and does not distinguish runs.
    pub fn get_run_id(self) -> Result<u64> {
        self.request(abi::RUN_ID, &[]).map_or(Ok(0), |reply| parse_number(&reply.concat()))
    }

    pub fn submit(self, job: abi::Job, inputs: &[abi::Input]) -> Result<Vec<Vec<u8>>> {
        let inputs = Vec::from_iter(inputs.iter().map(std::ptr::from_ref));
        let job = abi::Job { inputs: Slice::new(&inputs), ..job };
        // SAFETY: the context is live, and the job's only raw pointers are to `inputs`.
        collect_replies(|reply| unsafe { (self.functions.submit)(self.context, &job, reply) })
    }

    pub fn add_to_counter(self, group: &str, name: &str, amount: i64) {
        // SAFETY: the context is live.
        unsafe { (self.functions.count)(self.context, group.into(), name.into(), amount) }
    }

    pub fn emit(self, batch: Batch) -> Result {
        // SAFETY: the context is live.
        check_stream_status(unsafe { (self.functions.emit)(self.context, &batch.into()) })
    }

    pub fn emit_named(self, types: abi::Types, names: &[Str], batch: Batch) -> Result {
        let names = Slice::new(names);
        // SAFETY: the context is live.
        check_stream_status(unsafe {
            (self.functions.emit_named)(self.context, types, names, &batch.into())
        })
    }
}

/// The input of one `run` call.
pub(crate) struct BatchReader<'a> {
    host: HostHandle<'a>,
    /// Valid only until the next `advance`, so borrows of it are tied to `self`.
    batch: Batch<'a>,
}

impl<'a> BatchReader<'a> {
    /// # Safety
    ///
    /// No other reader exists for this callback: its `advance` would invalidate this one's batch.
    pub unsafe fn new(host: HostHandle<'a>) -> Self {
        Self { host, batch: Batch::default() }
    }

    /// Moves to the next batch, and returns whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        self.batch = Batch::default();
        let mut next = Records::default();
        // SAFETY: the context is live, and `&mut self` shows that the old batch is not borrowed.
        check_stream_status(unsafe { (self.host.functions.next)(self.host.context, &mut next) })?;
        self.batch = next.into();
        Ok(!self.batch.records.is_empty())
    }

    #[inline(always)]
    pub fn batch(&self) -> Batch<'_> {
        self.batch
    }
}

/// The host keeps the real cause of these failures, and reports that.
fn check_stream_status(status: abi::Status) -> Result {
    if status == abi::OK { Ok(()) } else { Err(Error::msg("the host has stopped this task")) }
}

fn collect_replies(call: impl FnOnce(&abi::Reply) -> abi::Status) -> Result<Vec<Vec<u8>>> {
    unsafe extern "C" fn push(receiver: *mut c_void, item: Str) {
        // SAFETY: `receiver` is `items` below, which nothing else touches during the call.
        unsafe { &mut *receiver.cast::<Vec<Vec<u8>>>() }.push(item.get().to_vec());
    }
    let mut items: Vec<Vec<u8>> = Vec::new();
    match call(&abi::Reply { receiver: (&raw mut items).cast(), push }) {
        abi::OK => Ok(items),
        _ => Err(Error::msg(Slice::new(&items.concat()).to_text())),
    }
}

pub(crate) fn parse_path(reply: &[u8]) -> PathBuf {
    Slice::new(reply).to_os_string().into()
}

pub(crate) fn parse_number<T: FromStr>(reply: &[u8]) -> Result<T> {
    let number = str::from_utf8(reply).ok().and_then(|digits| digits.parse().ok());
    number.with_context(|| {
        format!("expected a number, but the host replied \"{}\"", reply.escape_ascii())
    })
}
