"""Polars, with its streaming engine, which mostly takes half the time of the other one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import polars as pl

from engines import Plan
from workloads import FILTER_MIN_QUANTITY, GREP_REGEX, SUMMARY_START_DATE, Workload

Engine = Literal["streaming", "in-memory"]

SALES_SCHEMA: dict[str, pl.DataType] = {
    "order_id": pl.Int64(),
    "customer": pl.String(),
    "order_date": pl.Date(),
    "shipped_at": pl.Datetime("us"),
    "city": pl.String(),
    "category": pl.String(),
    "quantity": pl.Int32(),
    "price": pl.Decimal(12, 2),
    "weight": pl.Float64(),
    "comment": pl.String(),
}


def build_plans(workload: Workload, inputs: list[Path], target: Path) -> list[Plan]:
    pl.LazyFrame({"start the threads": [1]}).sum().collect(engine="streaming")
    if workload.table_format:
        return build_sales_plans(workload, scan_sales(inputs[0], workload.table_format), target)
    if workload.tool != "secondarysort":
        return [partial(write_rows, build_query(workload, inputs), target, "streaming")]
    pairs = scan_table(inputs[0], " ", a=pl.Int32, b=pl.Int32)
    sorted_after_grouping = (
        pairs.group_by("a").agg("b").sort("a").with_columns(pl.col("b").list.sort())
    )
    sorted_before_grouping = pairs.sort("a", "b").group_by("a", maintain_order=True).agg("b")
    as_text = pl.col("b").cast(pl.List(pl.String)).list.join(",")
    return [
        partial(write_rows, sorted_after_grouping.with_columns(as_text), target, "streaming"),
        partial(write_rows, sorted_before_grouping.with_columns(as_text), target, "in-memory"),
    ]


def build_query(workload: Workload, inputs: list[Path]) -> pl.LazyFrame:
    # This reads lines faster than `scan_lines` does.
    lines = scan_table(inputs[0], "\x01", text=pl.String)
    text = pl.col("text")
    spaced = text.str.replace_all("\t", " ", literal=True)
    words = (spaced if workload.has_tabs_between_words else text).str.split(" ")
    match workload.tool:
        case "wordcount":
            return count_tokens(lines, words).sort(text)
        case "wordcount-by-length":
            return count_tokens(lines, words).sort(text.str.len_chars() < 5, text)
        case "sort":
            return lines.sort(text)
        case "stats":
            n = pl.col("n")
            groups = scan_table(inputs[0], "\t", key=pl.String, n=pl.Int64).group_by("key")
            return groups.agg(pl.len(), sum=n.sum(), min=n.min(), max=n.max()).sort("key")
        case "join":
            left = scan_table(inputs[0], "\t", key=pl.String, a=pl.String)
            right = scan_table(inputs[1], "\t", key=pl.String, b=pl.String)
            # Whole lines sort faster than three columns.
            line = pl.concat_str("key", "a", "b", separator="\t")
            return right.join(left, on="key").select(text=line).sort(text)
        case "grep":
            match_counts = count_tokens(lines, text.str.extract_all(GREP_REGEX))
            return match_counts.select("len", text).sort("len", text, descending=[True, False])
    raise ValueError(f"no query for {workload.tool}")


def build_sales_plans(workload: Workload, sales: pl.LazyFrame, target: Path) -> list[Plan]:
    quantity = pl.col("quantity")
    match workload.tool:
        case "totals":
            rows = sales.group_by("city").agg(quantity.sum()).sort("city")
        case "sales-summary":
            recent_sales = sales.filter(pl.col("order_date") >= SUMMARY_START_DATE)
            sums = pl.col("quantity", "price", "weight").sum()
            extremes = pl.col("order_id").min(), pl.col("shipped_at").max()
            groups = recent_sales.group_by("city", "category")
            rows = groups.agg(pl.len(), sums, *extremes).sort("city", "category")
        case "sales-filter":
            rows = sales.filter(quantity >= FILTER_MIN_QUANTITY)
            sinks: dict[str, Callable[..., object]] = {
                "csv": rows.sink_csv,
                "jsonl": rows.sink_ndjson,
                "parquet": partial(rows.sink_parquet, compression="snappy"),
            }
            sink = partial(sinks[workload.output_format], target, engine="streaming")
            return [partial(sink, maintain_order=flag) for flag in (True, False)]
        case _:
            raise ValueError(f"no query for {workload.tool}")
    return [partial(write_rows, rows, target, engine) for engine in get_args(Engine)]


def scan_sales(path: Path, table_format: str) -> pl.LazyFrame:
    match table_format:
        case "csv":
            return pl.scan_csv(path, schema=SALES_SCHEMA)
        case "jsonl":
            # This reader rejects a JSON number as a decimal.
            rows = pl.scan_ndjson(path, schema={**SALES_SCHEMA, "price": pl.Float64()})
            return rows.cast({"price": SALES_SCHEMA["price"]})
    return pl.scan_parquet(path)


def count_tokens(lines: pl.LazyFrame, tokens: pl.Expr) -> pl.LazyFrame:
    counted = lines.select(text=tokens).explode("text").group_by("text").len()
    return counted.filter(pl.col("text") != "")


def scan_table(path: Path, separator: str, **schema: type[pl.DataType]) -> pl.LazyFrame:
    return pl.scan_csv(path, schema=schema, separator=separator, has_header=False, quote_char=None)


def write_rows(rows: pl.LazyFrame, target: Path, engine: Engine) -> None:
    rows.sink_csv(target, separator="\t", include_header=False, quote_style="never", engine=engine)
