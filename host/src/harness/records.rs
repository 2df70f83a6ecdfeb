//! Converts typed records to and from the SequenceFiles that the engine reads and writes.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;
use mrhost_abi::data::{Data, Decoder, Key, Pair, Value, to_datum};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::SEQUENCE_NATIVE;
use mrhost_common::executor::Executor;
use mrhost_common::record::{self, BatchBuf, PairType};
use mrhost_formats as format;
use mrhost_plugin_api::class::{SEQUENCE_INPUT, SEQUENCE_OUTPUT};
use mrhost_storage::InputFile;

/// A key and a value of the types `P`, borrowing for `'a`.
pub type Record<'a, P> = (Key<'a, P>, Value<'a, P>);

pub(super) fn write_records<'a, P: Pair>(
    path: &Path,
    records: impl IntoIterator<Item = Record<'a, P>>,
) -> Result<()> {
    let mut batch = BatchBuf::default();
    for (key, value) in records {
        let (key, value) = (to_datum(&key, &mut batch.heap), to_datum(&value, &mut batch.heap));
        batch.records.push(record::Record { key, value });
    }
    let (mut config, mut chunk) = (Configuration::default(), Vec::new());
    config.set(SEQUENCE_NATIVE, "true");
    let format = format::create_output_format(
        &config,
        Some(SEQUENCE_OUTPUT),
        &get_pair_type::<P>()?,
        &Executor::default(),
    )?;
    format.create_encoder()?.encode(batch.as_batch(), &mut chunk)?;
    let mut writer = format.create_writer(Box::new(File::create(path)?))?;
    writer.write(&chunk)?;
    writer.finish()
}

/// Reads each file `<name>-m-00000` or `<name>-r-00000` in `directory`, in order of file name.
pub(super) fn read_records<P: Pair>(
    directory: &Path,
    name: &str,
) -> Result<Vec<Vec<Record<'static, P>>>> {
    let format = format::create_input_format(
        &Configuration::default(),
        Some(SEQUENCE_INPUT),
        &get_pair_type::<P>()?,
        &Executor::default(),
    )?;
    let stem = directory.join(name);
    let is_part = |path: &Path| {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        file_name
            .rsplitn(3, '-')
            .nth(2)
            .is_some_and(|base_name| path.with_file_name(base_name) == stem)
    };
    let entries = fs::read_dir(stem.parent().unwrap_or(directory)).into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| is_part(path));
    paths.sort();

    let (mut reader, mut parts) = (format.create_reader(), Vec::new());
    for path in paths {
        let (len, mut records) = (fs::metadata(&path)?.len(), Vec::new());
        let file = InputFile::local(path, len);
        for split in format.compute_splits(&file)? {
            let mut source = reader.open(&file, split.range)?;
            while let Some(batch) = source.next_batch()? {
                for (key, value) in batch.pairs() {
                    records.push((
                        decode_and_leak::<P::Key>(key)?,
                        decode_and_leak::<P::Value>(value)?,
                    ));
                }
            }
        }
        parts.push(records);
    }
    Ok(parts)
}

fn decode_and_leak<T: Data>(encoded: &[u8]) -> Result<T::At<'static>> {
    Decoder::new(encoded.to_vec().leak(), Box::leak(Box::default())).whole::<T>()
}

fn get_pair_type<P: Pair>() -> Result<PairType> {
    Ok(PairType { key: P::Key::signature().parse()?, value: P::Value::signature().parse()? })
}
