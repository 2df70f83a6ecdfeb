use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::*;
use arrow_schema::Field;
use parquet::data_type::Int32Type;

use super::*;

fn create_struct(fields: &[(&str, ArrayRef)], validity: &[bool]) -> ArrayRef {
    let schema = fields
        .iter()
        .map(|(name, array)| Field::new(*name, array.data_type().clone(), array.is_nullable()));
    let arrays = fields.iter().map(|(_, array)| Arc::clone(array));
    share(StructArray::new(schema.collect(), arrays.collect(), Some(validity.into())))
}

#[test]
fn a_nested_struct_takes_fields_by_name_or_by_position() {
    let fields = [
        ("zip", share(Int32Array::from(vec![10, 0, 30]))),
        ("street", share(StringArray::from(vec!["a", "", "c"]))),
        ("floor", share(Int32Array::from(vec![Some(1), None, None]))),
    ];
    let file = write_file(&[("home", create_struct(&fields, &[true, false, true]))]);
    let read = |field_type: &str| read_rows(create_job(&format!("(home:{field_type})")), &file);
    assert_eq!(infer_schema(&file), "(home:option<(zip:i32,street:text,floor:option<i32>)>)");
    assert_eq!(read("option<(floor:option<u8>,street:text)>").unwrap(), "1 a|| c");
    assert_eq!(read("option<(u8,text)>").unwrap(), "10 a||30 c");
    assert_eq!(read("desc<option<(street:text)>>").unwrap(), "a||c");
    assert_eq!(read("option<desc<(street:text)>>").unwrap(), "a||c");
    assert_fails_with(read("option<(floor:u8)>"), &["row 3", "\"home.floor\" is null"]);
    assert_fails_with(read("(zip:u8)"), &["row 2", "\"home\" is null"]);
    assert_fails_with(read("option<(door:u8)>"), &["in column \"home\"", "no column \"door\""]);
    assert_fails_with(read("option<list<u8>>"), &["\"home\" has type (", "list<u8>"]);
    let job = create_job("(first:option<(floor:option<u8>)>,second:option<(zip:u8)>)")
        .set("mrhost.table.columns", "home,home");
    assert_eq!(read_rows(job, &file).unwrap(), "1 10| | 30");
}

#[test]
fn lists_and_maps_are_read_with_their_nulls() {
    let lists = [Some(vec![Some(1), None, Some(300)]), None, Some(vec![])];
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for entry_count in [2, 0, 1] {
        for index in 0..entry_count {
            maps.keys().append_value(format!("k{index}"));
            maps.values().append_value(index);
        }
        maps.append(true).unwrap();
    }
    let lists = ListArray::from_iter_primitive::<types::Int32Type, _, _>(lists);
    let file = write_file(&[("list", share(lists)), ("map", share(maps.finish()))]);
    let schema = infer_schema(&file);
    assert_eq!(schema, "(list:option<list<option<i32>>>,map:map<text,option<i32>>)");
    assert_eq!(read_rows(create_job(&schema), &file).unwrap(), "1,,300 k0 0,k1 1| | k0 0");
    assert_eq!(read_rows(create_job("(map:list<(text)>)"), &file).unwrap(), "k0,k1||k0");
    assert_fails_with(
        read_rows(create_job("(list:option<list<option<u8>>>)"), &file),
        &["row 1", "\"list[]\" is \"300\""],
    );
}

#[test]
fn legacy_list_layouts_are_lists() {
    for (fields, expected_schema) in [
        ("repeated int32 a;", "(a:list<i32>)"),
        ("required group a (LIST) { repeated int32 array; }", "(a:list<i32>)"),
        (
            "required group a (LIST) { repeated group array { required int32 b; } }",
            "(a:list<(b:i32)>)",
        ),
    ] {
        let file = write_raw_file(fields, |row_group| {
            write_raw_column::<Int32Type>(
                row_group,
                &[1, 2, 3],
                Some(&[1, 1, 0, 1]),
                Some(&[0, 1, 0, 0]),
            );
        });
        assert_eq!(infer_schema(&file), expected_schema);
        assert_eq!(read_rows(create_job(expected_schema), &file).unwrap(), "1,2||3");
    }
}
