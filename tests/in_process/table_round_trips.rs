//! Every type round-trips through each table format.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::marker::PhantomData;

use fastrand::Rng;
use mrhost::Harness;
use mrhost_common::record::Type;
use mrhost_plugin_api::__export::{Listed, mappers};
use mrhost_plugin_api::data::{Decoder, Encoder};
use mrhost_plugin_api::prelude::*;

use crate::host::{BuildJob, run_job};
use crate::mrhost_library;

const ROW_COUNT: u64 = 300;
const FORMATS: [&str; 3] = [class::CSV_OUTPUT, class::JSON_LINES_OUTPUT, class::PARQUET_OUTPUT];
/// Text that a format escapes, or that a reader could take for something else.
const FRAGMENTS: [&str; 22] = [
    "a", "山", "😀", " ", ",", ";", "\t", "\n", "\r", "\"", "'", "\\", "\\N", "null", "NA", "\0",
    "\u{1}", "\u{feff}", "1", "=", "#", "{",
];

#[derive(Clone, Data, Debug)]
pub enum Level {
    Low,
    #[data(rename = "very high")]
    High,
    None,
}

#[derive(Data, Debug)]
pub enum Shape {
    Empty,
    Line(f64),
    Labeled { label: Option<String>, points: Vec<Point> },
}

#[derive(Data, Debug)]
pub struct Point {
    x: i16,
    #[data(rename = "a \"label\"")]
    label: Option<String>,
}

/// Declares a struct of the fields, and one in which each is an `Option`.
macro_rules! declare_rows {
    ($required:ident, $optional:ident, $($field:ident: $type:ty),*) => {
        #[derive(Data, Debug)]
        pub struct $required<'a> { $($field: $type),* }

        #[derive(Data, Debug)]
        pub struct $optional<'a> { $($field: Option<$type>),* }
    };
}

declare_rows!(
    Scalars, OptionalScalars, text: &'a str, flag: bool, i8: i8, i16: i16, i32: i32, i64: i64,
    i128: i128, u8: u8, u16: u16, u32: u32, u64: u64, u128: u128, f32: f32, f64: f64, date: Date,
    time: Timestamp, count: Decimal<0>, price: Decimal, rate: Decimal<38>, level: Level,
    descending: Desc<i32>, descending_text: Desc<String>, blob: Blob<'a>, last_text: String
);

declare_rows!(
    Compounds, OptionalCompounds, point: Point, pair: (u8, String), shape: Shape,
    lists: Vec<Vec<Option<i64>>>, points: Vec<Option<Point>>, set: BTreeSet<String>,
    by_text: BTreeMap<String, Option<Decimal>>, by_date: BTreeMap<Date, Vec<Level>>,
    by_pair: BTreeMap<(bool, u8), f32>, descending: Desc<(Option<String>, Vec<Timestamp>)>,
    scalars: Scalars<'a>
);

#[derive(Data, Debug)]
pub struct OneColumn<T> {
    cell: T,
}

fn encode_random(value_type: &Type, is_last: bool, rng: &mut Rng, out: &mut Vec<u8>) {
    let bits = match rng.u8(..8) {
        0 => rng.i128(-1..=1),
        _ => rng.i128(..) >> rng.u32(..128),
    };
    match value_type {
        Type::Unit => {}
        Type::Bool => rng.bool().encode(out, is_last),
        // Parquet stores these as decimals, of at most 38 digits.
        Type::Int { bytes: 16, signed: true } => (bits / 2).encode(out, is_last),
        Type::Int { bytes: 16, signed: false } => (bits / 2).unsigned_abs().encode(out, is_last),
        // Any bytes encode an integer. These favor the limits of its range.
        &Type::Int { bytes, .. } => out.extend(&bits.to_be_bytes()[16 - usize::from(bytes)..]),
        Type::F32 => (generate_float(rng, |rng| f32::from_bits(rng.u32(..)).into()) as f32)
            .encode(out, is_last),
        Type::F64 => generate_float(rng, |rng| f64::from_bits(rng.u64(..))).encode(out, is_last),
        Type::Text => {
            let fragments = (0..rng.usize(..4)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]);
            String::from_iter(fragments).encode(out, is_last);
        }
        Type::Blob => Blob(&bits.to_le_bytes()[..rng.usize(..6)]).encode(out, is_last),
        Type::Date => (bits as i32).encode(out, is_last),
        Type::Timestamp => (bits as i64).encode(out, is_last),
        Type::Decimal { .. } => {
            bits.clamp(Decimal::<0>::MIN.units(), Decimal::<0>::MAX.units()).encode(out, is_last)
        }
        Type::Option(inner) => {
            let is_some = rng.bool();
            is_some.encode(out, false);
            if is_some {
                encode_random(inner, is_last, rng, out);
            }
        }
        Type::List(item) => {
            for _ in 0..rng.usize(..3) {
                true.encode(out, false);
                encode_random(item, false, rng, out);
            }
            false.encode(out, false);
        }
        Type::Desc(inner) => out.put_descending(|out| encode_random(inner, false, rng, out)),
        Type::Tuple(fields) => {
            for (index, field) in fields.iter().enumerate() {
                encode_random(field, is_last && index + 1 == fields.len(), rng, out);
            }
        }
        Type::Enum(variants) => {
            let index = rng.usize(..variants.len());
            out.push(index as u8);
            encode_random(&variants[index].1, is_last, rng, out);
        }
    }
}

