# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Questions for the agent that attach no probe."""

from pathlib import Path

from seekscope.base.escape import printable
from seekscope.capture.manifest import Manifest
from seekscope.sources.agent.connection import Connection
from seekscope.sources.agent.options import RecordOptions
from seekscope.sources.agent.script import Action
from seekscope.sources.spool.parser import Parser


def describe(path: Path, host: str | None = None) -> Manifest:
    """The host, file system and disks of `path`. It needs no root, but may then lack geometry."""
    return _ask(path, RecordOptions(host=host), "describe")


def survey(path: Path, options: RecordOptions | None = None) -> Manifest:
    """Like `describe`, with the `probes` that a recording would try and its `not_recorded`.

    Each back end is under "backend.NAME": in `settings` with its version if it can run, and in
    `not_recorded` with the reason if not.
    """
    return _ask(path, options or RecordOptions(), "survey")


def _ask(path: Path, options: RecordOptions, action: Action) -> Manifest:
    with Connection(path, options, action) as connection:
        spool = connection.read_header(until_start=False)
    parser = Parser(printable(path))
    parser.feed(spool)
    return parser.manifest()
