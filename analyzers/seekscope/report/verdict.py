# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The one sentence that opens every report."""

import polars as pl

from seekscope.analyses.activity import analyse_activity
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.dead_time import elapsed_seconds
from seekscope.analyses.headline import DiskTime, disk_time, disk_time_range, model_contradicted
from seekscope.analyses.io import Io, analyse_io
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.units import at_least, format_count, format_range, format_seconds, format_share
from seekscope.capture.manifest import ONLY_FILE
from seekscope.findings.diagnose import coverage, diagnose, part_of, titles
from seekscope.findings.explanation import explain
from seekscope.report.sections.layout import format_timed_walk

_TRIVIAL_SECONDS = 0.05
_FEWEST_SECONDS = 3
_MOSTLY_IDLE = 0.25
_FEW_CHECKED = 0.2
_MOST_OF = 0.8  # A model that has less of a measured time cannot speak for all of it.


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
    time, io = assessment.of(disk_time), assessment.of(analyse_io)
    if time is None:
        return None
    if io and time.of == "requests":
        return _cost_of_requests(assessment, time, io)
    what = "file" if ONLY_FILE in assessment.manifest.settings else "tree"
    if timed := assessment.manifest.timed_walk:
        return (
            f"a cold read of this {what} takes {format_timed_walk(timed)} (measured on the device)"
        )
    slowdown = time.modelled / (time.modelled - time.seeking)
    return (
        f"a cold read of this {what} takes {_modelled(assessment, time)}, "
        f"{slowdown:.1f}x the time for its bytes laid end to end"
    )


def _cost_of_requests(assessment: Assessment, time: DiskTime, io: Io) -> str:
    model, undercounts = assessment.model, assessment.undercounts("io")
    seconds, work = max((time.seeking, "seeking"), (time.flushing, "flushing"))
    spent = f"{format_share(seconds / time.modelled)} of it {work}"
    if time.measured is None:
        requests = format_count(io.requests, "request takes", "requests take")
        return f"{at_least(undercounts)}{requests} {_modelled(assessment, time)}, {spent}"
    requests = at_least(undercounts) + format_count(io.requests, "request")
    disks = "disks" if len(io.devices) > 1 else "disk"
    least = at_least(undercounts or assessment.of(analyse_activity).untimed > 0)
    busy = f"{requests} kept the {disks} busy for {least}{format_seconds(time.measured)} (measured)"
    largest = assessment.of(explain).largest
    if largest and part_of(largest.id) == "busy":  # The model has nothing to add to that.
        return busy
    if assessment.of(model_contradicted):
        return f"{busy}, but would take {_modelled(assessment, time)}"
    if model.rotates and time.modelled < _MOST_OF * time.measured:
        modelled = format_seconds(time.modelled)
        return f"{busy}, of which the model {model.name} explains {modelled}, {spent}"
    return f"{busy}, {spent} (modelled on {model.name})" if model.rotates else busy


def _modelled(assessment: Assessment, time: DiskTime) -> str:
    low, high = assessment.of(disk_time_range)
    spread = f"; range {format_range(low, high)}" if high > 1.05 * low else ""
    return f"{format_seconds(time.modelled)} (modelled on {assessment.model.name}{spread})"


def _no_finding(assessment: Assessment) -> str:
    """Return the end of the verdict for a complete capture with no finding."""
    unexplained, time = assessment.of(explain).unexplained_share or 0, assessment.of(disk_time)
    doubtful = (
        unexplained > 0.5
        and (assessment.model.rotates or assessment.of(model_contradicted))
        and time is not None
        and time.seconds > _TRIVIAL_SECONDS
    )
    seeking = doubtful and assessment.model.rotates and time and time.seeking > time.modelled / 2
    if seeking and not assessment.of(walked_tree):
        return "to tell whether the layout is the cause, record with --scan"
    if reason := assessment.of(coverage).why_none_checked:
        return reason
    rest = f", but {format_share(unexplained)} of that time is unexplained" if doubtful else ""
    if seeking and time and time.of == "walk":
        rest += ": see `seekscope order` for a quicker read"
    if assessment.manifest.is_filtered:
        return f"no costly fault was found among these requests{rest}"
    rest = rest or _spare_capacity(assessment) or _few_checked(assessment)
    return f"no costly fault was found{rest}"


def _few_checked(assessment: Assessment) -> str:
    """Return words that limit an all-clear, if most causes could not have been found."""
    covered = assessment.of(coverage)
    checked, causes = len(covered.checked), len(covered.checked) + len(covered.not_checked)
    few = checked < _FEW_CHECKED * causes
    return f", but only {checked} of {causes} causes could be checked" if few else ""


def _spare_capacity(assessment: Assessment) -> str:
    """Return words that clear the disk, if it was mostly idle in every second of a long run."""
    activity = assessment.of(analyse_activity)
    if activity.busy_seconds is None or activity.timeline["second"].n_unique() < _FEWEST_SECONDS:
        return ""
    peak = activity.timeline.select(pl.max("busy")).item()
    if peak > _MOSTLY_IDLE:
        return ""
    return f", and the disk does not bound the load: it was at most {format_share(peak)} busy"


def _cause(assessment: Assessment) -> str | None:
    findings, explanation = assessment.of(diagnose), assessment.of(explain)
    if not findings:
        return None
    time, largest = assessment.of(disk_time), explanation.largest
    if largest is None:
        risk = f"the main risk is {titles()[findings[0].id]}"
        return f"no finding explains that time, and {risk}" if time else risk
    role = (
        "the main cause is" if explanation.main_cause else "no one cause dominates: the largest is"
    )
    cause = f"{role} {titles()[largest.id]}, at {format_share(largest.share)} of"
    if explanation.of_run:
        return f"{cause} the run's {format_seconds(elapsed_seconds(assessment))}"
    whole = "that time"
    if time and time.measured is not None and largest.cost_basis == "modelled":
        too_long = time.modelled > time.measured and assessment.of(model_contradicted)
        whole = "the modelled time" if too_long else "that time by the model"
    return f"{cause} {whole}, and {format_share(explanation.unexplained_share)} is unexplained"
