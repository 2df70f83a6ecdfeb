//! `--report`, as a page in a browser.

use std::process::Command;

use super::generate_skewed_input;
use crate::sandbox::Sandbox;

const MARKUP: &str = "</td><img/src=x/onerror=alert(1)><script>document.title=1</script>";

/// The page's elements, as Chromium has parsed them.
fn dump_dom(sandbox: &Sandbox) -> String {
    let profile = tempfile::tempdir().unwrap();
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"])
        .args(["--disable-component-update", "--disable-sync", "--disable-quic", "--dump-dom"])
        .args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(sandbox.resolve_path("r.html"))
        .output()
        .expect("tests/run installs chromium");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs Chromium")]
fn text_from_jobs_and_data_is_escaped() {
    let sandbox = Sandbox::with_files(&[("in", &generate_skewed_input(MARKUP)), ("bad", MARKUP)]);
    let name_option = format!("-Dmapreduce.job.name=北京{MARKUP}");
    for (package, arguments, expected_substrings) in [
        ("wordcount", "wordcount-by-length in out", ["Timeline", "Records of the hot keys"]),
        ("examples", "secondarysort bad none", ["badge failed", "expected two 32-bit integers"]),
    ] {
        _ = sandbox.run_job_with_flag(
            "--report=r.html",
            package,
            &format!("{arguments} {name_option}"),
        );
        let page = dump_dom(&sandbox);
        for substring in
            expected_substrings.iter().chain(&["Map input records", "Job 北京&lt;/td&gt;&lt;img"])
        {
            assert!(page.contains(substring), "no {substring:?} in: {page}");
        }
        // Within an attribute, markup is text too, and some versions print it unescaped.
        let page =
            String::from_iter(page.split(" title=\"").map(|rest| rest.split_once('"').unwrap().1));
        assert!(!page.contains("<img") && !page.contains("<script"), "{page}");
    }
}
