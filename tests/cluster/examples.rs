//! Every example has the same output on YARN and locally. Each job also tests another feature.

use std::fs::File;
use std::io::{BufRead, BufReader};

use nix::pty::{Winsize, openpty};

use crate::case::{Case, UBER, YARN};
use crate::samples::{generate_numbered_lines, generate_pairs, generate_prose, generate_scores};
use crate::yarn;

const SPLIT_SIZE_OPTION: &str = "-Dmapreduce.input.fileinputformat.split.maxsize";
const BUNDLE_SIZE_OPTION: &str = "-Dmrhost.yarn.bundle.size";

fn create_case_with_files(name: &str, files: &[(&str, &str)]) -> Case {
    let case = Case::new(name);
    files.iter().for_each(|(path, text)| case.write_file(path, text));
    case
}

#[test]
fn wordcount_runs_in_its_queue_with_the_submitting_executable() {
    let case = create_case_with_files(
        "队列",
        &[("in/文本.txt", &generate_prose(1, 5000)), ("in/empty", "")],
    );
    let options = "-Dmapreduce.job.queuename=root.test -Dmrhost.yarn.host=";
    let run = case.compare_runners("wordcount", &format!("wordcount {options} in OUT"));

    let application = yarn::get_application("队列");
    assert_eq!(application["queue"], "root.test");
    assert_eq!(application["finalStatus"], "SUCCEEDED");
    let id = application["id"].as_str().unwrap();
    run.assert_success(&[&format!("{id}, tracking address http://"), "map 100%"]);
}

#[test]
fn sort_has_a_total_order_when_it_spills_and_compresses() {
    let long_line = "x".repeat(1_500_000) + "\n";
    let case = create_case_with_files(
        "sort",
        &[("in/a", &generate_prose(2, 60_000)), ("in/b", &long_line)],
    );
    let options = format!(
        "{SPLIT_SIZE_OPTION}=200000 {BUNDLE_SIZE_OPTION}=8m -Dmapreduce.job.reduces=3 -Dmrhost.memory=256k \
         -Dmapreduce.map.cpu.vcores=2 -Dmapreduce.map.memory.mb=512 -Dmrhost.threads=2 \
         -Dmapreduce.reduce.memory.mb=512 -Dmapreduce.reduce.java.opts=-Xms2g \
         -Dmapreduce.map.output.compress=true -Dmapreduce.output.fileoutputformat.compress=true"
    );
    case.compare_runners("examples", &format!("sort {options} in OUT"));
    assert!(case.read_tree("yarn").values().filter(|part| part.len() > 1000).count() == 3);
}

#[test]
fn key_and_record_partitioners_match_a_local_run() {
    let case = create_case_with_files("by-length", &[("in", &generate_prose(3, 2000))]);
    case.compare_runners("wordcount", "wordcount-by-length in OUT");
    drop(case);
    // This tool lists and renames its output afterwards.
    let case = create_case_with_files("grades", &[("in", &generate_scores(3, 2000))]);
    case.compare_runners("examples", "grades -Dgrades.pass.mark=${limit} -Dlimit=70 in OUT");
}

#[test]
fn a_comparator_orders_sampled_ranges() {
    let case = create_case_with_files("glossary", &[("in", &generate_prose(4, 2000))]);
    case.compare_runners("examples", "glossary -Dmapreduce.job.reduces=2 in OUT");
}

#[test]
fn chained_jobs_leave_no_intermediate_files() {
    let case = create_case_with_files("grep", &[("in", &generate_prose(5, 2000))]);
    let staging = "-Dyarn.app.mapreduce.am.staging-dir=/new/staging";
    case.compare_runners("examples", &format!("grep {staging} {UBER} in OUT wh[a-z]+|北."));

    let user = yarn::run_command("id", &["-un"]);
    let remaining_files = case.list_directory(&format!("/new/staging/{}/.staging", user.trim()));
    assert!(remaining_files.iter().all(|name| name.starts_with("job_")), "{remaining_files:?}");
    // The parent directories remain accessible to other users.
    assert!(yarn::run_command("hadoop", &["fs", "-ls", "-d", "/new"]).starts_with("drwxr-xr-x"));
}

#[test]
fn counters_end_a_loop_of_jobs() {
    let case = create_case_with_files("pagerank", &[("in", "a b\nb a\n")]);
    case.compare_runners("examples", &format!("pagerank {UBER} in OUT"));
}

#[test]
fn a_map_only_job_writes_many_named_outputs_over_an_old_output() {
    let case = create_case_with_files(
        "route",
        &[("in", &generate_prose(6, 60)), ("yarn/old-r-00000", "old"), ("yarn/_SUCCESS", "")],
    );
    let options = format!("{SPLIT_SIZE_OPTION}=1000 -Dmrhost.output.overwrite=true");
    case.compare_runners("examples", &format!("route {options} {UBER} in OUT"));
    assert!(case.list_directory("yarn").len() > 40);
}

