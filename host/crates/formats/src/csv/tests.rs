//! Files as users save them, and their errors.

use crate::testing::{Job, encode_gzip, encode_utf16, get_error_message};

const VALID_CSV: &str = "id,name,price\n1,\"梨, \"\"甜\"\"\nfresh\",2.5\n2,fig,4\n";
const EXPECTED_RECORDS: [&str; 2] = ["=2.5\t梨, \"甜\"\nfresh", "=4.0\tfig"];

fn create_job(value: &str) -> Job {
    Job::new("mrhost.CsvInputFormat", "unit", value)
}

fn create_projecting_job(columns: &str, value: &str) -> Job {
    create_job(value).set("mrhost.csv.columns", columns)
}

fn create_price_job() -> Job {
    create_projecting_job("price,name", "(f64,text)")
}

#[track_caller]
fn assert_fails_with(job: &Job, text: &str, expected_substrings: &[&str]) {
    let error = get_error_message(job.read_as("fruit.csv", text));
    assert!(
        expected_substrings.iter().chain(&["fruit.csv"]).all(|substring| error.contains(substring)),
        "{error}"
    );
}

#[test]
fn columns_are_found_by_name_in_each_file() {
    let files = [
        ("a", VALID_CSV.as_bytes()),
        ("b", b""),
        ("c.TSV.gz", &encode_gzip(b"price\tname\n1\ta,b")),
    ];
    assert_eq!(
        create_price_job().read_files(&files).unwrap(),
        [EXPECTED_RECORDS[0], EXPECTED_RECORDS[1], "=1.0\ta,b"]
    );
    assert_eq!(create_projecting_job("\"a,b\"", "u8").read("x,\"a,b\"\n1,2\n").unwrap(), ["=2"]);
}

#[test]
fn records_are_independent_of_encoding_line_ends_and_separator() {
    let windows =
        "\u{feff}id,name,price\r\n\r\n1,\"梨, \"\"甜\"\"\nfresh\",2.5\r\n,,\r\n \r\n2,fig, 4 ";
    assert_eq!(create_price_job().read(VALID_CSV).unwrap(), EXPECTED_RECORDS);
    assert_eq!(create_price_job().read(windows).unwrap(), EXPECTED_RECORDS);
    assert_eq!(
        create_price_job().read(encode_utf16(windows, u16::to_le_bytes)).unwrap(),
        EXPECTED_RECORDS
    );
    let (gbk, _, _) = encoding_rs::GBK.encode(VALID_CSV);
    assert_eq!(
        create_price_job().set("mrhost.input.encoding", "gbk").read(gbk).unwrap(),
        EXPECTED_RECORDS
    );
    let job = create_price_job().set("mrhost.csv.separator", ";");
    assert_eq!(job.read("name;price\rfig;4\r").unwrap(), EXPECTED_RECORDS[1..]);
}

#[test]
fn unnamed_columns_are_selected_by_position() {
    let job = Job::new("CsvInputFormat", "i64", "list<text>");
    assert_eq!(job.read("a,b\r\n1,\r\n2,y").unwrap(), ["5=1,", "9=2,y"]);
    assert_eq!(create_job("(text,u8)").read("a;b\nx,y;2\n").unwrap(), ["=x,y\t2"]);
    let job = create_job("(u8,bool)").set("mrhost.csv.header", "false");
    assert_eq!(job.read("1,TRUE\n2,false\n").unwrap(), ["=1\ttrue", "=2\tfalse"]);
    let files: [(_, &[u8]); 2] = [("a", b"x,y\n1,2"), ("b", b"y,x\n1,2")];
    let error = get_error_message(create_job("list<text>").read_files(&files));
    assert!(error.contains("header differs"), "{error}");
}

#[test]
fn an_empty_cell_is_none_only_for_an_option() {
    let job = create_job("(option<i32>,option<text>)");
    assert_eq!(job.read("a,b\n ,x\n-1,\n").unwrap(), ["=\tx", "=-1\t"]);
    assert_eq!(create_job("option<u8>").read("a\n\"\"\n\n1\n").unwrap(), ["=", "=1"]);
    assert_fails_with(
        &create_price_job(),
        "name,price\nfig,\n",
        &["line 2", "\"price\" has invalid value \"\""],
    );
}

