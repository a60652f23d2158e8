# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading a whole spool, a block at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table
from seekscope.capture.writer import temporary_capture
from seekscope.sources.spool.parser import Parser, Tables

_MAGIC = b"seekscope-spool\t"
_FORMAT = 1

_BLOCK_BYTES = 16 << 20

AddRows = Callable[[Table, pl.DataFrame], None]


def is_spool(head: bytes) -> bool:
    """Return whether a file that starts with `head` is a spool."""
    return head.startswith(_MAGIC)


def open_spool(file: BinaryIO, name: str) -> Capture:
    """Return the spool in `file`, which need not be seekable, as a capture."""
    return temporary_capture(lambda writer: read_spool(file, name, writer.add), name)


def read_spool(file: BinaryIO, name: str, add: AddRows) -> Manifest:
    """Pass the rows of the spool in `file` to `add`, in order, and return its manifest."""
    _check_format(file.readline(64), name)
    parser = Parser(name)

    def add_all(tables: Tables) -> None:
        for table, rows in tables.items():
            add(table, rows)

    # One block is stored while the next is parsed. Polars releases the GIL for both.
    with ThreadPoolExecutor(1) as storing:
        stored = storing.submit(add_all, {})
        while block := file.read(_BLOCK_BYTES):
            tables = parser.feed(block)
            stored.result()
            stored = storing.submit(add_all, tables)
        stored.result()
    add_all(parser.finish())
    return parser.manifest()


def _check_format(line: bytes, name: str) -> None:
    number = line.removeprefix(_MAGIC).strip()
    if not is_spool(line) or not number.isdigit() or int(number) == 0:
        raise SeekscopeError(
            f"{name} is not a spool, or its first line is damaged",
            "Copy it again from where it was made.",
        )
    if int(number) > _FORMAT:
        raise SeekscopeError(
            f"{name} has spool format {int(number)}, and this release reads up to {_FORMAT}",
            "Upgrade seekscope.",
        )
