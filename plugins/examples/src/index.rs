//! For each word, the files that have it and how often: `setup`, and the input's file name.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver
        .read_lines(inputs)
        .map::<Postings>()
        .combine::<Sum>()
        .group_by_first(1)
        .reduce::<Render>()
        .write(output)
}

#[derive(Data)]
pub struct Posting<'a> {
    word: &'a [u8],
    file: &'a [u8],
}

#[derive(Default)]
pub struct Postings {
    file: Vec<u8>,
}

impl Mapper for Postings {
    type In = ((), Bytes);
    type Out = (Posting<'static>, u64);

    fn setup(&mut self, out: &mut Emitter<Self::Out>) -> Result {
        self.file = out.input_file()?.file_name().unwrap_or_default().as_encoded_bytes().into();
        Ok(())
    }

    fn map(&mut self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        words(line).try_for_each(|word| out.emit(Posting { word, file: &self.file }, 1))
    }
}

#[derive(Default)]
pub struct Render;

impl StatelessReducer for Render {
    type In = (Posting<'static>, u64);
    type Out = (Bytes, Bytes);

    fn reduce(
        &self,
        first: Posting,
        counts: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        // A combiner is optional, so one file may still come with several counts.
        let (mut file, mut total) = (first.file.to_vec(), 0);
        out.emit_text(first.word, |list| {
            list.push(&file)?;
            counts.for_each_with_key(|posting, count| {
                if posting.file != file {
                    write!(list, ":{total},")?;
                    list.push(posting.file)?;
                    posting.file.clone_into(&mut file);
                    total = 0;
                }
                total += count;
                Ok(())
            })?;
            write!(list, ":{total}")
        })
    }
}
