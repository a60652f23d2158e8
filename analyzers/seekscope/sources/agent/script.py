# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Building the agent's script from probes/ and the options of a recording."""

import math
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seekscope.base.directories import probe_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import check_host_name
from seekscope.base.version import VERSION
from seekscope.capture.manifest import PROBES

MODES = ("auto", "full", "summary")

# How long a recording may last if no duration is given: without a command, and with one.
IDLE_SECONDS = 300
COMMAND_SECONDS = 3600

# What the agent is to do. "plan" lists the probes that it would try.
AgentTask = Literal["record", "plan", "describe"]

_END_OF_FILE = "SEEKSCOPE_END_OF_FILE"
_SHELL_MAX = 1 << 62  # Safe in sh's 64-bit arithmetic.


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """What to record, where, and within which limits. A limit of 0 is no limit."""

    probes: tuple[str, ...] = ()  # Empty for all that apply.
    backend: str = "auto"
    mode: str = "auto"
    host: str | None = None
    duration: float | None = None  # Seconds. None for the default limit.
    max_size: int = 4 << 30  # The spool's size, in bytes.
    min_free: int = 100 << 20  # Bytes to leave free on the spool's disk.
    max_rate: int | None = None  # Requests a second, for mode "auto". None leaves it to the tracer.
    also: tuple[Path, ...] = ()  # Places on further file systems, whose requests are recorded too.
    whole_host: bool = False  # The requests of every file system, in place of a path.
    last: float | None = None  # Keep only so many seconds, from before the end.
    until_latency: float | None = None  # End soon after a request has taken so many seconds.
    scan: bool = False
    redact: bool = False

    def __post_init__(self) -> None:
        backends = sorted(file.stem for file in probe_directory().glob("agent/backends/*.sh"))
        _check_choice("back end", self.backend, ("auto", *backends))
        _check_choice("mode", self.mode, MODES)
        for probe in self.probes:
            _check_choice("probe", probe, PROBES)
        if any("\n" in str(path) for path in self.also):
            raise SeekscopeError("--also takes no path with a newline", "Name its mount point.")
        if self.host is not None:
            check_host_name(self.host)


def _check_choice(noun: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise SeekscopeError(
            f"there is no {noun} '{printable(value)}'", f"Choose among: {', '.join(choices)}."
        )


def agent_script(path: Path | None = None, options: RecordOptions | None = None) -> bytes:
    """Return a script that writes a spool by itself. `path` and `options` are its defaults."""
    options = options or RecordOptions()
    duration = "" if options.duration is None else min(math.ceil(options.duration), _SHELL_MAX)
    return _script(path, options, action="record", controlled="", duration=duration)


def controlled_script(path: Path, options: RecordOptions, action: AgentTask) -> bytes:
    """Return a script for `sh -s` that prints its spool, and runs until its stdin is closed."""
    return _script(path, options, action=action, controlled="yes", duration=0)


def _script(path: Path | None, options: RecordOptions, **settings: object) -> bytes:
    settings |= {
        "path": "" if options.whole_host else path or "",
        "also": "".join(f"{each}\n" for each in options.also),
        "whole_host": "yes" if options.whole_host else "",
        # Another host may be in production, so measure its load before tracing it in full.
        "summary_first": "yes" if options.host or not settings["controlled"] else "",
        "root_remedy": (
            "Connect as root, or as a user whose sudo or doas needs no password or terminal."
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
        *_embedded_probes(),
        'main "$@"',
        "exit",
        "}\n",
    ]
    return os.fsencode("\n".join(lines))


def _embedded_probes() -> Iterator[str]:
    """Yield the lines of a shell function that writes every probe file into $work."""
    yield "unpack_probes() {"
    for folder in sorted(probe_directory().iterdir()):
        if folder.is_dir() and folder.name != "agent":
            yield f'mkdir "$work/{folder.name}" || return'
            for file in sorted(filter(Path.is_file, folder.glob("[!.]*"))):
                yield f"""cat >"$work/{folder.name}/{file.name}" <<'{_END_OF_FILE}' || return"""
                yield file.read_text("utf-8").rstrip("\n")
                yield _END_OF_FILE
    yield "}"
