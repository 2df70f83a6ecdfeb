//! Writes a column and its value as the name of a directory, `key=value`.

use std::fmt::Write;

use anyhow::{Result, ensure};
use mrhost_common::record::format_excerpt;

use super::partitions::NULL_PARTITION;

/// The limit of ext4, NTFS and HDFS.
const MAX_NAME_BYTES: usize = 255;
/// What Hive escapes, and what Windows forbids besides.
const ESCAPED_CHARACTERS: &str = "\"#%'*/:=?[\\]^{<>|";

/// The text before `=` in the directories of the column `name`.
pub(super) fn format_partition_key(name: &str) -> Result<String> {
    ensure!(
        !name.is_empty() && !name.starts_with(['_', '.']),
        "readers skip directories whose names start with `_`, `.` or `=`"
    );
    let mut key = String::new();
    append_escaped(name.as_bytes(), &mut key);
    Ok(key)
}

/// The directory of `value`, which is `None` for a null.
pub(super) fn format_partition_name(key: &str, value: Option<&[u8]>) -> Result<String> {
    let mut name = format!("{key}=");
    match value {
        None => name.push_str(NULL_PARTITION),
        // DuckDB takes the bare word for a null.
        Some(word @ [first, rest @ ..]) if word.eq_ignore_ascii_case(b"null") => {
            append_escape_sequences(&[*first], &mut name);
            append_escaped(rest, &mut name);
        }
        Some(text) => {
            ensure!(
                text != NULL_PARTITION.as_bytes(),
                "the value {NULL_PARTITION} would read back as a null"
            );
            append_escaped(text, &mut name);
        }
    }
    ensure!(
        name.len() <= MAX_NAME_BYTES,
        "the value {} needs a directory name of {} bytes, and the limit is {MAX_NAME_BYTES}",
        format_excerpt(value.unwrap_or_default()),
        name.len()
    );
    Ok(name)
}

fn append_escaped(text: &[u8], name: &mut String) {
    // Windows removes dots and spaces from the end of a name.
    let suffix_len = text.iter().rev().take_while(|byte| b". ".contains(byte)).count();
    let (stem, suffix) = text.split_at(text.len() - suffix_len);
    for chunk in stem.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() || ESCAPED_CHARACTERS.contains(character) {
                append_escape_sequences(character.encode_utf8(&mut [0; 4]).as_bytes(), name);
            } else {
                name.push(character);
            }
        }
        append_escape_sequences(chunk.invalid(), name);
    }
    append_escape_sequences(suffix, name);
}

fn append_escape_sequences(bytes: &[u8], name: &mut String) {
    bytes
        .iter()
        .for_each(|byte| write!(name, "%{byte:02X}").expect("writing to a String cannot fail"));
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::table::partitions::list_partition_values;
    use crate::testing::get_error_message;

    #[test]
    fn values_are_escaped_as_in_hive_and_for_windows() {
        for (value, expected) in [
            ("New York, 北京+1", "New York, 北京+1"),
            ("2024-01-31 08:30:00", "2024-01-31 08%3A30%3A00"),
            ("../a\\b", "..%2Fa%5Cb"),
            ("..", "%2E%2E"),
            ("<100%> ", "%3C100%25%3E%20"),
            ("\0\n\u{9b}", "%00%0A%C2%9B"),
            ("Null", "%4Eull"),
            ("", ""),
        ] {
            assert_eq!(
                format_partition_name("k", Some(value.as_bytes())).unwrap(),
                format!("k={expected}")
            );
        }
        assert_eq!(format_partition_name("k", None).unwrap(), "k=__HIVE_DEFAULT_PARTITION__");
    }

    #[test]
    fn any_bytes_read_back_exactly() {
        let mut rng = fastrand::Rng::with_seed(1);
        let key = format_partition_key("a=b/c").unwrap();
        for _ in 0..2000 {
            let len = rng.usize(..6);
            let mut generate_byte =
                || if rng.bool() { rng.u8(..) } else { b"%41. /=\xc3\xa9"[rng.usize(..9)] };
            let value = Vec::from_iter((0..len).map(|_| generate_byte()));
            let path = format!("{}/part", format_partition_name(&key, Some(&value)).unwrap());
            assert_eq!(
                list_partition_values(Path::new(&path)),
                [(b"a=b/c".into(), value)],
                "{path}"
            );
        }
    }

    #[test]
    fn what_cannot_read_back_is_rejected() {
        for (value, expected) in
            [(NULL_PARTITION.into(), "as a null"), ("/".repeat(85), "257 bytes")]
        {
            let error = get_error_message(format_partition_name("k", Some(value.as_bytes())));
            assert!(error.contains(expected), "{error}");
        }
        assert!(get_error_message(format_partition_key("_id")).contains("readers skip"));
    }
}
