use arrow_array::*;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::WriterVersion;

use super::*;

#[test]
fn rows_do_not_depend_on_ranges_or_on_their_order() {
    let numbers = 0..5000;
    let lists = numbers.clone().map(|number| Some(vec![Some(number); number as usize % 3]));
    let columns = [
        ("number", share(Int32Array::from_iter_values(numbers.clone()))),
        (
            "name",
            share(StringArray::from_iter(
                numbers.clone().map(|number| (number % 7 > 0).then(|| format!("n{}", number % 50))),
            )),
        ),
        ("list", share(ListArray::from_iter_primitive::<types::Int32Type, _, _>(lists))),
    ];
    let expected = numbers.map(|number| {
        let name = if number % 7 > 0 { format!("n{}", number % 50) } else { String::new() };
        format!("{number} {name} {}", vec![number.to_string(); number as usize % 3].join(","))
    });
    let expected = Vec::from_iter(expected).join("|");
    for (group_len, version) in
        [(5000, WriterVersion::PARQUET_1_0), (700, WriterVersion::PARQUET_2_0)]
    {
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_max_row_group_row_count(Some(group_len));
        let file = write_file_with(
            &columns,
            properties.set_write_batch_size(100).set_data_page_row_count_limit(300),
        );
        let create_job = || create_job("(number:u16,name:option<text>,list:list<i64>)");
        assert_eq!(read_rows(create_job(), &file).unwrap(), expected);
        assert_eq!(read_rows(create_job().with_range_len(97), &file).unwrap(), expected);

        // From the last range to the first, each one reopens its row group or skips within it.
        let directory = TempDir::new().unwrap();
        let input = InputFile::local(directory.path().join("a.parquet"), file.len() as u64);
        fs::write(&input.path, &file).unwrap();
        let types =
            crate::testing::parse_types("unit", "(number:u16,name:option<text>,list:list<i64>)");
        let class = Some("mrhost.TableInputFormat");
        let format = crate::create_input_format(
            &Configuration::default(),
            class,
            &types,
            &Default::default(),
        )
        .unwrap();
        let (mut reader, mut texts) = (format.create_reader(), Vec::new());
        for index in (0..9).rev() {
            let mut source =
                reader.open(&input, input.len * index / 9..input.len * (index + 1) / 9).unwrap();
            let mut text = Vec::new();
            while let Some(batch) = source.next_batch().unwrap() {
                for (_, row) in batch.pairs() {
                    text.push(b'|');
                    types.value.print(row, &mut text).unwrap();
                }
            }
            assert!(!text.is_empty(), "range {index} has a share of the rows");
            texts.insert(0, String::from_utf8(text).unwrap().replace('\t', " "));
        }
        assert_eq!(texts.concat()[1..], expected);
    }
}

#[test]
fn a_file_without_rows_is_empty() {
    let file = write_file(&[("a", share(Int32Array::from(Vec::<i32>::new())))]);
    assert_eq!(read_rows(create_job("(a:i32)").with_range_len(50), &file).unwrap(), "");
}

/// Overwrites a column chunk, so that reading it fails.
fn erase_chunk(file: &mut [u8], row_group_index: usize, column_index: usize) {
    let metadata = ParquetMetaDataReader::new()
        .parse_and_finish(&bytes::Bytes::copy_from_slice(file))
        .unwrap();
    let (start, len) = metadata.row_group(row_group_index).column(column_index).byte_range();
    file[start as usize..][..len as usize].fill(0);
}

#[test]
fn columns_that_the_row_does_not_name_are_not_read() {
    let numbers = share(Int32Array::from(vec![7]));
    let nested =
        StructArray::try_from(vec![("b", Arc::clone(&numbers)), ("c", Arc::clone(&numbers))])
            .unwrap();
    let mut file = write_file(&[("a", numbers), ("nested", share(nested))]);
    erase_chunk(&mut file, 0, 0);
    erase_chunk(&mut file, 0, 1);
    assert_eq!(read_rows(create_job("(nested:(c:i32))"), &file).unwrap(), "7");
    assert_fails_with(
        read_rows(create_job("(nested:(b:i32))"), &file),
        &["row group 1 is damaged"],
    );
}

/// Reads a file whose row groups have two rows each, after erasing those at `excluded_indices`.
fn read_filtered(
    array: impl Array + 'static,
    field_type: &str,
    bound: (&str, &str),
    excluded_indices: &[usize],
) -> String {
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(2))
        .set_statistics_truncate_length(Some(2));
    let mut file = write_file_with(&[("a", share(array))], properties);
    excluded_indices.iter().for_each(|&index| erase_chunk(&mut file, index, 0));
    let job = create_job(&format!("(a:{field_type})"))
        .set(&format!("mrhost.table.filter.a.{}", bound.0), bound.1);
    read_rows(job, &file).unwrap()
}

#[test]
fn row_groups_outside_a_range_are_not_read() {
    let numbers = Int32Array::from(vec![Some(-2), Some(1), Some(2), Some(3), None, None]);
    assert_eq!(read_filtered(numbers.clone(), "option<i64>", ("gt", "2"), &[0, 2]), "3");
    assert_eq!(read_filtered(numbers, "option<decimal<1>>", ("le", "1"), &[1, 2]), "-2.0|1.0");
    assert_eq!(
        read_filtered(UInt32Array::from(vec![1, 2, 3, u32::MAX]), "u32", ("gt", "9"), &[0]),
        "4294967295"
    );
    assert_eq!(
        read_filtered(Date32Array::from(vec![0, 1, 2, 3]), "date", ("lt", "1970-01-02"), &[1]),
        "1970-01-01"
    );
    assert_eq!(
        read_filtered(StringArray::from(vec!["aaa", "abc", "a", "zzz"]), "text", ("ge", "b"), &[0]),
        "zzz"
    );
    assert_eq!(
        read_filtered(Float64Array::from(vec![0.0, 1.0, 2.0, 3.0]), "f64", ("lt", "1"), &[1]),
        "0.0"
    );
}

#[test]
fn statistics_never_drop_a_row_that_is_in_range() {
    assert_eq!(
        read_filtered(Float64Array::from(vec![1.0, f64::NAN]), "f64", ("gt", "5"), &[]),
        "NaN"
    );
    assert_eq!(
        read_filtered(StringArray::from(vec!["aaa", "abz"]), "text", ("gt", "abc"), &[]),
        "abz"
    );
    assert_eq!(read_filtered(StringArray::from(vec!["10", "9"]), "u8", ("ge", "10"), &[]), "10");
    assert_eq!(read_filtered(Int32Array::from(vec![9, 10]), "text", ("ge", "5"), &[]), "9");
}
