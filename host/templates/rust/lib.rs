use mrhost_plugin_api::prelude::*;

// Every tool and every stage must be listed here.
export! {
    tools: ["wordcount" "<in>... <out>" => word_count],
    mappers: [Tokenize],
    reducers: [Total],
    combiners: [],
    partitioners: [],
}

fn word_count(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<Tokenize>().combine::<Sum>().reduce::<Total>().write(output)
}

#[derive(Default)]
struct Tokenize;

impl StatelessMapper for Tokenize {
    type In = ((), Text);
    type Out = (Text, u64);

    fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        words(line).try_for_each(|word| out.emit(word, 1))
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

#[cfg(test)]
mod tests {
    use mrhost::Harness;

    use super::*;

    #[test]
    fn the_mapper_emits_each_word() -> Result {
        let emitted = Harness::new(mrhost_library).map::<Tokenize>([((), "to be")])?;
        assert_eq!(emitted, [("to", 1), ("be", 1)]);
        Ok(())
    }

    #[test]
    fn the_tool_counts_words() -> Result {
        let output = Harness::new(mrhost_library).tool("wordcount", "to be or\nnot to be\n")?;
        assert_eq!(output, "be\t2\nnot\t1\nor\t1\nto\t2\n");
        Ok(())
    }
}
