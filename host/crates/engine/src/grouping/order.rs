//! A sort order in which the keys of each group are adjacent.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use crate::{Comparator, ComparatorStage, JobContext, Shuffle};

/// `shuffle`, with its sort order replaced by such an order.
pub(super) fn order_by_group(shuffle: &Shuffle) -> Shuffle {
    let sort = shuffle.sort_comparator.clone();
    let sort_comparator = match (shuffle.group_comparator.clone(), &shuffle.group_fields) {
        (Some(group), _) => {
            Some(Arc::new(GroupThenSort { group, sort }) as Arc<dyn ComparatorStage>)
        }
        // Leading fields are a prefix of the key's bytes.
        (None, Some(_)) => None,
        (None, None) => sort,
    };
    Shuffle { sort_comparator, ..shuffle.clone() }
}

/// Compares by the grouping comparator, and then by the job's sort order. It holds stages, or their
/// instances.
struct GroupThenSort<T> {
    group: T,
    sort: Option<T>,
}

impl fmt::Display for GroupThenSort<Arc<dyn ComparatorStage>> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.group.fmt(f)
    }
}

impl ComparatorStage for GroupThenSort<Arc<dyn ComparatorStage>> {
    fn create_comparator(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Comparator>> {
        let sort =
            self.sort.as_ref().map(|sort| sort.create_comparator(job_context)).transpose()?;
        Ok(Box::new(GroupThenSort { group: self.group.create_comparator(job_context)?, sort }))
    }
}

impl Comparator for GroupThenSort<Box<dyn Comparator>> {
    fn compare(&mut self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        let by_group = self.group.compare(a, b)?;
        // A grouping comparator may test only equality, and return one sign for all unequal keys.
        if by_group.is_ne() && self.group.compare(b, a)? == by_group.reverse() {
            return Ok(by_group);
        }
        self.sort.as_mut().map_or(Ok(Ordering::Equal), |sort| sort.compare(a, b))
    }
}
