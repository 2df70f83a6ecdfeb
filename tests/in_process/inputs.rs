//! The ways in which a tool chooses how its input is read.

use mrhost_plugin_api::prelude::*;

use crate::host;
use crate::model::concatenate_files;

#[test]
fn whole_files_are_one_record_each() {
    let output = host::run_job(
        |driver, input, output| driver.read_whole_files::<((), Text)>(input).write(output),
        &["a\nb".into(), "c".into()],
        &[],
    );
    assert_eq!(output.get_counter("Map input records"), 2);
    assert_eq!(concatenate_files(output.files), b"a\nb\nc\n");
}

#[test]
fn a_setting_for_one_input_does_not_affect_the_other() {
    let job: host::BuildJob = |driver, input, output| {
        let separator = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";
        let read = || driver.read_key_values::<Text, Text>(input);
        read().set_for_input(separator, "=").and(read()).write(output)
    };
    assert_eq!(concatenate_files(host::run_job(job, &["a=b".into()], &[]).files), b"a\tb\na=b\t\n");
}
