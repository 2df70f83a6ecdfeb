//! The benchmark's jobs, written in the other ways that authors write them.

mod sales;

use std::cmp::Ordering;
use std::hint::black_box;

use mrhost_plugin_api::prelude::*;

export! {
    tools: [
        "split" "<in>... <out>" => count_split_words,
        "slow" "<in>... <out>" => count_slowly,
        "stateful" "<in>... <out>" => sort_with_state,
        "comparator" "<in>... <out>" => sort_with_comparator,
        "sales-summary" "<in>... <out>" => sales::summarize,
        "sales-filter" "<in> <out> <csv|jsonl|parquet>" => sales::filter,
    ],
    mappers: [SplitWords, SlowWords, LineAsKey, sales::RecentOrders, sales::LargeSales],
    combiners: [sales::MergeSummaries],
    comparators: [ByBytes],
    reducers: [CountedLines],
}

fn count_split_words(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<SplitWords>().aggregate::<Sum>().write(output)
}

fn count_slowly(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<SlowWords>().aggregate::<Sum>().write(output)
}

fn sort_with_state(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<LineAsKey>().reduce::<CountedLines>().write(output)
}

fn sort_with_comparator(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<LineAsKey>().sort_by::<ByBytes>().write(output)
}

/// Neither `words` nor stateless, as a first port from Java would be.
#[derive(Default)]
struct SplitWords;

impl Mapper for SplitWords {
    type In = (u64, Text);
    type Out = (Text, u64);

    fn map(&mut self, _offset: u64, line: &str, out: &mut Emitter<Self::Out>) -> Result {
        line.split(' ').try_for_each(|word| out.emit(word, 1))
    }
}

#[derive(Default)]
struct SlowWords;

impl StatelessMapper for SlowWords {
    type In = ((), Bytes);
    type Out = (Bytes, u64);

    fn map(&self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        black_box((0..20_000).fold(1u64, |state, step| black_box(state).wrapping_mul(step)));
        words(line).try_for_each(|word| out.emit(word, 1))
    }
}

#[derive(Default)]
struct LineAsKey;

impl StatelessMapper for LineAsKey {
    type In = ((), Bytes);
    type Out = (Bytes, ());

    fn map(&self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        out.emit(line, ())
    }
}

#[derive(Default)]
struct ByBytes;

impl Comparator for ByBytes {
    type Key = Bytes;

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        a.cmp(b)
    }
}

#[derive(Default)]
struct CountedLines(u64);

impl Reducer for CountedLines {
    type In = (Bytes, ());
    type Out = (Bytes, ());

    fn reduce(
        &mut self,
        line: &[u8],
        copies: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        self.0 += 1;
        copies.for_each(|()| out.emit(line, ()))
    }

    fn cleanup(&mut self, out: &mut Emitter<Self::Out>) -> Result {
        out.count("styles", "DISTINCT_LINES", self.0.try_into()?);
        Ok(())
    }
}
