//! A job's time, memory and skew as text.

use indicatif::{HumanBytes, HumanCount};

use crate::report::JobReport;

/// In a job with fewer records, skew costs no noticeable time.
const MIN_SKEW_RECORD_COUNT: u64 = 10_000;
/// A partition is skewed if its record count is at least this multiple of the mean.
const MIN_SKEWED_PARTITION_RATIO: f64 = 1.5;
/// A key is listed if it has at least this share of all records.
const MIN_HOT_KEY_SHARE: f64 = 0.05;
const MAX_LISTED_KEY_COUNT: usize = 3;

impl JobReport {
    /// Returns a label and a text each for time, memory and skew. A job on a cluster has none.
    pub(in crate::report) fn format_metrics(&self) -> Vec<(&'static str, String)> {
        if self.metrics.phases.is_empty() {
            return Vec::new();
        }
        let phases = self.metrics.phases.iter();
        let times =
            phases.map(|span| format!("{} {:.3} s", span.phase.name(), span.end - span.start));
        let mut rows =
            vec![("Time", Vec::from_iter(times).join(", ")), ("Memory", self.format_memory())];
        let record_count = self.metrics.partitions.iter().map(|size| size.records).sum();
        if record_count >= MIN_SKEW_RECORD_COUNT {
            rows.extend(self.format_partition_skew(record_count).map(|text| ("Skew", text)));
            rows.extend(self.format_hot_keys(record_count).map(|text| ("Hot keys", text)));
        }
        rows
    }

    fn format_memory(&self) -> String {
        let peak = self.peak_memory.map(|peak| format!("{} at peak, ", HumanBytes(peak)));
        let spilled = match self.metrics.spilled_bytes {
            0 => "nothing".into(),
            bytes => HumanBytes(bytes).to_string(),
        };
        let budget = HumanBytes(self.metrics.memory_budget);
        format!("{}a budget of {budget}, {spilled} spilled", peak.unwrap_or_default())
    }

    fn format_partition_skew(&self, total_record_count: u64) -> Option<String> {
        let partitions = &self.metrics.partitions;
        let (index, largest) =
            partitions.iter().enumerate().max_by_key(|(_, size)| size.records)?;
        let ratio = largest.records as f64 * partitions.len() as f64 / total_record_count as f64;
        let record_count = HumanCount(largest.records);
        (ratio >= MIN_SKEWED_PARTITION_RATIO).then(|| {
            format!("partition {index} has {record_count} records, {ratio:.1} times the mean")
        })
    }

    fn format_hot_keys(&self, total_record_count: u64) -> Option<String> {
        let shares = self
            .metrics
            .heaviest_keys
            .iter()
            .map(|hot_key| (&hot_key.key, hot_key.records as f64 / total_record_count as f64));
        let hot_keys =
            shares.filter(|(_, share)| *share >= MIN_HOT_KEY_SHARE).take(MAX_LISTED_KEY_COUNT);
        let keys =
            Vec::from_iter(hot_keys.map(|(key, share)| format!("{key} {:.0}%", share * 100.0)));
        (!keys.is_empty()).then(|| format!("{} of the records", keys.join(", ")))
    }
}
