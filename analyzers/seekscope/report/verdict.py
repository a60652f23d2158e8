# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The one sentence that opens every report."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.units import at_least, format_count, format_seconds, format_share
from seekscope.findings.diagnose import coverage, diagnose, titles


def verdict(assessment: Assessment) -> str:
    """Return what the disk's work costs, and why.

    An all-clear needs a complete capture, and rules that could have fired.
    """
    cost, cause = _cost(assessment), _cause(assessment)
    if doubt := assessment.manifest.why_incomplete:
        ending = f"{cause}, but {doubt}" if cause else f"{doubt}, so there is no verdict"
    elif cause or cost or assessment.capture.tables:
        ending = cause or _no_finding(assessment)
    else:
        ending = _nothing_recorded(assessment)
    sentence = f"{cost}; {ending}." if cost else f"{ending}."
    return sentence[0].upper() + sentence[1:]


def _nothing_recorded(assessment: Assessment) -> str:
    """Explain a capture with no rows. Only the probes of requests can show that it was idle."""
    if any(assessment.why_not_recorded(probe) is None for probe in ("io", "nfs")):
        return (
            "nothing happened on this file system while it was recorded: record for longer, run "
            "the workload as `record PATH -- COMMAND`, or remount first if its data was cached"
        )
    reason = assessment.filesystem.why_no_lookups() or "disk requests were not recorded"
    return f"the probes saw nothing, which does not show that it was idle: {reason}"


def _cost(assessment: Assessment) -> str | None:
    """Return the time of the traced requests or else of a walk, as part of a sentence."""
    model = f"modelled on {assessment.model.name}"
    io = assessment.of(analyse_io)
    if io and io.requests:
        share = format_share(io.modelled_seek_seconds / io.modelled_seconds)
        return (
            at_least(assessment.undercounts("io"))
            + f"{format_count(io.requests, 'request takes', 'requests take')} "
            f"{format_seconds(io.modelled_seconds)} ({model}), {share} of it seeking"
        )
    layout = assessment.of(analyse_layout)
    if layout and layout.walk_seconds and layout.slowdown:
        return (
            f"a cold read of this tree takes {format_seconds(layout.walk_seconds)} ({model}), "
            f"{layout.slowdown:.1f}x the time for its bytes laid end to end"
        )
    return None


def _no_finding(assessment: Assessment) -> str:
    """Return the end of the verdict for a complete capture with no finding."""
    io, rules = assessment.of(analyse_io), assessment.of(coverage)
    seeking = io and io.modelled_seek_seconds > io.modelled_seconds / 2
    if seeking and not assessment.of(walked_tree):
        return "to tell whether the layout is the cause, record with --scan"
    if reason := rules.why_none_checked:
        return reason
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
