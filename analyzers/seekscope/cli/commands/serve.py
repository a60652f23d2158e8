# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `serve` command."""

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

_READ_SECONDS = 2


def command(
    path: WatchedPath = None,
    listen: Annotated[
        str, option("--listen [ADDRESS:]PORT", "Where to listen.")
    ] = "127.0.0.1:9853",
    also: AlsoOption = None,
    host: HostOption = None,
    backend: BackendOption = "auto",
    probes: ProbesOption = None,
    disk: DiskOption = None,
) -> None:
    """Serve Prometheus metrics of the file system that holds PATH, or all. Needs root.

    \b
    Example:
      seekscope serve /srv --listen 127.0.0.1:9853
    """
    from seekscope.monitor.endpoint import listening
    from seekscope.monitor.metrics import HostMetrics
    from seekscope.monitor.watch import watching
    from seekscope.render.console import announce_new, notice

    with (
        listening(listen) as endpoint,
        watching(path, host, backend, comma_separated(probes), tuple(also or ())) as watch,
    ):
        manifest = watch.manifest()
        metrics = HostMetrics(manifest, disk)
        endpoint.registry.register(metrics)
        for key, reason in manifest.not_recorded.items():
            notice(f"Not recorded: {key}: {reason}")
        if not endpoint.loopback:
            notice(
                "Whoever can reach this address can read the names of processes and cgroups: "
                "there is no password."
            )
        notice(f"Serving {', '.join(manifest.probes)} for {manifest.paths} at {endpoint.url}")
        while True:
            tables = watch.live.read(_READ_SECONDS)
            manifest, known = watch.manifest(), manifest.warnings
            announce_new(manifest.warnings, known)
            metrics.add(manifest, tables)
