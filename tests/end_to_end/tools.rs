//! Each bundled tool's result on a small input.

use crate::sandbox::Sandbox;

/// As Notepad saves it: with a byte order mark and CRLF.
const WINDOWS_TEXT: &str = "\u{feff}你好 world\r\nhello 你好\r\n\r\n中华人民共和国 hi world";

/// Runs an example on the file `in`, and compares its only part.
#[track_caller]
fn assert_tool_output(arguments: &str, input: &str, expected: &str) {
    let sandbox = Sandbox::with_files(&[("in", input)]);
    sandbox.run_job("examples", arguments).assert_success();
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(sandbox.read_file("out/part-r-00000"), expected);
}

#[test]
fn wordcount_counts_words_across_files() {
    let sandbox = Sandbox::with_files(&[("输入/甲.txt", WINDOWS_TEXT), ("more", "hi\thi\n")]);
    sandbox.run_job("wordcount", "wordcount 输入 more 输出").assert_success();
    assert_eq!(sandbox.list_directory("输出"), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(
        sandbox.read_file("输出/part-r-00000"),
        "hello\t1\nhi\t3\nworld\t2\n中华人民共和国\t1\n你好\t2\n"
    );
}

#[test]
fn wordcount_by_length_measures_characters_and_not_bytes() {
    let sandbox = Sandbox::with_files(&[("in", WINDOWS_TEXT)]);
    sandbox.run_job("wordcount", "wordcount-by-length in out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "hello\t1\nworld\t2\n中华人民共和国\t1\n");
    assert_eq!(sandbox.read_file("out/part-r-00001"), "hi\t1\n你好\t2\n");
}

#[test]
fn an_empty_input_gives_empty_parts() {
    let sandbox = Sandbox::with_files(&[("in", "")]);
    sandbox.run_job("examples", "sort -Dmapreduce.job.reduces=2 in out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000") + &sandbox.read_file("out/part-r-00001"), "");
}

#[test]
fn sort_orders_lines_by_bytes_and_keeps_duplicates() {
    assert_tool_output("sort in out", "\u{feff}b\r\n山\r\nB\r\n\r\nb", "\nB\nb\nb\n山\n");
}

#[test]
fn identity_puts_each_lines_offset_before_it() {
    assert_tool_output("identity in out", "山\r\n\nlast", "0\t山\n5\t\n6\tlast\n");
}

#[test]
fn pairs_sorts_by_what_precedes_the_first_tab() {
    assert_tool_output("pairs in out", "b\t2\tx\na\nb\t1\n", "a\t\nb\t2\tx\nb\t1\n");
}

#[test]
fn grep_ranks_matches_by_count() {
    assert_tool_output("grep in out h[a-z]+|你好", WINDOWS_TEXT, "2\t你好\n1\thello\n1\thi\n");
    assert_tool_output(r"grep in out id=(\w+) 1", "id=7号 id=8\nid=8", "2\t8\n1\t7\n");
}

#[test]
fn grep_needs_the_encoding_unless_its_regex_matches_only_ascii() {
    let sandbox = Sandbox::with_files(&[]);
    sandbox.write_file("in", b"\xb1\xb1\xbe\xa9 error:\xc9\xcf\xba\xa3 x");
    for regex in ["error:.*", r"error:\S+", "error:[^x]+", r"\x{4e0a}", r"\pL", "y*", r"\bx"] {
        let run = sandbox.run_job("examples", &format!("grep in out {regex}"));
        run.assert_fails_with(&["mrhost.input.encoding"]);
    }
    sandbox.run_job("examples", r"grep in ascii e\w+:|\d").assert_success();
    assert_eq!(sandbox.read_file("ascii/part-r-00000"), "1\terror:\n");
    sandbox
        .run_job("examples", r"grep -Dmrhost.input.encoding=gbk in gbk error:\S+")
        .assert_success();
    assert_eq!(sandbox.read_file("gbk/part-r-00000"), "1\terror:上海\n");
}

#[test]
fn index_lists_each_words_files() {
    let sandbox = Sandbox::with_files(&[("in/乙", "x 山 x"), ("in/a", "x\r\ny")]);
    sandbox.run_job("examples", "index in out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "x\ta:1,乙:2\ny\ta:1\n山\t乙:1\n");
}

#[test]
fn secondarysort_orders_both_numbers() {
    assert_tool_output(
        "secondarysort in out",
        "10 3\n-1 5\n\n10 -20\n9 1\n10 3",
        "-1\t5\n9\t1\n10\t-20,3,3\n",
    );
}

#[test]
fn join_pairs_the_values_of_keys_on_both_sides() {
    let files = [("left", "京\tb\nonly\t1\n京\ta\n"), ("right", "\u{feff}京\t2\r\n京\t1\r\nz\t0")];
    let sandbox = Sandbox::with_files(&files);
    sandbox.run_job("examples", "join left right out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "京\ta\t1\n京\ta\t2\n京\tb\t1\n京\tb\t2\n");
}

#[test]
fn stats_sums_past_64_bits_and_counts_bad_lines() {
    let max = i64::MAX;
    let sandbox =
        Sandbox::with_files(&[("in", &format!("k\t{max}\nk\t{max}\n\nk\t-1\nk\tx\nno tab"))]);
    let run = sandbox.run_job("examples", "stats in out");
    assert_eq!(run.assert_success().get_counter("BAD_LINES"), Some(2));
    assert_eq!(
        sandbox.read_file("out/part-r-00000"),
        format!("k\t3\t18446744073709551613\t-1\t{max}\n")
    );
}

#[test]
fn top_keeps_each_keys_largest_numbers() {
    assert_tool_output(
        "top -Dtop.count=2 in out",
        "a\t1\nb\t-4\na\t30\na\t7\n",
        "a\t30,7\nb\t-4\n",
    );
}

#[test]
fn csvtotals_finds_its_columns_by_name() {
    let table =
        "\u{feff}note,城市,金额\r\n\"two\r\nlines\",北京,5\r\nx,\"上,海\",\r\ny,北京,-2\r\n";
    assert_tool_output("csvtotals in out 城市 金额", table, "上,海\t0\n北京\t3\n");
}

#[test]
fn totals_skips_only_rows_of_nulls_and_sums_exactly() {
    let table = "n,city\n9223372036854775807,梨\n,fig\n,\n3,\n1,梨\n-1,梨\n";
    assert_tool_output("totals in out city n", table, "\t3\nfig\t0\n梨\t9223372036854775807\n");
    assert_tool_output("totals in out city n", "n,city\n,\n1,a\n", "a\t1\n");
}

#[test]
fn jsonlines_adds_up_each_users_bytes() {
    let lines = "{\"user\":\"李\",\"bytes\":5}\r\n\r\n{\"bytes\":2,\"user\":\"\\u674e\"}";
    assert_tool_output("jsonlines in out", lines, "李\t7\n");
}

#[test]
fn glossary_groups_words_ignoring_case() {
    assert_tool_output(
        "glossary in out",
        "rust, Zig; Rust ada rust",
        "ada\t1\nRust,rust\t3\nZig\t1\n",
    );
}

#[test]
fn fasta_reads_and_writes_its_own_formats() {
    let sandbox = Sandbox::with_files(&[("in", "\u{feff}>b\r\nGC\r\nAT\r\n>a\r\nGGGT")]);
    sandbox.run_job("examples", "fasta in out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000.json"), "{\"a\":0.75,\"b\":0.5}\n");
}

#[test]
fn formats_of_text_follow_the_users_encodings() {
    let sandbox = Sandbox::with_files(&[]);
    sandbox.write_file("gbk", b">\xb1\xb1\nGA");
    sandbox.write_file("utf16", b"\xff\xfe>\0\x17\x53\n\0G\0A\0");
    let expected_substrings = ["gbk", "line 1", "not valid UTF-8", "mrhost.input.encoding"];
    sandbox.run_job("examples", "fasta gbk out").assert_fails_with(&expected_substrings);

    sandbox.run_job("examples", "fasta -Dmrhost.input.encoding=gbk gbk a").assert_success();
    assert_eq!(sandbox.read_file("a/part-r-00000.json"), "{\"北\":0.5}\n");
    sandbox.run_job("examples", "fasta -Dmrhost.output.encoding=gbk utf16 b").assert_success();
    let written = std::fs::read(sandbox.resolve_path("b/part-r-00000.json")).unwrap();
    assert_eq!(written, b"{\"\xb1\xb1\":0.5}\n");
    sandbox.run_job("examples", "fasta -Dmrhost.output.encoding=utf-16be utf16 c").assert_success();
    assert_eq!(sandbox.run_mrhost("cat c").stdout, "{\"北\":0.5}\n");
}

#[test]
fn grades_partitions_scores_at_the_configured_threshold() {
    let sandbox = Sandbox::with_files(&[("in", "王\t70\n李\t69.5\n王\t12\n")]);
    sandbox
        .run_job("examples", "grades -Dgrades.pass.mark=70 -Dmapreduce.output.basename=a.b in out")
        .assert_success();
    assert_eq!(sandbox.list_directory("out"), ["_SUCCESS", "failed", "passed"]);
    assert_eq!(sandbox.read_file("out/passed"), "王\t70.0\n");
    assert_eq!(sandbox.read_file("out/failed"), "李\t69.5\n王\t12.0\n");
}

#[test]
fn mapjoin_looks_keys_up_in_a_side_file() {
    let files = [("cities", "\u{feff}1\t北京\r\n2\t上海\r\n"), ("in", "2\tb\n3\tc\n1\ta\n")];
    let sandbox = Sandbox::with_files(&files);
    sandbox.run_job("examples", "mapjoin -files cities#table in out").assert_success();
    assert_eq!(sandbox.read_file("out/part-m-00000"), "2\t上海\tb\n1\t北京\ta\n");
}

#[test]
fn pagerank_iterates_until_the_ranks_converge() {
    let sandbox = Sandbox::with_files(&[("in", "a b c\nb c\n")]);
    sandbox.run_job("examples", "pagerank in out").assert_success();
    let ranks = sandbox.read_file("out/part-r-00000");
    let rounded = ranks.lines().map(|line| {
        let (page, rank) = line.split_once('\t').unwrap();
        format!("{page} {:.5}", rank.parse::<f64>().unwrap())
    });
    assert_eq!(Vec::from_iter(rounded), ["a 0.15000", "b 0.21375", "c 0.39544"]);
}

#[test]
fn pagerank_rejects_an_existing_output_before_its_first_job_unless_overwriting() {
    let sandbox =
        Sandbox::with_files(&[("in", "a b\n"), ("out/part-r-00000", ""), ("out/_SUCCESS", "")]);
    let run = sandbox.run_job("examples", "pagerank in out");
    run.assert_fails_with(&["already exists", "--overwrite"]);
    assert!(!run.stderr.contains("succeeded"), "{}", run.stderr);
    let run_check = |arguments| sandbox.run_job_with_flag("--check", "examples", arguments);
    run_check("pagerank in out").assert_fails_with(&["already exists"]);
    run_check("pagerank -Dmrhost.output.overwrite=true in out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "");
    sandbox.run_job_with_flag("--overwrite", "examples", "pagerank in out").assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000").lines().count(), 2);
    sandbox.run_job("examples", "pagerank absent new/out").assert_fails_with(&["absent"]);
}

#[test]
fn printconf_prints_the_arguments_that_are_not_generic_options() {
    let run =
        Sandbox::with_files(&[]).run_job("examples", "printconf one -Da=${b}! -D b=山 -- -Dc=3");
    let lines = Vec::from_iter(run.assert_success().stdout.lines());
    assert_eq!(lines[..4], ["arg\tone", "arg\t-Dc=3", "conf\ta=山!", "conf\tb=山"]);
}

#[test]
fn zero_reducers_apply_to_a_single_job_with_a_warning_and_not_to_a_chain() {
    assert_tool_output(
        "grep -Dmapreduce.job.reduces=0 in out [a-z]+",
        "ab ab cd\n",
        "2\tab\n1\tcd\n",
    );
    let sandbox = Sandbox::with_files(&[("in", "b a b\n")]);
    let run = sandbox.run_job("wordcount", "wordcount -Dmapreduce.job.reduces=0 in out");
    assert!(run.assert_success().stderr.contains("the reducer is skipped"), "{}", run.stderr);
    assert_eq!(sandbox.read_file("out/part-m-00000"), "b\t1\na\t1\nb\t1\n");
}
