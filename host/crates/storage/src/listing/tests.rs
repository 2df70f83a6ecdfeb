//! Tests of input listing on the local file system.

use std::fs;

use super::*;
use crate::testing::{TestDirectory, create_config, format_error};

/// Lists inputs in which `@` stands for the directory.
fn list_names(
    directory: &TestDirectory,
    settings: &[(&str, &str)],
    inputs: &[&str],
) -> Result<Vec<String>> {
    let root = directory.join("").display().to_string();
    let inputs: Vec<_> = inputs.iter().map(|input| input.replace('@', &root).into()).collect();
    let files = list_inputs(&create_config(settings), &inputs)?;
    Ok(files.iter().map(|file| directory.get_relative_name(&file.path)).collect())
}

#[test]
fn inputs_keep_their_order_and_files_are_sorted_by_name() {
    let directory = TestDirectory::create(&["in/b", "in/北", "in/C", "in/a,[1]", "z", "empty/"]);
    assert_eq!(
        list_names(&directory, &[], &["@z,@in", "@empty", "@in/{b,C}"]).unwrap(),
        ["z", "in/C", "in/a,[1]", "in/b", "in/北", "in/C", "in/b"]
    );
}

#[test]
fn a_glob_lists_the_directories_that_it_matches() {
    let directory = TestDirectory::create(&["mon/web/a", "tue/db/a", "wed/web", "readme"]);
    assert_eq!(list_names(&directory, &[], &["@*/web"]).unwrap(), ["mon/web/a", "wed/web"]);
}

#[test]
fn overlapping_braces_match_a_file_once_unless_they_contain_a_slash() {
    let directory = TestDirectory::create(&["ab", "s/c"]);
    assert_eq!(list_names(&directory, &[], &["@{a*,*b,absent}"]).unwrap(), ["ab"]);
    assert_eq!(list_names(&directory, &[], &["@{a*,s/c,*b}"]).unwrap(), ["ab", "ab", "s/c"]);
}

#[test]
fn hidden_names_are_read_only_when_named_literally() {
    let directory = TestDirectory::create(&["in/a", "in/_b", "in/.c", "in/_logs/a", "_old/a"]);
    assert_eq!(list_names(&directory, &[], &["@in", "@in/*", "@*/a"]).unwrap(), ["in/a"; 3]);
    assert_eq!(
        list_names(&directory, &[], &["@in/_b", "@_old", "@_o*/a"]).unwrap(),
        ["in/_b", "_old/a", "_old/a"]
    );
    assert!(format_error(list_names(&directory, &[], &["@in/_*"])).contains("only hidden files"));
}

#[test]
fn a_directory_with_only_hidden_data_is_rejected() {
    let directory = TestDirectory::create(&["data/_2024.txt", "empty/_SUCCESS", "empty/.DS_Store"]);
    assert!(format_error(list_names(&directory, &[], &["@data"])).contains("`_2024.txt`"));
    assert_eq!(list_names(&directory, &[], &["@empty"]).unwrap(), [""; 0]);
}

#[test]
fn system_files_are_skipped() {
    let names = ["in/a", "in/Desktop.ini", "in/Thumbs.db", "in/~$a.xlsx", "in/old_$folder$"];
    let directory = TestDirectory::create(&[&names[..], &["in/lost+found/"]].concat());
    assert_eq!(list_names(&directory, &[], &["@in", "@in/*"]).unwrap(), ["in/a"; 2]);
    assert_eq!(list_names(&directory, &[], &["@in/Thumbs.db", "@in/a"]).unwrap(), ["in/a"]);
    assert_eq!(list_names(&directory, &[], &["@in/Thumbs.db"]).unwrap(), ["in/Thumbs.db"]);
}

#[test]
fn an_ambiguous_suffix_is_accepted_on_a_directory_and_in_a_full_name() {
    let directory = TestDirectory::create(&["in/v1.2.partial/a", "v1.2.part", "b._COPYING_"]);
    let names = list_names(&directory, &[], &["@in/*", "@v1.2.part"]).unwrap();
    assert_eq!(names, ["in/v1.2.partial/a", "v1.2.part"]);
    assert!(format_error(list_names(&directory, &[], &["@b._COPYING_"])).contains("incomplete"));
}

