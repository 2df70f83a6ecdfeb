//! `mrhost inspect` on data.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

#[track_caller]
fn inspect_as_json(sandbox: &Sandbox, arguments: &str) -> Value {
    let run = sandbox.run_mrhost(&format!("inspect {arguments} --json"));
    serde_json::from_str(&run.assert_success().stdout).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn the_manuals_output_is_current() {
    let blocks = crate::markdown::parse_fenced_blocks("docs/inspecting.md");
    let (_, expected) = blocks.iter().find(|(language, _)| language == "text").unwrap();
    let sandbox = Sandbox::with_files(&[("in", "Order ID,city,price\n1,北京,9.50\n2,Oslo,\n")]);
    assert_eq!(sandbox.run_mrhost("inspect in").assert_success().stdout, *expected);
}

#[test]
fn the_columns_of_files_and_directories_are_merged() {
    let sandbox = Sandbox::with_files(&[
        ("in/day=2024-01-01/a.csv", "n,m\n1,2\n"),
        ("in/day=2024-01-02/a.csv", "n,m\n"),
        ("in/day=__HIVE_DEFAULT_PARTITION__/a.csv", "n,k\n1.25,x\n"),
    ]);
    let description = inspect_as_json(&sandbox, "in");
    let columns = [
        ("n", "decimal<2>", false, false),
        ("m", "option<i64>", false, true),
        ("k", "option<text>", false, true),
        ("day", "option<date>", true, false),
    ];
    let columns = columns.map(|(name, schema, is_partition, is_missing)| {
        json!({"name": name, "type": schema, "partition": is_partition,
               "missing_in_some_files": is_missing})
    });
    assert_eq!(description["columns"], json!(columns));
    assert_eq!(description["formats"], json!(["csv"]));
    assert_eq!((&description["file_count"], &description["sampled"]), (&json!(3), &json!(true)));
}

#[test]
fn generic_options_apply_and_text_is_never_taken_for_a_library() {
    let sandbox = Sandbox::with_files(&[("empty", "")]);
    sandbox.write_file("gbk", b"MZ,\xc9\xbd\n1,2\n");
    let description = inspect_as_json(&sandbox, "gbk -Dmrhost.input.encoding=gbk");
    assert_eq!(description["columns"][1]["name"], "山");
    sandbox.run_mrhost("inspect empty").assert_fails_with(&["empty"]);
}

#[test]
fn a_library_is_recognized_by_its_content() {
    let sandbox = Sandbox::with_files(&[]);
    let library_path = crate::artifacts::get_library_path("wordcount");
    std::fs::copy(library_path, sandbox.resolve_path("job.v2")).unwrap();
    assert!(sandbox.run_mrhost("inspect job.v2 -q").assert_success().stdout.starts_with("ABI "));
}

#[test]
fn a_sequence_file_has_a_key_and_a_value_type() {
    let sandbox = Sandbox::with_files(&[("in", "a\n")]);
    let option = "-Dmapreduce.job.outputformat.class=SequenceFileOutputFormat";
    sandbox.run_job("wordcount", &format!("wordcount {option} in out")).assert_success();
    assert_eq!(
        sandbox.run_mrhost("inspect out").assert_success().stdout,
        "Format: SequenceFile\nFiles: 1\nKey: text\nValue: i64\n"
    );
}

/// One program holds all structs, since compiling takes most of the time.
#[test]
#[cfg(target_os = "linux")]
fn the_pasted_structs_compile_and_read_their_files() {
    let csv = ",type,Self,unit price,unit_price,2024,城市,\"a\"\"\\\x1b\u{202e}\",x,x,day,at\n\
               0,a,true,1.25,2,1e-9,北京,,1,2,2024-01-31,2024-01-31 08:30:00\n";
    let json = r#"{"userId":1,"row":{"tags":["a"],"row":{"n":null}},"items":[{"fn":"b"}]}"#;
    let sandbox = Sandbox::with_files(&[("csv", csv), ("json", json)]);
    let (mut items, mut statements) =
        (String::from("use mrhost_plugin_api::prelude::*;"), String::new());
    for (name, content, expected) in [
        ("csv", csv, "0\ta\ttrue\t1.25\t2\t1.0E-9\t北京\t\t2024-01-31\t2024-01-31 08:30:00\n"),
        ("json", json, "1\ta\t\tb\n"),
    ] {
        let stdout = sandbox.run_mrhost(&format!("inspect {name}")).stdout;
        assert!(!stdout.contains('\x1b'), "{stdout}");
        let (_, source) = stdout.split_once("\n\n").unwrap();
        items += &format!(
            "mod {name} {{
                use super::*;
                {source}
                pub fn copy(driver: &Driver, args: &[OsString]) -> Result<Finished> {{
                    driver.read_table::<Row>(&args[0]).reducers(0).write(&args[1])
                }}
            }}"
        );
        statements += &format!(
            "assert_eq!(mrhost::Harness::new(mrhost_library).tool({name:?}, {content:?})?, {expected:?});"
        );
    }
    items += r#"export! { tools: ["csv" "" => csv::copy, "json" "" => json::copy] }"#;
    crate::doc_examples::run_rust(&items, &statements);
}
