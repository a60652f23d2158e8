# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The result of `whatif`, for the terminal and as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rich.console import RenderableType
from rich.text import Text

from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.disk.models import DiskModel
from seekscope.render.blocks import facts, listing, section
from seekscope.render.console import print_json, results
from seekscope.replay.scenario import Scenario
from seekscope.replay.write_cost import MODES
from seekscope.whatif.replayer import Outcome, Sweep


@dataclass
class PolicyComparison:
    """The outcomes of one scenario."""

    scenario: Scenario
    model: DiskModel
    actual: Outcome | None
    policies: list[Outcome] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    not_replayed: dict[str, str] = field(default_factory=dict)  # A policy's name, and why.


def show_policies(comparison: PolicyComparison, *, as_json: bool) -> None:
    """Print `comparison`."""
    if as_json:
        print_json(_document(comparison))
        return
    outcomes = [*filter(None, [comparison.actual]), *comparison.policies]
    parts = [
        _setting(comparison),
        _reading(outcomes),
        _writing("Creating the tree", outcomes, lambda outcome: outcome.create_seconds),
        _writing("Removing the tree", outcomes, lambda outcome: outcome.remove_seconds),
        _price(outcomes),
        *map(_sweep, comparison.sweeps),
    ]
    console = results()
    for index, part in enumerate(parts):
        if index:
            console.print()
        console.print(part)


def _document(comparison: PolicyComparison) -> dict[str, object]:
    shape = comparison.scenario.shape
    keys = ("size", "groups", "group_bytes", "inodes_per_group", "block_bytes", "fragment_bytes")
    return {
        "schema": 1,
        "model": {"name": comparison.model.name, "span_bytes": comparison.model.span_bytes},
        "geometry": {key: getattr(shape, key) for key in (*keys, "fill")},
        "workload": "recorded" if comparison.scenario.recorded else "copy",
        "actual": comparison.actual,
        "policies": comparison.policies,
        "sweeps": comparison.sweeps,
        "not_replayed": comparison.not_replayed,
        "warnings": comparison.scenario.warnings,
    }


def _setting(comparison: PolicyComparison) -> RenderableType:
    scenario, layout = comparison.scenario, comparison.policies[0].layout
    shape, model = scenario.shape, comparison.model
    tree = (
        f"{format_count(layout.files, 'file')} in "
        f"{format_count(layout.dirs, 'directory', 'directories')}, {format_bytes(layout.bytes)}, "
        f"{'as recorded' if scenario.recorded else 'as a new copy'}"
    )
    geometry = (
        f"{format_bytes(shape.size)} in {format_count(shape.groups, 'group')}, "
        f"{format_share(shape.fill)} full before; blocks of {format_bytes(shape.block_bytes)}"
    )
    if shape.fragment_bytes < shape.block_bytes:
        geometry += f", fragments of {format_bytes(shape.fragment_bytes)}"
    disk = f"{model.name} over {format_bytes(model.span_bytes)}; all times are modelled"
    rows: list[tuple[str, str | Text]] = [("Tree", tree), ("File system", geometry), ("Disk", disk)]
    rows += [("Not replayed", f"{name}: {why}") for name, why in comparison.not_replayed.items()]
    rows += [("Warning", Text(warning, style="yellow")) for warning in scenario.warnings]
    return section("Replay", facts(rows))


def _times(seconds: Sequence[float | None]) -> list[Text]:
    least = min((value for value in seconds if value is not None), default=None)
    return [
        Text("-" if value is None else format_seconds(value), "green" if value == least else "")
        for value in seconds
    ]


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _reading(outcomes: list[Outcome]) -> RenderableType:
    layouts = [outcome.layout for outcome in outcomes]
    rows = (
        (
            outcome.name,
            seconds,
            "-" if layout.slowdown is None else f"{layout.slowdown:,.1f}x",
            _figure(layout.seeks, ","),
            _figure(layout.dir_locality, ".2f"),
            _figure(layout.layout_score, ".2f"),
        )
        for outcome, layout, seconds in zip(
            outcomes, layouts, _times([layout.walk_seconds for layout in layouts]), strict=True
        )
    )
    headers = ("Policy", "Read", "Slowdown", "Seeks", "Dir locality", "Layout score")
    return section("Reading the tree, cold", listing(headers, rows))


def _writing(
    title: str, outcomes: list[Outcome], seconds: Callable[[Outcome], dict[str, float] | None]
) -> RenderableType:
    columns = [
        _times([(seconds(outcome) or {}).get(mode) for outcome in outcomes]) for mode in MODES
    ]
    rows = zip([outcome.name for outcome in outcomes], *columns, strict=True)
    headers = ("Policy", *(mode.replace("-", " ").capitalize() for mode in MODES))
    return section(f"{title}, by how metadata is written", listing(headers, rows))


def _price(outcomes: list[Outcome]) -> RenderableType:
    aged = _times([outcome.aged_walk_seconds for outcome in outcomes])
    rows = (
        (
            outcome.name,
            _figure(outcome.layout.groups_used, ","),
            "-" if outcome.group_imbalance is None else format_share(outcome.group_imbalance),
            _figure(outcome.free_extents, ","),
            seconds,
        )
        for outcome, seconds in zip(outcomes, aged, strict=True)
    )
    headers = ("Policy", "Groups used", "Imbalance", "Free extents", "Read, aged")
    return section("The price of locality", listing(headers, rows))


def _sweep(sweep: Sweep) -> RenderableType:
    title = f"Tunables of {sweep.policy}"
    if len(sweep.trials) == 1:
        return section(title, Text("It has none to search."))
    rows = (
        (
            Text(trial.name, "green" if trial.name == sweep.best else ""),
            format_seconds(trial.walk_seconds),
            format_seconds(trial.aged_walk_seconds),
        )
        for trial in sweep.trials
    )
    verdict = "No other value is better." if sweep.best == sweep.policy else f"Best: {sweep.best}"
    return section(title, listing(("Setting", "Read", "Read, aged"), rows), Text(verdict))
