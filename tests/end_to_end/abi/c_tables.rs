//! Table jobs on `mrhost/table.h`.

use mrhost_plugin_api::{Decimal, Timestamp};

use super::{INCLUDE, resolve_repository_path};
use crate::sandbox::Sandbox;

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_files(&[]);
    let options = "-std=c11 -fsanitize=undefined -fsanitize-trap=undefined";
    sandbox.compile_c_library(
        resolve_repository_path("tests/end_to_end/abi/tables.c"),
        INCLUDE,
        options,
    );
    sandbox
}

#[test]
fn dates_and_sums_in_c_are_those_of_rust_through_every_format() {
    let (sandbox, mut rng) = (create_sandbox(), fastrand::Rng::with_seed(1));
    let mut input = String::from("amount,at\n");
    let mut expected = String::from("date,year,month,day,at,amount\n");
    for index in -300..300 {
        let time = Timestamp::from_unix_micros((index << 48) + rng.i64(0..1 << 48));
        let [left, right] =
            [(); 2].map(|()| Decimal::<2>::from_units(rng.i128(..) >> rng.u32(2..128)));
        let (year, month, day) = time.date().to_ymd();
        input += &format!("{left},{time}\n{right},{time}\n");
        expected += &format!("{},{year},{month},{day},{time},{}\n", time.date(), left + right);
    }
    sandbox.write_file("in", input);
    for format_index in 0..3 {
        sandbox
            .run_c_job(&format!("run -Dformat.index={format_index} in {format_index}"))
            .assert_success();
        sandbox.run_c_job(&format!("run {format_index} csv{format_index}")).assert_success();
        assert_eq!(sandbox.run_mrhost(&format!("cat csv{format_index}")).stdout, expected);
    }
}

#[test]
fn a_sum_of_decimals_fails_beyond_38_digits() {
    let (sandbox, cent) = (create_sandbox(), Decimal::<2>::from_units(1));
    let run_sum = |left: Decimal, right: Decimal, output: &str| {
        sandbox.write_file("in", format!("at,amount\n2024-01-01,{left}\n2024-01-01,{right}\n"));
        sandbox.run_c_job(&format!("run in {output}"))
    };
    run_sum(Decimal::MAX - cent, cent, "max").assert_success();
    run_sum(Decimal::MIN + cent, -cent, "min").assert_success();
    for (left, right) in [(Decimal::MAX, cent), (Decimal::MIN, -cent), (Decimal::MAX, Decimal::MAX)]
    {
        run_sum(left, right, "out").assert_fails_with(&["does not fit in a decimal of 38 digits"]);
    }
}
