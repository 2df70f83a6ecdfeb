//! Runs a tool in this process, where breakpoints work:
//! `cargo run --example debug -- --overwrite wordcount in out`

fn main() -> std::process::ExitCode {
    mrhost::run(NAME::mrhost_library, std::env::args_os().skip(1)).into()
}
