//! API misuse that must not compile, and the diagnostics that explain it.
//!
//! Each is one edit to a job that does compile. Only key phrases are compared, as the rest of a
//! message changes with the compiler's version.

use crate::artifacts;
use crate::sandbox::{CommandResult, Sandbox};

const JOB: &str = r#"
use mrhost_plugin_api::prelude::*;

#[derive(Default)]
struct Split;

impl StatelessMapper for Split {
    type In = ((), Text);
    type Out = (Text, Text);

    fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        words(line).try_for_each(|word| out.emit(word, line))
    }
}

#[derive(Default)]
struct Measure;

impl StatelessReducer for Measure {
    type In = (Text, Text);
    type Out = (Text, u64);

    fn reduce(&self, word: &str, lines: Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let total = lines.count()?;
        out.emit(word, total as _)
    }
}

fn run(driver: &Driver, _: &[OsString]) -> Result<Finished> {
    driver.read_lines("in").map::<Split>().reduce::<Measure>().write("out")
}

export! {
    tools: ["job" "" => run],
    mappers: [Split],
    reducers: [Measure],
}
"#;

const LOOP: &str = "let total = lines.count()?;";

fn compile_job(source: &str) -> CommandResult {
    let sandbox = Sandbox::with_files(&[("job.rs", source)]);
    let mut rustc = sandbox.create_command(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    // From the workspace's root, the compiler can quote the SDK's source.
    rustc.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    rustc.args(["--edition=2024", "--crate-type=lib", "--emit=metadata"]);
    rustc.arg(sandbox.resolve_path("job.rs")).arg("--out-dir").arg(sandbox.resolve_path(""));
    rustc.args(artifacts::format_extern_arguments(&["mrhost_plugin_api"]));
    sandbox.run_command(&mut rustc)
}

#[track_caller]
fn assert_compile_error(original: &str, replacement: &str, expected_substrings: &[&str]) {
    assert!(JOB.contains(original));
    let CommandResult { exit_code, stderr, .. } =
        compile_job(&JOB.replacen(original, replacement, 1));
    println!("{stderr}");
    assert_ne!(exit_code, 0);
    for expected_substring in expected_substrings {
        assert!(stderr.contains(expected_substring), "no {expected_substring:?} in the message");
    }
}

#[test]
fn the_job_itself_compiles_without_a_warning() {
    assert_eq!(compile_job(JOB).assert_success().stderr, "");
}

#[test]
fn a_reducer_must_take_what_the_mapper_emits() {
    let expected_substrings = ["Measure", "(&str, &str)", "(&str, u64)"];
    assert_compile_error("type In = (Text, Text);", "type In = (Text, u64);", &expected_substrings);
}

#[test]
fn a_combiner_must_take_what_the_mapper_emits() {
    assert_compile_error(".reduce::<Measure>()", ".aggregate::<Sum>()", &["Sum", "&str", "u64"]);
}

#[test]
fn a_stage_must_be_listed() {
    let expected_substrings = ["`Measure` is not listed under `reducers` in `export!`"];
    assert_compile_error("reducers: [Measure],", "", &expected_substrings);
}

#[test]
fn a_stage_must_be_listed_in_its_own_role() {
    let expected_substrings = ["`Measure` is listed under `mappers`"];
    assert_compile_error("mappers: [Split]", "mappers: [Split, Measure]", &expected_substrings);
}

#[test]
fn a_stage_must_implement_default_or_create() {
    assert_compile_error("#[derive(Default)]", "", &["Split", "#[derive(Default)]"]);
}

#[test]
fn steps_come_in_the_order_of_the_data() {
    let expected_substrings = ["this step belongs before the job's reducer"];
    assert_compile_error(".write(", ".total_order().write(", &expected_substrings);
}

#[test]
fn a_value_must_be_data() {
    let expected_substrings = ["`usize` cannot be a key or a value", "use `u64`"];
    assert_compile_error(
        "type Out = (Text, u64);",
        "type Out = (Text, usize);",
        &expected_substrings,
    );
}

#[test]
fn a_borrowed_value_cannot_be_kept() {
    let source = "let mut kept = Vec::new();
        lines.for_each(|line| Ok(kept.push(line)))?;
        let total = kept.len();";
    assert_compile_error(LOOP, source, &["borrowed data escapes", "`line`"]);
}

#[test]
fn values_cannot_be_visited_twice() {
    let source = "let total = lines.count()? + lines.count()?;";
    assert_compile_error(LOOP, source, &["use of moved value: `lines`"]);
}

#[test]
fn a_for_loop_over_borrowed_values_points_to_for_each() {
    let source = "let mut total = 0;
        for line in lines { total += line.len(); }";
    assert_compile_error(LOOP, source, &["is not an iterator", "use `for_each`"]);
}

#[test]
fn a_combiners_value_cannot_borrow() {
    let combiner = "#[derive(Default)]
        struct First;
        impl Combiner for First {
            type Value = Text;
            fn combine(&self, _: &mut Text, _: Text) -> Result { Ok(()) }
        }
        export!";
    assert_compile_error("export!", combiner, &["borrows from its record", "`String`"]);
}

#[test]
fn a_for_loop_over_a_type_that_is_not_clone_says_so() {
    let source = "#[derive(Data)]
        struct Point(i32, i32);
        fn visit(points: Values<((), Point)>) { for _ in points {} }
        export!";
    assert_compile_error("export!", source, &["Point", "Clone"]);
}

#[test]
fn an_enum_cannot_sort_differently_from_its_discriminants() {
    let descending = "#[derive(Data)] enum Level { High = 3, Low = 1 } export!";
    assert_compile_error("export!", descending, &["move `Low` before `High`"]);
    let with_fields = "#[derive(Data)] #[repr(u8)] enum Level { High(u8) = 3, Low } export!";
    assert_compile_error("export!", with_fields, &["remove their discriminants"]);
}

#[test]
fn invalid_names_are_rejected() {
    let items = r#"#[derive(Data)] struct Row { r#type: u8, #[data(rename = "type")] kind: u8 }
        #[derive(Data)] struct Pair(#[data(rename = "a")] u8);
        #[derive(Data)] struct Cell { #[data(name = "a")] b: u8 }
        #[derive(Data)] enum Level { #[data(rename = "a,b")] Low }
        export!"#;
    let expected_substrings = [
        "duplicate name \"type\"",
        "only to a named field",
        "a single `rename",
        "a variant's name cannot",
    ];
    assert_compile_error("export!", items, &expected_substrings);
}

#[test]
fn decimals_reject_floats_mixed_scales_and_literals_that_would_be_rounded() {
    let items = r#"fn add(a: Decimal<2>, b: Decimal<4>) { a + b; a * 0.5f64; }
        fn square(a: Decimal<20>) { a * a; }
        const RATE: Decimal = Decimal::new("0.125");
        export!"#;
    let expected_substrings =
        ["`rescale` changes a scale", "f64", "cannot multiply", "the literal is not a number"];
    assert_compile_error("export!", items, &expected_substrings);
}

#[test]
fn a_counter_comes_only_from_a_task() {
    assert_compile_error("struct Split;", "struct Split(Counter);", &["Counter: Default`"]);
}

#[test]
fn a_type_cannot_contain_itself() {
    for children_type in ["Vec<Node>", "Option<(u8, Vec<Self>)>"] {
        let node = format!("#[derive(Data)] struct Node {{ children: {children_type} }} export!");
        assert_compile_error("export!", &node, &["cannot contain itself"]);
    }
    let mutually_recursive = "#[derive(Data)] struct Directory(Vec<Item>);
        #[derive(Data)] enum Item { File, Directory(Directory) }
        export!";
    assert_compile_error("export!", mutually_recursive, &["cycle", "Directory", "Item"]);
    let same_name = "mod old { #[derive(mrhost_plugin_api::Data)] pub struct Row(u8); }
        #[derive(Data)] struct Row(old::Row);
        export!";
    compile_job(&JOB.replacen("export!", same_name, 1)).assert_success();
}
