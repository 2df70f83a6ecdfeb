"""The query engines, one module each, with the fastest known plans for each workload.

A module's `build_plans(workload, inputs, target)` starts the engine and returns functions that each
run the whole job, from the files `inputs` to the file `target`. There are several if the
fastest depends on the machine or the input size. A plan may assume well-formed input.
"""

from collections.abc import Callable
from pathlib import Path

Plan = Callable[[], object]


def quote_path(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
