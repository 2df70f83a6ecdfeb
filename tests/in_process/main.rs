//! Jobs that are linked into the test and run on the real host, mostly against a model in memory.
//!
//! For a longer search, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

mod api_misuse;
mod case;
mod combiners;
mod counters;
mod derive;
mod grouping;
mod harness;
mod host;
mod inputs;
mod key_types;
mod large;
mod model;
mod outputs;
mod partitioned_output;
mod partitioning;
mod shuffle;
mod split_groups;
mod stages;
mod sums;
mod table_round_trips;
mod tables;

use key_types::EmitSamples;
use mrhost_plugin_api::{Blob, Text};
use table_round_trips::{
    Compounds, Generate, OneColumn, OptionalCompounds, OptionalScalars, Scalars,
};

mrhost_plugin_api::export! {
    tools: ["job" "" => host::run_tool_under_test, "revenue" "<in>... <out>" => harness::sum_revenue],
    mappers: [
        combiners::ToList,
        combiners::ToPolynomial,
        combiners::ToWidePolynomial,
        counters::CountInShared,
        grouping::NumberThenText,
        grouping::TextThenNumber,
        harness::Sales,
        harness::Tag,
        api_misuse::CopyNumbers,
        api_misuse::EmitSameNamedTypes,
        outputs::Repeat,
        outputs::RouteLines,
        shuffle::DelayByOneRecord,
        stages::Parse,
        tables::CountByDay,
        EmitSamples<()>,
        EmitSamples<Blob<'static>>,
        EmitSamples<Text>,
        EmitSamples<bool>,
        EmitSamples<f32>,
        EmitSamples<f64>,
        EmitSamples<i8>,
        EmitSamples<i16>,
        EmitSamples<i32>,
        EmitSamples<i64>,
        EmitSamples<u64>,
        Generate<Compounds<'static>>,
        Generate<OneColumn<Option<String>>>,
        Generate<OneColumn<Option<u8>>>,
        Generate<OneColumn<String>>,
        Generate<OptionalCompounds<'static>>,
        Generate<OptionalScalars<'static>>,
        Generate<Scalars<'static>>,
    ],
    combiners: [combiners::Append, combiners::Compose, combiners::ComposeWide, api_misuse::Maximum],
    partitioners: [large::CountCalls, partitioning::ByFirstByte, split_groups::BySecondField],
    record_partitioners: [partitioning::ByValueLength],
    comparators: [grouping::CaseInsensitiveDescending, grouping::FirstByte, split_groups::SameFirstByte],
    reducers: [
        combiners::IdentityReducer,
        grouping::ListByNumber,
        grouping::JoinByText,
        harness::Revenue,
        outputs::RouteGroups,
        shuffle::FirstTwo,
        shuffle::CountGroups,
        stages::Join,
        sums::ListTotals,
    ],
}
