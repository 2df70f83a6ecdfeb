//! Partitions lines `name<TAB>score` into passes and failures: a partitioner that reads the value
//! and the configuration, and a driver that renames its output files.

use std::path::Path;

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result {
    let (inputs, output) = inputs_and_output(args)?;
    let scores = driver.read_key_values(inputs).map::<Parse>();
    // The files get names of their own below.
    let scores = scores.set("mapreduce.output.basename", "part");
    scores.partition_records::<PassOrFail>().reducers(2).write(output)?;

    for part in driver.list(output)?.into_iter().map(|entry| entry.path) {
        let file_name = part.file_name().unwrap_or_default().to_string_lossy();
        // The extensions of the format and the codec stay.
        let new_name = match file_name.split_at_checked("part-r-00000".len()) {
            Some(("part-r-00000", extensions)) => format!("passed{extensions}"),
            Some(("part-r-00001", extensions)) => format!("failed{extensions}"),
            _ => continue,
        };
        driver.rename(&part, Path::new(output).join(new_name))?;
    }
    Ok(())
}

#[derive(Default)]
pub struct Parse;

impl StatelessMapper for Parse {
    type In = (Text, Text);
    type Out = (Text, f64);

    fn map(&self, name: &str, score: &str, out: &mut Emitter<Self::Out>) -> Result {
        if name.is_empty() && score.is_empty() {
            return Ok(());
        }
        out.emit(name, score.parse().context("expected a name, a tab and a number")?)
    }
}

pub struct PassOrFail {
    pass_mark: f64,
}

impl Create for PassOrFail {
    fn create(task: &Task) -> Result<Self> {
        Ok(Self { pass_mark: task.config().parse("grades.pass.mark")?.unwrap_or(60.0) })
    }
}

impl RecordPartitioner for PassOrFail {
    type In = (Text, f64);

    fn partition(&self, _name: &str, score: f64, _reducer_count: usize) -> Result<usize> {
        Ok(if score >= self.pass_mark { 0 } else { 1 })
    }
}
