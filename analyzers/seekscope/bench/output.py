# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `bench` prints."""

import statistics
from collections.abc import Iterator, Sequence

import msgspec

from seekscope.base.units import format_share
from seekscope.bench.planners import STANDARD_PLANNERS
from seekscope.bench.results import TIMES, BenchResult, values_by_metric, why_runs_incomplete
from seekscope.render.blocks import Block, Cell, Facts, Listing, Section, Span
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks

_HEADINGS = {
    **{time: time for time in TIMES},
    "modelled_seconds": "modelled",
    "requests": "requests",
    "seeks": "seeks",
    "name_misses": "misses",
    "rpcs": "RPCs",
}


def show_workloads() -> None:
    """List the standard workloads, with their parameters' defaults."""
    rows: list[list[Cell]] = []
    for name, planner in STANDARD_PLANNERS.items():
        summary = (planner.__doc__ or "").partition("\n")[0]
        defaults = msgspec.structs.asdict(planner()).items()
        flags = (Span(f"\n--set {key}={str(value).lower()}", "faint") for key, value in defaults)
        rows.append([name, (summary, *flags)])
    print_blocks([Facts(rows)])


def show_bench(bench: BenchResult, *, as_json: bool) -> None:
    """Print each phase's figures, as means over the runs."""
    if as_json:
        print_json(bench)
        return
    means = {name: statistics.mean(values) for name, values in values_by_metric(bench.runs).items()}
    settings = "".join(f", {key}={value}" for key, value in bench.parameters.items())
    count = f"mean of {len(bench.runs)} runs" if len(bench.runs) > 1 else "one run"
    title = f"{bench.workload} on {bench.side.fs}, scale {bench.scale:g}{settings}: {count}"
    phases = _phases([phase.name for phase in bench.runs[0].phases], means)
    print_blocks([Section(title, [phases, Facts(list(_facts(bench, means)))])])


def _phases(names: Sequence[str], means: dict[str, float]) -> Block:
    shown = [figure for figure in _HEADINGS if f"{names[0]}.{figure}" in means]
    rows = [
        [name, *(_cell(figure, means.get(f"{name}.{figure}")) for figure in shown)]
        for name in names
    ]
    return Listing(["phase", *(_HEADINGS[figure] for figure in shown)], rows)


def _cell(figure: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:,.2f}" if figure in (*TIMES, "modelled_seconds") else f"{value:,.0f}"


def _facts(bench: BenchResult, means: dict[str, float]) -> Iterator[tuple[str, str]]:
    first = bench.runs[0]
    clock = "under emulation, so they say little" if first.emulated else "while tracing"
    yield "Times", f"seconds, measured {clock}; dead is real - user - sys"
    if first.phases[0].modelled_seconds is not None:
        yield "Modelled", f"seconds of disk time on the model {first.model}"
    yield "Kernel", first.kernel or "unknown"
    for name, build_id in bench.build_ids.items():
        yield "Build id", f"{name} {build_id or 'unknown'}"
    for name, label in (("alloc.groups_used", "Groups used"), ("alloc.extents", "Extents")):
        if name in means:
            yield label, f"{means[name]:,.0f}"
    if "alloc.dir_locality" in means:
        yield "Dir locality", format_share(means["alloc.dir_locality"])
    findings = {finding.id: finding for run in reversed(bench.runs) for finding in run.findings}
    for finding in findings.values():
        yield "Finding", f"{finding.id}: {finding.evidence}"
    if reason := why_runs_incomplete(bench.runs):
        yield "Incomplete", f"{reason}, so the trace's figures are too low"
    for fault in dict.fromkeys(fault for run in bench.runs for fault in run.faults):
        yield "Fault", fault
    for why in first.unchecked:
        yield "Not checked", why
    for key, why in first.not_recorded.items():
        yield "Not recorded", f"{key}: {why}"
    for warning in dict.fromkeys(warning for run in bench.runs for warning in run.warnings):
        yield "Warning", warning