#[test]
fn side_files_reach_the_tasks() {
    let case = create_case_with_files(
        "mapjoin",
        &[("in", &generate_scores(7, 500)), ("table", &generate_numbered_lines(7, 100))],
    );
    let table = case.resolve_uri("table");
    case.compare_runners("examples", &format!("mapjoin -files {table} {UBER} in OUT"));
    drop(case);

    let case = create_case_with_files("side", &[("in", "line\n")]);
    case.write_local_file("笔记 1.txt", "a note");
    case.write_local_file("pack/deep/note", "a packed note");
    let [archive, pack] =
        ["包.tar.gz", "pack"].map(|name| case.resolve_local_path(name).display().to_string());
    yarn::run_command("tar", &["-czf", &archive, "-C", &pack, "deep"]);
    let note = "-files 笔记%201.txt#note";
    case.compare_runners(
        "fixtures",
        &format!("side {note} -archives 包.tar.gz#pack {UBER} in OUT"),
    );

    let directory = format!("side {note},pack -Dmrhost.output.overwrite=true {UBER} in OUT");
    case.compare_runners("fixtures", &directory);
}

#[test]
fn each_task_has_its_own_stage_instance_and_may_print() {
    let case = create_case_with_files("lifecycle", &[("in", &generate_prose(8, 100))]);
    let options =
        format!("{SPLIT_SIZE_OPTION}=500 {BUNDLE_SIZE_OPTION}=1g {UBER} -Dmapreduce.job.reduces=0");
    case.compare_runners("fixtures", &format!("lifecycle {options} in OUT"));
}

#[test]
fn thousands_of_runs_reach_a_reducer_in_input_order() {
    let case = create_case_with_files("many-runs", &[("in", &generate_numbered_lines(9, 4300))]);
    let options = format!(
        "-Dmapreduce.job.inputformat.class=NLineInputFormat {BUNDLE_SIZE_OPTION}=2g {UBER} \
         -Dmapreduce.job.outputformat.class=SequenceFileOutputFormat"
    );
    case.compare_runners("examples", &format!("identity {options} in OUT"));
}

#[test]
fn local_paths_work_if_the_nodes_share_them() {
    let case = Case::new("local-files");
    case.write_local_file("in", generate_numbered_lines(10, 500).replace('\t', "\x01"));
    let [input, yarn_output, local_output] = ["in", "yarn", "local"]
        .map(|name| format!("file://{}", case.resolve_local_path(name).display()));
    let tool = "pairs -Dmapreduce.input.keyvaluelinerecordreader.key.value.separator=\x01";
    case.run_job("examples", &format!("{tool} {YARN} {UBER} {input} {yarn_output}"))
        .assert_success(&[]);
    case.run_job("examples", &format!("{tool} {input} {local_output}")).assert_success(&[]);
    assert_eq!(case.list_directory(&yarn_output), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(case.read_tree(&yarn_output), case.read_tree(&local_output));
}

#[test]
fn an_empty_input_gives_empty_parts() {
    let case = create_case_with_files("empty", &[("in/_SUCCESS", "")]);
    case.run_job("wordcount", &format!("wordcount {YARN} {UBER} in out")).assert_success(&[]);
    assert_eq!(case.list_directory("out"), ["_SUCCESS", "part-r-00000"]);
}

macro_rules! examples {
    ($($tool:ident $arguments:literal: $($file:literal = $text:expr),+;)*) => {$(
        #[test]
        fn $tool() {
            let case = create_case_with_files(stringify!($tool), &[$(($file, &$text)),+]);
            let options = format!("{SPLIT_SIZE_OPTION}=4000 {BUNDLE_SIZE_OPTION}=1g {UBER}");
            case.compare_runners("examples", &format!("{} {options} {}", stringify!($tool), $arguments));
        }
    )*};
}

examples! {
    csvtotals "in OUT 名 n": "in/a.csv" = "名,n\n梨,1\nfig,2\n", "in/b.csv" = "n,名\n5,梨\n";
    fasta "in OUT": "in/a.fa" = ">one\nGATTACA\nGG\n>two\nCCAT\n", "in/b.fa" = ">three\nAT\n";
    index "in/* OUT": "in/甲" = generate_prose(11, 500), "in/乙" = generate_prose(12, 500);
    join "left right OUT": "left" = generate_scores(13, 300), "right" = generate_numbered_lines(14, 1000);
    jsonlines "in OUT": "in" = "{\"user\": \"li\", \"bytes\": 512}\n".repeat(300);
    secondarysort "in OUT": "in" = generate_pairs(15, 2000);
    stats "in OUT": "in" = generate_scores(16, 2000) + "a bad line\n";
    top "in OUT": "in" = generate_scores(17, 2000);
}

#[test]
fn on_a_terminal_a_bar_shows_the_clusters_progress() {
    let case = create_case_with_files("bar", &[("in", "a b\n")]);
    let size = Winsize { ws_row: 30, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
    let pty = openpty(&size, None).unwrap();
    let line = format!("wordcount {YARN} -Dmapreduce.job.reduces=0 in out");
    let mut job = case
        .create_job_command("wordcount", &line)
        .env("TERM", "xterm")
        .stderr(pty.slave)
        .spawn()
        .unwrap();
    let (mut terminal, mut terminal_output) =
        (BufReader::new(File::from(pty.master)), String::new());
    while !terminal_output.contains("Job bar ") {
        terminal
            .read_line(&mut terminal_output)
            .unwrap_or_else(|error| panic!("{error}: {terminal_output}"));
    }
    assert!(job.wait().unwrap().success(), "{terminal_output}");
    assert!(
        terminal_output.contains("map    [") && !terminal_output.contains("  map 100%"),
        "{terminal_output}"
    );
}