#[test]
fn an_incomplete_copy_is_rejected_wherever_the_complete_file_would_be_read() {
    for name in ["b.txt._COPYING_", "b.txt.crdownload", "b.txt.PART", "b.txt.tmp"] {
        let directory = TestDirectory::create(&["a.txt", "spare.part", name]);
        for input in ["@", "@*.txt"] {
            assert!(
                format_error(list_names(&directory, &[], &[input])).contains("incomplete"),
                "{input}"
            );
        }
        assert_eq!(list_names(&directory, &[], &["@a*", "@s*"]).unwrap(), ["a.txt", "spare.part"]);
    }
}

#[test]
fn the_output_of_an_unfinished_job_is_rejected() {
    let directory =
        TestDirectory::create(&["in/part-r-00000", "in/_temporary/0/task/part-r-00001"]);
    for input in ["@in", "@in/part-*", "@in/part-r-00000", "@**"] {
        assert!(
            format_error(list_names(&directory, &[], &[input])).contains("_temporary"),
            "{input}"
        );
    }
    fs::write(directory.join("in/_SUCCESS"), "").unwrap();
    assert_eq!(list_names(&directory, &[], &["@in"]).unwrap(), ["in/part-r-00000"]);
}

#[test]
fn a_path_that_exists_literally_is_no_list_or_pattern() {
    let directory = TestDirectory::create(&["d[1]/a", "d1/a", "a,b", "a", "{a}", "[x"]);
    let inputs = ["@d[1]/a", "@d[1]/*", "@a,b", "@{a},@d[12]", "@[x"];
    let expected = ["d[1]/a", "d[1]/a", "a,b", "{a}", "d1/a", "[x"];
    assert_eq!(list_names(&directory, &[], &inputs).unwrap(), expected);
}

#[test]
fn a_double_star_matches_each_file_at_any_depth_once() {
    let directory =
        TestDirectory::create(&["a.log", "x/b.log", "x/y/c.log", "x/y/d", "_old/e.log", "z/"]);
    let logs = ["a.log", "x/b.log", "x/y/c.log"];
    for input in ["@**/*.log", "@**.log", "@**/**/*.log"] {
        assert_eq!(list_names(&directory, &[], &[input]).unwrap(), logs, "{input}");
    }
    for input in ["@**", "@**/*"] {
        assert_eq!(
            list_names(&directory, &[], &[input]).unwrap(),
            [&logs[..], &["x/y/d"]].concat()
        );
    }
    assert_eq!(list_names(&directory, &[], &["@**/y"]).unwrap(), ["x/y/c.log", "x/y/d"]);
}

#[test]
fn sub_directories_are_read_or_skipped_only_on_request() {
    let directory = TestDirectory::create(&["in/a", "in/nested/deep/b", "in/z", "in/_temporary/c"]);
    let error = format_error(list_names(&directory, &[], &["@in"]));
    assert!(error.contains("nested") && error.contains(INPUT_RECURSIVE.name()), "{error}");
    assert_eq!(
        list_names(&directory, &[(INPUT_RECURSIVE.name(), "true")], &["@in"]).unwrap(),
        ["in/a", "in/nested/deep/b", "in/z"]
    );
    let ignoring = [(IGNORE_SUBDIRECTORIES.name(), "true")];
    assert_eq!(list_names(&directory, &ignoring, &["@in"]).unwrap(), ["in/a", "in/z"]);
}

