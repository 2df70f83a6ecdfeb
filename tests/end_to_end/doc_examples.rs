//! The manual's commands and samples run verbatim, and its links resolve.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use mrhost_common::config::keys;

use crate::artifacts;
use crate::markdown::{
    Script, find_captures, get_repository_root, list_pages, parse_fenced_blocks, parse_scripts,
    read_repository_file,
};
use crate::sandbox::Sandbox;

/// The prefix of each block that no test runs, with the reason.
const SKIPPED_BLOCKS: [(&str, &str); 7] = [
    ("tests/run", "it runs this"),
    ("tests/cluster/with-cluster", "it starts the tests' own cluster"),
    ("UPDATE_HEADER=1", "it changes the sources"),
    ("rustup default", "it changes the user's toolchain, on Windows"),
    (r".\mrhost.exe", "it needs a Windows shell and two drives"),
    ("mrhost run wordcount.dll", "it needs a Windows client of a cluster"),
    ("cargo build --release\ncargo run", "cluster/linked.rs does this; the cluster has no cargo"),
];

fn create_example_sandbox() -> Sandbox {
    let blocks = parse_fenced_blocks("docs/configuration.md");
    let (_, xml) = blocks.iter().find(|(language, _)| language == "xml").unwrap();
    let sandbox = Sandbox::with_files(&[
        ("in", "bb\t1\nbb\t2\nbb\t6\n"),
        ("extra.txt", "c\n"),
        ("job.xml", xml),
        ("logs/2024-01/web", "d\n"),
    ]);
    sandbox
        .run_command(sandbox.create_command("sh").args(["-c", "gzip <in >logs/a.gz"]))
        .assert_success();
    fs::create_dir(sandbox.resolve_path("plugins")).unwrap();
    for (package, name) in [
        ("wordcount", "libwordcount.so"),
        ("examples", "libexamples.so"),
        ("examples", "plugins/examples"),
        ("fixtures", "libjob.so"),
    ] {
        symlink(artifacts::get_library_path(package), sandbox.resolve_path(name)).unwrap();
    }
    sandbox
}

fn run_script(Script { commands, expected_output }: &Script) {
    let sandbox = create_example_sandbox();
    if commands.starts_with("mrhost cat out") {
        sandbox.run_job("wordcount", "wordcount in out").assert_success();
    }
    let host_directory = artifacts::get_host_path().parent().unwrap().display();
    let mut shell = sandbox.create_command("bash");
    shell.args(["-e", "-c", commands.trim_start_matches("gdb --args ")]);
    let run = sandbox
        .run_command(shell.env("PATH", format!("{host_directory}:{}", env::var("PATH").unwrap())));
    let lists_tools =
        commands.starts_with("mrhost run") && commands.split_whitespace().count() == 3;
    let expected_code = if lists_tools { 2 } else { expected_output.starts_with("error: ").into() };
    assert_eq!(run.exit_code, expected_code, "{commands}\n{}", run.stderr);
    // The fixtures keep these stages in a module.
    assert!(
        run.stderr.replace("incorrect_jobs::", "").contains(expected_output),
        "{commands}\n{}",
        run.stderr
    );
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs make")]
fn every_command_is_tested_or_listed_as_skipped() {
    let packaging_blocks = find_captures(
        r"(?m)^ +from_the_manual (\S+ '.*')$",
        &read_repository_file("tests/packaging"),
    );
    let mut unused_prefixes = BTreeSet::from_iter(SKIPPED_BLOCKS.map(|(prefix, _)| prefix));
    for page in list_pages() {
        let name = page.strip_prefix(get_repository_root()).unwrap().to_str().unwrap();
        let mut prefixes = Vec::from_iter(
            packaging_blocks
                .iter()
                .filter_map(|entry| entry.strip_prefix(name)?.split('\'').nth(1)),
        );
        for script in parse_scripts(&page) {
            let has_prefix = |prefix: &str| script.commands.starts_with(prefix);
            if let Some((prefix, _)) = SKIPPED_BLOCKS.iter().find(|(prefix, _)| has_prefix(prefix))
            {
                unused_prefixes.remove(prefix);
            } else if let Some(index) = prefixes.iter().position(|prefix| has_prefix(prefix)) {
                prefixes.remove(index);
            } else if name != "docs/cluster.md" {
                // `cluster/doc_examples.rs` runs that page.
                run_script(&script);
            }
        }
        assert_eq!(prefixes, [""; 0], "tests/packaging names blocks that {name} lacks");
    }
    assert_eq!(unused_prefixes, BTreeSet::new());
}

#[test]
fn every_fenced_block_is_of_a_kind_that_is_tested() {
    for page in list_pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        let languages = parse_fenced_blocks(&page).into_iter().map(|(language, _)| language);
        let other_languages =
            Vec::from_iter(languages.filter(|language| !["", "sh", "text"].contains(&&**language)));
        let is_tested = match name {
            "README.md" | "tables.md" | "testing-jobs.md" | "writing-jobs.md" => {
                other_languages.iter().all(|language| language == "rust")
            }
            "writing-jobs-in-c.md" => other_languages == ["c"; 2],
            "configuration.md" => other_languages == ["xml"],
            _ => other_languages.is_empty(),
        };
        assert!(is_tested, "{name}: {other_languages:?}");
    }
}

