//! Tools with little or no logic of their own.

use std::io::{self, Write};

use mrhost_plugin_api::prelude::*;

/// Lines in byte order. With several reducers, the concatenated part files are sorted.
pub fn sort(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<LineAsKey>().total_order().write(output)
}

#[derive(Default)]
pub struct LineAsKey;

impl StatelessMapper for LineAsKey {
    type In = ((), Bytes);
    type Out = (Bytes, ());

    fn map(&self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        out.emit(line, ())
    }
}

/// Hadoop's default job: each line after its offset.
pub fn identity(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines::<u64, Bytes>(inputs).write(output)
}

/// Copies pairs of text, in whichever formats the configuration names.
pub fn pairs(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    match driver.config().get(class::INPUT_KEY)? {
        Some(_) => driver.read::<(Bytes, Bytes)>(inputs).write(output),
        None => driver.read_key_values::<Bytes, Bytes>(inputs).write(output),
    }
}

/// Prints the arguments and the configuration that remain after generic option parsing.
pub fn print_configuration(driver: &Driver, args: &[OsString]) -> Result {
    let (config, mut out) = (driver.config(), io::stdout().lock());
    for arg in args {
        writeln!(out, "arg\t{}", arg.display())?;
    }
    for key in config.keys()? {
        writeln!(out, "conf\t{key}={}", config.require(&key)?)?;
    }
    Ok(())
}
