//! A command for each bundled job, and inputs for them all.

use crate::sandbox::Sandbox;

/// Each package, and the arguments of one of its tools.
pub const EXAMPLES: [(&str, &str); 20] = [
    ("wordcount", "wordcount pairs out"),
    ("wordcount", "wordcount-by-length pairs out"),
    ("examples", "csvtotals table out name number"),
    ("examples", "fasta genes out"),
    ("examples", "glossary -Dmapreduce.job.reduces=2 pairs out"),
    ("examples", "grades pairs out"),
    ("examples", "grep pairs out [a-f]+"),
    ("examples", "identity pairs out"),
    ("examples", "index pairs numbers out"),
    ("examples", "join pairs few out"),
    ("examples", "jsonlines json out"),
    ("examples", "mapjoin -files few#table pairs out"),
    ("examples", "pagerank few out"),
    ("examples", "pairs pairs out"),
    ("examples", "route few out"),
    ("examples", "secondarysort -Dmapreduce.job.reduces=2 numbers out"),
    ("examples", "sort -Dmapreduce.job.reduces=2 pairs out"),
    ("examples", "stats pairs out"),
    ("examples", "top pairs out"),
    ("examples", "totals table out name number"),
];

/// Creates files of `line_count` records, whose keys repeat and vary in length.
pub fn create_inputs(line_count: usize) -> Sandbox {
    let mut rng = fastrand::Rng::with_seed(1);
    let records = Vec::from_iter((0..line_count).map(|_| {
        let id = rng.usize(..line_count / 3);
        (format!("{}{id:x}", ["k", "K", "北京"][id % 3].repeat(id % 11)), rng.i32(-99..999))
    }));
    let format_records = |format_line: fn(&str, i32) -> String| {
        String::from_iter(records.iter().map(|(name, number)| format_line(name, *number) + "\n"))
    };
    Sandbox::with_files(&[
        ("pairs", &format_records(|name, number| format!("{name}\t{number}"))),
        ("numbers", &format_records(|name, number| format!("{} {number}", name.len()))),
        (
            "table",
            &format!("name,number\n{}", format_records(|name, number| format!("{name},{number}"))),
        ),
        (
            "json",
            &format_records(|name, number| {
                format!(r#"{{"user":"{name}","bytes":{}}}"#, number.abs())
            }),
        ),
        ("genes", &format_records(|name, number| format!(">{name}{number}\nGATTACA"))),
        ("few", "0\tK1\nK1\tc\n"),
    ])
}
