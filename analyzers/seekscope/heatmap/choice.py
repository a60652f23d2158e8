# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Choosing the kinds of heatmap to draw, and refusing those that an input cannot give."""

from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.plugins import modules_of
from seekscope.heatmap.axes import TIMED
from seekscope.heatmap.plot import Plot, timeline
from seekscope.heatmap.subject import Options, Subject
from seekscope.heatmap.survey import Survey

# In the order of a page that shows them all. The first that an input can give is its default.
_PREFERRED = ("offset", "distance", "layout", "allocations", "misses", "groups", "latency")
_PAIR = ["offset", "distance"]


def _kinds() -> dict[str, ModuleType]:
    found = modules_of("seekscope.heatmap.kinds")
    return {name: found[name] for name in _PREFERRED if name in found} | found


def possible_kinds(subjects: Sequence[Subject]) -> list[str]:
    """The kinds that can be drawn for all of `subjects`."""
    return [
        name
        for name, kind in _kinds().items()
        if not any(kind.obstacle(subject) for subject in subjects)
    ]


def _remedy(subjects: Sequence[Subject], possible: list[str]) -> str:
    if possible:
        return f"Try --kind {','.join(possible)}."
    if subjects[0].options.describe():
        return "Leave that filter out."
    if any(possible_kinds([subject]) for subject in subjects):
        return "These inputs have no kind in common: draw them one at a time."
    return "Record while the workload runs, and remount first if its data is cached."


def choose_plots(subjects: Sequence[Subject], names: Sequence[str] = ()) -> list[Plot]:
    """The plots of the kinds named, or else of those that suit the inputs best."""
    kinds, possible = _kinds(), possible_kinds(subjects)
    if not names:
        traced = any("io" in subject.capture.tables for subject in subjects)
        filtered = traced and subjects[0].options.describe()
        names = possible[:1] if possible and possible[0] not in _PAIR and not filtered else _PAIR
    plots: list[Plot] = []
    for name in dict.fromkeys(names):
        if name not in kinds:
            raise SeekscopeError(
                f"no kind of heatmap is called {printable(name)}", f"Kinds: {', '.join(kinds)}."
            )
        for subject in subjects:
            if reason := kinds[name].obstacle(subject):
                raise SeekscopeError(
                    f"cannot draw {name} for {subject.capture.name}: {reason.rstrip('.')}",
                    _remedy(subjects, possible),
                )
        plots += kinds[name].plots(subjects)
    shared = timeline(subjects)
    return [replace(plot, x=shared) if plot.x.quantity in TIMED else plot for plot in plots]


def survey_heatmap(
    assessments: Sequence[Assessment],
    kinds: Sequence[str] = (),
    options: Options | None = None,
    labels: Sequence[str] = (),
) -> Survey:
    """Prepare a heatmap with a column for each assessment, for any view to draw."""
    subjects = [
        Subject(assessment, options or Options(), label)
        for assessment, label in zip(assessments, labels or [""] * len(assessments), strict=True)
    ]
    return Survey(subjects, choose_plots(subjects, kinds))
