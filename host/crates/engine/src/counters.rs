//! A job's counters.

use std::collections::BTreeMap;

use mrhost_abi::FRAMEWORK_COUNTER_GROUP;

/// The engine's own counters, under Hadoop's names.
#[derive(Clone, Copy)]
pub(super) enum FrameworkCounter {
    MapInput,
    MapOutput,
    CombineInput,
    CombineOutput,
    ReduceGroups,
    ReduceInput,
    ReduceOutput,
    Spilled,
}

const FRAMEWORK_NAMES: [&str; 8] = [
    "Map input records",
    "Map output records",
    "Combine input records",
    "Combine output records",
    "Reduce input groups",
    "Reduce input records",
    "Reduce output records",
    "Spilled Records",
];

/// Totals by group and name.
#[derive(Clone, Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Counters {
    framework: [u64; FRAMEWORK_NAMES.len()],
    user: BTreeMap<(String, String), i64>,
}

impl Counters {
    pub(super) fn increment(&mut self, counter: FrameworkCounter, amount: u64) {
        self.framework[counter as usize] += amount;
    }

    /// The number of map output records that remain after combining.
    pub(super) fn get_shuffled_record_count(&self) -> u64 {
        let total = |counter: FrameworkCounter| self.framework[counter as usize];
        total(FrameworkCounter::MapOutput) + total(FrameworkCounter::CombineOutput)
            - total(FrameworkCounter::CombineInput)
    }

    /// Adds `amount` to a user counter, which saturates at the bounds of `i64`.
    pub fn add(&mut self, group: String, name: String, amount: i64) {
        let total = self.user.entry((group, name)).or_default();
        *total = total.saturating_add(amount);
    }

    /// Adds all of another task's totals.
    pub fn merge(&mut self, other: Self) {
        self.framework.iter_mut().zip(other.framework).for_each(|(total, amount)| *total += amount);
        other.user.into_iter().for_each(|((group, name), amount)| self.add(group, name, amount));
    }

    /// Each counter's group, name and total: framework counters, then sorted user counters.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        let framework = FRAMEWORK_NAMES.iter().zip(self.framework);
        let framework =
            framework.map(|(name, total)| (FRAMEWORK_COUNTER_GROUP, *name, total as i64));
        framework.chain(self.user.iter().map(|((group, name), total)| (&**group, &**name, *total)))
    }
}
