# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `top` command."""

import enum
from typing import Annotated

from seekscope.cli.options import (
    AlsoOption,
    BackendOption,
    DiskOption,
    HostOption,
    ProbesOption,
    WatchedPath,
    comma_separated,
    option,
)


class _View(enum.StrEnum):
    PROCESSES = "processes"
    FILES = "files"
    CGROUPS = "cgroups"


def command(
    path: WatchedPath = None,
    duration: Annotated[str | None, option("-d --duration TIME", "Stop after this long.")] = None,
    also: AlsoOption = None,
    host: HostOption = None,
    backend: BackendOption = "auto",
    probes: ProbesOption = None,
    disk: DiskOption = None,
    view: Annotated[
        _View, option("--by", "The first table. The keys p, f and c switch.")
    ] = _View.PROCESSES,
    as_json: Annotated[bool, option("--json", "Print a line of JSON each second.")] = False,
) -> None:
    """Watch the file system that holds PATH, or all, live. Needs root.

    Into a pipe or a file it prints a line each second.

    \b
    Examples:
      seekscope top
      seekscope top /srv --by files
      seekscope top /srv --host db1
      seekscope top /srv -d 1m --json > srv.jsonl
    """
    from seekscope.base.units import parse_duration
    from seekscope.disk.choice import select_model
    from seekscope.monitor.interval import measure_interval
    from seekscope.monitor.top import display
    from seekscope.monitor.watch import each_second, watching
    from seekscope.render.console import notice

    limit = 0 if duration is None else parse_duration(duration)
    with watching(path, host, backend, comma_separated(probes), tuple(also or ())) as watch:
        manifest = watch.manifest()
        model = select_model(manifest, disk)
        notice(f"Watching {', '.join(manifest.probes)} on {manifest.paths}. Ctrl-C stops.")
        with display(manifest, model, view.value, as_json=as_json) as show:
            for seconds, tables in enumerate(each_second(watch.live), start=1):
                manifest = watch.manifest()
                wanted = show(manifest, measure_interval(manifest, model, tables))
                if not wanted or 0 < limit <= seconds:
                    return
