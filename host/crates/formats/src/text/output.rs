//! `TextOutputFormat`, and the raw output of a library's custom format.

use std::io::Write;

use anyhow::{Result, ensure};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{OUTPUT_SEPARATOR, RECORD_DELIMITER};
use mrhost_common::executor::Executor;
use mrhost_common::record::{Batch, Datum, PairType, Span, Type, format_excerpt};

use super::TextFiles;
use crate::separator::get_separator;
use crate::{OutputFormat, PartWriter, RecordEncoder};

/// Writes each record as its key, a separator, its value and a line end.
pub(crate) struct TextOutput {
    types: PairType,
    /// Refers to `separator_heap`.
    separator: Datum,
    separator_heap: Vec<u8>,
    ends_lines: bool,
    /// The line ends that a key must not contain, since it would read back as two records.
    forbidden_key_bytes: &'static [u8],
    files: TextFiles,
}

impl TextOutput {
    /// As in Hadoop, a unit key or value omits the separator. If both are unit, the line end is
    /// omitted too.
    pub fn new_lines(
        config: &Configuration,
        types: &PairType,
        executor: &Executor,
    ) -> Result<Self> {
        let (has_key, has_value) = (types.key != Type::Unit, types.value != Type::Unit);
        let mut format = Self {
            types: types.clone(),
            ends_lines: has_key || has_value,
            // A job's own record delimiter declares that other line ends are data.
            forbidden_key_bytes: match get_separator(config, RECORD_DELIMITER)?.as_deref() {
                None | Some(b"") if has_key => b"\r\n",
                Some(b"\n") if has_key => b"\n",
                _ => b"",
            },
            files: TextFiles::new(config, "", executor)?,
            ..Self::new_raw(config, executor)?
        };
        if has_key && has_value {
            let separator = get_separator(config, OUTPUT_SEPARATOR)?.unwrap_or_else(|| "\t".into());
            format.separator = Datum::store(&separator, &mut format.separator_heap);
        }
        Ok(format)
    }

    /// [`TextOutput::new_lines`] for display, where a key may contain a line end.
    pub fn new_display(config: &Configuration, types: &PairType) -> Result<Self> {
        Ok(Self {
            forbidden_key_bytes: b"",
            ..Self::new_lines(config, types, &Executor::default())?
        })
    }

    /// Writes only the bytes of the values.
    pub fn new_raw(config: &Configuration, executor: &Executor) -> Result<Self> {
        Ok(Self {
            types: PairType { key: Type::Unit, value: Type::Text },
            separator: Datum::EMPTY,
            separator_heap: Vec::new(),
            ends_lines: false,
            forbidden_key_bytes: b"",
            files: TextFiles::new_raw(config, "", executor)?,
        })
    }

    /// Appends the records. If `continues_value`, the first one continues the previous value.
    fn write_records(&self, batch: Batch, continues_value: bool, out: &mut Vec<u8>) -> Result<()> {
        let Batch { mut records, heap, continues, .. } = batch;
        let ends_lines = self.ends_lines;
        if continues_value && let Some(rest_of_value) = records.split_off_first() {
            write_text(&rest_of_value.value, heap, out);
            out.extend(ends_lines.then_some(b'\n'));
        }
        let start = out.len();
        for record in records {
            write_field(&self.types.key, &record.key, heap, out)?;
            write_text(&self.separator, &self.separator_heap, out);
            write_field(&self.types.value, &record.value, heap, out)?;
            if ends_lines {
                out.push(b'\n');
            }
        }
        if !self.forbidden_key_bytes.is_empty() && count_line_ends(&out[start..]) > records.len() {
            self.reject_multiline_keys(Batch { records, ..batch })?;
        }
        if continues && ends_lines {
            out.pop();
        }
        Ok(())
    }

    #[cold]
    fn reject_multiline_keys(&self, batch: Batch) -> Result<()> {
        let mut text = Vec::new();
        for (key, _) in batch.pairs() {
            text.clear();
            self.types.key.print(key, &mut text)?;
            ensure!(
                !text.iter().any(|byte| self.forbidden_key_bytes.contains(byte)),
                "the key {} contains a line end, so text output would split its record in two; \
                 replace the line end, or write SequenceFileOutputFormat",
                format_excerpt(&text)
            );
        }
        Ok(())
    }
}

/// The number of LF and CR bytes. Summing in bytes lets the loop use full vectors.
fn count_line_ends(text: &[u8]) -> usize {
    let count_in_chunk = |chunk: &[u8]| {
        chunk.iter().fold(0u8, |count, byte| count + u8::from(matches!(byte, b'\n' | b'\r')))
    };
    let (chunks, tail) = text.as_chunks::<192>();
    let chunks = chunks.iter().map(|chunk| usize::from(count_in_chunk(chunk)));
    chunks.sum::<usize>() + usize::from(count_in_chunk(tail))
}

#[inline(always)]
fn write_field(field_type: &Type, datum: &Datum, heap: &[u8], out: &mut Vec<u8>) -> Result<()> {
    match field_type {
        Type::Text => write_text(datum, heap, out),
        Type::Unit => {}
        _ => field_type.print(datum.get(heap), out)?,
    }
    Ok(())
}

#[inline(always)]
fn write_text(datum: &Datum, heap: &[u8], out: &mut Vec<u8>) {
    Span::from_words(datum.words(), heap).append_to(out);
}

