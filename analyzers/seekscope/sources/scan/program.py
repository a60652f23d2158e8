# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running the scanner, here or over ssh, and collecting what it writes."""

import dataclasses
import importlib.resources
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import IO, Any

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_DEPTH
from seekscope.base.names import printable
from seekscope.sources.scan.portable.wire import FRAME, MAGIC, Tag

__all__ = ["Output", "Progress", "ScanOptions", "read_output", "run_scanner"]

Progress = Callable[[int, int | None], None]

_STATUS_ROW_BYTES = 7 * 8
_TABLES = (Tag.ENTRIES, Tag.NAMES, Tag.STATUS, Tag.EXTENTS, Tag.SPACE)
# Isolated from the environment and the working directory, with the program on stdin.
_PYTHON_FLAGS = ("-I", "-S", "-X", "utf8", "-")

_LOADER = """
import importlib.util, sys
if sys.version_info < (3, 8):
    sys.exit("the scanner needs Python 3.8 or later")

class Loader:
    def find_spec(self, name, path=None, target=None):
        if name in SOURCES:
            return importlib.util.spec_from_loader(name, self, is_package="." not in name)
    def create_module(self, spec):
        pass
    def exec_module(self, module):
        exec(compile(SOURCES[module.__name__], module.__name__, "exec"), module.__dict__)

sys.meta_path.insert(0, Loader())
from scanner.main import main
main(**ARGUMENTS)
"""


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScanOptions:
    """Where and how gently to scan."""

    host: str | None = None
    rate: int | None = None  # The most files and directories a second.
    idle: bool = False  # One process, at idle I/O priority.
    space: bool = True  # Also map the whole file system's free space and metadata.


@dataclasses.dataclass
class Output:
    """What the scanner wrote: the payloads of each wire.Tag of rows, joined, and its facts."""

    tables: dict[bytes, bytearray]
    facts: dict[str, Any]


def run_scanner(
    path: os.PathLike[str], options: ScanOptions, progress: Progress | None, *, mapped: bool = True
) -> Output:
    """Walk the tree at `path`. Extents are read only if `mapped`."""
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            [sys.executable, *_PYTHON_FLAGS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            bufsize=0,
        ) as scanner,
    ):
        assert scanner.stdin
        assert scanner.stdout
        try:
            with open(scanner.stdin.fileno(), "wb", closefd=False) as stdin:
                stdin.write(_program(path, options, mapped))
            scanner.stdin.close()
            with open(scanner.stdout.fileno(), "rb", closefd=False) as stdout:
                _skip_greeting(stdout)
                return read_output(stdout, printable(path), progress)
        except (EOFError, BrokenPipeError):
            status = scanner.wait()
            complaints.seek(0)
            raise _stopped(printable(path), status, complaints.read()) from None
        finally:
            scanner.terminate()


def _program(path: os.PathLike[str], options: ScanOptions, mapped: bool) -> bytes:
    sources = {
        f"scanner.{file.name.removesuffix('.py')}".removesuffix(".__init__"): file.read_bytes()
        for file in importlib.resources.files("seekscope.sources.scan.portable").iterdir()
        if file.name.endswith(".py")
    }
    arguments = {
        "path": os.fsencode(path),
        "mapped": mapped,
        "space": mapped and options.space,
        "idle": options.idle,
        "rate": options.rate,
        "max_depth": MAX_DEPTH,
    }
    return f"SOURCES = {sources!r}\nARGUMENTS = {arguments!r}\n{_LOADER}".encode()


def _skip_greeting(stream: IO[bytes]) -> None:
    if not any(line.endswith(MAGIC) for line in stream):
        raise EOFError


def read_output(stream: IO[bytes], shown: str, progress: Progress | None) -> Output:
    """Read the frames of a scan of the path `shown`. Raises EOFError if they are cut short."""
    output = Output({tag: bytearray() for tag in _TABLES}, {})
    total = None
    while True:
        tag, length = FRAME.unpack(_read(stream, FRAME.size))
        payload = _read(stream, length)
        if tag in output.tables:
            output.tables[tag] += payload
        elif tag == Tag.TOTAL:
            total = json.loads(payload)
        elif tag == Tag.FACTS:
            output.facts = json.loads(payload)
        elif tag == Tag.ERROR:
            problem, remedy = json.loads(payload)
            raise SeekscopeError(f"cannot scan {shown}: {printable(problem)}", printable(remedy))
        else:
            return output
        if progress and tag == Tag.STATUS:
            progress(len(output.tables[tag]) // _STATUS_ROW_BYTES, total)


def _read(stream: IO[bytes], length: int) -> bytes:
    data = stream.read(length)
    if len(data) < length:
        raise EOFError
    return data


def _stopped(shown: str, status: int, complaints: bytes) -> SeekscopeError:
    lines = complaints.strip().splitlines()
    reason = printable(lines[-1]) if lines else f"status {status}"
    return SeekscopeError(f"the scan of {shown} stopped early ({reason})", "Run it again.")
