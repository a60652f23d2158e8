# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `bench` prints."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from rich.console import RenderableType
from rich.text import Text

from seekscope.base.output import output_file
from seekscope.base.units import format_count, format_share
from seekscope.bench.results import TIMES, Bench, series_of
from seekscope.bench.workload import find_workload, standard_workloads
from seekscope.render.blocks import facts, listing, section
from seekscope.render.console import print_json, results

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
    rows = []
    for name, module in standard_workloads().items():
        summary = Text((module.__doc__ or "").partition("\n")[0])
        for key, value in find_workload(name).parameters({}).items():
            summary.append(f"\n--set {key}={str(value).lower()}", "dim")
        rows.append((name, summary))
    results().print(facts(rows))


def save_json(document: object, path: Path, *, force: bool) -> None:
    """Write what --json would print."""
    with output_file(path, force=force) as file:
        file.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def show_bench(bench: Bench, *, as_json: bool) -> None:
    """Print each phase's figures, as means over the runs."""
    if as_json:
        print_json(bench)
        return
    means = {name: statistics.mean(values) for name, values in series_of(bench.runs).items()}
    settings = "".join(f", {key}={value}" for key, value in bench.parameters.items())
    count = f"mean of {len(bench.runs)} runs" if len(bench.runs) > 1 else "one run"
    title = f"{bench.workload} on {bench.side.fs}, scale {bench.scale:g}{settings}: {count}"
    phases = _phases([phase.name for phase in bench.runs[0].phases], means)
    results().print(section(title, phases, facts(_facts(bench, means))))


def _phases(names: Sequence[str], means: dict[str, float]) -> RenderableType:
    shown = [figure for figure in _HEADINGS if f"{names[0]}.{figure}" in means]
    rows = [
        [name, *(_cell(figure, means.get(f"{name}.{figure}")) for figure in shown)]
        for name in names
    ]
    return listing(["phase", *(_HEADINGS[figure] for figure in shown)], rows)


def _cell(figure: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:,.2f}" if figure in (*TIMES, "modelled_seconds") else f"{value:,.0f}"


def _facts(bench: Bench, means: dict[str, float]) -> Iterator[tuple[str, str]]:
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
    if lost := sum(run.lost_events for run in bench.runs):
        yield "Lost", f"{format_count(lost, 'event')}, so the trace's figures are too low"
    for key, why in first.not_recorded.items():
        yield "Not recorded", f"{key}: {why}"
    for warning in dict.fromkeys(warning for run in bench.runs for warning in run.warnings):
        yield "Warning", warning
