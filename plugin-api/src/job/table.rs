//! The steps that read and write tables.

use std::ffi::OsStr;
use std::fmt::Display;
use std::ops::{Bound, RangeBounds};

use super::plan::join_column_names;
use super::{Finished, Job, Paths, class, step};
use crate::data::{Data, Pair};
use crate::{Driver, Result};

impl Driver<'_> {
    /// Reads CSV, TSV, JSON Lines or Parquet files, in any mix. Each field of `Row` takes the column
    /// of its name, or the value of a directory such as `year=2024`. Other columns are not decoded.
    ///
    /// ```standalone_crate
    /// # use mrhost_plugin_api::prelude::*;
    /// #[derive(Data)]
    /// struct Sale<'a> {
    ///     city: &'a str,
    ///     #[data(rename = "Units sold")]
    ///     unit_count: Option<u32>,
    ///     year: u16,
    /// }
    ///
    /// fn convert(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    ///     let (inputs, output) = inputs_and_output(args)?;
    ///     let sales = driver.read_table::<Sale>(inputs).filter_range("year", 2020..);
    ///     sales.reducers(0).partition_by(&["year"]).write_parquet(output)
    /// }
    /// # export! { tools: ["convert" "<in>... <out>" => convert] }
    /// ```
    pub fn read_table<Row: Data>(&self, paths: impl Paths) -> Job<'_, ((), Row)> {
        self.read(paths).set_for_input(class::INPUT_KEY, class::TABLE_INPUT)
    }
}

impl<Row: Data> Job<'_, ((), Row), step::Read> {
    /// Names the column that each of the row's fields takes, for names known only at run time.
    pub fn columns(self, names: &[impl AsRef<str>]) -> Self {
        self.set_literal_for_input("mrhost.table.columns", join_column_names(names))
    }

    /// Keeps only the rows whose `column` is within `range`, and not null. Directories and Parquet
    /// row groups outside it are not read.
    ///
    /// The column is one that the row reads. The text of each bound is parsed as its type.
    pub fn filter_range<T: Display>(mut self, column: &str, range: impl RangeBounds<T>) -> Self {
        for (bound, direction) in [(range.start_bound(), 'g'), (range.end_bound(), 'l')] {
            let (value, suffix) = match bound {
                Bound::Included(value) => (value, 'e'),
                Bound::Excluded(value) => (value, 't'),
                Bound::Unbounded => continue,
            };
            let key = format!("mrhost.table.filter.{column}.{direction}{suffix}");
            self = self.set_literal_for_input(&key, value.to_string());
        }
        self
    }

    /// Rejects a setting that would be ignored, or would replace an earlier one.
    fn set_literal_for_input(mut self, key: &str, value: String) -> Self {
        let settings = &self.plan.inputs[0].settings;
        if !settings.iter().any(|(_, value)| value == class::TABLE_INPUT) {
            self.plan.errors.push(format!("{key} applies only to an input from `read_table`"));
        }
        if settings.iter().any(|(existing_key, _)| existing_key == key) {
            self.plan.errors.push(format!("the job sets {key} twice for one input"));
        }
        self.reject_variable(key, &value).set_for_input(key, value)
    }
}

impl<P: Pair, S> Job<'_, P, S> {
    /// Writes the bad rows of the job's tables to `directory`, with their causes, and skips them.
    /// More than `limit` fail the job. Without this step, the first does.
    pub fn reject_bad_rows(mut self, directory: impl AsRef<OsStr>, limit: u64) -> Self {
        let directory = directory.as_ref();
        let Some(path) = directory.to_str().filter(|path| !path.is_empty()) else {
            self.plan.errors.push(format!(
                "invalid directory {directory:?} for bad rows: expected nonempty UTF-8"
            ));
            return self;
        };
        self.set_literal("mrhost.table.bad.output", path.into())
            .set("mrhost.table.bad.limit", limit)
    }

    /// Names the output's columns: one for each field of the key, then one for each of the value.
    pub fn output_columns(self, names: &[impl AsRef<str>]) -> Self {
        self.set_literal("mrhost.output.columns", join_column_names(names))
    }

    /// Writes each row of a table into a directory such as `year=2024/month=1`, by its values in
    /// `columns`.
    pub fn partition_by(self, columns: &[impl AsRef<str>]) -> Self {
        self.set_literal("mrhost.output.partition.columns", join_column_names(columns))
    }

    /// Runs the job into CSV files, each with a header. The key's fields precede the value's.
    pub fn write_csv(self, output: impl AsRef<OsStr>) -> Result<Finished> {
        self.set(class::OUTPUT_KEY, class::CSV_OUTPUT).write(output)
    }

    /// Runs the job into JSON Lines files. The key's fields precede the value's.
    pub fn write_json_lines(self, output: impl AsRef<OsStr>) -> Result<Finished> {
        self.set(class::OUTPUT_KEY, class::JSON_LINES_OUTPUT).write(output)
    }

    /// Runs the job into Parquet files. The key's fields precede the value's.
    pub fn write_parquet(self, output: impl AsRef<OsStr>) -> Result<Finished> {
        self.set(class::OUTPUT_KEY, class::PARQUET_OUTPUT).write(output)
    }

    fn set_literal(self, key: &str, value: String) -> Self {
        self.reject_variable(key, &value).set(key, value)
    }

    /// The host expands `${name}` in every setting, and has no escape for it.
    fn reject_variable(mut self, key: &str, value: &str) -> Self {
        if value.split_once("${").is_some_and(|(_, rest)| rest.contains('}')) {
            self.plan.errors.push(format!(
                "invalid value {value:?} for {key}: `${{...}}` would be expanded as a variable"
            ));
        }
        self
    }
}