fn generate_float(rng: &mut Rng, generate_any: fn(&mut Rng) -> f64) -> f64 {
    let special_values = [0.0, -0.0, 0.1, 1e21, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    special_values.get(rng.usize(..20)).copied().unwrap_or_else(|| generate_any(rng))
}

/// Calls `visit` with each of the rows that `seed` determines.
fn generate_rows<Row: Data>(seed: u64, mut visit: impl FnMut(Row::At<'_>) -> Result) -> Result {
    let (row_type, mut rng) = (Row::signature().parse()?, Rng::with_seed(seed));
    (0..ROW_COUNT).try_for_each(|_| {
        let mut encoded = Vec::new();
        encode_random(&row_type, true, &mut rng, &mut encoded);
        visit(Decoder::new(&encoded, &mut Vec::new()).whole::<Row>()?)
    })
}

/// Emits the rows of the seed on each line.
pub struct Generate<Row>(PhantomData<Row>);

impl<Row> Default for Generate<Row> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Row: Data + 'static> StatelessMapper for Generate<Row> {
    type In = ((), Text);
    type Out = ((), Row);

    fn map(&self, _: (), seed: &str, out: &mut Emitter<Self::Out>) -> Result {
        generate_rows::<Row>(seed.parse()?, |row| out.emit((), row))
    }
}

/// Compares debug text, which distinguishes -0.0 from 0.0 and finds NaN equal to itself.
fn assert_round_trips<Row: for<'a> Data<At<'a>: Debug> + 'static>()
where
    Generate<Row>: Listed<mappers>,
{
    let seed = std::env::var("PROPTEST_RNG_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut expected_rows = Vec::new();
    generate_rows::<Row>(seed, |row| {
        expected_rows.push(format!("{row:?}"));
        Ok(())
    })
    .unwrap();
    let write: BuildJob = |driver, input, output| {
        driver.read_lines(input).map::<Generate<Row>>().reducers(0).write(output)
    };
    for format in FORMATS {
        println!("{format}");
        let settings = [format!("{}={format}", class::OUTPUT_KEY)];
        let (_, file) =
            run_job(write, &[seed.to_string().into()], &settings).files.pop_last().unwrap();
        let rows = Harness::new(mrhost_library).table::<Row, _, _>(file, |job| job.reducers(0));
        let rows = rows.unwrap().records();
        for (((), row), expected_row) in rows.iter().zip(&expected_rows) {
            assert_eq!(format!("{row:?}"), *expected_row);
        }
        assert_eq!(rows.len(), expected_rows.len());
    }
}

#[test]
fn scalars_round_trip() {
    assert_round_trips::<Scalars>();
}

#[test]
fn optional_scalars_round_trip() {
    assert_round_trips::<OptionalScalars>();
}

#[test]
fn compound_values_round_trip() {
    assert_round_trips::<Compounds>();
}

#[test]
fn optional_compound_values_round_trip() {
    assert_round_trips::<OptionalCompounds>();
}

#[test]
fn a_table_of_one_column_keeps_its_empty_and_null_rows() {
    assert_round_trips::<OneColumn<String>>();
    assert_round_trips::<OneColumn<Option<String>>>();
    assert_round_trips::<OneColumn<Option<u8>>>();
}
