//! `NLineInputFormat`: text input with one task for every N lines.

use std::num::NonZeroU64;

use anyhow::{Context, Result};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::LINES_PER_SPLIT;
use mrhost_common::executor::Executor;
use mrhost_common::record::PairType;
use mrhost_storage::InputFile;

use super::input::{LineBuffers, TextInput};
use crate::splits::single_split;
use crate::{InputFormat, Split, SplitReader, check_split_count};

/// A split's range covers exactly its lines, except that a file's first split is one byte shorter.
/// These lengths match Hadoop's, and determine the task order.
pub(crate) struct NLineInput {
    text: TextInput,
    lines_per_split: NonZeroU64,
}

impl NLineInput {
    pub fn new(
        config: &Configuration,
        expected_types: &PairType,
        executor: &Executor,
    ) -> Result<Self> {
        let lines_per_split = NonZeroU64::new(config.get_value(LINES_PER_SPLIT)?.unwrap_or(1))
            .with_context(|| {
                format!("invalid value 0 for {LINES_PER_SPLIT}: expected at least 1")
            })?;
        Ok(Self { text: TextInput::new_lines(config, expected_types, executor)?, lines_per_split })
    }

    /// The offset of each split's first line.
    fn find_split_starts(&self, file: &InputFile) -> Result<Vec<u64>> {
        let mut buffers = LineBuffers::default();
        let (mut lines, _) = self.text.open_lines(file, 0..file.len, &mut buffers)?;
        let (mut starts, mut line_count) = (Vec::new(), 0);
        while lines.advance()? {
            for span in lines.spans() {
                if line_count % self.lines_per_split == 0 {
                    starts.push(lines.offset_of(span));
                }
                line_count += 1;
            }
            check_split_count(starts.len()).with_context(|| format!("raise {LINES_PER_SPLIT}"))?;
        }
        Ok(starts)
    }
}

impl InputFormat for NLineInput {
    fn compute_splits(&self, file: &InputFile) -> Result<Vec<Split>> {
        if !self.text.is_splittable(file)? {
            return Ok(single_split(file));
        }
        let starts = self.find_split_starts(file)?;
        let ends = starts.iter().skip(1).chain([&file.len]);
        let ranges =
            starts.iter().zip(ends).map(|(&start, end)| start..end - u64::from(start == 0));
        Ok(ranges.map(|range| Split { range, is_divisible: false }).collect())
    }

    fn create_reader(&self) -> Box<dyn SplitReader + '_> {
        self.text.create_reader_with(|range| range.start..range.end + u64::from(range.start == 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Job, get_error_message};

    fn create_job(count: &str) -> Job {
        Job::new("NLineInputFormat", "u64", "text").set(LINES_PER_SPLIT.name(), count)
    }

    #[test]
    fn each_split_has_the_configured_line_count() {
        let splits = create_job("2").read_splits("a", "a\r\nb\r\nc\nd\re").unwrap();
        assert_eq!(splits, [&["0=a", "3=b"][..], &["6=c", "8=d"], &["10=e"]]);
        let job = create_job("2").set("textinputformat.record.delimiter", "||");
        let splits = job.read_splits("a", "a||||b|||c").unwrap();
        assert_eq!(splits, [["0=a", "3="], ["5=b", "8=|c"]]);
        assert!(get_error_message(create_job("0").read("a")).contains("at least 1"));
    }

    #[test]
    fn an_empty_first_line_is_read_once_and_an_empty_file_gets_no_task() {
        assert_eq!(create_job("1").read_splits("a", "\n\na").unwrap(), [["0="], ["1="], ["2=a"]]);
        assert!(create_job("1").read_splits("a", "").unwrap().is_empty());
    }
}
