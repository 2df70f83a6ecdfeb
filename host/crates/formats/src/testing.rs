//! Test helpers that run formats on small files, as the engine does.

use std::fs::{self, File};
use std::io::Write;

use anyhow::Result;
use flate2::write::GzEncoder;
use mrhost_abi::data::Data;
use mrhost_common::config::Configuration;
use mrhost_common::executor::Executor;
use mrhost_common::record::{BatchBuf, PairType, Source};
use mrhost_storage::InputFile;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use super::{InputFormat, OutputFormat};

/// A format with its settings.
#[derive(Clone)]
pub struct Job {
    class: String,
    types: PairType,
    config: Configuration,
    /// Divisible splits are read in ranges of this length.
    range_len: u64,
    uses_chunk_input: bool,
    thread_count: usize,
}

impl Job {
    pub fn new(class: &str, key: &str, value: &str) -> Self {
        let (class, types, config) =
            (class.into(), parse_types(key, value), Configuration::default());
        Self { class, types, config, range_len: 1 << 20, uses_chunk_input: false, thread_count: 1 }
    }

    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.config.set(key, value);
        self
    }

    pub fn with_split_size(self, size: usize) -> Self {
        self.set("mapreduce.input.fileinputformat.split.maxsize", &size.to_string())
    }

    pub fn with_read_size(self, size: usize) -> Self {
        self.set("mrhost.input.read.size", &size.to_string())
    }

    pub fn with_range_len(self, range_len: u64) -> Self {
        Self { range_len, ..self }
    }

    pub fn with_thread_count(self, thread_count: usize) -> Self {
        Self { thread_count, ..self }
    }

    pub fn with_chunk_input(self) -> Self {
        Self { uses_chunk_input: true, ..self }
    }

    /// Each record as `key=value`.
    pub fn read(&self, bytes: impl AsRef<[u8]>) -> Result<Vec<String>> {
        self.read_as("a", bytes)
    }

    pub fn read_as(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<String>> {
        Ok(self.read_splits(name, bytes)?.concat())
    }

    pub fn read_splits(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<Vec<String>>> {
        self.visit_records(&[(name, bytes.as_ref())], |record, _, _| record)
    }

    pub fn read_files(&self, files: &[(&str, &[u8])]) -> Result<Vec<String>> {
        Ok(self.visit_records(files, |record, _, _| record)?.concat())
    }

    /// Returns each record's location, as error messages report it.
    pub fn locate(&self, name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
        let locate = |_, source: &dyn Source, index| source.locate(index).unwrap();
        self.visit_records(&[(name, bytes.as_ref())], locate).unwrap().concat()
    }

    fn create_input_format(&self) -> Result<Box<dyn InputFormat>> {
        if self.uses_chunk_input {
            return super::create_chunk_input(&self.config, false, &Executor::default());
        }
        super::create_input_format(
            &self.config,
            Some(&self.class),
            &self.types,
            &Executor::new(self.thread_count),
        )
    }

    /// For each split, maps `format_record` over each record's text, source and batch index.
    fn visit_records(
        &self,
        files: &[(&str, &[u8])],
        format_record: impl Fn(String, &dyn Source, usize) -> String,
    ) -> Result<Vec<Vec<String>>> {
        let (directory, format) = (TempDir::new()?, self.create_input_format()?);
        let mut reader = format.create_reader();
        let mut splits = Vec::new();
        let write_file = |(name, bytes): &(&str, &[u8])| {
            let file = InputFile::local(directory.path().join(name), bytes.len() as u64);
            fs::create_dir_all(file.path.parent().unwrap())?;
            fs::write(&file.path, bytes).map(|()| file)
        };
        let files = files.iter().map(write_file).collect::<Result<Vec<_>, _>>()?;
        format.check_file_consistency(&files)?;
        for file in files {
            for split in format.compute_splits(&file)? {
                let (start, end) = (split.range.start, split.range.end);
                let step = if split.is_divisible { self.range_len } else { end + 1 };
                let mut formatted_records = Vec::new();
                for start in (start..end.max(start + 1)).step_by(step as usize) {
                    let mut source = reader.open(&file, start..end.min(start + step))?;
                    while let Some(records) = self.format_next_batch(&mut *source)? {
                        let records = records.into_iter().enumerate();
                        formatted_records.extend(
                            records.map(|(index, record)| format_record(record, &*source, index)),
                        );
                    }
                }
                splits.push(formatted_records);
            }
        }
        Ok(splits)
    }

    fn format_next_batch(&self, source: &mut dyn Source) -> Result<Option<Vec<String>>> {
        let Some(batch) = source.next_batch()? else { return Ok(None) };
        assert!(!batch.records.is_empty());
        let print = |(key, value)| {
            let mut text = Vec::new();
            self.types.key.print(key, &mut text)?;
            text.push(b'=');
            self.types.value.print(value, &mut text)?;
            Ok(String::from_utf8(text)?)
        };
        batch.pairs().map(print).collect::<Result<_>>().map(Some)
    }

    /// Writes the encoded `records`, one per batch, and returns the file's bytes.
    pub fn write(&self, records: &[(&[u8], &[u8])]) -> Result<Vec<u8>> {
        let batches = records.iter().map(|(key, value)| {
            let mut batch = BatchBuf::default();
            batch.push(key, value);
            batch
        });
        let format = super::create_output_format(
            &self.config,
            Some(&self.class),
            &self.types,
            &Executor::default(),
        )?;
        write_batches(&*format, &Vec::from_iter(batches))
    }
}

/// Writes records with no key, and returns the file's bytes.
pub fn write_values(job: &Job, values: &[impl Data]) -> Result<Vec<u8>> {
    let mut encodings = vec![Vec::new(); values.len()];
    values.iter().zip(&mut encodings).for_each(|(value, out)| value.encode(out, true));
    job.write(&Vec::from_iter(encodings.iter().map(|value| (&b""[..], &value[..]))))
}

pub fn write_batches(format: &dyn OutputFormat, batches: &[BatchBuf]) -> Result<Vec<u8>> {
    let directory = TempDir::new()?;
    let path = directory.path().join("part");
    let (mut encoder, mut writer) =
        (format.create_encoder()?, format.create_writer(Box::new(File::create(&path)?))?);
    for batch in batches {
        let mut chunk = Vec::new();
        encoder.encode(batch.as_batch(), &mut chunk)?;
        writer.write(&chunk)?;
    }
    writer.finish()?;
    Ok(fs::read(path)?)
}

pub fn parse_types(key: &str, value: &str) -> PairType {
    PairType { key: key.parse().unwrap(), value: value.parse().unwrap() }
}

/// Returns the error's message with its causes. Panics if `result` is `Ok`.
#[track_caller]
pub fn get_error_message<T>(result: Result<T>) -> String {
    format!("{:#}", result.err().expect("an error"))
}

pub fn create_proptest_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn encode_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}
