//! The counters of a job that succeeded.

use std::collections::BTreeMap;

use crate::abi::Slice;
use crate::host::parse_number;
use crate::{Outcome, Result};

/// A job that succeeded.
#[derive(Clone, Debug)]
pub struct Finished {
    counters: BTreeMap<(String, String), i64>,
}

impl Finished {
    /// The group of the host's own counters, such as `Map input records`.
    pub const FRAMEWORK: &str = mrhost_abi::FRAMEWORK_COUNTER_GROUP;

    /// A counter's total, which is 0 if nothing counted it.
    pub fn counter(&self, group: &str, name: &str) -> i64 {
        self.counters.get(&(group.into(), name.into())).copied().unwrap_or(0)
    }

    /// Every counter's group, name and total.
    pub fn counters(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.counters.iter().map(|((group, name), total)| (group.as_str(), name.as_str(), *total))
    }

    pub(super) fn from_replies(replies: &[Vec<u8>]) -> Result<Self> {
        let text = |reply| Slice::new(reply).to_text();
        let counters = replies.as_chunks().0.iter();
        let counters = counters
            .map(|[group, name, total]| Ok(((text(group), text(name)), parse_number(total)?)));
        Ok(Self { counters: counters.collect::<Result<_>>()? })
    }
}

impl Outcome for Finished {
    fn exit_code(self) -> u8 {
        0
    }
}
