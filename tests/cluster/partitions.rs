//! Partitioned output on YARN and HDFS.

use crate::case::{Case, UBER};

#[test]
fn a_rerun_replaces_the_same_partitions_as_locally() {
    let case = Case::new("partitions");
    // More partitions than a task keeps open, and names that a URI would have to escape.
    let days =
        String::from_iter((0..400).map(|index| format!("{} a:%/{{北}}\t{index}\n", index % 40)));
    case.write_file("first", days);
    case.write_file("second", "0 a:%/{北}\treplaced\n\tadded\n");
    let options = format!(
        "{UBER} -Dmrhost.output.partition.columns=key -Dmrhost.output.overwrite=true \
         -Dmapreduce.job.outputformat.class=mrhost.CsvOutputFormat"
    );
    case.compare_runners("examples", &format!("pairs {options} first OUT"));
    case.compare_runners(
        "examples",
        &format!("pairs {options} -Dmapreduce.job.reduces=0 second OUT"),
    );

    let files = case.read_tree("yarn");
    assert_eq!(files.len(), 43);
    assert_eq!(files["key=0 a%3A%25%2F%7B北}/part-m-00000.csv"], "value\\nreplaced\\n");
}