impl OutputFormat for TextOutput {
    fn extension(&self) -> Option<&str> {
        Some(self.files.extension())
    }

    fn is_lazy(&self) -> bool {
        false
    }

    /// Only text can be printed in fragments, and an incomplete character cannot be converted.
    fn accepts_partial_values(&self) -> bool {
        self.types.value == Type::Text && self.files.encoding.is_none()
    }

    fn has_buffering_writer(&self) -> bool {
        self.files.is_compressed()
    }

    fn create_encoder(&self) -> Result<Box<dyn RecordEncoder + '_>> {
        Ok(Box::new(TextEncoder { format: self, continues_value: false, utf8: Vec::new() }))
    }

    fn create_writer(&self, file: Box<dyn Write + Send>) -> Result<Box<dyn PartWriter>> {
        self.files.create_writer(file)
    }
}

struct TextEncoder<'f> {
    format: &'f TextOutput,
    /// Whether the previous batch ended inside a value.
    continues_value: bool,
    /// A batch's lines before they are converted.
    utf8: Vec<u8>,
}

impl RecordEncoder for TextEncoder<'_> {
    fn encode(&mut self, batch: Batch, chunk: &mut Vec<u8>) -> Result<()> {
        if batch.records.is_empty() {
            return Ok(());
        }
        let continues_value = std::mem::replace(&mut self.continues_value, batch.continues);
        let write_lines = |out: &mut _| self.format.write_records(batch, continues_value, out);
        self.format.files.encode_lines(&mut self.utf8, chunk, write_lines)
    }
}

#[cfg(test)]
mod tests {
    use mrhost_common::record::BatchBuf;

    use super::*;
    use crate::testing::{Job, get_error_message, parse_types, write_batches};

    fn create_job(key: &str, value: &str) -> Job {
        Job::new("TextOutputFormat", key, value)
    }

    #[test]
    fn a_record_is_its_key_a_separator_and_its_value() {
        let long = "a key too long to be inline";
        let records = [(&b"a"[..], &7u64.to_be_bytes()[..]), (long.as_bytes(), &[0; 8])];
        assert_eq!(
            create_job("text", "u64").write(&records).unwrap(),
            *format!("a\t7\n{long}\t0\n").as_bytes()
        );
        for separator in ["", " → ", long] {
            let written = create_job("text", "u64")
                .set(OUTPUT_SEPARATOR.name(), separator)
                .write(&records[..1]);
            assert_eq!(written.unwrap(), format!("a{separator}7\n").as_bytes());
        }
    }

    #[test]
    fn unit_omits_the_separator_but_empty_text_does_not() {
        assert_eq!(create_job("text", "unit").write(&[(b"k", b"")]).unwrap(), b"k\n");
        assert_eq!(create_job("unit", "text").write(&[(b"", b"v")]).unwrap(), b"v\n");
        assert_eq!(create_job("unit", "unit").write(&[(b"", b"")]).unwrap(), b"");
        assert_eq!(create_job("text", "text").write(&[(b"k", b"")]).unwrap(), b"k\t\n");
    }

    #[test]
    fn a_line_end_is_rejected_in_a_key_and_written_in_a_value() {
        let long_key = format!("{}\n", "a".repeat(500));
        for key in ["two\nlines", "two\r", &long_key] {
            let records = [(&b"a"[..], &b""[..]), (key.as_bytes(), b"")];
            for value_type in ["text", "unit"] {
                assert!(
                    get_error_message(create_job("text", value_type).write(&records))
                        .contains(&key[..3])
                );
            }
            let written = create_job("text", "unit")
                .set(RECORD_DELIMITER.name(), ";")
                .write(&records)
                .unwrap();
            assert_eq!(written, format!("a\n{key}\n").as_bytes());
        }
        for delimiter in ["", r"\n"] {
            let job = create_job("text", "unit").set(RECORD_DELIMITER.name(), delimiter);
            assert!(get_error_message(job.write(&[(b"a\nb", b"")])).contains("line end"));
        }
        assert_eq!(create_job("text", "text").write(&[(b"k", b"a\r\nb")]).unwrap(), b"k\ta\r\nb\n");
    }

    #[test]
    fn a_value_spanning_batches_is_one_line() {
        let fragments = [(&["a", "b"][..], true), (&["c"], true), (&["d", "e"], false)];
        let batches = fragments.map(|(values, continues)| {
            let mut batch = BatchBuf { continues, ..BatchBuf::default() };
            values.iter().for_each(|value| batch.push(b"k", value.as_bytes()));
            batch
        });
        let config = Configuration::default();
        let lines =
            TextOutput::new_lines(&config, &parse_types("text", "text"), &Executor::default())
                .unwrap();
        assert_eq!(write_batches(&lines, &batches).unwrap(), b"k\ta\nk\tbcd\nk\te\n");
        let raw = TextOutput::new_raw(&config, &Executor::default()).unwrap();
        assert_eq!(write_batches(&raw, &batches).unwrap(), b"abcde");
    }

    #[test]
    fn compressed_output_round_trips() {
        let job =
            create_job("text", "text").set("mapreduce.output.fileoutputformat.compress", "true");
        let written = job.write(&[(b"k", b"v")]).unwrap();
        let read = Job::new("TextInputFormat", "unit", "text").read_as("a.deflate", written);
        assert_eq!(read.unwrap(), ["=k\tv"]);
    }
}
