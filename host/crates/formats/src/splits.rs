//! Divides a file into splits as Hadoop's `FileInputFormat` does.

use anyhow::{Context, Result, ensure};
use mrhost_common::config::keys::{LOCAL_BLOCK_SIZE, MAX_SPLIT_SIZE, MIN_SPLIT_SIZE};
use mrhost_common::config::{ByteSize, Configuration, Key};
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::InputFile;

use super::Split;

/// The last split may be this many times the size of the others.
const MAX_LAST_SPLIT_RATIO: f64 = 1.1;
/// Over 100 TB in splits of the default size, and about 200 MB of memory.
const MAX_SPLIT_COUNT: usize = 4_000_000;

/// The configured size of a split.
pub(super) struct SplitSize {
    local_block_size: u64,
    min: u64,
    max: u64,
}

impl SplitSize {
    /// `format_min_size` is the format's minimum split size, and must be positive.
    pub fn new(config: &Configuration, format_min_size: u64) -> Result<Self> {
        let get_positive_size = |key: Key<ByteSize>| {
            let size = config.get_value(key)?;
            ensure!(size != Some(0), "invalid value 0 for {key}: expected at least 1 byte");
            Ok(size)
        };
        let local_block_size = get_positive_size(LOCAL_BLOCK_SIZE)?.unwrap_or(32 << 20);
        let min = config.get_value(MIN_SPLIT_SIZE)?.unwrap_or(0).max(format_min_size);
        let max = get_positive_size(MAX_SPLIT_SIZE)?.unwrap_or(u64::MAX);
        Ok(Self { local_block_size, min, max })
    }

    /// Returns divisible splits that cover `file`. An empty file has one split.
    pub fn compute_splits(&self, file: &InputFile) -> Result<Vec<Split>> {
        let block_size = file.remote.as_ref().and_then(|remote| remote.block_size);
        let size = block_size.unwrap_or(self.local_block_size).min(self.max).max(self.min);
        check_split_count((file.len / size) as usize).with_context(|| {
            format!("cannot divide {} into splits of {size} bytes", quote_path(&file.path))
        })?;
        let mut splits = Vec::new();
        let mut start = 0;
        while (file.len - start) as f64 / size as f64 > MAX_LAST_SPLIT_RATIO {
            splits.push(Split { range: start..start + size, is_divisible: true });
            start += size;
        }
        splits.push(Split { range: start..file.len, is_divisible: true });
        Ok(splits)
    }
}

/// Fails if a job with `split_count` splits would exhaust memory in planning them.
pub fn check_split_count(split_count: usize) -> Result<()> {
    ensure!(
        split_count <= MAX_SPLIT_COUNT,
        "the job has more than {MAX_SPLIT_COUNT} splits; their size is set by {MAX_SPLIT_SIZE} and \
         {LOCAL_BLOCK_SIZE}"
    );
    Ok(())
}

/// Returns one indivisible split, for a `file` that must be read sequentially.
pub(super) fn single_split(file: &InputFile) -> Vec<Split> {
    vec![Split { range: 0..file.len, is_divisible: false }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::get_error_message;

    fn compute_split_ends(len: u64, settings: &[(&str, &str)]) -> Result<Vec<u64>> {
        let mut config = Configuration::default();
        settings.iter().for_each(|(key, value)| config.set(key, *value));
        let splits =
            SplitSize::new(&config, 1)?.compute_splits(&InputFile::local("a".into(), len))?;
        Ok(splits.iter().map(|split| split.range.end).collect())
    }

    #[test]
    fn a_tail_within_a_tenth_joins_the_last_split() {
        assert_eq!(compute_split_ends(42, &[(MAX_SPLIT_SIZE.name(), "20")]).unwrap(), [20, 42]);
        assert_eq!(compute_split_ends(43, &[(MAX_SPLIT_SIZE.name(), "20")]).unwrap(), [20, 40, 43]);
        assert_eq!(compute_split_ends(0, &[]).unwrap(), [0]);
    }

    #[test]
    fn min_size_overrides_max_size_which_overrides_block_size() {
        assert_eq!(
            compute_split_ends(40 << 20, &[(MAX_SPLIT_SIZE.name(), "1g")]).unwrap(),
            [32 << 20, 40 << 20]
        );
        assert_eq!(compute_split_ends(20, &[(LOCAL_BLOCK_SIZE.name(), "12")]).unwrap(), [12, 20]);
        assert_eq!(
            compute_split_ends(20, &[(MAX_SPLIT_SIZE.name(), "2"), (MIN_SPLIT_SIZE.name(), "9")])
                .unwrap(),
            [9, 18, 20]
        );
    }

    #[test]
    fn too_many_splits_are_rejected() {
        let error = get_error_message(compute_split_ends(1 << 40, &[(MAX_SPLIT_SIZE.name(), "1")]));
        assert!(
            error.contains(MAX_SPLIT_SIZE.name()) && error.contains("4000000 splits"),
            "{error}"
        );
    }

    #[test]
    fn a_size_of_zero_is_rejected() {
        for key in [MAX_SPLIT_SIZE.name(), LOCAL_BLOCK_SIZE.name()] {
            assert!(
                get_error_message(compute_split_ends(1, &[(key, "0")]))
                    .contains(&format!("value 0 for {key}"))
            );
        }
    }
}
