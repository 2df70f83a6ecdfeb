"""Converts and compares tables with DuckDB, outside the timed part of a run."""

import hashlib
from pathlib import Path

import duckdb

from engines import quote_path
from engines.duckdb import scan_sales
from output import list_part_files
from workloads import SALES_COLUMNS, SUMMARY_COLUMNS, Workload


def convert_to_parquet(csv_path: Path, target: Path) -> None:
    """Writes the file with DuckDB's default settings."""
    with connect() as connection:
        rows = scan_sales([csv_path], "csv")
        connection.execute(f"COPY (FROM {rows}) TO {quote_path(target)} (FORMAT parquet)")


def compute_digest(directory: Path, workload: Workload) -> str:
    """Hashes the output's values, since each engine has its own quoting and number syntax."""
    paths = list_part_files(directory)
    if workload.tool == "sales-filter":
        # A query without ORDER BY may write its rows in any order.
        values = ", ".join(f"{name}::{sql_type}" for name, sql_type in SALES_COLUMNS.items())
        rows = scan_sales(paths, workload.output_format)
        query = f"SELECT count(*), sum(hash({values})) FROM {rows}"
    else:
        query = f"""FROM read_csv([{", ".join(map(quote_path, paths))}], delim = '\t',
            columns = {SUMMARY_COLUMNS}, header = false, auto_detect = false)"""
    with connect() as connection:
        return hashlib.sha256(repr(connection.execute(query).fetchall()).encode()).hexdigest()


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return connection
