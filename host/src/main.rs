//! The `mrhost` program.

#[global_allocator]
static ALLOCATOR: mrhost_common::sys::Allocator = mrhost_common::sys::Allocator;

fn main() -> std::process::ExitCode {
    mrhost::cli::main()
}