fn extract_rust_samples(page: &str) -> String {
    let blocks = parse_fenced_blocks(page).into_iter().filter(|(language, _)| language == "rust");
    blocks.map(|(_, text)| text).collect()
}

pub fn run_rust(items: &str, statements: &str) {
    let main = format!("{items}\nfn main() -> Result {{ {statements} Ok(()) }}");
    let sandbox = Sandbox::with_files(&[("main.rs", &main)]);
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2024", "-Dwarnings", "-Cstrip=debuginfo", "-o"])
        .args(["main", "main.rs"].map(|name| sandbox.resolve_path(name)));
    rustc.args(artifacts::format_extern_arguments(&["mrhost", "mrhost_plugin_api"]));
    sandbox.run_command(&mut rustc).assert_success();
    sandbox.run_command(&mut sandbox.create_command(sandbox.resolve_path("main"))).assert_success();
}

#[test]
fn the_readmes_job_counts_words_and_passes_the_sample_test() {
    let assertions = r#"
        let counts = mrhost::Harness::new(mrhost_library).tool("wordcount", "b a b")?;
        assert_eq!(counts, "a\t1\nb\t2\n");"#;
    run_rust(
        &extract_rust_samples("README.md"),
        &(extract_rust_samples("docs/testing-jobs.md") + assertions),
    );
}

#[test]
fn the_table_job_sums_revenue_by_city_and_year() {
    let assertions = r#"
        let sales = "Day;城市;Price\n2024/1/31;北京;0.1\n2024-02-01;北京;0.20\n2025-01-01;北京;\n";
        let revenue = mrhost::Harness::new(mrhost_library).tool("revenue", sales)?;
        assert_eq!(revenue, "city,year,revenue\n北京,2024,0.30\n北京,2025,0.00\n");"#;
    run_rust(&extract_rust_samples("docs/tables.md"), assertions);
}

/// A stage that is added to the page is dead code, and so an error, until it is run here.
#[test]
fn the_sample_stages_behave_as_documented() {
    let library = r#"
        fn earliest(driver: &Driver, args: &[OsString]) -> Result<Finished> {
            driver.read_lines(&args[0]).map::<LongWords>().aggregate::<Earliest>().write(&args[1])
        }
        export! {
            tools: ["earliest" "" => earliest, "revenue" "" => revenue],
            mappers: [LongWords, RevenueByMonth],
            combiners: [Earliest],
            reducers: [LastPage],
        }"#;
    let assertions = r#"
        let harness = mrhost::Harness::new(mrhost_library).set("words.least", 2);
        assert_eq!(harness.tool("earliest", "a\n北京 山\n北京")?, "北京\t2\n");
        let visits = [("ann", 1, "/old"), ("bo", 2, "/only"), ("ann", 3, "/new")]
            .map(|(user, time, page)| (Visit { user, newest_first: Desc(time) }, page));
        let last = harness.job(visits, |job| job.group_by_first(1).reduce::<LastPage>())?;
        assert_eq!(last.records(), [("ann", "/new"), ("bo", "/only")]);
        let orders = "city,day,quantity,Unit price\nOslo,2024-02-29,3,0.1\nOslo,2023-12-31,1,9\nOslo,2024-02-01,,2\n";
        assert_eq!(harness.tool("revenue", orders)?, "month,city,revenue\n2024-02-01,Oslo,2.30\n");"#;
    run_rust(&(extract_rust_samples("docs/writing-jobs.md") + library), assertions);
}

#[test]
fn every_link_resolves_to_a_file_and_a_heading() {
    let format_anchor = |heading: String| {
        let normalized =
            heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "");
        normalized.replace(' ', "-")
    };
    for page in list_pages() {
        for link in find_captures(r"\]\(([^):]+)\)", &read_repository_file(&page)) {
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let has_heading = || {
                find_captures(r"(?m)^#+ (.*)", &read_repository_file(target))
                    .into_iter()
                    .any(|title| format_anchor(title) == heading)
            };
            assert!(heading.is_empty() || has_heading(), "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_page_of_keys_lists_the_declared_keys() {
    let mut table = String::from("| Key | Purpose |\n| --- | --- |\n");
    for section in keys::SECTIONS {
        table += &format!("| **{}** | |\n", section.title);
        table.extend(
            section.keys.iter().map(|(name, purpose)| format!("| `{name}` | {purpose} |\n")),
        );
    }
    let page = read_repository_file("docs/keys.md");
    let expected_page = format!("{}{table}", &page[..page.find("| Key |").unwrap()]);
    if env::var_os("UPDATE_KEYS").is_some() {
        fs::write(get_repository_root().join("docs/keys.md"), &expected_page).unwrap();
    }
    assert!(
        read_repository_file("docs/keys.md") == expected_page,
        "docs/keys.md is stale; set UPDATE_KEYS=1"
    );
}
