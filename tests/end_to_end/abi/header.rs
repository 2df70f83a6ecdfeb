//! `mrhost.h`, which is generated from the Rust definitions.

use std::{env, fs};

use cbindgen::{Config, DocumentationStyle, Language, Style};
use regex_lite::{Captures, Regex};

use super::resolve_repository_path;

/// The first one's own doc opens the header.
const SOURCES: [&str; 5] =
    ["tables/mod.rs", "batch.rs", "tables/slice.rs", "tables/library.rs", "tables/host.rs"];

/// cbindgen's name for each kind of `Slice`, and ours.
const SLICE_NAMES: [(&str, &str); 9] = [
    ("Slice_u8", "MrBytes"),
    ("Slice_u32", "MrMarks"),
    ("Slice_Str", "MrStrs"),
    ("Slice_Record", "MrRecordList"),
    ("Slice_Fold", "MrFolds"),
    ("Slice_Setting", "MrSettings"),
    ("Slice______Input", "MrInputs"),
    ("Slice______Tool", "MrTools"),
    ("Slice______Stage", "MrStages"),
];

/// The declarations that cbindgen cannot generate.
const PROLOGUE: &str = "
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern \"C\" {
#endif

// The host's side of one callback. It is valid on that thread until the callback returns.
typedef struct MrContext MrContext;

// For `MrHost.fail`: the failure concerns no single record.
#define MR_NO_RECORD SIZE_MAX";

const EPILOGUE: &str = "\
// The one function that a library exports: see `MrEntry`.
#if defined(_WIN32)
__declspec(dllexport)
#elif defined(__GNUC__)
__attribute__((visibility(\"default\")))
#endif
const MrLibrary *mrhost_entry(const MrHost *host);

#ifdef __cplusplus
}
#endif

#endif
";

#[test]
fn the_header_matches_the_rust_definitions() {
    let (path, generated) =
        (resolve_repository_path("plugin-api/include/mrhost.h"), generate_header());
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == generated;
    assert!(is_current, "mrhost.h is out of date; run this test with UPDATE_HEADER=1");
}

fn generate_header() -> String {
    let sources = SOURCES
        .map(|name| fs::read_to_string(resolve_repository_path("plugin-api/abi/src").join(name)));
    let sources = sources.map(Result::unwrap);
    let rules = sources[0].lines().map_while(|line| line.strip_prefix("//!")).skip(1);
    let rules = String::from_iter(rules.map(|line| format!("//{line}\n")));

    let names = list_c_names(&sources.concat());
    let declarations = generate_declarations(&sources.concat(), &names);
    let header = format!(
        "// The ABI between mrhost and a job library, generated from plugin-api/abi/src/tables.\n\
         // To write a job, include mrhost/job.h, which builds on it.\n\
         {rules}\n#ifndef MRHOST_H\n#define MRHOST_H\n{PROLOGUE}\n\n{declarations}\n{EPILOGUE}"
    );
    let link = Regex::new(r"\[`(\w+)(?:::(\w+))?`\](?:\([\w:]+\))?").unwrap();
    let format_c_link = |link: &Captures| {
        let name = names.iter().find(|(rust, _)| *rust == link[1]).map(|(_, c)| c);
        let field = link.get(2).map_or(String::new(), |field| format!(".{}", field.as_str()));
        format!("`{}{field}`", name.unwrap_or_else(|| panic!("C has no {}", &link[0])))
    };
    link.replace_all(&header, format_c_link).into()
}

/// Each public type's and constant's name in Rust and in C.
fn list_c_names(source: &str) -> Vec<(String, String)> {
    let item = Regex::new(r"(?m)^pub (struct|type|const) (\w+)(: Role)?").unwrap();
    let names = item.captures_iter(source).map(|item| {
        let prefix = match (&item[1], item.get(3)) {
            ("const", Some(_)) => "MR_ROLE_",
            ("const", None) => "MR_",
            _ => "Mr",
        };
        (item[2].to_owned(), format!("{prefix}{}", &item[2]))
    });
    names.collect()
}

fn generate_declarations(source: &str, names: &[(String, String)]) -> String {
    let mut config = Config::default();
    (config.language, config.style) = (Language::C, Style::Type);
    (config.no_includes, config.usize_is_size_t) = (true, true);
    (config.documentation_style, config.tab_width) = (DocumentationStyle::C99, 4);
    config.export.include = vec!["Entry".into()];
    config.export.exclude = ["Context", "NO_RECORD"].map(Into::into).into();
    config.export.rename.extend(names.iter().cloned());
    config.export.rename.extend(SLICE_NAMES.map(|(mangled, name)| (mangled.into(), name.into())));

    // As one flat file, it has no modules for cbindgen to follow.
    let source = Regex::new(r"(?m)^(//!|#!|mod \w+;).*$").unwrap().replace_all(source, "");
    let file = tempfile::Builder::new().suffix(".rs").tempfile().unwrap();
    fs::write(&file, source.as_bytes()).unwrap();
    let mut text = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(&file);
    builder.generate().unwrap().write(&mut text);
    let text = String::from_utf8(text).unwrap();
    text.trim_start().replace("_0[2]", "words[2]").replace("MrBatchBuf_", "MR_BATCH_")
}
