//! Cells in each accepted spelling, and the ambiguous ones.

use mrhost_abi::data::Date;
use proptest::prelude::*;

use super::number::ShortNumber;
use super::*;
use crate::testing::create_proptest_config;

/// The printed value, or the error.
fn parse_cell(text: &str, signature: &str, settings: &[(&str, &str)]) -> Result<String, String> {
    let mut config = Configuration::default();
    settings.iter().for_each(|(key, value)| config.set(key, *value));
    let (syntax, cell_type) =
        (CellSyntax::new(&config).unwrap(), signature.parse::<Type>().unwrap());
    let (mut encoded, mut printed) = (Vec::new(), Vec::new());
    let result = syntax.encode(text.as_bytes(), &cell_type, true, &mut encoded);
    result.ok_or_else(|| syntax.describe_expected(text.as_bytes(), &cell_type))?;
    cell_type.print(&encoded, &mut printed).unwrap();
    Ok(String::from_utf8(printed).unwrap())
}

#[test]
fn unambiguous_spellings_need_no_setting() {
    for (signature, expected, spellings) in [
        (
            "date",
            "2024-03-05",
            &[
                "2024-3-5",
                "2024/03/05",
                "20240305",
                "2024年3月5日",
                "05.03.2024",
                "5 Mar 2024",
                "05-MAR-2024",
                "March 5, 2024",
                "2024-03-05T00:00:00",
            ][..],
        ),
        (
            "timestamp",
            "2024-03-05 20:07:00",
            &[
                "2024-03-05T20:07:00Z",
                "2024/3/5 20:07",
                "2024-03-05 8:07:00 PM",
                "2024-03-06 04:07:00+08:00",
                "2024-03-05 15:07:00.000 -0500",
            ],
        ),
        ("timestamp", "1969-12-31 23:59:59.123456", &["1969-12-31 23:59:59.123456789"]),
        ("i8", "-128", &[" -128 ", "-128.00", "-0128."]),
        (
            "u128",
            "340282366920938463463374607431768211455",
            &["+340282366920938463463374607431768211455"],
        ),
        ("decimal<2>", "-0.50", &["-.5", "-0.5000", "-5E-1"]),
        ("bool", "true", &["TRUE", "1", "t", "Yes"]),
        ("enum{Open(),InTransit()}", "InTransit", &["InTransit", "IN_TRANSIT"]),
        ("desc<u8>", "7", &["7"]),
    ] {
        for text in spellings {
            assert_eq!(parse_cell(text, signature, &[]).as_deref(), Ok(expected), "{text}");
        }
    }
}

#[test]
fn a_value_is_never_rounded_or_wrapped() {
    for (signature, texts) in [
        ("i8", &["128", "-129", "1.5", "1e2", "", "."][..]),
        ("u8", &["-1", "256"]),
        ("i128", &["170141183460469231731687303715884105728"]),
        ("decimal<2>", &["0.001", "1e36", "1e-3", "-"]),
        ("f32", &["1e39"]),
        ("date", &["2023-02-29", "2024-13-01", "2024-03-05 10:00", "3/5/24", "45356"]),
        ("timestamp", &["2024-03-05 24:00:00", "2024-03-05 10:00 CST", "2024-03-05 13:00 PM"]),
    ] {
        for text in texts {
            assert!(
                parse_cell(text, signature, &[]).is_err_and(|error| error.starts_with("expected")),
                "{text}"
            );
        }
    }
}

#[test]
fn an_ambiguous_spelling_needs_its_setting() {
    for (text, signature, key, value, expected) in [
        ("01/02/2024", "date", DATE_ORDER, "dmy", "2024-02-01"),
        ("01/02/2024", "date", DATE_ORDER, "mdy", "2024-01-02"),
        ("1,234", "decimal<3>", DECIMAL_SEPARATOR, ",", "1.234"),
        ("1,234", "decimal<3>", DECIMAL_SEPARATOR, ".", "1234.000"),
        ("-1.234.567,5", "f64", DECIMAL_SEPARATOR, ",", "-1234567.5"),
    ] {
        assert!(parse_cell(text, signature, &[]).unwrap_err().contains(key.name()), "{text}");
        assert_eq!(parse_cell(text, signature, &[(key.name(), value)]).unwrap(), expected);
    }
    for text in ["1.5", "0.125", "1234.567"] {
        assert!(parse_cell(text, "f64", &[(DECIMAL_SEPARATOR.name(), ",")]).is_err(), "{text}");
    }
}

#[test]
fn the_inferred_type_loses_nothing() {
    for (cells, expected) in [
        (&["1", "NA", "2.0"][..], "option<i64>"),
        (&["1", "2.5"], "decimal<2>"),
        (&["0.123456"], "f64"),
        (&["007"], "text"),
        (&["2024-01-02", "2024-01-02 03:04"], "timestamp"),
        (&["true", "False"], "bool"),
        (&["NA", "y"], "text"),
        (&["", "a"], "option<text>"),
    ] {
        let mut inference = TypeInference::default();
        cells.iter().for_each(|cell| inference.add_cell(cell.as_bytes(), &CellSyntax::default()));
        assert_eq!(inference.get_type().to_string(), expected);
    }
}

proptest! {
    #![proptest_config(create_proptest_config(2000))]

    #[test]
    fn a_short_number_equals_the_standard_librarys(text in "-?[0-9]{0,9}[./:é-]?[0-9]{0,9}") {
        let expected = text.parse::<f64>().ok().filter(|_| text.trim_start_matches('-').len() <= 16);
        let number = ShortNumber::parse(text.as_bytes());
        prop_assert_eq!(number.map(|number| number.to_f64().to_bits()), expected.map(f64::to_bits));
    }

    #[test]
    fn every_printed_date_and_timestamp_parses(day_count: i32, micros: i64, shift in 0..31) {
        let date = Date::from_unix_days(day_count >> shift);
        prop_assert_eq!(time::parse_date(date.to_string().as_bytes(), None), Some(date));
        let timestamp = mrhost_abi::data::Timestamp::from_unix_micros(micros >> shift);
        prop_assert_eq!(time::parse_timestamp(timestamp.to_string().as_bytes(), None), Some(timestamp));
    }
}
