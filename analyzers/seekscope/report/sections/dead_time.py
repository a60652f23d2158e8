# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Dead time: what the recorded command waited for."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.dead_time import DeadTime, analyse_dead_time
from seekscope.base.units import at_least, format_seconds, format_share
from seekscope.render.blocks import Facts, Section

_STEP_SECONDS = 100e-6


def section(assessment: Assessment) -> Section | None:
    """Return the section, if a command was timed or a prediction was asked for."""
    dead = assessment.of(analyse_dead_time)
    rows = _measured(dead) if dead else []
    if dead and dead.round_trips:
        added = format_seconds(dead.round_trips * _STEP_SECONDS)
        step = format_seconds(_STEP_SECONDS)
        rows.append(("Network", f"each {step} more per round trip adds {added} (modelled)"))
    if assessment.latency is not None:
        expected = "unknown: that takes a recording of a command that waited for NFS"
        if dead and dead.prediction:
            expected = f"{format_seconds(dead.prediction.seconds)} of dead time (modelled)"
        rows.append((f"At {format_seconds(assessment.latency)}", expected))
    return Section("Dead time", [Facts(rows)]) if rows else None


def _measured(dead: DeadTime) -> list[tuple[str, str]]:
    real, user, system = map(format_seconds, (dead.real, dead.user, dead.sys))
    rows = [("Command", f"{real} real, {user} user, {system} sys")]
    if not dead.seconds:
        return [*rows, ("Dead time", "none shows: work in parallel hides any waiting")]
    parts = {
        "  NFS calls": dead.rpc_seconds,
        "  disk reads": dead.disk_seconds and dead.disk_seconds - (dead.sync_seconds or 0),
        "  commits": dead.sync_seconds or None,
    }
    parts = {label: seconds for label, seconds in parts.items() if seconds is not None}
    rows.append(("Dead time", f"{format_seconds(dead.seconds)} (measured)"))
    least = at_least(dead.unexplained_seconds is None)
    for label, seconds in (parts | {"  anything else": dead.unexplained_seconds}).items():
        if seconds is not None:
            share = format_share(seconds / dead.seconds)
            rows.append((label, f"{least}{format_seconds(seconds)}, {share}"))
    if dead.unexplained_seconds is None:
        rows.append(("  waiting for", "unknown: that takes every request, with its latency"))
    return rows