#[test]
fn a_cell_that_does_not_parse_names_its_line_and_column() {
    for cell in ["\"1,5\"", "$4", "1e999"] {
        assert_fails_with(
            &create_price_job(),
            &format!("{VALID_CSV}3,x,{cell}\n"),
            &["line 5", "\"price\""],
        );
    }
    assert_fails_with(
        &create_projecting_job("id", "u8"),
        "id\r\r256",
        &["line 3", "256", "fits u8"],
    );
}

#[test]
fn an_unclosed_quote_is_an_error() {
    for rows in ["1,\"a\n2,b\n", "1,\"a\n2,\"b\"\n", "1,\"a\"\"", "1,\"a\" b\n"] {
        let text = format!("price,name\n{rows}");
        assert_fails_with(&create_price_job(), &text, &["line 2", "quote that opens cell 2"]);
    }
    let limited_job = create_price_job().set("mrhost.input.max.record.size", "12");
    let text = format!(
        "price,name
1,a
2,\"b
{}",
        "3,c
"
        .repeat(20_000)
    );
    assert_fails_with(&limited_job, &text, &["line 3", "quote", "12"]);
    assert_eq!(create_price_job().read("price,name\n1,a 5\" nail").unwrap(), ["=1.0\ta 5\" nail"]);
    let unquoted_job = create_price_job().set("mrhost.csv.quotes", "false");
    assert_eq!(unquoted_job.read("price,name\n1,\"a\" b\n").unwrap(), ["=1.0\t\"a\" b"]);
}

#[test]
fn a_wrong_width_is_rejected() {
    let job = create_price_job();
    assert_fails_with(&job, &format!("{VALID_CSV}3,a,b,1\n"), &["line 5", "4 cells", "has 3"]);
    assert_fails_with(&job, &format!("{VALID_CSV}3,a,1,\n"), &["line 5", "4 cells"]);
    assert_fails_with(&job, &format!("{VALID_CSV}# note\n"), &["line 5", "mrhost.csv.comment"]);
}

#[test]
fn a_repeated_header_is_skipped_only_if_it_cannot_be_data() {
    let text = format!("{VALID_CSV}\u{feff}{VALID_CSV}");
    assert_eq!(create_price_job().read(&text).unwrap(), EXPECTED_RECORDS.repeat(2));
    assert_eq!(create_projecting_job("name", "text").read(&text).unwrap().len(), 4);
    assert_fails_with(
        &create_projecting_job("a", "text"),
        "a,b\nx,y\na,b\n",
        &["line 3", "repeats"],
    );
}

#[test]
fn a_repeated_header_of_numbers_is_skipped_in_a_long_file() {
    let text = format!("k,2023,n\n{}", "x,1,7\n".repeat(1000)).repeat(2);
    assert_eq!(create_projecting_job("k,2023", "(text,u16)").read(text).unwrap(), ["=x\t1"; 2000]);
}

#[test]
fn the_columns_of_a_headerless_file_have_numbers() {
    let job =
        create_projecting_job("3,column_1", "(option<u8>,text)").set("mrhost.csv.header", "false");
    assert_eq!(job.read("a\x01b\x017\nc\x01d\x01NaN\n").unwrap(), ["=7\ta", "=\tc"]);
    assert_fails_with(&job, "a,b\n", &["no column \"3\"", "1 to 2"]);
}

#[test]
fn exported_variants_give_the_clean_result() {
    for text in [
        "name;price\nfig;4\n",
        "name\tprice\nfig\t4\n",
        "sep=|\nname|price\nfig|4\n",
        "Fruit\n\n\"2024, \"\"Q1\n name, PRICE \nfig,4\n",
        "Fruit;;\n;;\nid;Name;Price\n1;fig;4.0\n;;\n",
        "# exported, today\nname,price\nfig,4\n",
        "name,price\nfig,4,\n",
        "name,price,\nfig,4\n",
        "price, name\n4, fig\nprice, name\n",
        "t.name\tt.price\nfig\t4\n",
        "price,name\n4, \"fig\" \n",
        "\"name\",\"price\"\n\"fig\",\"4\"\n\"\",\"\"\n",
    ] {
        assert_eq!(create_price_job().read(text).expect(text), EXPECTED_RECORDS[1..], "{text}");
    }
}

#[test]
fn settings_select_other_dialects() {
    for (key, value, text, expected) in [
        ("separator", "::", "name::price\na: b::4\n", "=4.0\ta: b"),
        ("separator", "，", "name，price\n！，4\n", "=4.0\t！"),
        ("escape", "\\", "name,price\n\"\\\"a\\\\ \\b\",4\n", "=4.0\t\"a\\ \\b"),
        ("escape", "\\", "name,price\na\\,b,4\n", "=4.0\ta,b"),
        ("comment", "#", "name,price\n#\"a,1\nb,4\n", "=4.0\tb"),
        ("skip.lines", "1", "a,1\nname,price\nb,4\n", "=4.0\tb"),
    ] {
        let job = create_price_job().set(&format!("mrhost.csv.{key}"), value);
        assert_eq!(job.read(text).expect(text), [expected]);
    }
}

