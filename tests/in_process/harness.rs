//! `Harness` and `mrhost::run`, with which authors test their own libraries.

use mrhost::Harness;
use mrhost_plugin_api::prelude::*;

use crate::mrhost_library;

#[derive(Data, Debug, PartialEq)]
pub struct Sale<'a> {
    shop: &'a str,
    cents: i64,
}

/// Reads `shop cents`, and sends the shops in the side file `closed` to a named output.
pub struct Sales {
    closed: String,
    scale: i64,
}

impl Create for Sales {
    fn create(task: &Task) -> Result<Self> {
        let scale = task.config().get("scale")?.map_or(Ok(1), |scale| scale.parse())?;
        Ok(Self { closed: task.config().side_text("closed")?, scale })
    }
}

impl Mapper for Sales {
    type In = ((), Text);
    type Out = (Text, Sale<'static>);

    fn map(&mut self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        let (shop, cents) = line.split_once(' ').context("no amount")?;
        let sale = Sale { shop, cents: self.scale * cents.parse::<i64>()? };
        match self.closed.lines().any(|closed| closed == shop) {
            true => out.emit_to("closed-shops/sales", (), sale),
            false => out.emit(shop, sale),
        }
    }
}

#[derive(Default)]
pub struct Revenue;

impl StatelessReducer for Revenue {
    type In = (Text, Sale<'static>);
    type Out = (Text, i64);

    fn reduce(&self, shop: &str, sales: Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let mut total = 0;
        sales.for_each(|sale| {
            total += sale.cents;
            Ok(())
        })?;
        out.count("Shops", "open", 1);
        out.emit(shop, total)
    }
}

pub fn sum_revenue(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_lines(inputs).map::<Sales>().reduce::<Revenue>().write(output)
}

fn create_harness() -> Harness {
    Harness::new(mrhost_library).side_file("closed", "z\n")
}

fn create_sale(shop: &str, cents: i64) -> (&str, Sale<'_>) {
    (shop, Sale { shop, cents })
}

#[test]
fn a_mapper_sees_settings_and_side_files_and_keeps_its_order() -> Result {
    let emitted = create_harness()
        .set("scale", 10)
        .map::<Sales>(["b 1", "z 2", "\0 3"].map(|line| ((), line)));
    assert_eq!(emitted?, [create_sale("b", 10), create_sale("\0", 30)]);
    assert_eq!(create_harness().map::<Sales>([])?, []);
    Ok(())
}

#[test]
fn a_reducer_gets_its_records_sorted_and_grouped() -> Result {
    let sales = (0..2000).map(|cents| create_sale(["b", "a"][cents as usize % 2], cents));
    assert_eq!(create_harness().reduce::<Revenue>(sales)?, [("a", 1_000_000), ("b", 999_000)]);
    Ok(())
}

#[test]
fn a_job_gives_its_parts_counters_and_named_outputs() -> Result {
    let lines = ["a 1", "b 2", "z 3", "a 4"].map(String::from);
    let lines = lines.iter().map(|line| ((), line.as_str()));
    let output =
        create_harness().job(lines, |job| job.map::<Sales>().reducers(2).reduce::<Revenue>())?;
    assert_eq!(output.parts, [[("a", 5)], [("b", 2)]]);
    assert_eq!(output.finished.counter("Shops", "open"), 2);
    assert_eq!(output.named::<((), Sale)>("closed-shops/sales")?, [((), create_sale("z", 3).1)]);
    Ok(())
}

#[test]
fn a_tool_gives_its_output_as_text() -> Result {
    assert_eq!(create_harness().tool("revenue", "b 2\na 1\nb 3\n")?, "a\t1\nb\t5\n");
    assert!(create_harness().tool("revenue", "b\n").is_err());
    Ok(())
}

#[test]
fn a_stage_failure_is_returned_with_its_cause() {
    let message =
        format!("{:#}", create_harness().map::<Sales>([((), "a 1"), ((), "b")]).unwrap_err());
    assert!(message.contains("Sales") && message.contains("no amount"), "{message}");
}

#[test]
fn a_tool_runs_with_the_flags_and_options_of_the_command_line() -> Result {
    // `mrhost::run` reads the site files, and only a new process can safely unset the variables.
    let variables = ["HADOOP_CONF_DIR", "HADOOP_HOME"];
    if variables.iter().any(|name| std::env::var_os(name).is_some()) {
        let mut test = std::process::Command::new(std::env::current_exe()?);
        test.arg("a_tool_runs_with_the_flags").env_remove(variables[0]).env_remove(variables[1]);
        let stdout = String::from_utf8(test.output()?.stdout)?;
        assert!(stdout.contains("ok. 1 passed"), "{stdout}");
        return Ok(());
    }
    let directory = tempfile::tempdir()?;
    let [input, closed, output] = ["in", "closed", "out"].map(|name| directory.path().join(name));
    std::fs::write(&input, "a 1\na 2\n")?;
    std::fs::write(&closed, "")?;
    let run = |arguments: &[&str]| {
        let paths = ["-files".as_ref(), closed.as_os_str(), input.as_ref(), output.as_ref()];
        mrhost::run(mrhost_library, arguments.iter().map(AsRef::as_ref).chain(paths))
    };
    assert_eq!(run(&["revenue"]), 0);
    assert_eq!(run(&["revenue"]), 1);
    assert_eq!(run(&["--overwrit", "revenue"]), 2);
    assert_eq!(run(&["--overwrite", "revenue", "-Dscale=2"]), 0);
    assert_eq!(std::fs::read_to_string(output.join("part-r-00000"))?, "a\t6\n");
    Ok(())
}

/// Prefixes each line with the setting `tag`, which it shares between tasks.
pub struct Tag(std::sync::Arc<String>);

impl Create for Tag {
    fn create(task: &Task) -> Result<Self> {
        task.shared("tag", || task.config().require("tag")).map(Self)
    }
}

impl StatelessMapper for Tag {
    type In = ((), Text);
    type Out = ((), Text);

    fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        out.emit((), &format!("{}{line}", self.0))
    }
}

#[test]
fn each_job_of_a_chain_has_its_own_shared_data() -> Result {
    let output = create_harness().job([((), "!")], |job| {
        job.set("tag", "a").map::<Tag>().then().unwrap().set("tag", "b").map::<Tag>()
    });
    assert_eq!(output?.records(), [((), "ba!")]);
    Ok(())
}
