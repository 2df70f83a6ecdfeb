//! Creates formats from Hadoop class names.

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::config::keys::{INPUT_FORMAT, LAZY_OUTPUT_FORMAT, OUTPUT_FORMAT};
use mrhost_common::config::{Configuration, Key};
use mrhost_common::executor::Executor;
use mrhost_common::record::PairType;

use super::csv::create_csv_output;
use super::fixed::FixedLengthInput;
use super::json::create_json_lines_output;
use super::lazy_output::LazyOutput;
use super::null_output::NullOutput;
use super::sequence::{SequenceInput, SequenceOutput, View};
use super::table::TableInput;
use super::table::{OutputColumn, list_output_columns};
use super::text::{NLineInput, TextInput, TextOutput};
use super::whole::{ChunkInput, WholeFileInput};
use super::{InputFormat, OutputFormat};

/// The extensions of the bundled output formats, before any codec's.
pub const OUTPUT_EXTENSIONS: [&str; 5] = ["", ".csv", ".tsv", ".jsonl", ".parquet"];

/// Creates a format for at least one column.
type TableOutputFactory =
    fn(&Configuration, Vec<OutputColumn>, &Executor) -> Result<Box<dyn OutputFormat>>;

/// Creates the input format `class`, or else the configured one, for `expected_types`.
///
/// A key or value of type unit is omitted. `executor` decompresses files.
pub fn create_input_format(
    config: &Configuration,
    class: Option<&str>,
    expected_types: &PairType,
    executor: &Executor,
) -> Result<Box<dyn InputFormat>> {
    let class =
        get_class_name(config, class, INPUT_FORMAT)?.unwrap_or_else(|| "TextInputFormat".into());
    Ok(match strip_known_package(&class) {
        "TextInputFormat" | "CombineTextInputFormat" => {
            Box::new(TextInput::new_lines(config, expected_types, executor)?)
        }
        "KeyValueTextInputFormat" => {
            Box::new(TextInput::new_key_value(config, expected_types, executor)?)
        }
        "NLineInputFormat" => Box::new(NLineInput::new(config, expected_types, executor)?),
        "FixedLengthInputFormat" => {
            Box::new(FixedLengthInput::new(config, expected_types, executor)?)
        }
        "CsvInputFormat" => Box::new(TableInput::new_csv(config, expected_types, executor)?),
        "TableInputFormat" => Box::new(TableInput::new_table(config, expected_types, executor)?),
        "SequenceFileInputFormat" | "CombineSequenceFileInputFormat" => {
            Box::new(SequenceInput::new(config, View::Typed, expected_types)?)
        }
        "SequenceFileAsTextInputFormat" => {
            Box::new(SequenceInput::new(config, View::AsText, expected_types)?)
        }
        "SequenceFileAsBinaryInputFormat" => {
            Box::new(SequenceInput::new(config, View::AsBinary, expected_types)?)
        }
        "WholeFileInputFormat" => Box::new(WholeFileInput::new(config, expected_types, executor)?),
        _ => bail!(
            "unknown input format {class:?}; expected one of TextInputFormat, \
             KeyValueTextInputFormat, NLineInputFormat, CombineTextInputFormat, \
             FixedLengthInputFormat, SequenceFileInputFormat, WholeFileInputFormat, \
             CsvInputFormat and TableInputFormat"
        ),
    })
}

/// Creates the output format `class`, or else the configured one, for records of `types`.
///
/// `executor` compresses files.
pub fn create_output_format(
    config: &Configuration,
    class: Option<&str>,
    types: &PairType,
    executor: &Executor,
) -> Result<Box<dyn OutputFormat>> {
    let class =
        get_class_name(config, class, OUTPUT_FORMAT)?.unwrap_or_else(|| "TextOutputFormat".into());
    let create_table_output = |create_format: TableOutputFactory| {
        let columns = list_output_columns(config, types)?;
        if columns.is_empty() {
            Ok(Box::new(NullOutput) as _)
        } else {
            create_format(config, columns, executor)
        }
    };
    Ok(match strip_known_package(&class) {
        "TextOutputFormat" => Box::new(TextOutput::new_lines(config, types, executor)?),
        "SequenceFileOutputFormat" => Box::new(SequenceOutput::new(config, types, executor)?),
        "CsvOutputFormat" => create_table_output(create_csv_output)?,
        "JsonLinesOutputFormat" => create_table_output(create_json_lines_output)?,
        #[cfg(feature = "parquet")]
        "ParquetOutputFormat" => create_table_output(super::parquet::create_parquet_output)?,
        #[cfg(not(feature = "parquet"))]
        "ParquetOutputFormat" => {
            bail!("writing Parquet needs the Cargo feature `parquet` of mrhost")
        }
        "NullOutputFormat" => Box::new(NullOutput),
        "LazyOutputFormat" => {
            let inner = get_class_name(config, None, LAZY_OUTPUT_FORMAT)?.with_context(|| {
                format!("LazyOutputFormat requires {LAZY_OUTPUT_FORMAT} to be set")
            })?;
            ensure!(
                strip_known_package(&inner) != "LazyOutputFormat",
                "{LAZY_OUTPUT_FORMAT} must name a format other than LazyOutputFormat"
            );
            make_output_lazy(create_output_format(config, Some(&inner), types, executor)?)
        }
        _ => bail!(
            "unknown output format {class:?}; expected one of TextOutputFormat, \
             SequenceFileOutputFormat, CsvOutputFormat, JsonLinesOutputFormat, \
             ParquetOutputFormat, LazyOutputFormat and NullOutputFormat"
        ),
    })
}