#[test]
fn an_ambiguous_file_names_the_setting_that_resolves_it() {
    for (text, setting) in [
        ("name,price\n\"a \\\"b\\\"\",1\n", "mrhost.csv.escape"),
        ("name\tprice\n\"a\t1\nb\"\t2\n", "mrhost.csv.quotes"),
        ("name;price\na;1,5\n", "mrhost.table.decimal.separator"),
        ("a,1\nname,price\nb,2\n", "mrhost.csv.skip.lines"),
        ("a,1\nb,2\n", "mrhost.csv.header"),
        ("name|price\n\"a|1\nb\"|2\n", "mrhost.csv.quotes"),
        ("name;price;tax\na;1.000;2,50\n", "mrhost.table.decimal.separator"),
        ("a,1,,\nname,price,b,c\nb,2,,\n", "mrhost.csv.skip.lines"),
        ("name,n\nname,n,price\nb,2,3\n", "mrhost.csv.skip.lines"),
    ] {
        assert_fails_with(&create_price_job(), text, &[setting]);
    }
    for value in ["list<text>", "(text,text)"] {
        assert_fails_with(&create_job(value), "li,beijing\nwu,oslo\n", &["mrhost.csv.header"]);
    }
}

#[test]
fn a_row_of_separators_is_data_only_if_every_field_is_optional() {
    let text = "a,b\n,\n\n1,2\n";
    assert_eq!(create_job("(option<u8>,option<u8>)").read(text).unwrap(), ["=\t", "=1\t2"]);
    assert_eq!(create_job("(text,option<u8>)").read(text).unwrap(), ["=1\t2"]);
}

#[test]
fn an_invalid_header_is_rejected() {
    for job in [create_price_job(), create_job("list<text>").set("mrhost.csv.header", "true")] {
        assert_fails_with(&job, "name,price,name\n", &["line 1", "two columns", "\"name\""]);
        assert_fails_with(&job, "n\0,\0p\0\n\0", &["UTF-16"]);
    }
    for title in ["Fruit", "Fruit,,"] {
        let text = format!("{title}\n{VALID_CSV}");
        assert_fails_with(&create_job("list<text>"), &text, &["line 1", "title"]);
    }
    assert_fails_with(&create_job("text"), "name;price\n", &["';'", "mrhost.csv.separator"]);
    assert_fails_with(
        &create_price_job(),
        "Fruit\nname,cost\n",
        &["line 2", "no column \"price\"", "\"cost\""],
    );
    assert_fails_with(&create_price_job(), "name,Price,PRICE\n", &["\"Price\" and \"PRICE\""]);
}

#[test]
fn a_header_that_parses_as_data_requires_the_header_setting() {
    for value in ["(text,u64)", "(text,option<f64>)"] {
        assert_fails_with(&create_job(value), "a,1\nb,2", &["line 1", "mrhost.csv.header=false"]);
    }
    assert_fails_with(&create_job("list<u8>"), "1,1\n2,3", &["looks like data"]);
    let header_job = create_job("(text,u64)").set("mrhost.csv.header", "true");
    assert_eq!(header_job.read("city,2024\nb,2").unwrap(), ["=b\t2"]);
    assert_fails_with(&create_job("(option<u8>,text)"), ",a\n1,b", &["mrhost.csv.header"]);
    assert_fails_with(&create_job("(text,text)"), "A12,a\n13,b", &["mrhost.csv.header"]);
}

#[test]
fn inconsistent_settings_are_rejected() {
    for (job, expected) in [
        (create_projecting_job("a", "(u8,u8)"), "2 fields"),
        (create_projecting_job("a\nb", "u8"), "line end"),
        (create_price_job().set("mrhost.csv.header", "false"), "header"),
        (create_price_job().set("mrhost.csv.separator", "\""), "other than a quote"),
    ] {
        let error = get_error_message(job.read(""));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_record_is_located_by_its_first_line() {
    let locations = create_price_job().locate("a", VALID_CSV);
    assert!(locations[1].ends_with(r#" at line 4, byte 41: "4.0\tfig""#), "{locations:?}");
}
