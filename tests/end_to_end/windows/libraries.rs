//! Loading a DLL.

use std::path::Path;
use std::{env, fs};

use crate::artifacts;
use crate::sandbox::Sandbox;

#[test]
fn a_dll_loads_a_dependency_from_its_own_directory() {
    // Every Rust library imports `system_dll`. Patching that name makes it import `private_dll`.
    let (system_dll, private_dll) = ("bcryptprimitives.dll", "helper_beside_it.dll");
    let mut library = fs::read(artifacts::get_library_path("wordcount")).unwrap();
    let offset = library.windows(system_dll.len()).rposition(|name| name == system_dll.as_bytes());
    library[offset.unwrap()..][..system_dll.len()].copy_from_slice(private_dll.as_bytes());
    let sandbox = Sandbox::with_files(&[("in", "a")]);
    sandbox.write_file("我的 库/词频.dll", library);
    let mut command =
        sandbox.create_job_command_with_flags(&[], "我的 库/词频.dll".as_ref(), "wordcount in out");
    sandbox.run_command(&mut command).assert_fails_with(&["词频.dll", "a DLL that it needs"]);

    let system_directory = Path::new(&env::var_os("SystemRoot").unwrap()).join("System32");
    fs::copy(system_directory.join(system_dll), sandbox.resolve_path("我的 库").join(private_dll))
        .unwrap();
    sandbox.run_command(&mut command).assert_success();
}

#[test]
fn a_linux_library_or_a_truncated_dll_is_rejected() {
    let header = format!("{:\0<64}", "\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0>\0");
    let sandbox = Sandbox::with_files(&[("libjob.so", &header)]);
    sandbox.write_file(
        "half.dll",
        &fs::read(artifacts::get_library_path("wordcount")).unwrap()[..8192],
    );
    sandbox.run_mrhost("run libjob.so wordcount in out").assert_fails_with(&["Linux"]);
    sandbox
        .run_mrhost("run half.dll wordcount in out")
        .assert_fails_with(&["cannot load", "half.dll"]);
}
