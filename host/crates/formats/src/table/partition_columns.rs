//! The columns whose values choose the directory of each output record.

use anyhow::{Context, Result, bail, ensure};
use mrhost_abi::data::Decoder;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{MAX_PARTITION_COUNT, OUTPUT_COLUMNS, PARTITION_COLUMNS};
use mrhost_common::record::{PairType, Record, Span, Type};

use super::partition_name::{format_partition_key, format_partition_name};
use super::projection::Projection;
use super::{
    ColumnMatch, OutputColumn, find_column, get_column_names, list_output_columns, strip_desc,
};
use crate::json::write_cell_text;

const DEFAULT_MAX_PARTITION_COUNT: usize = 10_000;

/// Divides records into their partition and the columns that its files store.
pub struct PartitionColumns {
    /// Outermost first, each with the text before `=` in its directories' names.
    columns: Vec<(OutputColumn, String)>,
    key: Projection,
    value: Projection,
    stored_names: Vec<String>,
    /// Whether the files store the partition columns too.
    keeps_columns: bool,
    max_partition_count: usize,
}

/// The reusable buffers of [`PartitionColumns::split_record`].
#[derive(Default)]
pub struct SplitBuffers {
    /// Identifies the latest record's partition. Equal bytes imply the same directory.
    pub partition_id: Vec<u8>,
    scratch: Vec<u8>,
}

impl PartitionColumns {
    /// Returns `None` unless `config` partitions the output, whose records have `types`.
    pub fn new(
        config: &Configuration,
        types: &PairType,
        keeps_columns: bool,
    ) -> Result<Option<Self>> {
        let Some(names) = get_column_names(config, PARTITION_COLUMNS)? else { return Ok(None) };
        let all_columns = list_output_columns(config, types)?;
        let all_names = Vec::from_iter(all_columns.iter().map(|column| &column.name));
        let (mut columns, mut is_partition) = (Vec::new(), vec![false; all_columns.len()]);
        for name in &names {
            let ColumnMatch::Unique(index) = find_column(&all_names, name) else {
                bail!(
                    "{PARTITION_COLUMNS} names {name:?}, but the output's columns are {all_names:?}; \
                     {OUTPUT_COLUMNS} renames them"
                );
            };
            ensure!(!is_partition[index], "{PARTITION_COLUMNS} names {name:?} twice");
            is_partition[index] = true;
            let column = &all_columns[index];
            let key =
                check_type(&column.column_type).and_then(|()| format_partition_key(&column.name));
            columns.push((column.clone(), key.with_context(|| format_partition_error(column))?));
        }
        let all_columns = || all_columns.iter().zip(is_partition.iter().copied());
        let stored_columns =
            all_columns().filter(|(_, is_partition)| keeps_columns || !is_partition);
        let stored_names = Vec::from_iter(stored_columns.map(|(column, _)| column.name.clone()));
        ensure!(
            !stored_names.is_empty(),
            "{PARTITION_COLUMNS} names all of the output's columns, which leaves none for its files"
        );
        let (key_columns, value_columns): (Vec<_>, Vec<_>) =
            all_columns().partition(|(column, _)| column.is_in_key);
        Ok(Some(Self {
            columns,
            key: Projection::new(&types.key, &key_columns),
            value: Projection::new(&types.value, &value_columns),
            stored_names,
            keeps_columns,
            max_partition_count: config
                .get_value(MAX_PARTITION_COUNT)?
                .unwrap_or(DEFAULT_MAX_PARTITION_COUNT),
        }))
    }

    /// The text before `=` in the directories' names, outermost first.
    pub fn list_keys(&self) -> Vec<String> {
        self.columns.iter().map(|(_, key)| key.clone()).collect()
    }

    /// The configuration and the types of the files' format, from those of the whole output.
    pub fn get_file_settings(
        &self,
        config: &Configuration,
        types: &PairType,
    ) -> (Configuration, PairType) {
        let mut config = config.clone();
        if self.keeps_columns {
            return (config, types.clone());
        }
        let cells =
            self.stored_names.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
        config.set(OUTPUT_COLUMNS, Vec::from_iter(cells).join(","));
        (
            config,
            PairType {
                key: self.key.remaining_type.clone(),
                value: self.value.remaining_type.clone(),
            },
        )
    }

    /// Sets `buffers.partition_id` for `record`, and returns what its file stores, in `target_heap`.
    #[inline(always)]
    pub fn split_record(
        &self,
        record: &Record,
        source_heap: &[u8],
        target_heap: &mut Vec<u8>,
        buffers: &mut SplitBuffers,
    ) -> Result<Record> {
        let (SplitBuffers { partition_id, scratch }, start) = (buffers, target_heap.len());
        partition_id.clear();
        let key =
            self.key.project((&record.key, source_heap), partition_id, target_heap, scratch)?;
        let key_len = partition_id.len();
        let value =
            self.value.project((&record.value, source_heap), partition_id, target_heap, scratch)?;
        // The key's last column has no terminator, so `a` and `bc` would equal `ab` and `c`.
        if self.columns.len() > 1 {
            partition_id.extend_from_slice(&(key_len as u32).to_le_bytes());
        }
        if self.keeps_columns {
            target_heap.truncate(start);
            let [key, value] = [&record.key, &record.value]
                .map(|datum| Span::copy(datum, source_heap, target_heap));
            return Ok(Record { key, value });
        }
        Ok(Record { key, value })
    }

