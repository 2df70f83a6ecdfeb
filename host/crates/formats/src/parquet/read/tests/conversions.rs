use arrow_array::*;
use arrow_buffer::i256;
use parquet::data_type::{FixedLenByteArrayType, Int96, Int96Type};

use super::*;

fn convert(array: impl Array + 'static, field_type: &str) -> Result<String> {
    read_rows(create_job(&format!("(a:{field_type})")), &write_file(&[("a", share(array))]))
}

#[track_caller]
fn assert_converts(array: impl Array + Clone + 'static, cases: &[(&str, &str)]) {
    for (field_type, expected) in cases {
        assert_eq!(convert(array.clone(), field_type).unwrap(), *expected, "{field_type}");
    }
}

fn create_decimals(units: &[i128], precision: u8, scale: i8) -> Decimal128Array {
    Decimal128Array::from(units.to_vec()).with_precision_and_scale(precision, scale).unwrap()
}

#[test]
fn fields_take_columns_by_name_by_position_or_from_directories() {
    let file = write_file(&[
        ("Order ID", share(Int32Array::from(vec![1, 2]))),
        ("city", share(StringArray::from(vec![Some("Oslo"), None]))),
    ]);
    assert_eq!(
        read_rows(create_job("(city:option<text>,order_id:u8)"), &file).unwrap(),
        "Oslo 1| 2"
    );
    assert_eq!(read_rows(create_job("(i64,option<text>)"), &file).unwrap(), "1 Oslo|2 ");
    assert_eq!(read_rows(create_job("unit"), &file).unwrap(), "|");
    assert_fails_with(
        read_rows(create_job("(town:text)"), &file),
        &["no column \"town\"", "\"city\""],
    );
    assert_fails_with(read_rows(create_job("(i64,option<text>,u8)"), &file), &["2 columns"]);
    assert_fails_with(
        read_rows(create_job("(order_id:date)"), &file),
        &["\"Order ID\" has type i32", "as date"],
    );
    assert_fails_with(
        read_rows(create_job("(city:text)"), &file),
        &["row 2", "\"city\" is null", "Option"],
    );
    let job = create_job("(town:option<text>,order_id:u8)")
        .set(super::super::MISSING_COLUMNS_ARE_NULL.name(), "true");
    assert_eq!(read_rows(job, &file).unwrap(), " 1| 2");
    assert_eq!(infer_schema(&file), "(Order ID:i32,city:option<text>)");
}

#[test]
fn integers_convert_to_any_number_that_holds_them() {
    assert_converts(
        Int64Array::from(vec![-128, 127]),
        &[
            ("i8", "-128|127"),
            ("i128", "-128|127"),
            ("f32", "-128.0|127.0"),
            ("decimal<1>", "-128.0|127.0"),
            ("text", "-128|127"),
        ],
    );
    let max = "18446744073709551615";
    assert_converts(
        UInt64Array::from(vec![u64::MAX]),
        &[("u64", max), ("i128", max), ("u128", max), ("text", max)],
    );
    assert_converts(
        UInt32Array::from(vec![u32::MAX]),
        &[("u32", "4294967295"), ("i64", "4294967295")],
    );
    assert_converts(Int8Array::from(vec![0, 1]), &[("bool", "false|true"), ("desc<u16>", "0|1")]);
    assert_converts(
        BooleanArray::from(vec![true, false]),
        &[("bool", "true|false"), ("u8", "1|0"), ("text", "true|false")],
    );
    assert_fails_with(convert(Int64Array::from(vec![127, 128]), "i8"), &["row 2", "\"128\"", "i8"]);
    assert_fails_with(convert(Int64Array::from(vec![-1]), "u64"), &["\"-1\""]);
    assert_fails_with(convert(UInt64Array::from(vec![u64::MAX]), "i64"), &[max]);
}

#[test]
fn floats_convert_to_exact_types_only_without_rounding() {
    assert_converts(Float64Array::from(vec![3.0, -1e18]), &[("i64", "3|-1000000000000000000")]);
    assert_converts(
        Float64Array::from(vec![19.99, -0.1]),
        &[("decimal<2>", "19.99|-0.10"), ("f32", "19.99|-0.1"), ("text", "19.99|-0.1")],
    );
    assert_converts(
        Float32Array::from(vec![0.1]),
        &[("decimal<2>", "0.10"), ("f64", "0.10000000149011612")],
    );
    assert_fails_with(
        convert(Float64Array::from(vec![0.1 + 0.2]), "decimal<2>"),
        &["0.30000000000000004"],
    );
    for (number, field_type) in [(1.5, "i64"), (f64::NAN, "i64"), (1e300, "f32"), (1e300, "i128")] {
        assert_fails_with(convert(Float64Array::from(vec![number]), field_type), &["cannot hold"]);
    }
}

