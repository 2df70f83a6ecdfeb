//! Sorting algorithms that are independent of the record layout.

mod comparator;
pub(crate) mod radix;

pub(crate) use self::comparator::{merge_sort, quick_sort};
