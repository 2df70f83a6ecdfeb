//! The Rust jobs of the first release, taken from the repository's history. Their sources compile
//! against the current SDK, and their libraries run in the current host.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::resolve_repository_path;
use crate::artifacts;
use crate::examples::{EXAMPLES, create_inputs};
use crate::sandbox::Sandbox;

const RELEASE_COMMIT: &str = "5b9ab13";
const PACKAGES: [&str; 2] = ["wordcount", "examples"];
/// The number of [`EXAMPLES`] whose tool the release has.
const RELEASED_EXAMPLE_COUNT: usize = 19;

/// The release's tree. It is inside the build directory, so that Cargo builds it only once.
static RELEASE_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(RELEASE_COMMIT);
    let archive = Command::new("git")
        .args(["archive", "--format=tar", RELEASE_COMMIT])
        .current_dir(resolve_repository_path(""))
        .output()
        .expect("cannot run git");
    assert!(
        archive.status.success(),
        "this test needs a clone that has commit {RELEASE_COMMIT}; try `git fetch --unshallow`\n{}",
        String::from_utf8_lossy(&archive.stderr)
    );
    tar::Archive::new(&archive.stdout[..]).unpack(&directory).unwrap();
    directory
});

/// Compiles `source` with the current builds of `crate_names`.
#[track_caller]
fn compile_with_current_crates(
    sandbox: &Sandbox,
    source: &Path,
    options: &[&str],
    crate_names: &[&str],
) {
    let mut rustc = sandbox.create_command("rustc");
    rustc.args(["--edition=2024", "-Dwarnings", "-Cstrip=debuginfo"]).args(options).arg(source);
    rustc.args(artifacts::format_extern_arguments(crate_names));
    sandbox.run_command(&mut rustc).assert_success();
}

/// Runs every released tool from `library_directory`, and expects the current library's output.
fn assert_output_matches_current_libraries(library_directory: &Path) {
    let sandbox = create_inputs(300);
    let mut compared_count = 0;
    for (package, arguments) in EXAMPLES {
        let tool_name = arguments.split(' ').next().unwrap();
        let source_path = RELEASE_DIRECTORY.join(format!("plugins/{package}/src/lib.rs"));
        let source = fs::read_to_string(source_path).unwrap_or_default();
        if !source.contains(&format!("\"{tool_name}\"")) {
            continue;
        }
        let [expected, actual] = ["expected", "actual"].map(|kind| format!("{tool_name}-{kind}"));
        let with_output = |name: &str| arguments.replace(" out", &format!(" {name}"));
        sandbox.run_job(package, &with_output(&expected)).assert_success();

        let library = library_directory.join(format!("lib{package}.so"));
        let mut job = sandbox.create_job_command_with_flags(&[], &library, &with_output(&actual));
        sandbox.run_command(&mut job).assert_success();

        let diff =
            sandbox.run_command(sandbox.create_command("diff").args(["-r", &expected, &actual]));
        assert_eq!(diff.exit_code, 0, "{arguments}\n{}{}", diff.stdout, diff.stderr);
        compared_count += 1;
    }
    assert_eq!(compared_count, RELEASED_EXAMPLE_COUNT);
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs the repository's history")]
fn libraries_built_with_the_released_sdk_run() {
    let target_directory = RELEASE_DIRECTORY.join("target");
    let build = Command::new(env!("CARGO"))
        .args(["build", "--locked", "--config=profile.dev.debug=false"])
        .args(PACKAGES.map(|package| format!("--package={package}")))
        .env("CARGO_TARGET_DIR", &target_directory)
        .env("CARGO_INCREMENTAL", "0")
        .current_dir(&*RELEASE_DIRECTORY)
        .output()
        .unwrap();
    assert!(build.status.success(), "{}", String::from_utf8_lossy(&build.stderr));

    let library_directory = target_directory.join("debug");
    let sandbox = Sandbox::with_files(&[]);
    let mut inspect = sandbox.create_command(artifacts::get_host_path());
    inspect.arg("inspect").arg(library_directory.join("libwordcount.so"));
    let description = sandbox.run_command(&mut inspect).stdout;
    assert!(description.starts_with("ABI 1.0\n"), "{description}");
    assert_output_matches_current_libraries(&library_directory);
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs the repository's history")]
fn released_job_sources_compile_with_the_current_sdk() {
    let sandbox = Sandbox::with_files(&[]);
    for package in PACKAGES {
        compile_with_current_crates(
            &sandbox,
            &RELEASE_DIRECTORY.join(format!("plugins/{package}/src/lib.rs")),
            &["--crate-type=cdylib", "--crate-name", package],
            &["mrhost_plugin_api", "regex", "regex_syntax", "serde", "serde_json"],
        );
    }
    assert_output_matches_current_libraries(&sandbox.resolve_path(""));
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs the repository's history")]
fn the_released_template_passes_its_tests_and_runs_from_its_example() {
    const CRATE_NAMES: [&str; 2] = ["mrhost", "mrhost_plugin_api"];
    let template_directory = RELEASE_DIRECTORY.join("host/templates/rust");
    let library_source = template_directory.join("lib.rs");
    let example = fs::read_to_string(template_directory.join("debug.rs")).unwrap();
    let sandbox =
        Sandbox::with_files(&[("debug.rs", &example.replace("NAME", "job")), ("in", "b a b\n")]);

    compile_with_current_crates(&sandbox, &library_source, &["--test", "-otests"], &CRATE_NAMES);
    let tests = sandbox.run_command(&mut sandbox.create_command(sandbox.resolve_path("tests")));
    assert!(tests.assert_success().stdout.contains(" 2 passed"), "{}", tests.stdout);

    let options = ["--crate-type=rlib", "--crate-name=job"];
    compile_with_current_crates(&sandbox, &library_source, &options, &CRATE_NAMES);
    let options = ["--extern=job=libjob.rlib"];
    compile_with_current_crates(&sandbox, Path::new("debug.rs"), &options, &CRATE_NAMES);
    let mut debug = sandbox.create_command(sandbox.resolve_path("debug"));
    sandbox.run_command(debug.args(["wordcount", "in", "out"])).assert_success();
    assert_eq!(sandbox.read_file("out/part-r-00000"), "a\t1\nb\t2\n");
}
