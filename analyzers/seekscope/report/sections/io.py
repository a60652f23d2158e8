# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Disk requests: seek distances, modelled time beside measured latency, the busiest processes."""

import bisect

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import Io, analyse_io, modelled_range
from seekscope.base.units import at_least, format_bytes, format_count, format_seconds, format_share
from seekscope.render.blocks import Bar, Block, Facts, Listing, Section, listing_if_any
from seekscope.report.sections.source import range_facts

_RANGES = {
    0: "none",
    1: "under 256 KiB",
    1 << 18: "under 4 MiB",
    1 << 22: "under 64 MiB",
    1 << 26: "under 1 GiB",
    1 << 30: "under 16 GiB",
    1 << 34: "under 256 GiB",
    1 << 38: "further",
}
_SHOWN_PROCESSES = 5


def section(assessment: Assessment) -> Section | None:
    """Return the section, if there were requests."""
    io = assessment.of(analyse_io)
    if io is None or not (io.requests or io.flushes or io.discards):
        return None
    return Section(
        "Disk requests",
        [
            Facts([*_counts(assessment, io), *_modelled(assessment, io)]),
            _latencies(io),
            _distances(io),
            _devices(io) if len(io.devices) > 1 else None,
            _processes(io) if io.processes else None,
        ],
    )


def _counts(assessment: Assessment, io: Io) -> list[tuple[str, str]]:
    least = at_least(assessment.undercounts("io"))
    rows = [
        ("Reads", f"{least}{io.reads:,} ({format_bytes(io.read_bytes)})"),
        ("Writes", f"{least}{io.writes:,} ({format_bytes(io.write_bytes)})"),
    ]
    if io.flushes:
        rows.append(("Flushes", f"{least}{io.flushes:,}"))
    if io.discards:
        rows.append(("Discards", f"{least}{io.discards:,} ({format_bytes(io.discard_bytes)})"))
    if io.busy_seconds is not None:
        share = "" if io.busy_share is None else f", {format_share(io.busy_share)} of the time"
        rows.append(("Busy", f"{least}{format_seconds(io.busy_seconds)}{share}, measured"))
    if io.queue_depth:
        rows.append(("Queue depth", f"{io.queue_depth:.1f} on average, while busy"))
    if io.latency and not io.approximate and (untimed := io.requests - io.latency.requests):
        why = "the completion was missed, or never came"
        rows.append(("No latency", f"{format_count(untimed, 'request')}: {why}"))
    return rows


def _latencies(io: Io) -> Block | None:
    rows = [
        [op, *map(format_seconds, (each.median, each.p90, each.p99, each.p999, each.max))]
        for op, each in io.latency_by_op.items()
    ]
    return listing_if_any(["Measured latency", "Median", "p90", "p99", "p99.9", "Longest"], rows)


def _modelled(assessment: Assessment, io: Io) -> list[tuple[str, str]]:
    if not io.requests:
        return []
    least, about = at_least(assessment.undercounts("io")), "about " if io.approximate else ""
    mean, median, p99 = io.seek_bytes.mean, io.seek_bytes.median, io.seek_bytes.p99
    rows = [
        ("Seeks", f"{least}{io.seeks:,} ({format_share(io.seeks / io.requests)} of requests)"),
        (
            "Seek distance",
            f"mean {format_bytes(mean)}, median {about}{format_bytes(median)}, "
            f"p99 {about}{format_bytes(p99)}",
        ),
    ]
    flushing = io.modelled_flush_seconds
    rows.append((
        "Modelled time",
        f"{least or about}{format_seconds(io.modelled_seconds)} on {assessment.model.name}, "
        f"of which {format_seconds(io.modelled_seek_seconds)} seeking"
        + (f" and {format_seconds(flushing)} flushing" if flushing else ""),
    ))  # fmt: skip
    if len(io.devices) > 1:
        total = format_seconds(sum(each.modelled_seconds for each in io.devices))
        rows.append(("Added over disks", f"{total}, which the tables and pictures divide up"))
    rows += range_facts(assessment, assessment.of(modelled_range), "calibrate narrows it")
    if io.dynamic_layout_score is not None:
        rows.append(("Dynamic score", f"{io.dynamic_layout_score:.3f} (1 is a sequential read)"))
    return rows


def _distances(io: Io) -> Block | None:
    if not io.distances:
        return None
    starts = list(_RANGES)
    counts = [0] * bisect.bisect(starts, max(octave.from_bytes for octave in io.distances))
    for octave in io.distances:
        counts[bisect.bisect(starts, octave.from_bytes) - 1] += octave.requests
    return Listing(
        ["Distance", "Requests", "Share", ""],
        [
            [label, f"{count:,}", format_share(count / sum(counts)), Bar(count / sum(counts), 30)]
            for label, count in zip(_RANGES.values(), counts, strict=False)
        ],
    )


def _devices(io: Io) -> Block:
    return Listing(
        ["Disk", "Reads", "Writes", "Seeks", "Busy", "Depth", "Modelled"],
        [
            [
                device.name,
                *map(format_count, (device.reads, device.writes, device.seeks)),
                format_seconds(device.busy_seconds),
                "" if device.queue_depth is None else f"{device.queue_depth:.1f}",
                format_seconds(device.modelled_seconds),
            ]
            for device in io.devices
        ],
    )


def _processes(io: Io) -> Block:
    return Listing(
        ["Process", "Requests", "Seeks", "Modelled"],
        [
            [
                process.name or "unknown",
                *map(format_count, (process.requests, process.seeks)),
                format_seconds(process.modelled_seconds),
            ]
            for process in io.processes[:_SHOWN_PROCESSES]
        ],
    )
