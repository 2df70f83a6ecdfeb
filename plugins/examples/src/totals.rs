//! Sums one column of a table for each value of another: any format, and names given at run time.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let [paths @ .., key, number] = args else { return usage() };
    let (inputs, output) = inputs_and_output(paths)?;
    let rows = driver.read_table(inputs).columns(&[number, key].map(|name| name.to_string_lossy()));
    rows.map::<Columns>().aggregate::<Sum<i64>>().write(output)
}

#[derive(Default)]
pub struct Columns;

impl StatelessMapper for Columns {
    // Text is cheapest as the last field, where it needs no terminator.
    type In = ((), (Option<i64>, Option<Text>));
    type Out = (Text, i64);

    fn map(&self, _: (), row: (Option<i64>, Option<&str>), out: &mut Emitter<Self::Out>) -> Result {
        match row {
            (None, None) => Ok(()),
            (number, key) => out.emit(key.unwrap_or(""), number.unwrap_or(0)),
        }
    }
}
