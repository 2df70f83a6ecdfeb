//! Two word counts: the usual one, and one that partitions words by length.

use mrhost_plugin_api::prelude::*;

export! {
    tools: [
        "wordcount" "<in>... <out>" => word_count,
        "wordcount-by-length" "<in>... <out>" => word_count_by_length,
    ],
    mappers: [Words, TextWords],
    partitioners: [LongWordsFirst],
    reducers: [Total],
}

fn word_count(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<Words>().aggregate::<Sum>().write(output)
}

/// Takes `Bytes`, so it counts words in any encoding.
#[derive(Default)]
struct Words;

impl StatelessMapper for Words {
    type In = ((), Bytes);
    type Out = (Bytes, u64);

    fn map(&self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        words(line).try_for_each(|word| out.emit(word, 1))
    }
}

fn word_count_by_length(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver
        .read_lines(inputs)
        .map::<TextWords>()
        .partition::<LongWordsFirst>()
        .reducers(2)
        .reduce::<Total>()
        .write(output)
}

/// Takes `Text`, since characters are to be counted: input that is not UTF-8 fails the job.
#[derive(Default)]
struct TextWords;

impl StatelessMapper for TextWords {
    type In = ((), Text);
    type Out = (Text, u64);

    fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        words(line).try_for_each(|word| out.emit(word, 1))
    }
}

#[derive(Default)]
struct LongWordsFirst;

impl Partitioner for LongWordsFirst {
    type Key = Text;

    fn partition(&self, word: &str, _reducer_count: usize) -> Result<usize> {
        // Java's `length()` counts UTF-16 units, where Rust's `len()` counts bytes.
        Ok(if word.encode_utf16().take(5).count() == 5 { 0 } else { 1 })
    }
}

#[derive(Default)]
struct Total;

impl StatelessReducer for Total {
    type In = (Text, u64);
    type Out = (Text, u64);

    fn reduce(&self, word: &str, counts: Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(word, counts.into_iter().sum())
    }
}
