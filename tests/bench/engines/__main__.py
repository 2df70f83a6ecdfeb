"""Runs one plan and prints the elapsed seconds and the engine's plan count."""

import importlib
import sys
import time
from pathlib import Path

import output
from workloads import WORKLOADS

engine, plan, workload, *inputs, directory = sys.argv[1:]
target = Path(directory, "part-0")
target.parent.mkdir()
module = importlib.import_module(f"engines.{engine}")
plans = module.build_plans(WORKLOADS[workload], [Path(path) for path in inputs], target)

start = time.perf_counter()
plans[int(plan)]()
output.sync_directory(target.parent)
print(time.perf_counter() - start, len(plans))
