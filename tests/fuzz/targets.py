# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What scripts/fuzz feeds, and what the tests replay. A target may raise only SeekscopeError."""

import functools
import io
import lzma
import subprocess
import tempfile
import zipfile
from pathlib import Path

import polars as pl

from seekscope import open_input
from seekscope.analyses.assessment import Assessment
from seekscope.capture.reader import Capture
from seekscope.capture.writer import save_capture
from seekscope.export.blktrace import write_blktrace
from seekscope.report.report import show_report
from seekscope.sources.ufs.scan import scan_image
from tests.fuzz.other_targets import INPUTS, OTHER_TARGETS, on_a_file, with_an_option
from tests.sources.traces.test_text import SAMPLES
from tests.support.needs import FIXTURES, REPOSITORY

CRASHES = FIXTURES / "crashes"
EXTREMES = [
    None,
    0,
    1,
    -1,
    255,
    4097,
    (1 << 31) - 1,
    (1 << 32) - 1,
    1 << 52,
    (1 << 63) - 1,
    -1 << 63,
]


def show(capture):
    assessment = Assessment(capture)
    show_report(assessment)
    show_report(assessment, details=True)
    show_report(assessment, as_json=True)


@on_a_file
def report(path, opener=open_input):
    with opener(path) as capture:
        show(capture)


@on_a_file
def named_columns(path, columns):
    with open_input(path, columns=columns) as capture:
        show(capture)


@functools.cache
def small_capture():
    with open_input(REPOSITORY / "contrib/captures/scattered.seek") as whole:
        return whole.manifest, {table: whole.table(table).head(60) for table in whole.tables}


def zipped(manifest, tables):
    with tempfile.TemporaryDirectory() as directory:
        save_capture(Capture.from_tables(manifest, tables), Path(directory, "a.seek"))
        return Path(directory, "a.seek").read_bytes()


@functools.cache
def members():
    with zipfile.ZipFile(io.BytesIO(zipped(*small_capture()))) as archive:
        return {name: archive.read(name) for name in sorted(archive.namelist())}


def member(data):
    """The first byte picks a member of a capture. The rest replaces it, with a valid checksum."""
    chosen = list(members())[data[0] % len(members())] if data else None
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, contents in members().items():
            archive.writestr(name, data[1:] if name == chosen else contents)
    return report(file.getvalue())


def cells(data):
    """Each four bytes put an extreme value in a cell of a capture: table, column, row, value."""
    manifest, tables = small_capture()
    tables = dict(tables)
    for table, column, row, value in zip(*[iter(data)] * 4, strict=False):
        name = list(tables)[table % len(tables)]
        series = tables[name][:, column % tables[name].width]
        extreme = EXTREMES[value % len(EXTREMES)] if series.dtype.is_integer() else None
        cell = pl.lit(extreme).cast(series.dtype, strict=False)
        here = pl.int_range(pl.len()) == row % len(series)
        changed = pl.when(here).then(cell).otherwise(series).alias(series.name)
        tables[name] = tables[name].with_columns(changed)
    return report(zipped(manifest, tables))


@functools.cache
def images():
    """Small UFS1 and UFS2 images, each with the places of its bytes that are not zero."""
    with tempfile.TemporaryDirectory() as directory:
        tree = Path(directory, "tree")
        (tree / "a/b").mkdir(parents=True)
        (tree / "a/large").write_bytes(bytes(70_000))
        (tree / "a/b/link").symlink_to("x" * 200)
        made = []
        for version in (1, 2):
            image = Path(directory, f"{version}.img")
            options = f"version={version},bsize=4096,fsize=512"
            subprocess.run(
                ["makefs", "-T", "1", "-s", "1m", "-o", options, image, tree],
                check=True,
                capture_output=True,
            )
            data = image.read_bytes()
            made.append((data, [at for at in range(0, len(data), 8) if any(data[at : at + 8])]))
        return made


def ufs(data):
    """The first byte picks an image. Each four after it change a byte: word (two), byte, value."""
    original, words = images()[len(data) and data[0] % 2]
    image = bytearray(original)
    for high, low, within, value in zip(*[iter(data[1:])] * 4, strict=False):
        image[words[(high << 8 | low) % len(words)] + within % 8] = value
    return report(image, scan_image)


def spools():
    for path in sorted(FIXTURES.rglob("*.spool*")):
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        lines = data.splitlines(keepends=True)
        yield b"".join(lines[:70] + lines[70:][-25:])


def blktraces():
    file = io.BytesIO()
    manifest, tables = small_capture()
    write_blktrace(Capture.from_tables(manifest, {"io": tables["io"].head(6)}), file)
    yield file.getvalue()


def text_traces():
    yield from (text.encode() for text in SAMPLES.values())
    for name in ("fio-iolog.log", "mixed-runs.txt", "wrapped-time.txt"):
        yield (INPUTS / name).read_bytes()
    yield b"2, 1808410, 0, 4096, 61440, 0\n2, 33730, 1, 4096, 491520, 0\n"
    yield b"  dd-7   1d..1.   12us+: block_rq_issue: 7,0 RS 4096 () 8000 + 8 [dd]\n"


def column_specs():
    yield b"time:ms,op:0,offset:sectors,size:kib\n0;0;1000;4\n1250,0;1;8;4\n"
    yield b"end=at:clock,op=rw,offset=lba:4k,size=n:bytes\nat,rw,lba,n\n09:12:40.1,R,8,512\n"


# Each target, with a function that gives its first inputs.
TARGETS = {
    "spool": (report, spools),
    "zip": (report, lambda: [zipped(small_capture()[0], {"io": small_capture()[1]["io"]})]),
    "member": (member, lambda: [bytes([i]) + data for i, data in enumerate(members().values())]),
    "cells": (cells, lambda: [bytes([table, 2, 5, 9] * 3) for table in range(7)]),
    "ufs": (ufs, lambda: [bytes([version, 0, 9, 1, 1] * 4) for version in (0, 1)]),
    "blktrace": (report, blktraces),
    "text": (report, text_traces),
    "table": (with_an_option(named_columns), column_specs),
    **OTHER_TARGETS,
}
