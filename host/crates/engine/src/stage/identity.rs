//! The identity mapper and reducer.

use std::sync::Arc;
use std::{fmt, iter};

use anyhow::Result;
use mrhost_abi::batch::STARTS_GROUP;
use mrhost_common::record::{Batch, BatchBuf, Record, Source};

use super::{Operator, OperatorStage, Sink, TaskId};
use crate::JobContext;

/// The mapper or reducer of a job that specifies none.
pub struct Identity;

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the identity stage")
    }
}

impl OperatorStage for Identity {
    fn is_stateless(&self) -> bool {
        true
    }

    fn create_operator(&self, _: &Arc<JobContext>) -> Result<Box<dyn Operator>> {
        Ok(Box::new(Self))
    }
}

impl Operator for Identity {
    fn run(&mut self, _: TaskId, source: &mut dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let mut repeated = Vec::new();
        while let Some(batch) = source.next_batch()? {
            let ungrouped = Batch { marks: &[], continues: false, ..batch };
            if batch.marks.iter().all(|mark| mark & !STARTS_GROUP == 1) {
                sink.write(ungrouped)?;
                continue;
            }
            let mut byte_count = 0;
            for (record, mark) in iter::zip(batch.records, batch.marks) {
                let Record { key, value } = record;
                let len = key.get(batch.heap).len() + value.get(batch.heap).len();
                for _ in 0..mark & !STARTS_GROUP {
                    repeated.push(*record);
                    byte_count += len;
                    if repeated.len() == BatchBuf::RECORDS || byte_count >= BatchBuf::HEAP {
                        sink.write(Batch { records: &repeated, ..ungrouped })?;
                        repeated.clear();
                        byte_count = 0;
                    }
                }
            }
            sink.write(Batch { records: &repeated, ..ungrouped })?;
            repeated.clear();
        }
        Ok(())
    }
}
