# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Targets for the parsers that make no capture. Each may raise only SeekscopeError."""

import contextlib
import functools
import io
import subprocess
import tarfile
import tempfile
from pathlib import Path

from seekscope import SeekscopeError
from seekscope.base.units import parse_duration, parse_size
from seekscope.bench.workload import parse_assignments
from seekscope.compare.comparison import TESTS, compare_samples
from seekscope.compare.inputs import ReadOptions, read_samples
from seekscope.compare.output import show_comparisons, show_sample
from seekscope.lab.kernel_build import read_options
from seekscope.report.fail_on import Conditions
from seekscope.sources.kernel.binary import open_binary
from seekscope.sources.kernel.patch import read_patch
from seekscope.sources.zfs.space import read_metaslabs
from seekscope.sources.zfs.zdb import read_objects
from tests.support.needs import FIXTURES, REPOSITORY

INPUTS = FIXTURES / "inputs"


def on_a_file(read):
    """Turn a function of a path into a target, which says whether its input was read or refused."""

    @functools.wraps(read)
    def target(data, *arguments):
        quiet = io.TextIOWrapper(io.BytesIO(), errors="backslashreplace")
        with (
            tempfile.NamedTemporaryFile() as file,
            contextlib.suppress(SeekscopeError),
            contextlib.redirect_stdout(quiet),
            contextlib.redirect_stderr(quiet),
        ):
            file.write(data)
            file.flush()
            read(Path(file.name), *arguments)
            return "read"
        return "refused"

    return target


def with_an_option(target):
    """Give `target` the first line of the input as the value of a flag, and the rest as a file."""

    def split(data):
        option, _, rest = data.partition(b"\n")
        return target(rest, option.decode(errors="surrogateescape") or None)

    return split


@on_a_file
def runs(path, column):
    samples = read_samples([path], ReadOptions(column))
    show_sample(samples[0], as_json=False)
    comparisons = [compare_samples(samples[0], samples[-1], test, 95) for test in TESTS]
    show_comparisons(comparisons, [[]] * len(TESTS), as_json=False)


def sets_of_runs():
    names = ["units.txt", "time-dialect.txt", "zsh-pipeline.txt", "go-bench.old.txt"]
    for path in (*(INPUTS / name for name in names), INPUTS / "failed-runs.json"):
        yield b"\n" + path.read_bytes()
    yield b"seconds\n" + (INPUTS / "csv.csv").read_bytes()
    yield b"\nreal\t1m17,510s\nuser\t1m0,620s\nsys\t0m4,360s\n1.00user 2.00system 1:11:42elapsed"
    yield b"\n" + (FIXTURES / "format-1/bench.json").read_bytes()


@on_a_file
def options(path):
    text = path.read_bytes().decode(errors="surrogateescape")
    with contextlib.suppress(SeekscopeError):
        Conditions.parse([text])
    with contextlib.suppress(SeekscopeError):
        parse_assignments([text])
    with contextlib.suppress(SeekscopeError):
        read_options(text, "config")
    with contextlib.suppress(SeekscopeError):
        parse_size(text)
    parse_duration(text)


@on_a_file
def zdb(path):
    lines = path.read_bytes().splitlines(keepends=True)
    list(read_objects(lines))
    read_metaslabs(lines, lines)


def zdb_output():
    with tarfile.open(FIXTURES / "zfs/linux-single.tar.xz") as archive:
        objects, slabs, log = (
            archive.extractfile(f"aged.{part}").readlines()
            for part in ("objects", "metaslabs", "log")
        )
    entries = next(at for at, line in enumerate(log) if line.startswith(b"Log Spacemap object"))
    yield b"".join(slabs[:40] + log[entries:][:12])
    yield b"".join(objects[:110])


@on_a_file
def elf(path):
    with open_binary(path) as binary:
        facts = binary.system, binary.build_id, binary.has_code_symbols, binary.has_debug_info
        return facts, binary.fingerprints, [binary.was_inlined(name) for name in binary.symbols]


def elf_files():
    """A module with its symbols, and a stripped kernel that has only BTF."""
    source = b"int g(int); int f(int n) { return g(n) + 1; } int g(int n) { return n * f(n); }"
    linked = ["-nostdlib", "-static", "-Wl,-e,f,--build-id,-n,-s"]
    with tempfile.TemporaryDirectory() as directory:
        for flags in (["-c", "-g"], ["-gbtf", *linked]):
            output = Path(directory, "out")
            subprocess.run(["gcc", "-xc", "-", "-o", output, *flags], input=source, check=True)
            yield output.read_bytes()


OTHER_TARGETS = {
    "runs": (with_an_option(runs), sets_of_runs),
    "options": (options, lambda: [b"1.5m", b"4KiB", b"slowdown>3,any", b"a=1", b"CONFIG_A=y\n"]),
    "patch": (
        on_a_file(read_patch),
        lambda: map(Path.read_bytes, sorted(REPOSITORY.glob("contrib/patches/*"))),
    ),
    "zdb": (zdb, zdb_output),
    "elf": (elf, elf_files),
}
