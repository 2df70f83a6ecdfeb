//! Compares the results of two runs, regardless of which tasks emitted them and in which order.

use std::collections::BTreeMap;
use std::iter;

use anyhow::Result;
use mrhost_common::record::{PairType, format_excerpt};

use super::records::{Pair, TaskRecords};

/// Sums of floats depend on the order of their terms, by about this much for `f32`.
const RELATIVE_ERROR: f64 = 1e-5;
/// For a sum whose terms cancel.
const ABSOLUTE_ERROR: f64 = 1e-9;

/// A key for a message, and its values in each run.
pub(super) struct Difference {
    pub key: String,
    pub values: [String; 2],
}

/// The name of a key's output, unless that is the job's own, and the key's encoding.
type OutputKey<'a> = (Option<&'a str>, &'a [u8]);

/// A key and its sorted values, as text.
struct PrintedRecords {
    key: Vec<u8>,
    values: Vec<Vec<u8>>,
}

/// The smallest key whose values differ between `a` and `b`.
pub(super) fn find_first_difference(
    types: &PairType,
    a: &[TaskRecords],
    b: &[TaskRecords],
) -> Result<Option<Difference>> {
    let results = [group_by_key(types, a)?, group_by_key(types, b)?];
    let [mut a, mut b] = results.each_ref().map(BTreeMap::iter);
    let (output_key, printed) = loop {
        match (a.next(), b.next()) {
            (None, None) => return Ok(None),
            (Some(a), Some(b)) if a.0.0 == b.0.0 && a.1.matches(b.1) => {}
            (Some(a), Some(b)) => break if a.0 <= b.0 { a } else { b },
            (Some(only), None) | (None, Some(only)) => break only,
        }
    };
    let output = output_key.0.map_or(String::new(), |name| format!(" of the output {name:?}"));
    let values = results.each_ref().map(|result| {
        match result.get(output_key).map(|printed| &printed.values[..]) {
            None => "no record".into(),
            Some([value]) => format_excerpt(value),
            Some(values) => {
                format!("{} values {}", values.len(), format_excerpt(&values.join(&b" | "[..])))
            }
        }
    });
    Ok(Some(Difference { key: format!("key {}{output}", format_excerpt(&printed.key)), values }))
}

fn group_by_key<'a>(
    types: &PairType,
    tasks: &'a [TaskRecords],
) -> Result<BTreeMap<OutputKey<'a>, PrintedRecords>> {
    let mut records = Vec::new();
    for task in tasks {
        let named =
            task.named.iter().map(|(name, (types, records))| (Some(&name[..]), types, records));
        for (name, types, pairs) in named.chain([(None, types, &task.records)]) {
            records.extend(pairs.iter().map(|record| (name, types, record)));
        }
    }
    records.sort_by_key(|(.., record)| &record.value);
    let mut result = BTreeMap::new();
    for (name, types, Pair { key, value }) in records {
        let mut printed = [Vec::new(), Vec::new()];
        types.key.print(key, &mut printed[0])?;
        types.value.print(value, &mut printed[1])?;
        let [printed_key, value] = printed;
        let entry = result.entry((name, &key[..]));
        entry.or_insert(PrintedRecords { key: printed_key, values: Vec::new() }).values.push(value);
    }
    Ok(result)
}

impl PrintedRecords {
    fn matches(&self, other: &Self) -> bool {
        self.values.len() == other.values.len()
            && is_approximately_equal(&self.key, &other.key)
            && iter::zip(&self.values, &other.values).all(|(a, b)| is_approximately_equal(a, b))
    }
}

/// Whether two texts differ only by the rounding of numbers that have a decimal point.
fn is_approximately_equal(a: &[u8], b: &[u8]) -> bool {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || b".-Ee".contains(byte);
    let split_tokens = |text| <[u8]>::chunk_by(text, |a, b| is_numeric(a) == is_numeric(b));
    let parse_float =
        |token| str::from_utf8(token).ok().filter(|text| text.contains('.'))?.parse::<f64>().ok();
    let is_within_tolerance =
        |(a, b): (f64, f64)| (a - b).abs() <= a.abs() * RELATIVE_ERROR + ABSOLUTE_ERROR;
    split_tokens(a).count() == split_tokens(b).count()
        && iter::zip(split_tokens(a), split_tokens(b)).all(|(a, b)| {
            a == b || parse_float(a).zip(parse_float(b)).is_some_and(is_within_tolerance)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_floats_may_differ_and_only_by_rounding() {
        assert!(is_approximately_equal(b"n=3\tsum=0.6000000000000001", b"n=3\tsum=0.6"));
        assert!(is_approximately_equal(b"-5.5E-17", b"0.0"));
        for (a, b) in
            [("1000000001", "1000000000"), ("2.5", "2.51"), ("a 1.0", "b 1.0"), ("1.0", "1.0 ")]
        {
            assert!(!is_approximately_equal(a.as_bytes(), b.as_bytes()), "{a} {b}");
        }
    }
}