/// The simple class name of the format that writes the configured output's files.
pub fn get_output_format_name(config: &Configuration) -> Result<String> {
    let get_name = |key| -> Result<String> {
        let class = get_class_name(config, None, key)?;
        Ok(class.as_deref().map_or("TextOutputFormat", strip_known_package).into())
    };
    let name = get_name(OUTPUT_FORMAT)?;
    if name == "LazyOutputFormat" { get_name(LAZY_OUTPUT_FORMAT) } else { Ok(name) }
}

/// Wraps `format` so that a task with no records creates no file.
pub fn make_output_lazy(format: Box<dyn OutputFormat>) -> Box<dyn OutputFormat> {
    Box::new(LazyOutput(format))
}

/// Creates the input of a library's custom format. Each file is one split of `((), chunk)` records,
/// one per batch, which concatenate to its decompressed bytes, or to UTF-8 if `is_text`.
pub fn create_chunk_input(
    config: &Configuration,
    is_text: bool,
    executor: &Executor,
) -> Result<Box<dyn InputFormat>> {
    Ok(Box::new(ChunkInput::new(config, is_text, executor)?))
}

/// Creates the output of a library's custom format. It writes only the bytes of each value, with
/// the configured compression.
pub fn create_raw_output(
    config: &Configuration,
    executor: &Executor,
) -> Result<Box<dyn OutputFormat>> {
    Ok(Box::new(TextOutput::new_raw(config, executor)?))
}

fn get_class_name(
    config: &Configuration,
    class: Option<&str>,
    key: Key<String>,
) -> Result<Option<String>> {
    let class = match class {
        Some(class) => Some(class.to_owned()),
        None => config.get_value(key)?,
    };
    Ok(class.map(|class| class.trim().to_owned()).filter(|class| !class.is_empty()))
}

/// Strips a Hadoop or mrhost package. A same-named class in another package may behave differently.
fn strip_known_package(class: &str) -> &str {
    match class.rsplit_once('.') {
        Some((
            "org.apache.hadoop.mapreduce.lib.input"
            | "org.apache.hadoop.mapreduce.lib.output"
            | "org.apache.hadoop.mapred"
            | "org.apache.hadoop.mapred.lib"
            | "mrhost",
            name,
        )) => name,
        _ => class,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Job, get_error_message, parse_types};

    #[test]
    fn both_hadoop_apis_resolve_to_the_same_format() {
        for class in [
            "org.apache.hadoop.mapreduce.lib.input.TextInputFormat",
            "org.apache.hadoop.mapred.TextInputFormat",
            " org.apache.hadoop.mapred.lib.CombineTextInputFormat\n",
        ] {
            assert_eq!(Job::new(class, "u64", "text").read("a\nb").unwrap(), ["0=a", "2=b"]);
        }
    }

    #[test]
    fn a_class_from_an_unknown_package_is_rejected() {
        let error =
            get_error_message(Job::new("com.example.TextInputFormat", "u64", "text").read(""));
        assert!(error.contains("com.example.TextInputFormat"), "{error}");
    }

    #[test]
    fn lazy_output_wraps_the_configured_format() {
        let mut config = Configuration::default();
        config.set(OUTPUT_FORMAT.name(), "org.apache.hadoop.mapreduce.lib.output.LazyOutputFormat");
        let build = |config: &Configuration| {
            create_output_format(config, None, &parse_types("text", "text"), &Executor::default())
        };
        assert!(get_error_message(build(&config)).contains(LAZY_OUTPUT_FORMAT.name()));
        config.set(LAZY_OUTPUT_FORMAT.name(), "LazyOutputFormat");
        assert!(get_error_message(build(&config)).contains("other than"));
        config.set(LAZY_OUTPUT_FORMAT.name(), "org.apache.hadoop.mapred.TextOutputFormat");
        let format = build(&config).unwrap();
        assert_eq!((format.is_lazy(), format.extension()), (true, Some("")));
    }
}
