# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `top` command."""

from typing import Annotated

from seekscope.cli.options import (
    BackendOption,
    DiskOption,
    HostOption,
    ProbesOption,
    TracedPath,
    comma_separated,
    option,
)


def command(
    path: TracedPath,
    duration: Annotated[str | None, option("-d --duration TIME", "Stop after this long.")] = None,
    host: HostOption = None,
    backend: BackendOption = "auto",
    probes: ProbesOption = None,
    disk: DiskOption = None,
    as_json: Annotated[bool, option("--json", "Print a line of JSON each second.")] = False,
) -> None:
    """Watch the file system that holds PATH, live. Needs root.

    Into a pipe or a file it prints a line each second.

    \b
    Examples:
      seekscope top /srv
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
    with watching(path, host, backend, comma_separated(probes)) as watch:
        manifest = watch.manifest()
        model = select_model(manifest, disk)
        notice(f"Watching {', '.join(manifest.probes)} on {manifest.path}. Ctrl-C stops.")
        with display(manifest, model, as_json=as_json) as show:
            for seconds, tables in enumerate(each_second(watch.live), start=1):
                manifest = watch.manifest()
                wanted = show(manifest, measure_interval(manifest, model, tables))
                if not wanted or 0 < limit <= seconds:
                    return
