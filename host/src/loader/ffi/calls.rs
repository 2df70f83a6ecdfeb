//! Calls into a library.

use std::ffi::{OsString, c_void};
use std::ptr;

use mrhost_abi::{self as abi, Slice, Status};
use mrhost_common::record::Batch;
use mrhost_plugin_api::Driver;

use super::Call;
use crate::loader::ToolClosure;

/// Runs a tool, and returns its exit code.
pub fn run_tool(tool: &abi::Tool, call: &mut Call, arguments: &[OsString]) -> i32 {
    let arguments =
        Vec::from_iter(arguments.iter().map(|argument| Slice::new(argument.as_encoded_bytes())));
    // SAFETY: the context and the arguments outlive the call.
    tool.run.map_or(1, |run| unsafe { run(call.as_context(), Slice::new(&arguments)) })
}

/// Runs a closure as the SDK runs a tool. A library must have been linked first.
pub fn run_closure(tool: &ToolClosure, call: &mut Call) -> i32 {
    let (run, context) = (mrhost_plugin_api::__export::run_tool, call.as_context());
    // SAFETY: the context outlives the call.
    unsafe { run(context, Slice::default(), "", |driver: &Driver, _: &[OsString]| tool(driver)) }
}

/// An instance of a stage. Its raw pointer makes it `!Send`.
///
/// In each method, `state` came from this table's `create` and has not been destroyed, and all
/// other arguments are borrowed for the call. A missing callback fails.
pub struct RawInstance {
    table: abi::Stage,
    state: *mut c_void,
}

impl RawInstance {
    pub fn create(table: abi::Stage, call: &mut Call) -> Option<Self> {
        let mut state = ptr::null_mut();
        // SAFETY: the context outlives the call.
        let status =
            table.create.map_or(abi::OK, |create| unsafe { create(call.as_context(), &mut state) });
        (status == abi::OK).then_some(Self { table, state })
    }

    pub fn destroy(self, call: &mut Call) -> Status {
        // SAFETY: see the type, which this consumes.
        self.table
            .destroy
            .map_or(abi::OK, |destroy| unsafe { destroy(call.as_context(), self.state) })
    }

    pub fn run(&mut self, call: &mut Call, flags: u32) -> Status {
        // SAFETY: see the type.
        self.table
            .run
            .map_or(abi::FAILED, |run| unsafe { run(call.as_context(), self.state, flags) })
    }

    pub fn fold(
        &mut self,
        call: &mut Call,
        batch: Batch,
        steps: &[abi::Fold],
        totals: &mut [u8],
    ) -> Status {
        let (steps, totals_len) = (Slice::new(steps), totals.len());
        // SAFETY: see the type.
        self.table.accumulate.or(self.table.fold).map_or(abi::FAILED, |fold| unsafe {
            fold(
                call.as_context(),
                self.state,
                &batch.into(),
                steps,
                totals.as_mut_ptr(),
                totals_len,
            )
        })
    }

    pub fn partition(
        &mut self,
        call: &mut Call,
        batch: Batch,
        reducer_count: u32,
        partitions: &mut [i64],
    ) -> Status {
        assert_eq!(partitions.len(), batch.records.len());
        // SAFETY: see the type; `partitions` has an item for each record.
        self.table.partition.map_or(abi::FAILED, |partition| unsafe {
            partition(
                call.as_context(),
                self.state,
                &batch.into(),
                reducer_count,
                partitions.as_mut_ptr(),
            )
        })
    }

    #[inline]
    pub fn compare(&mut self, call: &mut Call, a: &[u8], b: &[u8], order: &mut i32) -> Status {
        // SAFETY: see the type.
        self.table.compare.map_or(abi::FAILED, |compare| unsafe {
            compare(call.as_context(), self.state, Slice::new(a), Slice::new(b), order)
        })
    }
}
