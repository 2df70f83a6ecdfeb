//! Sums one column of CSV files for each value of another: columns by name.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let [paths @ .., key, number] = args else { return usage() };
    let (inputs, output) = inputs_and_output(paths)?;
    let rows = driver.read_csv(inputs, &[&key.to_string_lossy(), &number.to_string_lossy()]);
    rows.map::<Columns>().aggregate::<Sum<i64>>().write(output)
}

#[derive(Default)]
pub struct Columns;

impl StatelessMapper for Columns {
    type In = ((), (Text, Option<i64>));
    type Out = (Text, i64);

    fn map(
        &self,
        _: (),
        (key, number): (&str, Option<i64>),
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        out.emit(key, number.unwrap_or(0))
    }
}
