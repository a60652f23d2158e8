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
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.spool.facts import Omission
from seekscope.sources.spool.parser import Parser, Tables

_MAX_BATCH_BYTES = 32 << 20


class Live:
    """A running recording. Read it at least once a minute, or the agent gives up and stops."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._parser = Parser(name, live=True)
        self._header_rows = self._parser.feed(connection.read_header(until_start=True))
        self._last_heard = dict.fromkeys(self._parser.liveness.activity, time.monotonic())

    @property
    def omissions(self) -> dict[str, Omission]:
        """What is not recorded, and why."""
        return self._parser.facts.omissions

    def silent_probes(self, since: float) -> list[str]:
        """Return the probes that have printed nothing since `since`, a `time.monotonic()`."""
        return [probe for probe, heard in self._last_heard.items() if heard < since]

    @property
    def manifest(self) -> Manifest:
        """The manifest as far as it is known, with the events lost so far."""
        return self._parser.manifest()

    @property
    def running(self) -> bool:
        """Whether the agent may still send rows."""
        return self._connection.open

    def read(self, seconds: float) -> Tables:
        """Return the rows that come within `seconds`. Raise if the agent has been cut off."""
        if self._header_rows:
            tables, self._header_rows = self._header_rows, {}
            return tables
        deadline = time.monotonic() + seconds
        block = bytearray()
        while self.running and len(block) < _MAX_BATCH_BYTES:
            block += self._connection.read(max(deadline - time.monotonic(), 0))
            if time.monotonic() >= deadline:
                break
        before = self._parser.liveness.activity.copy()
        tables = self._parser.feed(bytes(block))
        active_probes = self._parser.liveness.activity - before
        self._last_heard |= dict.fromkeys(active_probes, time.monotonic())
        if not (self.running or tables or self._parser.facts.ended):
            raise self._connection.failure()
        return tables


@contextlib.contextmanager
def following(path: Path, options: RecordOptions) -> Iterator[Live]:
    """Yield a recording once its probes are attached. No limit on duration or size applies."""
    with Connection(path, options, "record") as connection:
        yield Live(connection, printable(path))
