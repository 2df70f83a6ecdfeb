//! Each key's largest numbers, from lines `key<TAB>integer`: a combiner whose value grows.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_key_values(inputs).map::<Parse>().aggregate::<KeepLargest>().write(output)
}

#[derive(Default)]
pub struct Parse;

impl StatelessMapper for Parse {
    type In = (Bytes, Bytes);
    type Out = (Bytes, Vec<i64>);

    fn map(&self, key: &[u8], number: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        match parse_integer(number) {
            Some(number) => out.emit(key, vec![number]),
            None if key.is_empty() && number.is_empty() => Ok(()),
            None => bail!("expected a key, a tab and an integer"),
        }
    }
}

pub struct KeepLargest {
    count: usize,
}

impl Create for KeepLargest {
    fn create(task: &Task) -> Result<Self> {
        let count = task.config().parse::<std::num::NonZero<usize>>("top.count")?;
        Ok(Self { count: count.map_or(3, usize::from) })
    }
}

impl Combiner for KeepLargest {
    /// In descending order.
    type Value = Vec<i64>;

    fn combine(&self, largest: &mut Vec<i64>, next: Vec<i64>) -> Result {
        for number in next {
            largest.insert(largest.partition_point(|&element| element >= number), number);
            largest.truncate(self.count);
        }
        Ok(())
    }
}
