//! Generic options, configuration files, variables, paths and globs.
//!
//! No input may make the target look outside its own directory.

#![no_main]

use std::ffi::OsString;
use std::sync::Once;
use std::{env, fs};

use mrhost::cli::generic_options;
use mrhost_common::config::{ByteSize, Configuration, ValueType};
use mrhost_fuzz::{create_input_file, get_temp_directory, select_option};
use mrhost_storage as storage;

fn fuzz_options(text: &str) {
    if text.contains(['/', '%']) || text.contains("..") {
        return;
    }
    let arguments = text.split('\n').map(Into::into).collect();
    if let Ok((config, _)) = generic_options::parse_with_site_files(Vec::new(), arguments) {
        read_all_keys(&config);
    }
}

fn fuzz_xml(text: &str) {
    let file =
        create_input_file("site.xml", text.replace("href", "href='site.xml' was").as_bytes());
    if let Ok(config) = Configuration::load(&[file.path]) {
        read_all_keys(&config);
    }
}

fn read_all_keys(config: &Configuration) {
    for value in config.keys().filter_map(|key| config.get(key).ok()?) {
        _ = (bool::parse(&value), u32::parse(&value), ByteSize::parse(&value));
    }
}

fn fuzz_path(text: &str) {
    _ = storage::resolve(&Configuration::default(), text.as_ref());
}

fn fuzz_glob(text: &str) {
    // Without dots and colons, and with a name before each slash, a pattern only descends.
    let pattern = text.replace(['.', ':'], "b").replace('/', "a/");
    _ = storage::list_inputs(&Configuration::default(), &[OsString::from(pattern)]);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    static TREE: Once = Once::new();
    TREE.call_once(|| {
        env::set_current_dir(get_temp_directory()).unwrap();
        fs::create_dir_all("a/ba").unwrap();
        ["a/1", "a/_2", "a/ba/北京", "b.jar"]
            .into_iter()
            .for_each(|name| _ = create_input_file(name, b""));
    });
    let [choice, text @ ..] = input else { return };
    select_option(*choice, &[fuzz_options as fn(&str), fuzz_xml, fuzz_path, fuzz_glob])(
        &String::from_utf8_lossy(text),
    );
});
