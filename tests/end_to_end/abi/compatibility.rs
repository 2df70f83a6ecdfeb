//! Libraries that were not built as this host was.

use super::{FROZEN_INCLUDE, INCLUDE, resolve_repository_path};
use crate::artifacts;
use crate::sandbox::Sandbox;

#[test]
fn a_library_from_the_frozen_header_runs_and_so_does_one_with_longer_tables() {
    for options in ["", "-DLONGER"] {
        let sandbox = Sandbox::with_bare_library(options);
        sandbox.run_c_job("count in out").assert_success();
        assert_eq!(sandbox.read_file("out/part-r-00001"), "pear\t2\nfig\t1\n");
    }
}

#[test]
fn a_rust_library_sends_field_names_only_to_a_host_that_parses_them() {
    const HOST: &str = r#"
        #include <stdio.h>
        #include <stdlib.h>
        #include "mrhost.h"

        static uint32_t get_log_level(void) { return 0; }

        int main(int, char **arguments) {
            void *unused = abort;
            MrHost host = {1, atoi(arguments[1]), sizeof host, get_log_level,
                           unused, unused, unused, unused, unused, unused, unused, unused};
            MrStages stages = mrhost_entry(&host)->stages;
            for (size_t index = 0; index < stages.len; index++) {
                MrStr value = stages.items[index]->input.value;
                printf("%.*s\n", (int)value.len, value.items);
            }
        }"#;
    let sandbox = Sandbox::with_files(&[("host.c", HOST)]);
    let mut cc = sandbox.create_command("cc");
    cc.args(["-std=c23", "-o", "host", "host.c", "-I"])
        .arg(resolve_repository_path(FROZEN_INCLUDE));
    sandbox.run_command(cc.arg(artifacts::get_library_path("examples"))).assert_success();
    let list_types = |minor: &str| {
        let mut host = sandbox.create_command(sandbox.resolve_path("host"));
        sandbox.run_command(host.arg(minor)).assert_success().stdout.clone()
    };
    let signatures = list_types("0");
    assert!(signatures.contains("(u64,text)\n") && !signatures.contains(':'), "{signatures}");
    assert!(list_types("1").contains(r#"("bytes":u64,"user":text)"#));

    let mut inspect = sandbox.create_command(artifacts::get_host_path());
    inspect.arg("inspect").arg(artifacts::get_library_path("examples"));
    assert!(sandbox.run_command(&mut inspect).stdout.contains("ByUser: (unit, (u64,text)) ->"));
}

/// Runs both word counts of `job.so`, and expects what the bundled library gives.
fn assert_counts_words(sandbox: &Sandbox) {
    let mut random = fastrand::Rng::with_seed(1);
    let tokens =
        ["a", "bc", "山", "😀", "\0", "\x0b", "0123456789abcde", " ", " ", " ", "\t", "\x0c"];
    let mut generate_line =
        |_| String::from_iter((0..random.usize(..70)).map(|_| tokens[random.usize(..12)]));
    sandbox.write_file("in", Vec::from_iter((0..3000).map(&mut generate_line)).join("\n"));
    for tool in ["wordcount", "wordcount-by-length"] {
        sandbox.run_job("wordcount", &format!("{tool} in {tool}-expected")).assert_success();
        sandbox.run_c_job(&format!("{tool} in {tool}")).assert_success();
        let read_parts = |directory: &str| {
            let names = sandbox.list_directory(directory).into_iter();
            Vec::from_iter(names.map(|name| sandbox.read_file(&format!("{directory}/{name}"))))
        };
        assert!(read_parts(tool) == read_parts(&format!("{tool}-expected")), "{tool}");
    }
}

#[test]
fn the_word_count_in_c_gives_what_the_one_in_rust_does() {
    for options in ["-O2", "-U__SSE2__"] {
        let sandbox = Sandbox::with_files(&[]);
        sandbox.compile_c_library(
            resolve_repository_path("plugins/wordcount-c/wordcount.c"),
            INCLUDE,
            options,
        );
        assert_counts_words(&sandbox);
    }
}

#[test]
fn a_library_with_its_own_allocator_runs() {
    let sandbox = Sandbox::with_files(&[]);
    let mut rustc = sandbox.create_command("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-o", "job.so"]);
    rustc.args(artifacts::format_extern_arguments(&["mrhost_plugin_api"]));
    rustc.arg(resolve_repository_path("tests/end_to_end/abi/own_allocator.rs"));
    sandbox.run_command(&mut rustc).assert_success();
    assert_counts_words(&sandbox);
}
