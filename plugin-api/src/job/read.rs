//! The methods of [`Driver`] that start a job.

use std::ffi::{OsStr, OsString};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use super::Job;
use super::plan::{InputPlan, Plan, join_column_names};
use crate::data::{Data, Pair, TextData};
use crate::host::describe_type;
use crate::runtime::export::{Listed, get_stage_name, input_formats};
use crate::sealed::Sealed;
use crate::{Driver, InputFormat};

/// The configuration keys that choose a format, and values for them.
pub mod class {
    /// The key for the input format.
    pub const INPUT_KEY: &str = "mapreduce.job.inputformat.class";
    /// The key for the output format.
    pub const OUTPUT_KEY: &str = "mapreduce.job.outputformat.class";
    /// Lines, split at their first tab.
    pub const KEY_VALUE_INPUT: &str =
        "org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat";
    /// Hadoop's binary records.
    pub const SEQUENCE_INPUT: &str =
        "org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat";
    /// CSV and TSV.
    pub const CSV_INPUT: &str = "mrhost.CsvInputFormat";
    /// Rows of CSV, TSV, JSON Lines and Parquet files.
    pub const TABLE_INPUT: &str = "mrhost.TableInputFormat";
    /// One record for each file.
    pub const WHOLE_FILE_INPUT: &str = "mrhost.WholeFileInputFormat";
    /// Hadoop's binary records.
    pub const SEQUENCE_OUTPUT: &str =
        "org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat";
    /// CSV with a header.
    pub const CSV_OUTPUT: &str = "mrhost.CsvOutputFormat";
    /// One JSON object on each line.
    pub const JSON_LINES_OUTPUT: &str = "mrhost.JsonLinesOutputFormat";
    /// Apache Parquet.
    pub const PARQUET_OUTPUT: &str = "mrhost.ParquetOutputFormat";
}

impl<'a> Driver<'a> {
    /// Reads records of types `P` in the format that the configuration names, by default lines.
    /// The job fails at its start if the format cannot give these types.
    pub fn read<P: Pair>(&self, paths: impl Paths) -> Job<'_, P> {
        let input = InputPlan {
            paths: paths.to_paths(),
            literal_paths: paths.is_literal(),
            types: [describe_type::<P::Key>(), describe_type::<P::Value>()],
            ..InputPlan::default()
        };
        let plan = Plan { inputs: vec![input], ..Plan::default() };
        Job { driver: self, plan, types: PhantomData }
    }

    /// Reads lines with their byte offsets. As with a Hadoop job that sets no format, the user's
    /// configuration may name another.
    pub fn read_lines<K: LineKey, V: TextData>(&self, paths: impl Paths) -> Job<'_, (K, V)> {
        self.read(paths)
    }

    /// Reads lines as a key before the first tab and a value after it.
    pub fn read_key_values<K: TextData, V: TextData>(&self, paths: impl Paths) -> Job<'_, (K, V)> {
        self.read(paths).set_for_input(class::INPUT_KEY, class::KEY_VALUE_INPUT)
    }

    /// Reads SequenceFiles.
    pub fn read_sequences<P: Pair>(&self, paths: impl Paths) -> Job<'_, P> {
        self.read(paths).set_for_input(class::INPUT_KEY, class::SEQUENCE_INPUT)
    }

    /// Reads each file as one record: its path and its contents.
    pub fn read_whole_files<P: Pair>(&self, paths: impl Paths) -> Job<'_, P> {
        self.read(paths).set_for_input(class::INPUT_KEY, class::WHOLE_FILE_INPUT)
    }

    /// Reads the named columns of CSV or TSV files into a tuple or struct with one field for each.
    /// With no names, its fields take the columns by position, and a `Vec<Text>` takes all of them.
    pub fn read_csv<K: LineKey, V: Data>(
        &self,
        paths: impl Paths,
        columns: &[&str],
    ) -> Job<'_, (K, V)> {
        self.read(paths)
            .set_for_input(class::INPUT_KEY, class::CSV_INPUT)
            .set_for_input("mrhost.csv.columns", join_column_names(columns))
    }

    /// Reads files of the format `F`.
    pub fn read_with<F: InputFormat + Listed<input_formats>>(
        &self,
        paths: impl Paths,
    ) -> Job<'_, F::Out> {
        self.read::<F::Out>(paths)
            .apply_step(|plan| plan.inputs[0].format = get_stage_name::<input_formats, F>())
    }
}

/// The key of a line: its byte offset, or `()` to ignore it.
#[diagnostic::on_unimplemented(
    message = "the key of a line is its offset, which cannot be a `{Self}`",
    note = "use `u64`, or `()` to ignore it"
)]
pub trait LineKey: Data + Sealed {}

impl LineKey for () {}
impl LineKey for u64 {}
impl LineKey for i64 {}

/// One input or several.
///
/// As in Hadoop, a string such as a tool's argument is a comma-separated list of paths or globs.
/// A [`Path`] is one path, whatever characters it has.
pub trait Paths: Sealed {
    /// The inputs, in order.
    #[doc(hidden)]
    fn to_paths(&self) -> Vec<OsString>;

    /// Whether they are paths and not patterns.
    #[doc(hidden)]
    fn is_literal(&self) -> bool;
}

macro_rules! impl_single_path {
    ($($type:ty: $is_literal:literal),*) => {$(
        impl Paths for $type {
            fn to_paths(&self) -> Vec<OsString> {
                vec![self.into()]
            }

            fn is_literal(&self) -> bool {
                $is_literal
            }
        }
    )*};
}

impl_single_path!(str: false, String: false, OsStr: false, OsString: false, Path: true, PathBuf: true);

macro_rules! impl_path_list {
    ($([$($extra:tt)*] $type:ty),*) => {$(
        impl<T: Paths, $($extra)*> Paths for $type {
            fn to_paths(&self) -> Vec<OsString> {
                self.iter().flat_map(T::to_paths).collect()
            }

            fn is_literal(&self) -> bool {
                self.iter().all(T::is_literal)
            }
        }
    )*};
}

impl_path_list!([] [T], [] Vec<T>, [const N: usize] [T; N]);

impl<T: Paths + ?Sized> Paths for &T {
    fn to_paths(&self) -> Vec<OsString> {
        T::to_paths(self)
    }

    fn is_literal(&self) -> bool {
        T::is_literal(self)
    }
}
