# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `top` and `serve` share: their flags, and a live recording in summary mode."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seekscope.base.errors import SeekscopeError

if TYPE_CHECKING:
    from seekscope.sources.record.live import Live


# Not checked here, as it may be another host's.
TracedPath = Annotated[Path, typer.Argument(metavar="PATH", help="A directory.", readable=False)]
HostOption = Annotated[
    str | None, typer.Option("--host", metavar="HOST", help="Work on this host, over ssh.")
]
BackendOption = Annotated[
    str, typer.Option("--backend", metavar="NAME", help="auto, bcc, bpftrace or dtrace.")
]
ProbesOption = Annotated[
    str | None,
    typer.Option("--probes", metavar="LIST", help="Any of io,alloc,names,nfs; all by default."),
]


@contextlib.contextmanager
def watching(path: Path, host: str | None, backend: str, probes: str | None) -> Iterator["Live"]:
    """Yield once the probes are attached."""
    from seekscope.sources.agent.options import RecordOptions
    from seekscope.sources.record.live import following

    chosen = () if probes is None else tuple(probe.strip() for probe in probes.split(","))
    options = RecordOptions(mode="summary", host=host, backend=backend, probes=chosen, duration=0)
    with following(path, options) as live:
        yield live


def check_running(live: "Live") -> None:
    """Fail once a tracer has died, as its figures would otherwise read as those of a quiet host."""
    deaths = [warning for warning in live.manifest.warnings if " probe ended early" in warning]
    if deaths or not live.running:
        reasons = " ".join(deaths or live.manifest.warnings)
        raise SeekscopeError("a tracer stopped", reasons or "Run `seekscope doctor PATH`.")
