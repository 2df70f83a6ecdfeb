//! Encodes the bad rows of one sub-split.

use std::sync::LazyLock;

use anyhow::Result;
use mrhost_abi::data::Blob;
use mrhost_common::record::Type;
use mrhost_formats::{BadRowSink, RowPosition, write_json_line};

use super::{BadRowLog, COUNTER_GROUP, COUNTER_NAME};
use crate::JobContext;
use crate::plan::{Plan, SubSplit};

const BLOCK_BYTES: usize = 64 << 10;

/// One line of the log. `docs/bad-rows.md` describes each field.
static LINE_TYPE: LazyLock<Type> = LazyLock::new(|| {
    "(file:text,byte:option<u64>,row:option<u64>,cause:text,text:option<text>,base64:option<blob>)"
        .parse()
        .expect("the schema is valid")
});

/// Writes to the log of `job_context`. A context that only samples has none, and discards the rows.
pub(crate) struct BadRowWriter<'a> {
    plan: &'a Plan<'a>,
    sub_split: &'a SubSplit,
    job_context: &'a JobContext,
    block: Vec<u8>,
    block_row_count: u64,
}

impl<'a> BadRowWriter<'a> {
    pub fn new(plan: &'a Plan, sub_split: &'a SubSplit, job_context: &'a JobContext) -> Self {
        Self { plan, sub_split, job_context, block: Vec::new(), block_row_count: 0 }
    }

    pub fn finish(mut self) -> Result<()> {
        let Some(log) = &self.job_context.bad_rows else { return Ok(()) };
        if self.block_row_count > 0 {
            self.flush_block(log)?;
        }
        log.finish_sub_split(self.plan, self.sub_split);
        log.check_prefix(self.plan)
    }

    fn flush_block(&mut self, log: &BadRowLog) -> Result<()> {
        let (group, name) = (COUNTER_GROUP.into(), COUNTER_NAME.into());
        self.job_context.lock_counters().add(group, name, self.block_row_count as i64);
        log.append(self.sub_split, &self.block, self.block_row_count)?;
        self.block.clear();
        self.block_row_count = 0;
        log.check_prefix(self.plan)
    }
}

impl BadRowSink for BadRowWriter<'_> {
    fn write_bad_row(&mut self, position: RowPosition, cause: &str, text: &[u8]) -> Result<()> {
        // A range of only bad rows yields no batch, where this is otherwise checked.
        self.job_context.cancellation.check_cancelled_and_heartbeat()?;
        let Some(log) = &self.job_context.bad_rows else { return Ok(()) };
        let (byte, row) = match position {
            RowPosition::Byte(offset) => (Some(offset), None),
            RowPosition::Row(number) => (None, Some(number)),
        };
        let file = self.plan.tasks[self.sub_split.plan_index].file.path.to_string_lossy();
        let lossy_text = byte.map(|_| String::from_utf8_lossy(text));
        let exact_bytes = str::from_utf8(text).is_err().then_some(Blob(text));
        let line = (&*file, byte, row, cause, lossy_text.as_deref(), exact_bytes);
        write_json_line(&line, &LINE_TYPE, &mut self.block)?;
        self.block_row_count += 1;
        if self.block.len() >= BLOCK_BYTES || self.block_row_count > log.limit {
            self.flush_block(log)?;
        }
        Ok(())
    }
}
