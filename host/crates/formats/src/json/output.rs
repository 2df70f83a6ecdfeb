//! `JsonLinesOutputFormat`.

use anyhow::{Result, bail};
use mrhost_abi::data::{Decoder, as_str};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::INPUT_ENCODING;
use mrhost_common::executor::Executor;
use mrhost_common::record::{Type, format_excerpt};
use wide::u8x16;

use super::write::{match_escaped_bytes, write_json, write_string};
use crate::OutputFormat;
use crate::table::{OutputColumn, PlainSyntax, RowPrinter, TextTableOutput};
use crate::text::TextFiles;

/// Creates the format that writes each record as a line with one object.
pub(crate) fn create_json_lines_output(
    config: &Configuration,
    columns: Vec<OutputColumn>,
    executor: &Executor,
) -> Result<Box<dyn OutputFormat>> {
    let files = TextFiles::new(config, ".jsonl", executor)?;
    Ok(Box::new(TextTableOutput::new(JsonPrinter, columns, files)?))
}

struct JsonPrinter;

impl PlainSyntax for JsonPrinter {
    const QUOTES_STRINGS: bool = true;

    fn get_null_text(&self) -> &'static [u8] {
        b"null"
    }

    fn allows_plain_type(&self, _: &Type) -> bool {
        true
    }

    #[inline(always)]
    fn match_special_bytes(&self, window: u8x16) -> u8x16 {
        match_escaped_bytes(window)
    }

    #[inline(always)]
    fn match_quoted_bytes(&self, _: u8x16) -> u8x16 {
        u8x16::ZERO
    }

    #[inline(always)]
    fn allows_plain_text(&self, _: u8, _: usize) -> bool {
        true
    }
}

impl RowPrinter for JsonPrinter {
    fn get_header(&self) -> &[u8] {
        b""
    }

    fn format_prefix(&self, index: usize, name: &str) -> Vec<u8> {
        let mut prefix = vec![if index == 0 { b'{' } else { b',' }];
        write_string(name.as_bytes(), &mut prefix);
        prefix.push(b':');
        prefix
    }

    fn get_row_end(&self) -> &'static [u8] {
        b"}\n"
    }

    fn write_cell(
        &self,
        _: usize,
        column: &OutputColumn,
        input: &mut Decoder,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        write_json(&column.column_type, input, column.is_last, out)
    }

    #[inline(always)]
    fn get_replacement(&self, _: &[u8]) -> Option<&[u8]> {
        None
    }

    /// Strings are delimited by ASCII, so all of them are UTF-8 if the rows are.
    fn check_rows(&self, rows: &[u8]) -> Result<()> {
        const CONTEXT_LEN: usize = 60;
        if as_str(rows).is_ok() {
            return Ok(());
        }
        let valid_text = rows.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let row_start = valid_text.rfind('\n').map_or(0, |index| index + 1);
        let context_start =
            valid_text.floor_char_boundary(valid_text.len().saturating_sub(CONTEXT_LEN));
        let excerpt = rows[row_start.max(context_start)..].split(|&byte| byte == b'\n').next();
        bail!(
            "JSON requires UTF-8, but a record has other text, at {}; set {INPUT_ENCODING} if the \
             input has another encoding, or write binary data as a Blob",
            format_excerpt(excerpt.unwrap_or_default())
        )
    }
}

#[cfg(test)]
mod tests {
    use mrhost_abi::data::{Blob, Data, Desc};
    use proptest::prelude::*;

    use crate::testing::{Job, create_proptest_config, get_error_message, write_values};

    fn create_job(value: &str) -> Job {
        Job::new("JsonLinesOutputFormat", "unit", value)
    }

    #[track_caller]
    fn assert_json<T: Data>(value_type: &str, value: T, expected: &str) {
        let written = write_values(&create_job(&format!("(v:{value_type})")), &[value]).unwrap();
        assert_eq!(String::from_utf8(written).unwrap(), format!("{{\"v\":{expected}}}\n"));
    }

    #[test]
    fn a_record_is_one_object_with_the_key_first() {
        let job = Job::new("mrhost.JsonLinesOutputFormat", "text", "(n:option<u8>)");
        assert_eq!(job.write(&[]).unwrap(), b"");
        assert_eq!(job.write(&[(b"", b"\0")]).unwrap(), b"{\"key\":\"\",\"n\":null}\n");
    }

    #[test]
    fn scalars_are_exact() {
        assert_json("decimal<2>", -5i128, "-0.05");
        assert_json("u128", u128::MAX, &u128::MAX.to_string());
        assert_json(
            "list<f64>",
            vec![0.1, 2.0, f64::NAN, f64::INFINITY],
            r#"[0.1,2.0,"NaN","Infinity"]"#,
        );
        assert_json("date", 19_753, r#""2024-01-31""#);
        assert_json("timestamp", 1_500_000i64, r#""1970-01-01 00:00:01.5""#);
        assert_json("blob", Blob(b"\xff\0"), r#""/wA=""#);
        assert_json("desc<text>", Desc("a"), r#""a""#);
    }

    #[test]
    fn nested_values_keep_their_structure() {
        assert_json("(a:bool,b:(i8,text))", (true, (1i8, "x")), r#"{"a":true,"b":[1,"x"]}"#);
        assert_json(
            "map<i8,option<text>>",
            vec![(1i8, Some("x")), (2, None)],
            r#"{"1":"x","2":null}"#,
        );
        assert_json("map<(i8,i8),i8>", vec![((1i8, 2i8), 3i8)], "[[[1,2],3]]");
        assert_json("enum{A(),B(u8)}", 0u8, r#""A""#);
        assert_json("enum{A(),B(u8)}", (1u8, 7u8), r#"{"B":[7]}"#);
    }

    #[test]
    fn a_nested_option_is_written_unless_it_would_collapse() {
        assert_json("option<option<u8>>", Some(Some(1u8)), "1");
        let error = get_error_message(write_values(
            &create_job("list<option<option<u8>>>"),
            &[vec![Some(None::<u8>)]],
        ));
        assert!(error.contains("Some(None)"), "{error}");
    }

    #[test]
    fn text_that_is_not_utf8_is_rejected() {
        let error = get_error_message(create_job("text").write(&[(b"", b"caf\xe9")]));
        assert!(error.contains(r"caf\xe9") && error.contains("mrhost.input.encoding"), "{error}");
    }

    proptest! {
        #![proptest_config(create_proptest_config(200))]

        #[test]
        fn any_text_parses_as_the_same_string(text in "([a-z北]{0,20}[\0-\x20\"\\\\\x7f]{0,2}){0,3}") {
            let job = create_job("(a:text,b:list<text>,c:text)");
            let written = write_values(&job, &[(&*text, vec![&*text], &*text)]).unwrap();
            let parsed: serde_json::Value = serde_json::from_slice(&written).unwrap();
            prop_assert_eq!(parsed, serde_json::json!({ "a": text, "b": [text], "c": text }));
        }
    }
}
