//! Each DNA sequence's fraction of G and C, from FASTA files into JSON: custom formats.

use std::io::BufRead;

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver
        .read_with::<Fasta>(inputs)
        .map::<Composition>()
        .reducers(1)
        .write_with::<JsonObject>(output)
}

/// A line `>name`, then any number of lines of bases.
#[derive(Default)]
pub struct Fasta;

impl InputFormat for Fasta {
    type Out = (Text, Text);
    const IS_TEXT: bool = true;

    fn read(&mut self, file: &mut impl BufRead, out: &mut Emitter<Self::Out>) -> Result {
        let (mut name, mut bases) = (None::<String>, String::new());
        for line in file.lines() {
            let line = line?;
            let line = line.trim();
            if let Some(next_name) = line.strip_prefix('>') {
                name.replace(next_name.into()).map_or(Ok(()), |name| out.emit(&name, &bases))?;
                bases.clear();
            } else {
                ensure!(name.is_some() || line.is_empty(), "the file does not start with `>`");
                bases += line;
            }
        }
        name.map_or(Ok(()), |name| out.emit(&name, &bases))
    }
}

#[derive(Default)]
pub struct Composition;

impl StatelessMapper for Composition {
    type In = (Text, Text);
    type Out = (Text, f64);

    fn map(&self, name: &str, bases: &str, out: &mut Emitter<Self::Out>) -> Result {
        let gc_count =
            bases.bytes().filter(|base| matches!(base, b'G' | b'C' | b'g' | b'c')).count();
        out.emit(name, gc_count as f64 / bases.len() as f64)
    }
}

#[derive(Default)]
pub struct JsonObject {
    has_members: bool,
}

impl OutputFormat for JsonObject {
    type In = (Text, f64);
    const IS_TEXT: bool = true;
    const EXTENSION: &str = ".json";

    fn begin(&mut self, file: &mut Vec<u8>) -> Result {
        file.push(b'{');
        Ok(())
    }

    fn write(&mut self, name: &str, gc_fraction: f64, file: &mut Vec<u8>) -> Result {
        if std::mem::replace(&mut self.has_members, true) {
            file.push(b',');
        }
        serde_json::to_writer(&mut *file, name)?;
        file.push(b':');
        Ok(serde_json::to_writer(file, &gc_fraction)?)
    }

    fn end(&mut self, file: &mut Vec<u8>) -> Result {
        file.extend(b"}\n");
        Ok(())
    }
}
