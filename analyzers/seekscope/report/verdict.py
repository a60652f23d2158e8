# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The one sentence that opens every report."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.layout import analyse_layout
from seekscope.base.units import format_count, format_seconds, format_share
from seekscope.findings.diagnose import diagnose, titles


def verdict(assessment: Assessment) -> str:
    """Say what it costs and why. A capture that lost events never gets a clean verdict."""
    cost, cause = _cost(assessment), _cause(assessment)
    lost = assessment.manifest.lost_events
    if lost:
        doubt = f"{format_count(lost, 'event was', 'events were')} lost"
        ending = f"{cause}, but {doubt}" if cause else f"{doubt}, so there is no verdict"
    elif cause or cost or assessment.capture.tables:
        ending = cause or _all_clear(assessment)
    else:
        return (
            "Nothing happened on this file system while it was recorded: record for longer, run "
            "the workload as `record PATH -- COMMAND`, or remount first if its data was cached."
        )
    sentence = f"{cost}; {ending}." if cost else f"{ending}."
    return sentence[0].upper() + sentence[1:]


def _cost(assessment: Assessment) -> str | None:
    model = f"modelled on {assessment.model.name}"
    io = assessment.of(analyse_io)
    if io and io.requests:
        share = format_share(io.modelled_seek_seconds / io.modelled_seconds)
        return (
            f"{format_count(io.requests, 'request takes', 'requests take')} "
            f"{format_seconds(io.modelled_seconds)} ({model}), {share} of it seeking"
        )
    layout = assessment.of(analyse_layout)
    if layout and layout.walk_seconds and layout.slowdown:
        return (
            f"a cold read of this tree takes {format_seconds(layout.walk_seconds)} ({model}), "
            f"{layout.slowdown:.1f}x the time for its bytes laid end to end"
        )
    return None


def _all_clear(assessment: Assessment) -> str:
    io = assessment.of(analyse_io)
    seeking = io and io.modelled_seek_seconds > io.modelled_seconds / 2
    if seeking and not {"files", "allocs"} & {*assessment.capture.tables}:
        return "to tell whether the layout is the cause, record with --scan"
    layout = assessment.of(analyse_layout)
    if (
        layout
        and assessment.model.rotates
        and layout.walk_seconds > 1
        and (layout.slowdown or 0) > 10
    ):
        return "the layout has no costly fault, but see `seekscope order` for a quicker read"
    return "no costly fault was found"


def _cause(assessment: Assessment) -> str | None:
    findings = assessment.of(diagnose)
    if not findings:
        return None
    role = "risk" if findings[0].cost_seconds is None else "cause"
    return f"the main {role} is {titles()[findings[0].id]}"
