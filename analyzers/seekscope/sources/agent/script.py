# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Putting the agent together from its parts and the probes."""

import math
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from seekscope.base.directories import probe_directory
from seekscope.base.version import VERSION
from seekscope.sources.agent.options import COMMAND_SECONDS, IDLE_SECONDS, RecordOptions

AgentTask = Literal["record", "survey", "describe"]

_END_OF_FILE = "SEEKSCOPE_END_OF_FILE"
_SHELL_MAX = 1 << 62


def agent_script(path: Path | None = None, options: RecordOptions | None = None) -> bytes:
    """A script that writes a spool by itself. `path` and `options` are its defaults."""
    options = options or RecordOptions()
    duration = "" if options.duration is None else min(math.ceil(options.duration), _SHELL_MAX)
    return _script(path, options, action="record", controlled="", duration=duration)


def controlled_script(path: Path, options: RecordOptions, action: AgentTask) -> bytes:
    """A script for `sh -s` that prints its spool, and runs until its stdin is closed."""
    return _script(path, options, action=action, controlled="yes", duration=0)


def _script(path: Path | None, options: RecordOptions, **settings: object) -> bytes:
    settings |= {
        "path": path or "",
        # Another host is more likely to be in production, so it gets the more careful start.
        "summary_first": "yes" if options.host or not settings["controlled"] else "",
        "root_remedy": (
            "Connect as root, or as a user whose sudo or doas needs no password."
            if options.host
            else "Run it with sudo or doas."
        ),
        "spool": "recording.seek.spool",
        "probes": " ".join(options.probes),
        "wanted_backend": options.backend,
        "mode": options.mode,
        "rate_limit": "" if options.max_rate is None else min(options.max_rate, _SHELL_MAX),
        "max_bytes": min(options.max_size, _SHELL_MAX),
        "min_free": min(options.min_free, _SHELL_MAX),
        "idle_seconds": IDLE_SECONDS,
        "command_seconds": COMMAND_SECONDS,
    }
    parts = sorted((probe_directory() / "agent").rglob("*.sh"))
    lines = [
        "#!/bin/sh",
        f"# The recording agent of seekscope {VERSION}. Run it with -h for help.",
        "# The braces make sh read all of it before it runs any, so half a copy does nothing.",
        "{",
        "defaults() {",
        *(f"\t{name}={shlex.quote(str(value))}" for name, value in settings.items()),
        "}",
        *(part.read_text("utf-8") for part in parts),
        *_unpacking(),
        'main "$@"',
        "exit",
        "}\n",
    ]
    return os.fsencode("\n".join(lines))


def _unpacking() -> Iterator[str]:
    yield "unpack_probes() {"
    for folder in sorted(probe_directory().iterdir()):
        if folder.is_dir() and folder.name != "agent":
            yield f'mkdir "$work/{folder.name}" || return'
            for file in sorted(filter(Path.is_file, folder.glob("[!.]*"))):
                yield f"""cat >"$work/{folder.name}/{file.name}" <<'{_END_OF_FILE}' || return"""
                yield file.read_text("utf-8").rstrip("\n")
                yield _END_OF_FILE
    yield "}"
