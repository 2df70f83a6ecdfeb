//! Map-only output, named outputs, and values that are written in chunks.

use mrhost_plugin_api::prelude::*;

use crate::case::{Case, Record, for_random_cases};
use crate::host::{self, Files};
use crate::model::{
    assert_same_bytes, assert_same_files, concatenate_files, format_line, format_records,
    map_reduce_by_key,
};
use crate::stages::{Join, Pair, read_and_parse, split_key_and_value};

/// Tasks are numbered by size, but lines start with their position, which gives the input's order.
fn concatenate_in_input_order(files: &Files, name: &str) -> Vec<u8> {
    let named = files.iter().filter(|(file, _)| file.starts_with(&format!("{name}-m-")));
    let mut contents = Vec::from_iter(named.map(|(_, bytes)| bytes.as_slice()));
    contents.sort();
    contents.concat()
}

fn format_input_lines(case: &Case, filter: impl Fn(&Record) -> bool) -> Vec<u8> {
    case.generate_records().into_iter().filter(filter).flat_map(|record| record.to_line()).collect()
}

#[test]
fn a_job_without_reducers_writes_each_split_in_order() {
    for_random_cases(40, |case| {
        let output = case.run_job(|driver, input, output| {
            driver.read_key_values::<Bytes, Bytes>(input).reducers(0).write(output)
        });
        assert!(output.files.len() >= case.file_count);
        assert_same_bytes(
            "part",
            &concatenate_in_input_order(&output.files, "part"),
            &format_input_lines(&case, |_| true),
        );
        assert_eq!(output.get_counter("Map output records"), case.record_count);
    });
}

const NAMES: [&str; 3] = ["zero", "one", "two"];

fn select_output_name(key: &[u8]) -> &'static str {
    NAMES[key.len() % NAMES.len()]
}

/// Emits each record, and copies its line to a named output.
#[derive(Default)]
pub struct RouteLines;

impl StatelessMapper for RouteLines {
    type In = Pair;
    type Out = Pair;

    fn map(&self, position: &[u8], rest: &[u8], out: &mut Emitter<Pair>) -> Result {
        let (key, value) = split_key_and_value(rest)?;
        out.emit_to(select_output_name(key), position, rest)?;
        out.emit(key, value)
    }
}

#[test]
fn a_mappers_named_outputs_bypass_the_shuffle_in_order() {
    for_random_cases(41, |case| {
        let output = case.run_job(|driver, input, output| {
            driver.read_key_values(input).map::<RouteLines>().write(output)
        });
        let mut files = output.files;
        for output_name in NAMES {
            let expected =
                format_input_lines(&case, |record| select_output_name(&record.key) == output_name);
            assert_same_bytes(
                output_name,
                &concatenate_in_input_order(&files, output_name),
                &expected,
            );
        }
        files.retain(|file, _| !file.contains("-m-"));
        assert_same_files(&files, &map_reduce_by_key(&case, format_records));
    });
}

#[derive(Default)]
pub struct RouteGroups;

impl StatelessReducer for RouteGroups {
    type In = Pair;
    type Out = ((), ());

    fn reduce(&self, key: &[u8], values: Values<Pair>, out: &mut Emitter<Self::Out>) -> Result {
        values.for_each(|value| out.emit_to(select_output_name(key), key, value))
    }
}

#[test]
fn a_reducers_named_outputs_are_sorted_and_exist_only_if_written() {
    for_random_cases(42, |case| {
        let output = case.run_job(|driver, input, output| {
            read_and_parse(driver, input).reduce::<RouteGroups>().lazy_output().write(output)
        });
        let expected = NAMES.into_iter().flat_map(|output_name| {
            let parts = map_reduce_by_key(&case, |group| {
                match select_output_name(&group[0].key) == output_name {
                    true => format_records(group),
                    false => Vec::new(),
                }
            });
            let written = parts.into_iter().filter(|(_, bytes)| !bytes.is_empty());
            written.map(move |(part, bytes)| (part.replace("part", output_name), bytes))
        });
        assert_same_files(&output.files, &expected.collect());
    });
}

/// Turns a line with a length into that much text, written in chunks.
#[derive(Default)]
pub struct Repeat;

fn generate_text(len: usize) -> Vec<u8> {
    (b'a'..=b'w').cycle().take(len).collect()
}

impl StatelessMapper for Repeat {
    type In = ((), Bytes);
    type Out = Pair;

    fn map(&self, _: (), len: &[u8], out: &mut Emitter<Pair>) -> Result {
        let text = generate_text(as_str(len)?.parse()?);
        out.emit_text(len, |value| text.chunks(4096).try_for_each(|chunk| value.push(chunk)))
    }
}

#[test]
fn text_written_in_chunks_is_one_value_in_every_kind_of_job() {
    let lengths = [0, 15, 16, 65_535, 65_536, 65_537, 131_072, 1_000_000];
    // The keys are too long to be inline, and increase with the lengths.
    let keys = lengths.map(|len| format!("{len:020}"));
    let lines = keys
        .iter()
        .zip(lengths)
        .flat_map(|(key, len)| format_line(key.as_bytes(), &generate_text(len)));
    let expected = Vec::from_iter(lines);
    let jobs: [host::BuildJob; 4] = [
        |driver, input, output| driver.read_lines(input).map::<Repeat>().reducers(0).write(output),
        |driver, input, output| driver.read_lines(input).map::<Repeat>().write(output),
        |driver, input, output| {
            driver.read_lines(input).map::<Repeat>().reduce::<Join>().write(output)
        },
        |driver, input, output| {
            driver.read_lines(input).map::<Repeat>().reduce::<Join>().then()?.write(output)
        },
    ];
    for (job_index, job) in jobs.into_iter().enumerate() {
        for memory in ["64k", "256m"] {
            let settings = [format!("mrhost.memory={memory}"), "mrhost.threads=2".into()];
            let output = host::run_job(job, &[keys.join("\n").into()], &settings);
            assert_eq!(output.get_counter("Map output records"), lengths.len(), "job {job_index}");
            let actual = concatenate_files(output.files);
            assert_same_bytes(&format!("job {job_index} in {memory}"), &actual, &expected);
        }
    }
}

#[test]
fn configured_column_names_apply_only_to_the_main_output() {
    let output = host::run_job(
        |driver, input, output| driver.read_key_values(input).map::<RouteLines>().write_csv(output),
        &[b"0\tx\ta\n".into()],
        &["mrhost.output.columns=letter,text".into()],
    );
    assert_eq!(output.files["part-r-00000.csv"], b"letter,text\na,x\n");
    assert_eq!(output.files["one-m-00000.csv"], b"key,value\n0,x\ta\n");
}
