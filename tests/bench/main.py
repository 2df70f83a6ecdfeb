"""Times mrhost and its peers on the same jobs, compares their output and prints Markdown."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import overheads
import report
from chart import render_chart
from datasets import Datasets
from runners import BUILDS, ENGINES, PEERS, BenchmarkError, Job, Measurement, Setup, measure_run
from source_code import NoSourceError
from workloads import EDGE_CASES, HEADLINE, TABLES, WORKLOADS

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    options = parse_options()
    if not shutil.which("time"):
        raise BenchmarkError("GNU time, which measures peak memory, is not installed")
    build_dir = options.build_dir or build_workspace()
    baseline_dir = options.baseline.resolve() if options.baseline else None
    setup = Setup(
        build_dir.resolve(), baseline_dir, options.hadoop, options.memory, options.threads
    )
    conditions = report.format_conditions(options.size, options.runs, options.peers, setup)
    datasets = Datasets(options.data.resolve(), options.size, options.source)

    inputs = {}
    for name in options.workloads:
        try:
            inputs[name] = [
                datasets.get_or_generate_file(dataset) for dataset in WORKLOADS[name].datasets
            ]
        except NoSourceError as error:
            print(f"skipping {name}: {error}", file=sys.stderr)
    if not inputs:
        raise BenchmarkError("every workload was skipped")

    with tempfile.TemporaryDirectory(dir=datasets.root) as temp_directory:
        jobs = [Job(name, files, Path(temp_directory, "out")) for name, files in inputs.items()]
        if options.overheads:
            print(overheads.measure_scaling(jobs, setup, options.runs), end="\n\n")
            print(f"- {overheads.measure_small_jobs(datasets.root, setup)}")
            print(f"- {overheads.measure_reports(jobs[0], setup)}\n{conditions}")
            return
        results = [
            run_workload(job, select_runners(job, options.peers, setup), options.runs, setup)
            for job in jobs
        ]

    if options.baseline:
        print(report.format_baseline_table(results), end="\n\n")
    print(f"{report.format_tables(results)}\n\n{conditions}")
    if options.chart:
        options.chart.write_text(render_chart(results, options.size))


def select_runners(job: Job, peers: list[str], setup: Setup) -> list[str]:
    builds = BUILDS if setup.baseline_dir else ("mrhost",)
    is_sort = WORKLOADS[job.workload].tool == "sort"
    return [*builds, *(peer for peer in peers if peer != "sort" or is_sort)]


def run_workload(job: Job, runners: list[str], round_count: int, setup: Setup) -> report.Result:
    """Interleaves the runners. The first round tries every plan; later rounds use the fastest."""
    labels_by_digest: dict[str, str] = {}

    def run_plan(runner: str, plan: int) -> Measurement:
        measurement = measure_run(runner, plan, job, setup)
        label = f"{runner} (plan {plan + 1})" if measurement.plan_count > 1 else runner
        print(f"{job.workload}: {label} {measurement.seconds:.2f} s", file=sys.stderr)
        labels_by_digest.setdefault(measurement.digest, label)
        if len(labels_by_digest) > 1:
            labels = " and ".join(labels_by_digest.values())
            raise BenchmarkError(f"{job.workload}: the outputs of {labels} differ")
        return measurement

    measurements: dict[str, list[Measurement]] = {}
    for runner in runners:
        trials = [run_plan(runner, 0)]
        trials += [run_plan(runner, plan) for plan in range(1, trials[0].plan_count)]
        measurements[runner] = [min(trials, key=lambda trial: trial.seconds)]
    order = [runner for runner in runners if runner != "hadoop"]
    for _ in range(1, round_count):
        if setup.baseline_dir:
            # The builds alternate in running first, since a run reuses the memory of the last one.
            order[0], order[1] = order[1], order[0]
        for runner in order:
            measurements[runner].append(run_plan(runner, measurements[runner][0].plan))
    return report.Result(job.workload, measurements)


def build_workspace() -> Path:
    subprocess.run(["cargo", "build", "--release", "--workspace"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="workload", help=f"default: {', '.join(HEADLINE)}")
    add("--tables", action="store_true", help=f"run instead: {', '.join(TABLES)}")
    add("--cliffs", action="store_true", help=f"mrhost alone on: {', '.join(EDGE_CASES)}")
    add("--overheads", action="store_true", help="mrhost alone: threads, small jobs, reports")
    add("--size", type=parse_size, default="500m", help="of each input, such as 5g; default: 500m")
    add("--runs", type=int, default=3, help="runs for each median; default: 3")
    add("--peers", help=f"some of {','.join(PEERS)}, or '' for none; default: all available")
    add("--hadoop", metavar="CMD", help="runs `<tool> [options] args` on Hadoop's local runner")
    add("--build-dir", type=Path, metavar="DIR", help="prebuilt mrhost and libraries")
    add("--baseline", type=Path, metavar="BUILD_DIR", help="a build to compare with, interleaved")
    add("--data", type=Path, metavar="DIR", default=ROOT / "target/bench", help="input cache")
    add("--source", type=Path, metavar="DIR", help="C files; default: Debian's Linux source")
    add("--memory", help="mrhost.memory and GNU sort's buffer, such as 64m")
    add("--threads", type=int, help="mrhost.threads")
    add("--chart", type=Path, metavar="FILE.svg", help="write a bar chart to this file")
    options = parser.parse_intermixed_args()

    suite = TABLES if options.tables else EDGE_CASES if options.cliffs else HEADLINE
    options.workloads = options.workloads or list(suite)
    if options.overheads or set(options.workloads) & set(EDGE_CASES):
        options.peers = []
    elif options.peers is None:
        available_peers = [peer for peer in PEERS if peer != "hadoop" or options.hadoop]
        options.peers = [] if options.baseline else available_peers
    else:
        options.peers = [peer for peer in options.peers.split(",") if peer]
    for selected, known in [(options.workloads, list(WORKLOADS)), (options.peers, list(PEERS))]:
        if unknown := set(selected) - set(known):
            parser.error(f"{min(unknown)!r} is not one of {', '.join(known)}")
    if options.tables and options.cliffs:
        parser.error("--tables cannot be combined with --cliffs")
    if "hadoop" in options.peers and set(options.workloads) & set(TABLES):
        parser.error("the peer hadoop has no jobs for the table workloads")
    if options.runs < 1:
        parser.error(f"invalid value {options.runs} for --runs: expected at least 1")
    if options.baseline and options.overheads:
        parser.error("--baseline cannot be combined with --overheads")
    if options.baseline and not (options.baseline / "mrhost").is_file():
        parser.error(f"--baseline directory {options.baseline} contains no mrhost executable")
    if "hadoop" in options.peers and not options.hadoop:
        parser.error("the peer hadoop needs --hadoop CMD")
    if options.chart and not set(options.peers) & set(ENGINES):
        parser.error(f"--chart needs one of the peers {', '.join(ENGINES)}")
    return options


def parse_size(text: str) -> int:
    match = re.fullmatch(r"([1-9][0-9]*)([mg])", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 500m or 5g")
    return int(match[1]) * {"m": 10**6, "g": 10**9}[match[2]]


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
