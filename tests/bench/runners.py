"""Executes one job with one runner in a child process, and measures it."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import output
import tables
from workloads import WORKLOADS

BUILDS = ("mrhost", "baseline")
ENGINES = ("clickhouse", "duckdb", "polars")
PEERS = (*ENGINES, "sort", "hadoop")
CORE_COUNT = len(os.sched_getaffinity(0))
PHASES = ("map", "reduce")


class BenchmarkError(Exception):
    """The benchmark cannot produce a result."""


@dataclass(frozen=True)
class Setup:
    build_dir: Path
    baseline_dir: Path | None
    hadoop: str | None
    memory: str | None
    thread_count: int | None

    def format_mrhost_options(self) -> list[str]:
        settings = {"memory": self.memory, "threads": self.thread_count}
        return [f"-Dmrhost.{key}={value}" for key, value in settings.items() if value is not None]


@dataclass(frozen=True)
class Job:
    workload: str
    inputs: list[Path]
    output_directory: Path


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    digest: str
    plan: int
    plan_count: int


def warm_page_cache(job: Job) -> None:
    for path in job.inputs:
        shutil.copyfile(path, os.devnull)
    os.sync()


def get_child_cpu_seconds() -> float:
    """The user and system time of all terminated child processes. GNU time rounds it to 10 ms."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_run(runner: str, plan: int, job: Job, setup: Setup) -> Measurement:
    command = build_command(runner, plan, job, setup)
    if runner == "sort":
        job.output_directory.mkdir()
    warm_page_cache(job)

    # A child of this process would inherit its peak memory; a child of the small `time` does not.
    timed_command = ["time", "--format=\n%M", *command]
    environment = os.environ | {"LC_ALL": "C", "PYTHONPATH": str(Path(__file__).parent)}
    start_cpu_seconds, start = get_child_cpu_seconds(), time.perf_counter()
    process = subprocess.run(timed_command, env=environment, capture_output=True, errors="replace")
    if process.returncode:
        raise BenchmarkError(f"`{shlex.join(command)}` failed:\n{process.stderr}")
    if runner in ("sort", "hadoop"):  # The others sync their own output.
        output.sync_directory(job.output_directory)
    seconds, plan_count = time.perf_counter() - start, 1
    cpu_seconds = get_child_cpu_seconds() - start_cpu_seconds
    if runner in ENGINES:
        reported_seconds, reported_plan_count = process.stdout.split()
        seconds, plan_count = float(reported_seconds), int(reported_plan_count)

    peak_bytes = int(process.stderr.split()[-1]) * 1024
    digest = compute_digest(job)
    shutil.rmtree(job.output_directory)
    return Measurement(seconds, cpu_seconds, peak_bytes, digest, plan, plan_count)


def compute_digest(job: Job) -> str:
    workload = WORKLOADS[job.workload]
    if workload.tool in ("sales-summary", "sales-filter"):
        return tables.compute_digest(job.output_directory, workload)
    return output.compute_digest(job.output_directory)


def build_command(runner: str, plan: int, job: Job, setup: Setup) -> list[str]:
    workload = WORKLOADS[job.workload]
    inputs = [str(path) for path in job.inputs]
    arguments = [*inputs, str(job.output_directory), *workload.trailing_arguments]
    match runner:
        case "mrhost":
            host, library = setup.build_dir / "mrhost", setup.build_dir / workload.library
            tool, options = workload.style or workload.tool, setup.format_mrhost_options()
            return [str(host), "run", str(library), tool, *options, *arguments]
        case "baseline":
            assert setup.baseline_dir
            return build_command("mrhost", plan, job, replace(setup, build_dir=setup.baseline_dir))
        case "sort":
            options = [f"--parallel={CORE_COUNT}", *(["-S", setup.memory] if setup.memory else [])]
            return ["sort", *options, "-o", str(job.output_directory / "part-0"), *inputs]
        case "hadoop":
            assert setup.hadoop
            options = [f"-Dmapreduce.local.{kind}.tasks.maximum={CORE_COUNT}" for kind in PHASES]
            # Only this tool's concatenated output is independent of the reducer count.
            if workload.tool == "sort":
                options.append(f"-Dmapreduce.job.reduces={CORE_COUNT}")
            return [*shlex.split(setup.hadoop), workload.tool, *options, *arguments]
        case engine:
            worker = [sys.executable, "-m", "engines", engine, str(plan)]
            return [*worker, job.workload, *inputs, str(job.output_directory)]
