# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Who waited for the disk: the slowest requests, and the busiest files, processes and cgroups."""

from collections.abc import Callable

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.consumers import Consumer, analyse_consumers, short_name
from seekscope.analyses.io import analyse_io
from seekscope.analyses.slow_requests import SlowRequest, slowest_requests
from seekscope.base.units import format_bytes, format_seconds, format_share
from seekscope.capture.manifest import Manifest
from seekscope.render.blocks import Block, Facts, Listing, Section, listing_if_any

_SHOWN = 5
_SHOWN_SLOWEST = 3
_NOTABLY_FEW_NAMED = 0.95


def section(assessment: Assessment) -> Section | None:
    """Return the section, if the requests have latencies or files."""
    io, consumers = assessment.of(analyse_io), assessment.of(analyse_consumers)
    if not (io and (io.latency or io.unfinished or consumers.files)):
        return None
    cgroups = [each.name for each in consumers.cgroups or ()]
    several_pids = len({each.name for each in consumers.pids or ()}) < len(consumers.pids or ())
    share, manifest = consumers.named_share, assessment.manifest
    return Section(
        "Who waited",
        [
            _slowest(assessment.of(slowest_requests)[:_SHOWN_SLOWEST], manifest),
            _listing("File", consumers.files, lambda each: manifest.relative(each.name)),
            Facts([("Files known for", f"{format_share(share)} of the data requests")])
            if share is not None and share < _NOTABLY_FEW_NAMED
            else None,
            _listing("Written by", consumers.writers, lambda each: each.name),
            _listing("Process", consumers.pids, lambda each: f"{each.name} {each.pid or ''}")
            if several_pids
            else None,
            _listing("Cgroup", consumers.cgroups, lambda each: short_name(each.name))
            if cgroups != ["/"]
            else None,
        ],
    )


def _slowest(requests: list[SlowRequest], manifest: Manifest) -> Block | None:
    rows = [
        [
            each.time[11:21] if each.time else f"{each.at_seconds:.3f} s",
            (">" if each.unfinished else "") + format_seconds(each.seconds),
            each.op,
            each.writer or each.process or "unknown",
            manifest.relative(each.file or ""),
        ]
        for each in requests
    ]
    when = "Slowest (UTC)" if requests and requests[0].time else "Slowest"
    return Listing([when, "Took", "Op", "Process", "File"], rows, names=4) if rows else None


def _listing(
    title: str, consumers: list[Consumer] | None, name: Callable[[Consumer], str]
) -> Block | None:
    rows = [
        [
            name(each),
            f"{each.requests:,}",
            format_bytes(each.read_bytes),
            format_bytes(each.write_bytes),
            format_seconds(each.latency_seconds),
        ]
        for each in (consumers or [])[:_SHOWN]
    ]
    return listing_if_any([title, "Requests", "Read", "Written", "Waited"], rows)
