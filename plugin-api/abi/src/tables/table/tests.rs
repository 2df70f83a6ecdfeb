use super::*;

#[repr(C)]
#[derive(Debug, PartialEq)]
struct ExtendedTable {
    size: usize,
    old: usize,
    new: usize,
}

impl_tables!(ExtendedTable: old,);

#[test]
fn a_table_of_any_version_is_read_as_far_as_both_sides_know_it() {
    const WORD: usize = size_of::<usize>();
    let read = |word_count: usize| {
        let table = [word_count * WORD, 7, 8, 9];
        // SAFETY: the array has at least that many words.
        unsafe { ExtendedTable::read_sized(table.as_ptr().cast()) }
            .map(|table| (table.old, table.new))
    };
    assert_eq!([1, 2, 3, 4].map(read), [None, Some((7, 0)), Some((7, 8)), Some((7, 8))]);
}
