//! Joins lines `key<TAB>value` with a small table of the same form, with no shuffle: a side file
//! that all tasks share.

use std::collections::HashMap;
use std::sync::Arc;

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_key_values(inputs).map::<Lookup>().reducers(0).write(output)
}

type Table = HashMap<String, Vec<String>>;

pub struct Lookup {
    table: Arc<Table>,
}

impl Create for Lookup {
    fn create(task: &Task) -> Result<Self> {
        let table = task.shared("table", || {
            let mut table = Table::new();
            for line in task.config().side_text("table")?.lines().filter(|line| !line.is_empty()) {
                let (key, value) =
                    line.split_once('\t').with_context(|| format!("no tab in {line:?}"))?;
                table.entry(key.into()).or_default().push(value.into());
            }
            Ok(table)
        })?;
        Ok(Self { table })
    }
}

impl StatelessMapper for Lookup {
    type In = (Text, Text);
    type Out = (Text, (Text, Text));

    fn map(&self, key: &str, value: &str, out: &mut Emitter<Self::Out>) -> Result {
        let mut matches = self.table.get(key).into_iter().flatten();
        matches.try_for_each(|table_value| out.emit(key, (table_value, value)))
    }
}
