# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Saved results and captures, as samples to compare."""

from collections.abc import Iterable, Sequence

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.layout import analyse_layout
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.bench.measure import measure, measure_placement
from seekscope.bench.results import TIMES, Bench, PhaseFigures, Run, series_of, why_runs_incomplete
from seekscope.capture.reader import Capture
from seekscope.compare.sample import Sample
from seekscope.sources.time_output import Times

_LAYOUT_FIGURES = ("walk_seconds", "slowdown", "layout_score", "dir_locality")


def read_bench(text: str, name: str) -> Sample:
    """Read what `bench -o` wrote."""
    try:
        bench = msgspec.json.decode(text, type=Bench)
    except msgspec.MsgspecError as error:
        raise SeekscopeError(
            f"{name} is not a bench result that this release reads ({error})",
            "Make it again with `seekscope bench -o FILE`.",
        ) from error
    sample = sample_of(bench.runs, name)
    sample.metrics = {printable(key): values for key, values in sample.metrics.items()}
    sample.conditions |= {"workload": bench.workload, "scale": f"{bench.scale:g}"}
    sample.conditions = {fact: printable(value) for fact, value in sample.conditions.items()}
    return sample


def sample_of_captures(
    captures: Iterable[Capture], name: str, disk: str | None, span: str | None
) -> Sample:
    """Return the figures of `captures`, each as one run, and close them."""
    runs, layouts = [], []
    for capture in captures:
        with capture:
            assessment = Assessment.on_disk(capture, disk, span)
            runs.append(_run(assessment))
            layouts.append(assessment.of(analyse_layout))
    if not runs:
        raise SeekscopeError(f"{name} holds no *.seek capture")
    sample = sample_of(runs, name)
    sample.metrics = {key.lstrip("."): values for key, values in sample.metrics.items()}
    for figure in _LAYOUT_FIGURES:
        values = [getattr(layout, figure) for layout in layouts if layout]
        if len(values) == len(runs) and None not in values:
            sample.metrics[f"layout.{figure}"] = values
    sample.warnings = [warning for run in runs for warning in run.warnings]
    return sample


def _run(assessment: Assessment) -> Run:
    manifest = assessment.manifest
    return Run(
        seed=0,
        phases=[_with_times(measure(assessment, ""), assessment)],
        alloc=measure_placement(assessment),
        model=assessment.model.name,
        lost_events=manifest.lost_events,
        warnings=manifest.warnings,
        notices=manifest.notices,
    )


def _with_times(figures: PhaseFigures, assessment: Assessment) -> PhaseFigures:
    if command := assessment.manifest.command:
        figures.real, figures.user, figures.sys = command.real, command.user, command.sys
        if command.real is not None and command.user is not None and command.sys is not None:
            figures.dead = Times(command.real, command.user, command.sys).dead
    return figures


def sample_of(runs: Sequence[Run], name: str) -> Sample:
    """Return the figures that all of `runs` have."""
    metrics = series_of(runs)
    emulated = any(run.emulated for run in runs)
    return Sample(
        name,
        metrics,
        lost_events=sum(run.lost_events for run in runs),
        why_incomplete=why_runs_incomplete(runs),
        conditions={"disk model": runs[0].model},
        advisory={key for key in metrics if emulated and key.rpartition(".")[2] in TIMES},
    )
