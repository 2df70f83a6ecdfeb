//! Files that are no job library, and libraries that break the contract.

use std::fs;

use super::INCLUDE;
use crate::sandbox::Sandbox;

#[track_caller]
fn assert_unloadable(sandbox: &Sandbox, expected_message: &str) {
    sandbox.run_c_job("count in out").assert_fails_with(&["job.so", expected_message]);
    sandbox.run_mrhost("inspect job.so").assert_fails_with(&["job.so", expected_message]);
}

#[test]
fn the_error_names_the_type_of_a_file_that_is_no_library() {
    let sandbox = Sandbox::with_bare_library("");
    let library_bytes = fs::read(sandbox.resolve_path("job.so")).unwrap();
    let for_s390 = [&library_bytes[..18], &[22, 0], &library_bytes[20..]].concat();
    for (bytes, expected_message) in [
        (&b""[..], "empty"),
        (b"int main(void);\n", "not a dynamic library"),
        (b"PK\x03\x04\x14\x00", "jar"),
        (b"MZ\x90\x00", "built for Windows"),
        (b"\xCF\xFA\xED\xFE\x0C\x00\x00\x01", "built for macOS"),
        (&for_s390, "built for Linux on s390x"),
        (&library_bytes[..5], "truncated"),
        (&library_bytes[..40], "truncated"),
        (&library_bytes[..5000], "truncated"),
        (&library_bytes[..library_bytes.len() - 1], "truncated"),
    ] {
        sandbox.write_file("job.so", bytes);
        assert_unloadable(&sandbox, expected_message);
    }
}

#[test]
fn a_missing_entry_point_symbol_or_dependency_is_named() {
    let sandbox = Sandbox::with_files(&[
        ("helper.c", "__attribute__((visibility(\"default\"))) void helper(void) {}"),
        ("user.c", "void helper(void); void use(void) { helper(); }"),
    ]);
    sandbox.compile_c_library("helper.c", INCLUDE, "");
    assert_unloadable(&sandbox, "no function `mrhost_entry`");
    fs::rename(sandbox.resolve_path("job.so"), sandbox.resolve_path("libgone.so")).unwrap();
    sandbox.compile_c_library("user.c", INCLUDE, "");
    assert_unloadable(&sandbox, "undefined symbol: helper");
    sandbox.compile_c_library("user.c", INCLUDE, "-L. -lgone");
    assert_unloadable(&sandbox, "libgone.so");
}

#[test]
fn null_or_inconsistent_tables_are_rejected() {
    for (fault, expected_message) in [
        ("return(NULL)", "returned null"),
        ("library.table.major=2", "built for ABI 2.0, and this mrhost has ABI 1."),
        ("library.table.size=16", "descriptor is too short"),
        ("library.table.tools.items=NULL", "null, but has a length"),
        ("tools[0]=NULL", "tools is null"),
        ("tool.table.run=NULL", "tools is null or incomplete"),
        ("tool.table.name.items=NULL", "has no name"),
        ("listed[1]=NULL", "stages is null"),
        ("listed[1]=listed[0]", "\"Lines\" twice"),
        ("stages[0].table.size=8", "too short"),
        ("stages[0].table.role=0", "`Lines` has no role"),
        ("stages[2].table.partition=NULL", "partitioner `Last` lacks the callback"),
    ] {
        assert_unloadable(
            &Sandbox::with_bare_library(&format!("-DBREAK_TABLES={fault}")),
            expected_message,
        );
    }
}

#[test]
fn a_library_that_breaks_the_contract_fails_its_job() {
    for (fault, expected_message) in [
        ("BATCH=out.records.items=NULL", "null array"),
        ("BATCH=out.continues=1", "part of a value"),
        (
            "BATCH=record.key=(MrDatum){{UINT64_MAX,(uint64_t)255<<56|9}}",
            "outside the batch's heap",
        ),
        ("BATCH=record.key=(MrDatum){{0,(uint64_t)16<<56}}", "bad key"),
        ("BATCH=record.key=(MrDatum){{0x6161,(uint64_t)1<<56}}", "padding"),
        ("BATCH=record.value=(MrDatum){{1,(uint64_t)4<<56}}", "not an encoding of u64"),
        ("PARTITIONS=partitions[0]=-1", "returned -1"),
        ("JOB=job.table.size=8", "too short"),
        ("JOB=job.table.flags=64", "newer mrhost"),
        ("JOB=job.table.reducer.name.len=3", "does not export the reducer \"Cou\""),
        ("JOB=job.table.combiner=job.table.partitioner", "another role"),
        ("TABLES=stages[0].table.output.value=(MrStr)TEXT(\"i64\")", "gives it (text, i64)"),
        ("TABLES=stages[0].table.output.value=(MrStr)TEXT(\"int\")", "no type \"int\""),
    ] {
        let sandbox = Sandbox::with_bare_library(&format!("-DBREAK_{fault}"));
        sandbox.run_c_job("count in out").assert_fails_with(&[expected_message]);
    }
}