    /// The relative path of `record`'s partition, such as `day=2024-01-31/region=north`.
    pub fn format_directory(&self, record: &Record, heap: &[u8]) -> Result<String> {
        let format_name = |(column, key): &(OutputColumn, String)| {
            let encoded = match column.is_in_key {
                true => self.key.find_column(&column.name, record.key.get(heap))?,
                false => self.value.find_column(&column.name, record.value.get(heap))?,
            };
            let (mut text, mut scratch) = (Vec::new(), Vec::new());
            let input = &mut Decoder::new(encoded, &mut scratch);
            let has_value = write_cell_text(&column.column_type, input, column.is_last, &mut text)?;
            format_partition_name(key, has_value.then_some(&text))
                .with_context(|| format_partition_error(column))
        };
        Ok(self.columns.iter().map(format_name).collect::<Result<Vec<_>>>()?.join("/"))
    }

    /// Fails if `partition_count` is over the limit. `directory` is the latest partition.
    pub fn check_partition_count(&self, partition_count: usize, directory: &str) -> Result<()> {
        ensure!(
            partition_count <= self.max_partition_count,
            "the output has more than {} partitions, such as {directory:?}; choose columns with \
             fewer distinct values for {PARTITION_COLUMNS}, or raise {MAX_PARTITION_COUNT}",
            self.max_partition_count
        );
        Ok(())
    }
}

/// Readers parse a directory's value only as a scalar.
fn check_type(column_type: &Type) -> Result<()> {
    let is_scalar = match strip_desc(strip_desc(column_type).0.strip_option()).0 {
        Type::Enum(variants) => variants.iter().all(|(_, fields)| fields.as_fields().is_empty()),
        Type::Unit | Type::Option(_) | Type::List(_) | Type::Tuple(_) => false,
        _ => true,
    };
    ensure!(
        is_scalar,
        "its type is {column_type}; expected text, a number, a bool, a date, a time or an enum without fields"
    );
    Ok(())
}

fn format_partition_error(column: &OutputColumn) -> String {
    format!("cannot partition the output by the column {:?}", column.name)
}

#[cfg(test)]
mod tests {
    use mrhost_abi::data::{Data, Desc};
    use mrhost_common::record::BatchBuf;

    use super::*;
    use crate::testing::{get_error_message, parse_types};

    fn create_columns(key: &str, value: &str, names: &str) -> Result<PartitionColumns> {
        let mut config = Configuration::default();
        config.set(PARTITION_COLUMNS, names);
        PartitionColumns::new(&config, &parse_types(key, value), false).map(Option::unwrap)
    }

    fn encode(data: impl Data) -> Vec<u8> {
        let mut encoded = Vec::new();
        data.encode(&mut encoded, true);
        encoded
    }

    /// Returns the directory, the partition's ID, and the stored key and value.
    fn split(
        columns: &PartitionColumns,
        key: &[u8],
        value: &[u8],
    ) -> (String, Vec<u8>, [Vec<u8>; 2]) {
        let (mut batch, mut heap, mut buffers) =
            (BatchBuf::default(), Vec::new(), SplitBuffers::default());
        batch.push(key, value);
        let stored =
            columns.split_record(&batch.records[0], &batch.heap, &mut heap, &mut buffers).unwrap();
        let directory = columns.format_directory(&batch.records[0], &batch.heap).unwrap();
        (
            directory,
            buffers.partition_id,
            [stored.key, stored.value].map(|datum| datum.get(&heap).into()),
        )
    }

    #[test]
    fn the_remaining_columns_are_encoded_as_their_own_type() {
        let key_type = "(a:text,b:option<(text,text)>,c:desc<i32>,d:option<text>)";
        let nested = || Some(("x\0", "y\x01 and a long tail"));
        let key = encode(("a/\0", nested(), Desc(-7), None::<&str>));
        for (names, expected_directory, expected_key) in [
            ("a", "a=a%2F%00", encode((nested(), Desc(-7), None::<&str>))),
            ("d,C", "d=__HIVE_DEFAULT_PARTITION__/c=-7", encode(("a/\0", nested()))),
            ("a,c,d", "a=a%2F%00/c=-7/d=__HIVE_DEFAULT_PARTITION__", encode(nested())),
        ] {
            let (directory, _, stored) =
                split(&create_columns(key_type, "text", names).unwrap(), &key, b"v");
            assert_eq!((&*directory, stored), (expected_directory, [expected_key, b"v".into()]));
        }
    }

    #[test]
    fn the_boundary_between_key_and_value_is_part_of_the_id() {
        let columns = create_columns("text", "(n:u8,b:text)", "key,b").unwrap();
        let [first, second] = [("a", "bc"), ("ab", "c")]
            .map(|(key, b)| split(&columns, key.as_bytes(), &encode((1_u8, b))));
        assert_ne!(first.1, second.1);
        assert_eq!((&*first.0, first.2), ("key=a/b=bc", [vec![], vec![1]]));
    }

    #[test]
    fn unusable_columns_are_rejected() {
        for (names, expected) in [
            ("day", r#"columns are ["a", "b", "value"]"#),
            ("a,A", "twice"),
            ("b", "its type is list<i8>"),
        ] {
            let error = get_error_message(create_columns("(a:text,b:list<i8>)", "u64", names));
            assert!(error.contains(expected), "{error}");
        }
        assert!(get_error_message(create_columns("text", "unit", "key")).contains("leaves none"));
    }
}
