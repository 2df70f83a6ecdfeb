//! How values convert to each type.

use std::collections::BTreeMap;

use mrhost_abi::data::{Data, Date, Desc, Timestamp};

use super::{RowResult, encode, parse_rows};
use crate::json::JsonDecoder;
use crate::table::cell::CellSyntax;

/// Parses `json` both where the fast paths apply and at the end of the text, where they do not.
#[track_caller]
fn parse_value(schema: &str, json: impl AsRef<[u8]>) -> RowResult {
    let row = [br#"{"a":"#, json.as_ref(), b"}\n"].concat();
    let rows = parse_rows(&format!("(a:{schema})"), [&row, &[b' '; 128][..], &row].concat());
    assert_eq!((rows.len(), &rows[0]), (2, &rows[1]));
    rows[0].clone()
}

#[track_caller]
fn assert_reads(schema: &str, json: &str, expected: impl Data) {
    assert_eq!(parse_value(schema, json), Ok(encode(expected)), "{json} as {schema}");
}

#[track_caller]
fn assert_rejects(schema: &str, json: impl AsRef<[u8]>, expected_substring: &str) {
    let cause = parse_value(schema, json).unwrap_err();
    assert!(cause.contains(expected_substring), "{cause}");
}

#[test]
fn integers_are_exact_and_within_range() {
    for json in ["12", "12.0", "1.2e1", r#""12""#, r#"" 12.00 ""#, r#""\u0031\u0032""#] {
        assert_reads("u8", json, 12u8);
    }
    assert_reads("i8", "-128", i8::MIN);
    assert_reads("u32", "4294967295", u32::MAX);
    assert_reads("u64", "-0", 0u64);
    assert_reads("u64", "18446744073709551615", u64::MAX);
    assert_reads("i64", "-9223372036854775808", i64::MIN);
    assert_reads("i128", "-5", -5i128);
    let cases = [
        ("i8", "128"),
        ("i16", "-32769"),
        ("u8", "256"),
        ("u64", "-1"),
        ("i64", "1.5"),
        ("i64", "1.2345678901234568e18"),
        ("i64", "true"),
        ("i64", "NaN"),
        ("i64", "[1]"),
    ];
    for (schema, json) in cases {
        assert_rejects(schema, json, &format!(r#"field "a" has invalid value "{json}": expected"#));
    }
}

#[test]
fn decimals_are_exact_and_floats_include_pythons_words() {
    assert_reads("decimal<2>", "12345678901234567890.12", 1_234_567_890_123_456_789_012i128);
    assert_reads("decimal<2>", r#""-0.1""#, -10i128);
    assert_reads("decimal<2>", "1.250e1", 1250i128);
    assert_rejects("decimal<2>", "0.125", "at most 2 after the point");
    assert_reads(
        "list<f64>",
        "[NaN,Infinity,-Infinity,\"NaN\"]",
        vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::NAN],
    );
    assert_reads("(f32,f64,f64)", "[0.1,-0.0,0.30000000000000004]", (0.1f32, -0.0, 0.1 + 0.2));
    assert_rejects("f64", "1e999", "fits f64");
}

#[test]
fn strings_are_parsed_as_cells_are() {
    let date = Date::from_ymd(2024, 2, 29).unwrap();
    assert_reads("list<date>", r#"["2024-02-29","2024\/2\/29",20240229]"#, vec![date; 3]);
    assert_rejects("date", r#""2023-02-29""#, "a date such as");
    let times = r#"["1970-01-01 00:00:01","1970-01-01T00:00:01Z","1970-01-01T08:00:01.000+08:00"]"#;
    assert_reads("list<timestamp>", times, vec![Timestamp::from_unix_micros(1_000_000); 3]);
    assert_rejects("timestamp", "1700000000", "a time such as");
    assert_reads("list<bool>", r#"[true,false,"TRUE",0]"#, vec![true, false, true, false]);
    assert_reads("list<option<i64>>", r#"[null,"","N/A","1"]"#, vec![None, None, None, Some(1i64)]);
    assert_reads("list<option<text>>", r#"[null,"","null"]"#, vec![None, Some(""), Some("null")]);
    assert_rejects("text", "null", "must be an Option");
}

#[test]
fn any_value_reads_as_text() {
    assert_reads(
        "list<text>",
        r#"[1.50,true,{"b": [null]},"\"\\\/\b\f\n\r\t"]"#,
        vec!["1.50", "true", r#"{"b": [null]}"#, "\"\\/\x08\x0c\n\r\t"],
    );
    assert_reads(
        "(text,text)",
        r#"["\u0000é\u0001\u4E2d\ud83d\ude00","\u0000"]"#,
        ("\0é\x01中😀", "\0"),
    );
    for json in [r#""\ud83d""#, r#""\ude00\ud83d""#, r#""\ud83d\u0041""#] {
        assert_rejects("text", json, "lone surrogate");
    }
    for json in [&b"\"\xE4\xB8\""[..], b"\"\\n\xFF\"", b"[\"\xC0\x80\"]", b"\"\xED\xA0\x80\""] {
        assert_rejects("text", json, "not valid UTF-8");
    }
    assert_reads("(blob,blob)", r#"["AAFh","YQ"]"#, ("\0\x01a", "a"));
    assert_rejects("blob", "1234", "base64");
}

#[test]
fn nested_values_have_the_encoding_of_the_rust_types() {
    let map = BTreeMap::from([(-1i32, vec![]), (9, vec![1u8]), (10, vec![2, 3])]);
    assert_reads("map<i32,list<u8>>", r#"{"10":[2, 3], "9":[ 1 ], "-1":[ ]}"#, map.clone());
    assert_reads("map<i32,list<u8>>", "[[10,[2,3]],[9,[1]],[-1,[]]]", map);
    assert_rejects("map<i32,u8>", r#"{"1":1,"2":1,"01":1}"#, "duplicate key");
    assert_reads(
        "(x:desc<text>,y:option<u8>,z:text)",
        r#"{"z":"b","w":{},"x":"a"}"#,
        (Desc("a"), None::<u8>, "b"),
    );
    assert_reads("(x:desc<option<u8>>)", "{}", Desc(None::<u8>));
    assert_reads("list<(u8)>", "[1,[2]]", vec![1u8, 2]);
    for json in ["[1]", "[1,2,3]", "{}"] {
        assert_rejects("(u8,u8)", json, "an array of length 2");
    }
    assert_rejects("(x:u8,y:u8)", "[1,2]", "expected an object");
    assert_rejects(
        "list<(x:map<text,u8>)>",
        r#"[{"x":{}},{"x":{"k":"v"}}]"#,
        r#"field "a[1].x.k" has invalid value "v""#,
    );
}

#[test]
fn an_enum_is_a_name_or_a_tagged_object() {
    let schema = "enum{None(),Pair(x:u8,y:text)}";
    assert_reads(
        &format!("list<option<{schema}>>"),
        r#"["None","none",""]"#,
        vec![Some(0u8), Some(0), None],
    );
    assert_reads(schema, r#"{"Pair":[7,"b"]}"#, (1u8, 7u8, "b"));
    assert_reads(schema, r#"{"Pair":{"y":"b","x":7}}"#, (1u8, 7u8, "b"));
    assert_rejects(schema, r#""Pair""#, r#"expected {"Pair":[fields]}"#);
    assert_rejects(schema, r#"{"Pair":[7,"b"],"None":[]}"#, "one of the variants");
}

#[test]
fn an_exact_key_has_priority_and_equal_matches_are_a_bad_row() {
    let text = r#"{"_id":{},"ID":[],"id":1} {"id":2,"_id":{}} {"I-D":3} {"\u0069d":4,"x":0,"x":0}
        {"id":1,"id":1} {"Id":1,"ID":2} {"x":1}"#;
    let (duplicate, missing) =
        ("matches more than one key", "is missing; a field that may be missing must be an Option");
    let errors = [duplicate, duplicate, missing].map(|cause| Err(format!(r#"field "id" {cause}"#)));
    assert_eq!(
        parse_rows("(id:u8)", text),
        Vec::from_iter((1..=4).map(|id| Ok(vec![id])).chain(errors))
    );
    assert_eq!(
        parse_rows("(e:option<u8>,E:u8,E:text)", r#"{"E":1}"#),
        [Ok(encode((None::<u8>, 1u8, "1")))]
    );
}

#[test]
fn nesting_is_limited() {
    let nest = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_reads("text", &nest(127), nest(127));
    assert_rejects("text", nest(128), "exceeds 128");
    assert_rejects("unit", nest(100_000), "exceeds 128");
}

#[test]
fn a_text_is_exactly_one_value() {
    let mut decoder = JsonDecoder::new(&"list<u8>".parse().unwrap(), true, CellSyntax::default());
    let mut decode = |text: &str| {
        let mut encoded = Vec::new();
        decoder.decode_text(text.as_bytes(), &mut encoded).map(|()| encoded)
    };
    assert_eq!(decode(" [1, 2] "), Ok(encode(vec![1u8, 2])));
    assert_eq!(decode("[1] 2").unwrap_err(), "invalid JSON: unexpected `2` after 4 bytes");
    assert_eq!(decode("[1").unwrap_err(), "invalid JSON: the text ends inside a value");
}
