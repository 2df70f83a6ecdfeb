//! Tables through the SDK: the names of columns, and ranges.

use mrhost::Harness;
use mrhost_plugin_api::prelude::*;

use crate::host::{BuildJob, run_job};
use crate::mrhost_library;

#[derive(Data, Debug, PartialEq)]
pub struct Visit<'a> {
    #[data(rename = "Page, \"URL\"")]
    page: &'a str,
    time: Timestamp,
}

#[derive(Data)]
pub struct Day {
    date: Date,
}

#[derive(Default)]
pub struct CountByDay;

impl StatelessMapper for CountByDay {
    type In = ((), Visit<'static>);
    type Out = (Day, u64);

    fn map(&self, _: (), visit: Visit, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(Day { date: visit.time.date() }, 1)?;
        out.emit_to("visits", (), visit)
    }
}

const VISITS: &str = "time,\"Page, \"\"URL\"\"\"\n2024-01-02 08:00:00,/b\n2024-01-01 23:59:59.5,/a\n2024-01-02 00:00:00,/c\n";

fn read_output(build: BuildJob, name_prefix: &str) -> String {
    let mut files = run_job(build, &[VISITS.into()], &[]).files.into_iter();
    String::from_utf8(files.find(|(name, _)| name.starts_with(name_prefix)).unwrap().1).unwrap()
}

#[test]
fn field_names_reach_the_output_through_combiners_chains_and_named_outputs() {
    let chained: BuildJob = |driver, input, output| {
        driver
            .read_table::<Visit>(input)
            .filter_range("time", .."2024-01-02")
            .then()?
            .reducers(0)
            .write_json_lines(output)
    };
    assert!(read_output(chained, "part").starts_with(r#"{"Page, \"URL\"":"/a","time":"#));
    let combined: BuildJob = |driver, input, output| {
        driver.read_table(input).map::<CountByDay>().aggregate::<Sum>().write_json_lines(output)
    };
    assert!(read_output(combined, "part").starts_with(r#"{"date":"2024-01-01","#));
    let renamed: BuildJob = |driver, input, output| {
        let counts = driver.read_table(input).map::<CountByDay>().combine::<Sum>();
        counts.output_columns(&["day", "n, all"]).write_csv(output)
    };
    assert_eq!(read_output(renamed, "part"), "day,\"n, all\"\n2024-01-01,1\n2024-01-02,2\n");
    assert!(read_output(renamed, "visits").starts_with("\"Page, \"\"URL\"\"\",time\n/b,"));
}

#[test]
fn a_range_of_any_kind_selects_rows() -> Result {
    const MIDNIGHT: Timestamp = Timestamp::new(Date::new(2024, 1, 2), 0, 0, 0);
    type Filter = for<'a> fn(Job<'a, ((), Visit<'static>)>) -> Job<'a, ((), Visit<'static>)>;
    let cases: [(Filter, &[&str]); 4] = [
        (|job| job.filter_range("time", MIDNIGHT..), &["/b", "/c"]),
        (|job| job.filter_range("time", ..MIDNIGHT), &["/a"]),
        (|job| job.filter_range("time", ..=MIDNIGHT.date()), &["/a", "/c"]),
        (|job| job.filter_range("Page, \"URL\"", "/a"..="/b"), &["/b", "/a"]),
    ];
    for (filter, expected_pages) in cases {
        let visits = Harness::new(mrhost_library).table(VISITS, filter)?.records();
        assert_eq!(Vec::from_iter(visits.iter().map(|((), visit)| visit.page)), expected_pages);
    }
    Ok(())
}

#[test]
fn a_step_that_would_be_ignored_or_changed_is_rejected() {
    type Step = fn(Job<((), u8)>) -> Job<((), u8)>;
    let harness = Harness::new(mrhost_library);
    let repeated: Step = |job| job.columns(&["n"]).filter_range("n", 2..).filter_range("n", 1..);
    let expanded: Step = |job| job.columns(&["${user.name}"]);
    for (result, expected_message) in [
        (harness.table("n\n1\n", repeated), "sets mrhost.table.filter.n.ge twice"),
        (harness.table("n\n1\n", expanded), "would be expanded"),
        (harness.job([((), 1)], repeated), "only to an input from `read_table`"),
    ] {
        let message = format!("{:#}", result.unwrap_err());
        assert!(message.contains(expected_message), "{message}");
    }
}
