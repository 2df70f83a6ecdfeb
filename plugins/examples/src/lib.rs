//! Example jobs, one to a file. `docs/writing-jobs.md` says which shows what.

mod basics;
mod csv_totals;
mod fasta;
mod glossary;
mod grades;
mod grep;
mod index;
mod join;
mod json_lines;
mod map_join;
mod page_rank;
mod route;
mod secondary_sort;
mod stats;
mod top;
mod totals;

mrhost_plugin_api::export! {
    tools: [
        "csvtotals" "<in>... <out> <key column> <number column>" => csv_totals::run,
        "fasta" "<in>... <out>" => fasta::run,
        "glossary" "<in>... <out>" => glossary::run,
        "grades" "[-Dgrades.pass.mark=60] <in>... <out>" => grades::run,
        "grep" "<in> <out> <regex> [<group>]" => grep::run,
        "identity" "<in>... <out>" => basics::identity,
        "index" "<in>... <out>" => index::run,
        "join" "<left> <right> <out>" => join::run,
        "jsonlines" "<in>... <out>" => json_lines::run,
        "mapjoin" "-files <table>#table <in>... <out>" => map_join::run,
        "pagerank" "<links>... <out>" => page_rank::run,
        "pairs" "<in>... <out>" => basics::pairs,
        "printconf" "[<argument>...]" => basics::print_configuration,
        "route" "<in>... <out>" => route::run,
        "secondarysort" "<in>... <out>" => secondary_sort::run,
        "sort" "<in>... <out>" => basics::sort,
        "stats" "<in>... <out>" => stats::run,
        "top" "[-Dtop.count=3] <in>... <out>" => top::run,
        "totals" "<in>... <out> <key column> <integer column>" => totals::run,
    ],
    input_formats: [fasta::Fasta],
    mappers: [
        basics::LineAsKey,
        csv_totals::Columns,
        fasta::Composition,
        glossary::Spellings,
        grades::Parse,
        grep::Matches,
        grep::ToRank,
        index::Postings,
        join::Left,
        join::Right,
        json_lines::ByUser,
        map_join::Lookup,
        page_rank::Links,
        page_rank::Share,
        page_rank::RankAlone,
        route::ByFirstWord,
        secondary_sort::Parse,
        stats::Parse,
        top::Parse,
        totals::Columns,
    ],
    combiners: [stats::Merge, top::KeepLargest],
    record_partitioners: [grades::PassOrFail],
    comparators: [glossary::IgnoringCase],
    reducers: [
        glossary::Entry,
        grep::FromRank,
        index::Render,
        join::Product,
        page_rank::Start,
        page_rank::Gather,
        secondary_sort::Render,
    ],
    output_formats: [fasta::JsonObject],
}
