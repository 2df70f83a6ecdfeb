//! Words in dictionary order, each with its spellings: a comparator callback.

use std::cmp::Ordering;

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver
        .read_lines(inputs)
        .map::<Spellings>()
        .combine::<Sum>()
        .sort_by::<IgnoringCase>()
        // The hash would separate "Rust" from "rust", and the job would have to run twice.
        .total_order()
        .reduce::<Entry>()
        .write(output)
}

#[derive(Default)]
pub struct Spellings;

impl StatelessMapper for Spellings {
    type In = ((), Text);
    type Out = (Text, u64);

    fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        let spellings = line.split(|c: char| !c.is_alphabetic());
        spellings.filter(|word| !word.is_empty()).try_for_each(|word| out.emit(word, 1))
    }
}

#[derive(Default)]
pub struct IgnoringCase;

impl Comparator for IgnoringCase {
    type Key = Text;

    fn compare(&self, a: &str, b: &str) -> Ordering {
        let [a, b] = [a, b].map(|word| word.bytes().map(|byte| byte.to_ascii_lowercase()));
        a.cmp(b)
    }
}

#[derive(Default)]
pub struct Entry;

impl StatelessReducer for Entry {
    type In = (Text, u64);
    type Out = (Vec<String>, u64);

    fn reduce(&self, _: &str, counts: Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let (mut spellings, mut total) = (Vec::<String>::new(), 0);
        counts.for_each_with_key(|spelling, count| {
            if spellings.last().is_none_or(|last| last != spelling) {
                spellings.push(spelling.into());
            }
            total += count;
            Ok(())
        })?;
        out.emit(spellings, total)
    }
}
