"""Real C source code as input: a directory's, or the Linux kernel's as Debian ships it."""

import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

PACKAGE = "linux-source-6.1"
TARBALL = f"usr/src/{PACKAGE}.tar.xz"
SUFFIXES = (".c", ".h")
# The peers disagree on whether these end a line, separate words or are ignored.
AMBIGUOUS_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufeff\U00010000-\U0010ffff]")


class NoSourceError(Exception):
    """There is no source code to read."""


def read_source_code(directory: Path | None) -> Iterator[bytes]:
    """Each file as clean UTF-8 lines, repeated indefinitely."""
    while True:
        is_empty = True
        for content in read_directory_files(directory) if directory else read_linux_files():
            is_empty = False
            clean = AMBIGUOUS_CHARACTERS.sub("", content.decode(errors="ignore"))
            yield clean.removesuffix("\n").encode() + b"\n"
        if is_empty:
            raise NoSourceError(f"{directory or PACKAGE} has no C files")


def read_directory_files(directory: Path) -> Iterator[bytes]:
    for path in sorted(directory.rglob("*")):
        if path.suffix in SUFFIXES and path.is_file():
            yield path.read_bytes()


def read_linux_files() -> Iterator[bytes]:
    installed = Path("/", TARBALL)
    with tempfile.TemporaryDirectory() as temp_directory:
        tarball = installed if installed.exists() else download_linux_source(Path(temp_directory))
        with tarfile.open(tarball) as archive:
            for member in archive:
                is_c_file = member.isfile() and member.name.endswith(SUFFIXES)
                if is_c_file and (file := archive.extractfile(member)):
                    yield file.read()


def download_linux_source(temp_directory: Path) -> Path:
    script = f"apt-get download {PACKAGE} && dpkg-deb --extract {PACKAGE}_*.deb ."
    if subprocess.run(["sh", "-c", script], cwd=temp_directory, capture_output=True).returncode:
        raise NoSourceError(f"`apt-get download {PACKAGE}` failed; pass a directory as --source")
    return temp_directory / TARBALL
