# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Questions for the agent that attach no probe."""

from pathlib import Path

from seekscope.base.escape import printable
from seekscope.capture.manifest import Manifest
from seekscope.sources.agent.connection import Connection
from seekscope.sources.agent.options import RecordOptions
from seekscope.sources.agent.script import AgentTask
from seekscope.sources.spool.facts import Omission
from seekscope.sources.spool.parser import Parser


def describe(path: Path, host: str | None = None) -> Manifest:
    """Return the host, file system and disks of `path`. Without root it may lack the geometry."""
    return _ask(path, RecordOptions(host=host), "describe").manifest()


def survey(path: Path, options: RecordOptions) -> tuple[Manifest, dict[str, Omission]]:
    """Return what `describe` does, with the probes that would be tried, and why not the rest.

    Each back end is under "backend.NAME": in the manifest's settings with its version if it can
    run, and among the omissions if not.
    """
    parser = _ask(path, options, "survey")
    return parser.manifest(), parser.facts.omissions


def _ask(path: Path, options: RecordOptions, action: AgentTask) -> Parser:
    with Connection(path, options, action) as connection:
        spool = connection.read_header(until_start=False)
    parser = Parser(printable(path))
    parser.feed(spool)
    return parser
