//! Writes each line to a directory named after its first word: outputs chosen by the data.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<ByFirstWord>().reducers(0).lazy_output().write(output)
}

#[derive(Default)]
pub struct ByFirstWord {
    name: String,
}

impl Mapper for ByFirstWord {
    type In = ((), Text);
    type Out = ((), ());

    fn map(&mut self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        let Some(first) = words(line).next() else { return Ok(()) };
        self.name.clear();
        self.name.extend([first, "/part"]);
        out.emit_to(&self.name, (), line)
    }
}
