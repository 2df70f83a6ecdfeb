//! Each key's count, sum, minimum and maximum: a struct as a value, and a counter.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<Parse>().aggregate::<Merge>().write(output)
}

#[derive(Clone, Data)]
pub struct Summary {
    count: u64,
    /// Wide enough for any count of 64-bit numbers.
    sum: i128,
    min: i64,
    max: i64,
}

#[derive(Default)]
pub struct Parse;

impl StatelessMapper for Parse {
    type In = ((), Bytes);
    type Out = (Bytes, Summary);

    fn map(&self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        if let Some((key, number)) = split_once(line, b'\t')
            && let Some(number) = parse_integer::<i64>(number)
        {
            return out
                .emit(key, Summary { count: 1, sum: number.into(), min: number, max: number });
        }
        if words(line).next().is_some() {
            out.count("stats", "BAD_LINES", 1);
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Merge;

impl Combiner for Merge {
    type Value = Summary;

    fn combine(&self, total: &mut Summary, next: Summary) -> Result {
        total.count += next.count;
        total.sum += next.sum;
        total.min = total.min.min(next.min);
        total.max = total.max.max(next.max);
        Ok(())
    }
}