#[test]
fn partition_directories_are_read_at_any_depth() {
    let files =
        ["in/d=1/r=%2A/a", "in/d=1/r=[x],{y}/a", "in/d=2/r=/a", "in/d=x.crdownload/r=_$folder$/a"];
    let skipped = ["in/_SUCCESS", "in/d=1/_SUCCESS", "in/d=1_$folder$", "in/_d=3/a", "in/.d=4/a"];
    let directory = TestDirectory::create(&[&files[..], &skipped].concat());
    for input in ["@in", "@in/d=*"] {
        assert_eq!(list_names(&directory, &[], &[input]).unwrap(), files, "{input}");
    }
    let ignoring = [(IGNORE_SUBDIRECTORIES.name(), "true")];
    assert_eq!(list_names(&directory, &ignoring, &["@in/d=2"]).unwrap(), [""; 0]);
    fs::create_dir(directory.join("in/d=2/old")).unwrap();
    assert!(format_error(list_names(&directory, &[], &["@in"])).contains("has a subdirectory"));
}

#[test]
fn a_partition_key_may_start_with_an_underscore() {
    let files = ["in/_id=1/_part=a/x", "in/_id=2/_part=b/x"];
    let directory = TestDirectory::create(&[&files[..], &["in/_SUCCESS", "in/_a=b"]].concat());
    assert_eq!(list_names(&directory, &[], &["@in"]).unwrap(), files);
}

#[test]
fn an_output_whose_commit_cannot_be_rolled_back_is_rejected() {
    let directory = TestDirectory::create(&["in/_COMMITTING", "in/d=1/r=a/part-r-00000"]);
    for input in ["@in", "@in/d=*", "@in/d=2", "@in/d=1/r=a/part-r-00000", "@**/part-*"] {
        let error = format_error(list_names(&directory, &[], &[input]));
        assert!(error.contains("a commit was interrupted"), "{input}: {error}");
    }
}

#[test]
fn an_input_without_matches_is_named_in_the_error() {
    let directory = TestDirectory::create(&["a[1]"]);
    for (input, expected) in [
        ("@nowhere", "nowhere` does not exist"),
        ("@*.csv", "*.csv` does not exist"),
        ("@nowhere/[abc", "[abc` is not a valid pattern"),
        ("@a**", "must start a name"),
        ("@*,", "empty path"),
        ("{s3a://a,b}/in", "`s3a`"),
    ] {
        let error = format_error(list_names(&directory, &[], &[input]));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
#[cfg(unix)]
fn links_are_followed_but_cycles_are_rejected() {
    let directory = TestDirectory::create(&["store/a", "in/", "cycle/", "partitioned/"]);
    directory.create_link("in/file", "../store/a");
    directory.create_link("in/directory", "../store");
    directory.create_link("in/nothing", "absent");
    let is_recursive = [(INPUT_RECURSIVE.name(), "true")];
    assert_eq!(
        list_names(&directory, &is_recursive, &["@in"]).unwrap(),
        ["in/directory/a", "in/file"]
    );
    directory.create_link("store/back", "../in");
    assert!(format_error(list_names(&directory, &is_recursive, &["@in"])).contains("loop"));
    assert!(format_error(list_names(&directory, &[], &["@in/**/a"])).contains("loop"));
    directory.create_link("partitioned/day=1", ".");
    assert!(format_error(list_names(&directory, &[], &["@partitioned"])).contains("loop"));
    directory.create_link("cycle/itself", "itself");
    assert!(format_error(list_names(&directory, &[], &["@cycle"])).contains("itself"));
}

#[test]
#[cfg(target_os = "linux")]
fn names_need_not_be_utf8() {
    let directory = TestDirectory::create(&[]);
    let path = |name: &[u8]| directory.join("").join(platform::os_string(name).unwrap());
    fs::write(path(b"\xb1\xb1.txt"), "").unwrap();
    let inputs = [b"".as_slice(), b"\xb1*", b"\xb1\xb1.txt"].map(|name| path(name).into());
    let files = list_inputs(&create_config(&[]), &inputs).unwrap();
    assert!(files.iter().map(|file| &file.path).eq([&path(b"\xb1\xb1.txt"); 3]));
}

#[test]
#[cfg(target_os = "linux")]
fn files_of_unknown_length_are_rejected() {
    for input in ["/dev/zero", "/proc/self/status"] {
        let error = format_error(list_inputs(&create_config(&[]), &[input.into()]));
        assert!(error.contains(input) && error.contains("unknown length"), "{error}");
    }
}
