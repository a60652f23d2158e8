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
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_DEPTH
from seekscope.base.programs import SSH_FAILED, last_message, ssh_command, ssh_error
from seekscope.portable.scanner.wire import FRAME, MAGIC, Tag

Progress = Callable[[int, int | None], None]

_STATUS_ROW_BYTES = 7 * 8
_TABLES = (Tag.ENTRIES, Tag.NAMES, Tag.STATUS, Tag.EXTENTS, Tag.SPACE)
# Isolated from the environment and the working directory, with the program on stdin.
_PYTHON_FLAGS = ("-I", "-S", "-X", "utf8", "-")

_NO_PYTHON = 127
# FreeBSD's packages install only a name with the version in it.
_FIND_PYTHON = f"""
for python in python3 /usr/local/bin/python3.[0-9][0-9] /usr/local/bin/python3.[89]; do
    ! command -v "$python" >/dev/null || exec "$python" "$@"
done
exit {_NO_PYTHON}"""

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
            _command(options.host),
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
            raise _stopped(printable(path), options.host, status, complaints.read()) from None
        finally:
            scanner.terminate()


def _command(host: str | None) -> list[str]:
    if host is None:
        return [sys.executable, *_PYTHON_FLAGS]
    return ssh_command(host, ["sh", "-c", _FIND_PYTHON, "sh", *_PYTHON_FLAGS])


def _program(path: os.PathLike[str], options: ScanOptions, mapped: bool) -> bytes:
    sources = {
        f"scanner.{file.name.removesuffix('.py')}".removesuffix(".__init__"): file.read_bytes()
        for file in importlib.resources.files("seekscope.portable.scanner").iterdir()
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


def _stopped(shown: str, host: str | None, status: int, complaints: bytes) -> SeekscopeError:
    if host and status == SSH_FAILED:
        return ssh_error(host, complaints)
    if host and status == _NO_PYTHON:
        return SeekscopeError(f"{host} has no python3", "Install Python 3.8 or later there.")
    return SeekscopeError(
        f"the scan of {shown} stopped with status {status}: {last_message(complaints)}"
    )
