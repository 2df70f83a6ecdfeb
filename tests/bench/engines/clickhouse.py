"""ClickHouse, embedded as chdb."""

from functools import partial
from pathlib import Path

from chdb.session import Session

from engines import Plan, quote_path
from workloads import FILTER_MIN_QUANTITY, GREP_REGEX, SUMMARY_START_DATE, Workload

FORMATS = {"text": "TSVRaw", "csv": "CSVWithNames", "jsonl": "JSONEachRow", "parquet": "Parquet"}


def build_plans(workload: Workload, inputs: list[Path], target: Path) -> list[Plan]:
    session = Session()
    if workload.table_format:
        session.query("SET output_format_parquet_compression_method = 'snappy'")
        session.query("SET format_csv_null_representation = ''")
        scans = list_sales_scans(inputs[0], workload.table_format)
        queries = [build_sales_query(workload, scan) for scan in scans]
    else:
        session.query("SET format_csv_delimiter = ' '")
        session.query("SET input_format_csv_allow_whitespace_or_tab_as_delimiter = 1")
        queries = build_queries(workload, inputs)
    insert = f"INSERT INTO FUNCTION file({quote_path(target)}, {FORMATS[workload.output_format]})"
    # Parsing on one thread uses less CPU in total, which is faster on few cores.
    return [
        partial(session.query, f"{insert} {query} SETTINGS input_format_parallel_parsing = {flag}")
        for query in queries
        for flag in (0, 1)
    ]


def list_sales_scans(path: Path, table_format: str) -> list[str]:
    """With and without dictionary encoding for the columns that have few distinct values."""
    # Text has whole seconds, which parse faster, and Parquet has microseconds.
    timestamp = "DateTime64(6, 'UTC')" if table_format == "parquet" else "DateTime('UTC')"
    return [
        f"""file({quote_path(path)}, {FORMATS[table_format]}, $$order_id Int64, customer String,
        order_date Date32, shipped_at {timestamp}, city {label}, category {label}, quantity Int32,
        price Decimal(12, 2), weight Nullable(Float64), comment String$$)"""
        for label in ("String", "LowCardinality(String)")
    ]


def build_sales_query(workload: Workload, sales: str) -> str:
    match workload.tool:
        case "totals":
            return f"SELECT city, sum(quantity) FROM {sales} GROUP BY city ORDER BY city"
        case "sales-summary":
            return f"""SELECT city, category, count(), sum(quantity), sum(price),
                coalesce(sum(weight), 0), min(order_id), max(shipped_at) FROM {sales}
                WHERE order_date >= '{SUMMARY_START_DATE}'
                GROUP BY city, category ORDER BY city, category"""
        case "sales-filter":
            return f"SELECT * FROM {sales} WHERE quantity >= {FILTER_MIN_QUANTITY}"
    raise ValueError(f"no query for {workload.tool}")


def build_queries(workload: Workload, inputs: list[Path]) -> list[str]:
    path = quote_path(inputs[0])
    lines = f"file({path}, LineAsString)"
    counts = f"SELECT arrayJoin(splitByWhitespace(line)) word, count() FROM {lines} GROUP BY word"
    match workload.tool:
        case "wordcount":
            return [f"{counts} ORDER BY word"]
        case "wordcount-by-length":
            return [f"{counts} ORDER BY lengthUTF8(word) < 5, word"]
        case "sort":
            return [f"SELECT line FROM {lines} ORDER BY line"]
        case "stats":
            return [
                f"""SELECT key, count(), sum(n), min(n), max(n)
                FROM file({path}, TSV, 'key String, n Int64') GROUP BY key ORDER BY key"""
            ]
        case "secondarysort":
            lists = f"""SELECT a, groupArray(b) list FROM file({path}, CSV, 'a Int32, b Int32')
                GROUP BY a ORDER BY a"""
            return [f"SELECT a, substring(toString(arraySort(list)), 2, -1) FROM ({lists})"]
        case "join":
            left = f"file({path}, TSV, 'key String, a String')"
            right = f"file({quote_path(inputs[1])}, TSV, 'key String, b String')"
            lists = f"SELECT key, arraySort(groupArray(b)) list FROM {right} GROUP BY key"
            return [
                f"""SELECT key, a, arrayJoin(list) FROM (
                SELECT key, a, list FROM ({lists}) r JOIN {left} l USING key ORDER BY key, a)""",
                f"""SELECT * FROM (SELECT key, a, b FROM {right} r JOIN {left} l USING key
                ORDER BY key, a, b SETTINGS join_algorithm = 'full_sorting_merge')""",
            ]
        case "grep":
            return [
                f"""SELECT count() n, arrayJoin(extractAll(line, '{GREP_REGEX}')) found FROM {lines}
                WHERE match(line, '{GREP_REGEX}') GROUP BY found ORDER BY n DESC, found"""
            ]
    raise ValueError(f"no query for {workload.tool}")
