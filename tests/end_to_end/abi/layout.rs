//! C and Rust agree on every field's offset.

use std::mem::offset_of;

use mrhost_plugin_api::C_HEADERS;
use mrhost_plugin_api::abi::batch::{Datum, Record};
use mrhost_plugin_api::abi::*;

use super::{FROZEN_INCLUDE, INCLUDE, STRICT_FLAGS, resolve_repository_path};
use crate::sandbox::Sandbox;

/// C's expressions for the layout of each struct, with Rust's values. The pattern makes sure that
/// no field is forgotten.
macro_rules! layouts {
    ($($type:ident { $($field:ident)* })*) => {{
        $(let _ = |$type { $($field: _),* }: $type| ();)*
        vec![$(
            (concat!("sizeof(Mr", stringify!($type), ")"), size_of::<$type>()),
            (concat!("_Alignof(Mr", stringify!($type), ")"), align_of::<$type>()),
            $((
                concat!("offsetof(Mr", stringify!($type), ", ", stringify!($field), ")"),
                offset_of!($type, $field),
            ),)*
        )*]
    }};
}

/// When the ABI grows, the frozen header keeps the offsets, but not the new fields and sizes.
#[test]
fn both_headers_lay_out_every_struct_as_rust_does() {
    let mut expectations = layouts! {
        Library { major minor size tools stages }
        Tool { size name usage run }
        Stage { size name role flags input output create destroy run fold partition compare
            accumulate slot_count }
        Types { key value }
        Fold { total record }
        Record { key value }
        Records { records heap marks continues }
        Host { major minor size log_level log fail ask submit count next emit emit_named }
        Reply { receiver push }
        Setting { key value }
        StageName { role name }
        Input { size paths literal_paths settings types format mapper }
        Job {
            size settings inputs combiner partitioner sort_comparator group_comparator
            group_fields flags reducer output_format extension output
        }
    };
    expectations.extend([
        ("sizeof(MrStr)", size_of::<Str>()),
        ("sizeof(MrDatum)", size_of::<Datum>()),
        ("MR_NO_RECORD", NO_RECORD),
    ]);
    let is_since_1_1 = |expression: &str| {
        ["sizeof(MrStage)", "accumulate", "slot_count"].iter().any(|name| expression.contains(name))
    };
    for include in [INCLUDE, FROZEN_INCLUDE] {
        let expectations =
            expectations.iter().filter(|(c, _)| include == INCLUDE || !is_since_1_1(c));
        let asserts =
            expectations.map(|(c, rust)| format!("static_assert({c} == {rust}u, \"{c}\");\n"));
        let source = format!("#include \"mrhost.h\"\n{}", String::from_iter(asserts));
        Sandbox::with_files(&[("layout.c", &source)]).compile_c_library("layout.c", include, "");
    }
}

#[test]
#[cfg_attr(feature = "quick", ignore = "needs a C++ compiler")]
fn each_header_compiles_alone_as_c11_and_as_cpp17() {
    for (header, _) in C_HEADERS.iter().filter(|(path, _)| !path.ends_with("loops.h")) {
        let sandbox = Sandbox::with_files(&[("alone", &format!("#include \"{header}\"\n"))]);
        for (compiler, language) in [("cc", "-std=c11 -xc"), ("c++", "-std=c++17 -xc++")] {
            let mut command = sandbox.create_command(compiler);
            command
                .args(STRICT_FLAGS)
                .args(language.split(' '))
                .arg("-I")
                .arg(resolve_repository_path(INCLUDE));
            sandbox.run_command(command.args(["-fsyntax-only", "alone"])).assert_success();
        }
    }
}
