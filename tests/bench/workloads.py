"""The benchmark's workloads."""

from dataclasses import dataclass
from datetime import date

GREP_PREFIX = "wh"
GREP_REGEX = GREP_PREFIX + "[a-z]+"

SALES_COLUMNS = {
    "order_id": "BIGINT",
    "customer": "VARCHAR",
    "order_date": "DATE",
    "shipped_at": "TIMESTAMP",
    "city": "VARCHAR",
    "category": "VARCHAR",
    "quantity": "INTEGER",
    "price": "DECIMAL(12, 2)",
    "weight": "DOUBLE",
    "comment": "VARCHAR",
}
SUMMARY_COLUMNS = {
    "city": "VARCHAR",
    "category": "VARCHAR",
    "order_count": "BIGINT",
    "quantity": "BIGINT",
    "price": "DECIMAL(38, 2)",
    "weight": "DOUBLE",
    "first_order_id": "BIGINT",
    "last_shipped_at": "TIMESTAMP",
}
# The jobs in styles/src/sales.rs have the same two values.
SUMMARY_START_DATE = date(2023, 4, 1)
FILTER_MIN_QUANTITY = 9


@dataclass(frozen=True)
class Workload:
    tool: str
    datasets: tuple[str, ...]
    trailing_arguments: tuple[str, ...] = ()
    style: str | None = None
    """A tool in `styles` that mrhost runs instead, with the same result."""

    @property
    def library(self) -> str:
        if self.style:
            return "libstyles.so"
        return "libwordcount.so" if self.tool.startswith("wordcount") else "libexamples.so"

    @property
    def table_format(self) -> str | None:
        """`csv`, `jsonl` or `parquet` if the input is the sales table."""
        name, *extensions = self.datasets[0].split(".")
        return extensions[0] if name == "sales" else None

    @property
    def output_format(self) -> str:
        """The input's format if the job writes rows, and otherwise `text`."""
        return self.table_format if self.table_format and self.tool == "sales-filter" else "text"

    @property
    def has_tabs_between_words(self) -> bool:
        """If false, the engines' queries split words on spaces only."""
        return "source" in self.datasets


HEADLINE = {
    "wordcount-zipf": Workload("wordcount", ("zipf",)),
    "wordcount-source": Workload("wordcount", ("source",)),
    "wordcount-by-length": Workload("wordcount-by-length", ("zipf",)),
    "sort-lines": Workload("sort", ("lines",)),
    "sort-urls": Workload("sort", ("urls",)),
    "stats-few-keys": Workload("stats", ("few-keys",)),
    "stats-many-keys": Workload("stats", ("many-keys",)),
    "secondarysort": Workload("secondarysort", ("pairs",)),
    "join": Workload("join", ("join-left", "join-right")),
    "grep": Workload("grep", ("zipf",), (GREP_REGEX,)),
}

EDGE_CASES = {
    "sorted": Workload("sort", ("sorted",)),
    "reversed": Workload("sort", ("reversed",)),
    "all-equal": Workload("sort", ("all-equal",)),
    "1-kb-keys": Workload("sort", ("long-lines",)),
    "1-mb-values": Workload("pairs", ("huge-values",)),
    "chinese": Workload("wordcount", ("chinese",)),
    "1000-reducers": Workload("sort", ("lines",), ("-Dmapreduce.job.reduces=1000",)),
    "map-only": Workload("pairs", ("sorted",), ("-Dmapreduce.job.reduces=0",)),
    "stateful-reducer": Workload("sort", ("lines",), style="stateful"),
    "comparator": Workload("sort", ("lines",), style="comparator"),
    "split-mapper": Workload("wordcount", ("zipf",), style="split"),
    "slow-mapper": Workload("wordcount", ("small-zipf",), style="slow"),
    "one-key": Workload("secondarysort", ("one-key",)),
}

TABLES = {
    f"{job}-{name}": workload
    for name in ("csv", "jsonl", "parquet")
    for job, workload in {
        "totals": Workload("totals", (f"sales.{name}",), ("city", "quantity")),
        "summary": Workload("sales-summary", (f"sales.{name}",), style="sales-summary"),
        "filter": Workload("sales-filter", (f"sales.{name}",), (name,), style="sales-filter"),
    }.items()
} | {"totals-csv-gzip": Workload("totals", ("sales.csv.gz",), ("city", "quantity"))}

WORKLOADS = HEADLINE | EDGE_CASES | TABLES
