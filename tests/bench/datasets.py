"""The input files, generated once for each size."""

import gzip
import itertools
import shutil
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import sales
import synthetic
import tables
from source_code import read_source_code


@dataclass(frozen=True)
class Datasets:
    root: Path
    size: int
    source: Path | None

    def get_or_generate_file(self, name: str) -> Path:
        path = self.root / f"{self.size / 1e6:g}m" / (name if "." in name else f"{name}.txt")
        if name == "source" and self.source:
            path = path.with_stem(f"source-{zlib.crc32(bytes(self.source.resolve())):08x}")
        if not path.exists():
            print(f"generating {path}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial_path = path.with_name(f"{path.name}.partial")
            self.generate_file(name, partial_path)
            partial_path.rename(path)
        return path

    def generate_file(self, name: str, path: Path) -> None:
        match name:
            case "sales.parquet":
                tables.convert_to_parquet(self.get_or_generate_file("sales.csv"), path)
            case "sales.csv.gz":
                compress_file(self.get_or_generate_file("sales.csv"), path)
            case _:
                size_divisor = {"join-left": 10, "small-zipf": 100}.get(name, 1)
                write_blocks(path, self.generate_blocks(name), self.size // size_divisor)

    def generate_blocks(self, name: str) -> Iterator[bytes]:
        random = np.random.default_rng(list(name.encode()))
        # Per 500 MB: 8 million keys for stats, and a million, all on the left, for the join.
        stats_key_count, join_key_count = self.size * 8 // 500, self.size // 500
        return {
            "zipf": synthetic.generate_prose(random, synthetic.generate_vocabulary),
            "source": read_source_code(self.source),
            "lines": synthetic.generate_fixed_length_lines(random),
            "urls": synthetic.generate_urls(random),
            "few-keys": synthetic.generate_measurements(random, 10_000),
            "many-keys": synthetic.generate_measurements(random, stats_key_count),
            "pairs": synthetic.generate_number_pairs(random),
            "join-left": synthetic.generate_profiles(random, join_key_count),
            "join-right": synthetic.generate_events(random, join_key_count),
            "sorted": synthetic.generate_numbered_lines(random, 1),
            "reversed": synthetic.generate_numbered_lines(random, -1),
            "all-equal": itertools.repeat((b"x" * 99 + b"\n") * 10_000),
            "long-lines": synthetic.generate_long_lines(random),
            "huge-values": synthetic.generate_huge_values(random),
            "chinese": synthetic.generate_prose(random, synthetic.generate_chinese_vocabulary),
            "small-zipf": synthetic.generate_prose(random, synthetic.generate_vocabulary),
            "one-key": synthetic.generate_single_key_pairs(random),
            "sales.csv": sales.generate_csv(),
            "sales.jsonl": sales.generate_json_lines(),
        }[name]


def write_blocks(path: Path, blocks: Iterator[bytes], size: int) -> None:
    """Writes the whole lines that fit in `size` bytes."""
    with path.open("wb") as file:
        for block in blocks:
            remaining_bytes = size - file.tell()
            if len(block) >= remaining_bytes:
                file.write(block[: block.rfind(b"\n", 0, remaining_bytes) + 1])
                break
            file.write(block)


def compress_file(source: Path, target: Path) -> None:
    """Compresses at the default level of the `gzip` program."""
    with source.open("rb") as reader, gzip.open(target, "wb", compresslevel=6) as writer:
        shutil.copyfileobj(reader, writer)
