# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Following a recording as it happens, with no spool."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from seekscope.base.escape import printable
from seekscope.capture.manifest import Manifest
from seekscope.sources.agent.connection import Connection
from seekscope.sources.agent.options import RecordOptions
from seekscope.sources.spool.facts import Omission
from seekscope.sources.spool.parser import Parser, Tables

_MAX_BATCH_BYTES = 32 << 20


class Live:
    """A running recording. Read it at least once a minute, or the agent takes it for dead."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._parser = Parser(name, live=True)
        self._first = self._parser.feed(connection.read_header(until_start=True))
        self._heard = dict.fromkeys(self._parser.liveness.signs, time.monotonic())

    @property
    def omissions(self) -> dict[str, Omission]:
        """What is not recorded, and why."""
        return self._parser.facts.omissions

    def silent_probes(self, since: float) -> list[str]:
        """Return the probes from which nothing has come since a `time.monotonic()`."""
        return [probe for probe, heard in self._heard.items() if heard < since]

    @property
    def manifest(self) -> Manifest:
        """The facts so far, with the losses so far."""
        return self._parser.manifest()

    @property
    def running(self) -> bool:
        """Whether more may come."""
        return self._connection.open

    def read(self, seconds: float) -> Tables:
        """Return the rows that come within `seconds`. Raise if the agent has been cut off."""
        if self._first:
            tables, self._first = self._first, {}
            return tables
        deadline = time.monotonic() + seconds
        block = bytearray()
        while self.running and len(block) < _MAX_BATCH_BYTES:
            block += self._connection.read(max(deadline - time.monotonic(), 0))
            if time.monotonic() >= deadline:
                break
        signs = self._parser.liveness.signs.copy()
        tables = self._parser.feed(bytes(block))
        self._heard |= dict.fromkeys(self._parser.liveness.signs - signs, time.monotonic())
        if not (self.running or tables or self._parser.facts.ended):
            raise self._connection.failure()
        return tables


@contextlib.contextmanager
def following(path: Path, options: RecordOptions | None = None) -> Iterator[Live]:
    """Yield once the probes are attached. The limits on duration and size do not apply."""
    with Connection(path, options or RecordOptions(), "record") as connection:
        yield Live(connection, printable(path))