#[test]
fn decimals_of_every_physical_type_change_scale_only_without_rounding() {
    for precision in [9, 18, 20, 38] {
        assert_converts(
            create_decimals(&[-1250, 10], precision, 3),
            &[
                ("decimal<2>", "-1.25|0.01"),
                ("decimal<4>", "-1.2500|0.0100"),
                ("f64", "-1.25|0.01"),
                ("text", "-1.250|0.010"),
            ],
        );
        assert_fails_with(
            convert(create_decimals(&[-1251], precision, 3), "decimal<2>"),
            &["-1.251"],
        );
        assert_eq!(convert(create_decimals(&[-7000], precision, 3), "i8").unwrap(), "-7");
    }
    let huge = create_decimals(&[10i128.pow(37)], 38, 0);
    assert_eq!(convert(huge.clone(), "decimal<0>").unwrap(), format!("1{}", "0".repeat(37)));
    assert_fails_with(convert(huge, "decimal<1>"), &["cannot hold"]);
    let wide =
        Decimal256Array::from(vec![i256::from_i128(-15) * i256::from_i128(10).wrapping_pow(49)]);
    assert_converts(
        wide.with_precision_and_scale(60, 50).unwrap(),
        &[("decimal<1>", "-1.5"), ("f64", "-1.5")],
    );
}

#[test]
fn times_of_every_unit_become_microseconds() {
    let expected = "1969-12-31 23:59:59.999";
    assert_converts(
        TimestampMillisecondArray::from(vec![-1]),
        &[("timestamp", expected), ("text", expected)],
    );
    assert_converts(TimestampMicrosecondArray::from(vec![-1000]), &[("timestamp", expected)]);
    assert_converts(
        TimestampNanosecondArray::from(vec![-999_001]),
        &[("timestamp", expected), ("text", expected)],
    );
    assert_converts(TimestampMillisecondArray::from(vec![86_400_000]), &[("date", "1970-01-02")]);
    assert_converts(
        Date32Array::from(vec![-1]),
        &[("date", "1969-12-31"), ("timestamp", "1969-12-31 00:00:00")],
    );
    assert_converts(
        Time32MillisecondArray::from(vec![3_600_250]),
        &[("text", "01:00:00.25"), ("u64", "3600250000")],
    );
    assert_fails_with(convert(TimestampMillisecondArray::from(vec![1]), "date"), &["00:00:00.001"]);
    assert_fails_with(
        convert(TimestampMillisecondArray::from(vec![i64::MAX]), "timestamp"),
        &["range"],
    );
}

#[test]
fn int96_uuid_float16_and_null_columns_are_read() {
    let fields = "required int96 t; required fixed_len_byte_array(16) id (UUID); \
                  required fixed_len_byte_array(2) half (FLOAT16); optional int32 nothing (UNKNOWN);";
    let file = write_raw_file(fields, |row_group| {
        write_raw_column::<Int96Type>(
            row_group,
            &[Int96::from(vec![1000, 0, 5_373_484])],
            None,
            None,
        );
        write_raw_column::<FixedLenByteArrayType>(
            row_group,
            &[Vec::from_iter(0..16).into()],
            None,
            None,
        );
        write_raw_column::<FixedLenByteArrayType>(row_group, &[vec![0, 0xBE].into()], None, None);
        write_raw_column::<parquet::data_type::Int32Type>(row_group, &[], Some(&[0]), None);
    });
    let schema = infer_schema(&file);
    assert_eq!(schema, "(t:timestamp,id:text,half:f32,nothing:option<text>)");
    let expected = "9999-12-31 00:00:00.000001 00010203-0405-0607-0809-0a0b0c0d0e0f -1.5 ";
    assert_eq!(read_rows(create_job(&schema), &file).unwrap(), expected);
    assert_eq!(read_rows(create_job("(nothing:option<list<u8>>)"), &file).unwrap(), "");
}

#[test]
fn strings_are_the_same_with_and_without_a_dictionary() {
    let long = "a text that is longer than the block in which short cells are copied";
    for has_dictionary in [false, true] {
        let read = |values: &[Option<&str>], field_type: &str| {
            let array = share(StringArray::from(values.to_vec()));
            let properties = WriterProperties::builder().set_dictionary_enabled(has_dictionary);
            let file = write_file_with(&[("a", Arc::clone(&array)), ("b", array)], properties);
            read_rows(create_job(&format!("(a:{field_type},b:{field_type})")), &file)
        };
        for text in ["", "twelve bytes", "thirteen byte", long, "a\0b\x01"] {
            assert_eq!(
                read(&[Some(text), None, Some("x")], "option<text>").unwrap(),
                format!("{text} {text}| |x x")
            );
            assert_eq!(read(&[Some(text)], "desc<text>").unwrap(), format!("{text} {text}"));
        }
        assert_eq!(read(&[None], "option<text>").unwrap(), " ");
        assert_eq!(read(&[Some("7"), Some("NA"), None], "option<u8>").unwrap(), "7 7| | ");
        assert_eq!(read(&[Some("[1, 2]"), Some("null")], "option<list<u8>>").unwrap(), "1,2 1,2| ");
        assert_eq!(read(&[Some(r#"{"Gray":[5]}"#)], "enum{Gray(u8)}").unwrap(), "Gray 5 Gray 5");
        assert_fails_with(read(&[Some("[1,")], "list<u8>"), &["\"a\" is \"[1,\""]);
        assert_eq!(read(&[Some("Red")], "enum{Blue(),Red()}").unwrap(), "Red Red");
        assert_fails_with(
            read(&[Some("2024-01-31"), Some("soon")], "date"),
            &["row 2", "\"a\" is \"soon\""],
        );
    }
}
