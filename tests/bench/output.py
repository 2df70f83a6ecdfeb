"""A job's output: a directory whose `part-*` files, sorted by name, contain the text."""

import hashlib
import os
from pathlib import Path


def list_part_files(directory: Path) -> list[Path]:
    return sorted(directory.glob("part-*"))


def sync_directory(directory: Path) -> None:
    for path in [*list_part_files(directory), directory]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def compute_digest(directory: Path) -> str:
    hasher = hashlib.sha256()
    for path in list_part_files(directory):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: hasher)
    return hasher.hexdigest()
