use arrow_array::*;
use parquet::basic::{Compression, Encoding};

use super::*;

const ROW_TYPE: &str = "(number:i64,name:option<text>,word:text,list:list<i32>)";

fn create_file(compression: Compression) -> Vec<u8> {
    let names = (0..40).map(|index| (index % 3 > 0).then(|| format!("name {}", index % 5)));
    let lists = (0..40).map(|index| Some(vec![Some(index); 2]));
    let columns = [
        ("number", share(Int64Array::from_iter_values(0..40))),
        ("name", share(StringArray::from_iter(names))),
        (
            "word",
            share(StringArray::from_iter_values((0..40).map(|index| format!("word {index}")))),
        ),
        ("list", share(ListArray::from_iter_primitive::<types::Int32Type, _, _>(lists))),
    ];
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_column_dictionary_enabled("word".into(), false)
        .set_column_encoding("word".into(), Encoding::DELTA_BYTE_ARRAY);
    write_file_with(&columns, properties)
}

/// A file whose footer is `metadata`.
fn wrap_metadata(metadata: &[u8]) -> Vec<u8> {
    [b"PAR1", metadata, &(metadata.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

#[test]
fn a_truncated_or_encrypted_file_is_an_error() {
    let file = create_file(Compression::UNCOMPRESSED);
    let read = |bytes: &[u8]| read_rows(create_job(ROW_TYPE), bytes);
    for len in [0, 4, file.len() / 2, file.len() - 1] {
        assert_fails_with(read(&file[..len]), &["truncated"]);
    }
    assert_fails_with(read(&[&file[..file.len() - 1], b"E"].concat()), &["encrypted"]);
    assert_fails_with(
        read(&[&file[..file.len() - 8], b"\xff\xff\xff\x7fPAR1"].concat()),
        &["states a footer"],
    );
    assert_fails_with(read(&[&file[..100], &file[400..]].concat()), &[]);
}

#[test]
fn a_deeply_nested_schema_is_rejected_before_it_is_parsed() {
    // The version, and a list of 2^16 required groups that are named `a` and have one child.
    let metadata =
        [&b"\x15\x02\x19\xfc\x80\x80\x04"[..], &b"\x35\x00\x18\x01a\x15\x02\x00".repeat(1 << 16)]
            .concat();
    assert_fails_with(
        read_rows(create_job(ROW_TYPE), &wrap_metadata(&metadata)),
        &["the limit is 64"],
    );
}

#[test]
fn a_page_that_states_a_huge_length_is_rejected_before_it_is_allocated() {
    let mut file = create_file(Compression::SNAPPY);
    // The second field of the first page's header.
    file[7..12].copy_from_slice(b"\xfe\xff\xff\xff\x0f");
    assert_fails_with(read_rows(create_job(ROW_TYPE), &file), &["2147483647 bytes", "limit"]);
}

#[test]
fn changed_bytes_give_rows_or_an_error_that_names_the_file() {
    let (mut random, mut error_count) = (fastrand::Rng::with_seed(1), 0);
    for compression in [Compression::UNCOMPRESSED, Compression::SNAPPY] {
        let original = create_file(compression);
        for _ in 0..150 {
            let mut file = original.clone();
            file[random.usize(..original.len())] = random.u8(..);
            match create_job("(number:i64,word:blob,list:list<i32>)").read_as("a.parquet", file) {
                Ok(rows) => assert_eq!(rows.len(), 40),
                Err(error) => {
                    assert!(format!("{error:#}").contains("a.parquet"), "{error:#}");
                    error_count += 1;
                }
            }
        }
    }
    assert!(error_count > 20, "{error_count}");
}
