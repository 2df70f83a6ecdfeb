//! A build script that explains a missing link to the host's sources, which only tests need.

/// Relative to `host/crates/common`, whose build script this is.
const LINKED_FILE: &str = "../../../LINK_NAME/host/src/lib.rs";

fn main() {
    println!("cargo::rerun-if-changed={LINKED_FILE}");
    if !std::path::Path::new(LINKED_FILE).is_file() {
        println!(
            "cargo::error=tests and examples need mrhost's sources, which are not in version \
             control; run `mrhost vendor` in the package's directory"
        );
    }
}
