//! For each first number, all second numbers in order: a secondary sort, and a value that is
//! written incrementally because it may not fit in memory.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<Parse>().group_by_first(1).reduce::<Render>().write(output)
}

#[derive(Default)]
pub struct Parse;

impl StatelessMapper for Parse {
    type In = ((), Bytes);
    type Out = ((i32, i32), ());

    fn map(&self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        let mut numbers = words(line).map(parse_integer);
        match (numbers.next(), numbers.next(), numbers.next()) {
            (None, ..) => Ok(()),
            (Some(Some(first)), Some(Some(second)), None) => out.emit((first, second), ()),
            _ => bail!("expected two 32-bit integers"),
        }
    }
}

#[derive(Default)]
pub struct Render;

impl StatelessReducer for Render {
    type In = ((i32, i32), ());
    type Out = (i32, Text);

    fn reduce(
        &self,
        (first, _): (i32, i32),
        pairs: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        out.emit_text(first, |list| {
            let mut separator = "";
            pairs.for_each_with_key(|(_, second), ()| {
                list.push(std::mem::replace(&mut separator, ","))?;
                list.integer(second)
            })
        })
    }
}
