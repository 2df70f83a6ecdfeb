"""DuckDB."""

from functools import partial
from pathlib import Path

import duckdb

from engines import Plan, quote_path
from workloads import (
    FILTER_MIN_QUANTITY,
    GREP_PREFIX,
    GREP_REGEX,
    SALES_COLUMNS,
    SUMMARY_START_DATE,
    Workload,
)

COPY_OPTIONS = {
    "text": "delimiter '\t', header false, quote '', escape ''",
    "csv": "format csv",
    "jsonl": "format json",
    "parquet": "format parquet, compression snappy",
}


def build_plans(workload: Workload, inputs: list[Path], target: Path) -> list[Plan]:
    connection = duckdb.connect(config={"temp_directory": str(target.with_name("spill"))})
    connection.execute("SET enable_progress_bar = false")
    copy_options = COPY_OPTIONS[workload.output_format]
    if workload.table_format:
        query = build_sales_query(workload, scan_sales(inputs, workload.table_format))
    else:
        query = build_query(workload, inputs)
    copy = f"COPY ({query}) TO {quote_path(target)} ({copy_options})"
    statements = [copy]
    if workload.tool == "sales-filter":
        statements.append(f"SET preserve_insertion_order = false; {copy}")
    return [partial(connection.execute, statement) for statement in statements]


def build_sales_query(workload: Workload, sales: str) -> str:
    match workload.tool:
        case "totals":
            return f"SELECT city, sum(quantity) FROM {sales} GROUP BY city ORDER BY city"
        case "sales-summary":
            return f"""SELECT city, category, count(*), sum(quantity), sum(price),
                coalesce(sum(weight), 0), min(order_id), max(shipped_at) FROM {sales}
                WHERE order_date >= DATE '{SUMMARY_START_DATE}'
                GROUP BY city, category ORDER BY city, category"""
        case "sales-filter":
            return f"SELECT * FROM {sales} WHERE quantity >= {FILTER_MIN_QUANTITY}"
    raise ValueError(f"no query for {workload.tool}")


def scan_sales(paths: list[Path], table_format: str) -> str:
    files, columns = f"[{', '.join(map(quote_path, paths))}]", f"columns = {SALES_COLUMNS}"
    return {
        "csv": f"""read_csv({files}, {columns}, header = true, delim = ',', quote = '"',
            escape = '"', auto_detect = false)""",
        "jsonl": f"read_json({files}, {columns}, format = 'newline_delimited')",
        "parquet": f"read_parquet({files})",
    }[table_format]


def build_query(workload: Workload, inputs: list[Path]) -> str:
    lines = scan_table(inputs[0], "\x01", line="VARCHAR")
    spaced = "replace(line, '\t', ' ')" if workload.has_tabs_between_words else "line"
    words = f"SELECT unnest(string_split({spaced}, ' ')) word FROM {lines}"
    counts = f"SELECT word, count(*) FROM ({words}) WHERE word <> '' GROUP BY word"
    match workload.tool:
        case "wordcount":
            return f"{counts} ORDER BY word"
        case "wordcount-by-length":
            return f"{counts} ORDER BY length(word) < 5, word"
        case "sort":
            return f"SELECT line FROM {lines} ORDER BY line"
        case "stats":
            rows = scan_table(inputs[0], "\t", k="VARCHAR", n="BIGINT")
            return f"SELECT k, count(*), sum(n), min(n), max(n) FROM {rows} GROUP BY k ORDER BY k"
        case "secondarysort":
            rows = scan_table(inputs[0], " ", a="INTEGER", b="INTEGER")
            return f"""SELECT a, array_to_string(list_sort(list(b)), ',') FROM {rows}
                GROUP BY a ORDER BY a"""
        case "join":
            left = scan_table(inputs[0], "\t", k="VARCHAR", a="VARCHAR")
            right = scan_table(inputs[1], "\t", k="VARCHAR", b="VARCHAR")
            # Whole lines sort faster than three columns.
            return f"""SELECT concat(k, '\t', a, '\t', b) line
                FROM {right} r JOIN {left} l USING (k) ORDER BY line"""
        case "grep":
            matches = f"""SELECT unnest(regexp_extract_all(line, '{GREP_REGEX}')) AS found
                FROM {lines} WHERE contains(line, '{GREP_PREFIX}')"""
            return f"""SELECT count(*) n, found FROM ({matches})
                GROUP BY found ORDER BY n DESC, found"""
    raise ValueError(f"no query for {workload.tool}")


def scan_table(path: Path, delimiter: str, **columns: str) -> str:
    return f"""read_csv({quote_path(path)}, columns = {columns}, delim = '{delimiter}',
        header = false, quote = '', escape = '', auto_detect = false)"""
