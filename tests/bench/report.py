"""The results as Markdown."""

import platform
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

from runners import BUILDS, CORE_COUNT, ENGINES, Measurement, Setup

TITLES = {
    "mrhost": "mrhost",
    "baseline": "Baseline",
    "clickhouse": "ClickHouse",
    "duckdb": "DuckDB",
    "polars": "Polars",
    "sort": "GNU sort",
    "hadoop": "Hadoop",
}


@dataclass(frozen=True)
class Result:
    """One workload's measurements, by runner and in order of rounds."""

    workload: str
    measurements: dict[str, list[Measurement]]

    @property
    def seconds(self) -> dict[str, float]:
        return self.aggregate(median, lambda run: run.seconds)

    @property
    def cpu_seconds(self) -> dict[str, float]:
        return self.aggregate(median, lambda run: run.cpu_seconds)

    @property
    def peak_bytes(self) -> dict[str, float]:
        return self.aggregate(max, lambda run: run.peak_bytes)

    @property
    def fastest_engine(self) -> str:
        return min(self.seconds.keys() & ENGINES, key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.fastest_engine] / self.seconds["mrhost"]

    def aggregate(
        self, statistic: Callable[[list[float]], float], get_value: Callable[[Measurement], float]
    ) -> dict[str, float]:
        return {
            runner: statistic([get_value(run) for run in runs])
            for runner, runs in self.measurements.items()
        }


def format_tables(results: list[Result]) -> str:
    names = [name for name in TITLES if any(name in result.seconds for result in results)]
    titles = [TITLES[name] for name in names]
    times, peaks = [["Seconds", *titles]], [["Peak memory, MB", *titles]]
    for result in results:
        seconds = {name: f"{value:.2f}" for name, value in result.seconds.items()}
        megabytes = {name: f"{value / 1e6:,.0f}" for name, value in result.peak_bytes.items()}
        times.append([result.workload, *(seconds.get(name, "") for name in names)])
        peaks.append([result.workload, *(megabytes.get(name, "") for name in names)])
    if any(name in ENGINES for name in names):
        times[0].append("Fastest engine / mrhost")
        for row, result in zip(times[1:], results, strict=True):
            row.append(f"{result.ratio:.2f}x")
        mean = geometric_mean(result.ratio for result in results)
        times.append(["Geometric mean", *[""] * len(names), f"**{mean:.2f}x**"])
    return f"{format_table(times)}\n\n{format_table(peaks)}"


def format_baseline_table(results: list[Result]) -> str:
    """Compares the two builds. A ratio above 1 means that mrhost is slower than the baseline."""
    header = ["Workload", "Wall, mrhost", "Wall, baseline", "Wall ratio"]
    rows = [[*header, "CPU, mrhost", "CPU, baseline", "CPU ratio", "Wall ratios of the rounds"]]
    for result in results:
        rounds = zip(*(result.measurements[build] for build in BUILDS), strict=True)
        ratios = [current.seconds / baseline.seconds for current, baseline in rounds]
        wall, cpu = format_comparison(result.seconds), format_comparison(result.cpu_seconds)
        rows.append([result.workload, *wall, *cpu, f"{min(ratios):.2f} to {max(ratios):.2f}"])
    wall_mean = geometric_mean(compute_baseline_ratio(result.seconds) for result in results)
    cpu_mean = geometric_mean(compute_baseline_ratio(result.cpu_seconds) for result in results)
    rows.append(
        ["Geometric mean", "", "", f"**{wall_mean:.3f}**", "", "", f"**{cpu_mean:.3f}**", ""]
    )
    return format_table(rows)


def compute_baseline_ratio(seconds: dict[str, float]) -> float:
    return seconds["mrhost"] / seconds["baseline"]


def format_comparison(seconds: dict[str, float]) -> list[str]:
    values = [*(seconds[build] for build in BUILDS), compute_baseline_ratio(seconds)]
    return [f"{value:.3f}" for value in values]


def format_table(rows: list[list[str]]) -> str:
    header, *body = rows
    alignment = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, alignment, *body])


def format_conditions(size: int, run_count: int, peers: list[str], setup: Setup) -> str:
    settings = (
        " ".join(f"`{option}`" for option in setup.format_mrhost_options()) or "default settings"
    )
    hadoop_note = "; Hadoop: one run" if "hadoop" in peers else ""
    return (
        f"- Input: {size / 1e6:,g} MB. Median of {run_count}{hadoop_note}. "
        f"mrhost with {settings}.\n"
        f"- Hardware: {describe_hardware()}.\n"
        f"- Versions: {', '.join(list_versions(peers, setup))}."
    )


def describe_hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kibibytes = int(Path("/proc/meminfo").read_text().split()[1])
    processor = model[1] if model else platform.machine()
    return (
        f"{processor}, {CORE_COUNT} cores, {kibibytes / 2**20:.0f} GiB, Linux {platform.release()}"
    )


def list_versions(peers: list[str], setup: Setup) -> list[str]:
    packages = {"clickhouse": "chdb-core", "duckdb": "duckdb", "polars": "polars"}
    versions = [f"mrhost {get_program_version(setup.build_dir / 'mrhost')}"]
    if setup.baseline_dir:
        versions.append(f"baseline {get_program_version(setup.baseline_dir / 'mrhost')}")
    versions += [f"{TITLES[name]} {version(packages[name])}" for name in peers if name in packages]
    if "sort" in peers:
        versions.append(f"GNU sort {get_program_version('sort')}")
    return versions


def get_program_version(program: Path | str) -> str:
    return subprocess.check_output([program, "--version"], text=True).splitlines()[0].split()[-1]
