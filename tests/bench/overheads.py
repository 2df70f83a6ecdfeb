"""Measures mrhost's overheads: start-up, reporting and serial execution."""

import json
import shutil
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from report import format_table
from runners import Job, Setup, build_command, warm_page_cache

SMALL_JOB_RUN_COUNT = 101
REPORT_RUN_COUNT = 21


def time_job(job: Job, setup: Setup, flags: list[str]) -> float:
    host, run, *arguments = build_command("mrhost", 0, job, setup)
    start = time.perf_counter()
    subprocess.run([host, run, *flags, *arguments], stderr=subprocess.DEVNULL, check=True)
    elapsed = time.perf_counter() - start
    shutil.rmtree(job.output_directory)
    return elapsed


def time_one_line_job(directory: Path, setup: Setup) -> float:
    with tempfile.TemporaryDirectory(dir=directory) as temp_directory:
        job = Job("wordcount-zipf", [Path(temp_directory, "in")], Path(temp_directory, "out"))
        job.inputs[0].write_text("one short line\n")
        return median(time_job(job, setup, []) for _ in range(SMALL_JOB_RUN_COUNT))


def measure_small_jobs(disk_directory: Path, setup: Setup) -> str:
    tmpfs, synced = (
        time_one_line_job(directory, setup) * 1000
        for directory in (Path("/dev/shm"), disk_directory)
    )
    return (
        f"One line: {tmpfs:.1f} ms on tmpfs and {synced:.1f} ms on disk. "
        f"Median of {SMALL_JOB_RUN_COUNT}."
    )


def measure_reports(job: Job, setup: Setup) -> str:
    warm_page_cache(job)
    report_flags = [f"--report={job.output_directory}.{kind}" for kind in ("json", "html")]
    rounds = [
        [time_job(job, setup, flags) for flags in (report_flags, ["-q"])]
        for _ in range(REPORT_RUN_COUNT)
    ]
    with_reports, quiet = (median(times) for times in zip(*rounds, strict=True))
    return (
        f"{job.workload}: {with_reports:.3f} s with the summary and both reports, "
        f"{quiet:.3f} s with `-q`. "
        f"Median of {REPORT_RUN_COUNT}."
    )


def measure_serial_share(job: Job, setup: Setup) -> float:
    """The fraction of a single-threaded run that is spent outside tasks or in writing output."""
    report = job.output_directory.with_suffix(".json")
    time_job(job, replace(setup, thread_count=1), [f"--report={report}"])
    jobs = json.loads(report.read_text())["jobs"]
    spans = [span for job_report in jobs for thread in job_report["threads"] for span in thread]
    task_seconds: float = sum(span["end"] - span["start"] for span in spans)
    writing_seconds: float = sum(job_report["writing_seconds"] for job_report in jobs)
    total_seconds: float = sum(job_report["seconds"] for job_report in jobs)
    return 1 - (task_seconds - writing_seconds) / total_seconds


def measure_scaling(jobs: list[Job], setup: Setup, run_count: int) -> str:
    rows = [["Workload", "One thread", "Two threads", "Speed-up", "Serial share"]]
    for job in jobs:
        warm_page_cache(job)
        setups = [replace(setup, thread_count=thread_count) for thread_count in (1, 2)]
        rounds = [[time_job(job, variant, ["-q"]) for variant in setups] for _ in range(run_count)]
        one_thread, two_threads = (median(times) for times in zip(*rounds, strict=True))
        share = median(measure_serial_share(job, setup) for _ in range(run_count))
        rows.append(
            [
                job.workload,
                f"{one_thread:.2f}",
                f"{two_threads:.2f}",
                f"{one_thread / two_threads:.2f}x",
                f"{share:.1%}",
            ]
        )
    return format_table(rows)
