# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The result of `whatif`, for the terminal and as JSON."""

from collections.abc import Callable, Sequence

from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.render.blocks import Block, Cell, Facts, Listing, Paragraph, Section, Span
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks
from seekscope.replay.write_cost import MODES
from seekscope.whatif.replayer import Outcome, Sweep
from seekscope.whatif.replaying import PolicyComparison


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
    print_blocks(parts)


def _document(comparison: PolicyComparison) -> dict[str, object]:
    shape = comparison.scenario.shape
    keys = ("size", "groups", "group_bytes", "inodes_per_group", "block_bytes", "fragment_bytes")
    return {
        "schema": 1,
        "model": comparison.model.document(),
        "geometry": {key: getattr(shape, key) for key in (*keys, "fill")},
        "workload": "recorded" if comparison.scenario.recorded else "copy",
        "actual": comparison.actual,
        "policies": comparison.policies,
        "sweeps": comparison.sweeps,
        "not_replayed": comparison.not_replayed,
        "warnings": comparison.scenario.warnings,
    }


def _setting(comparison: PolicyComparison) -> Block:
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
    rows: list[tuple[str, Cell]] = [("Tree", tree), ("File system", geometry), ("Disk", disk)]
    rows += [("Not replayed", f"{name}: {why}") for name, why in comparison.not_replayed.items()]
    rows += [("Warning", Span(warning, "warning")) for warning in scenario.warnings]
    return Section("Replay", [Facts(rows)])


def _times(seconds: Sequence[float | None]) -> list[Span]:
    least = min((value for value in seconds if value is not None), default=None)
    return [
        Span("-" if value is None else format_seconds(value), "good" if value == least else "plain")
        for value in seconds
    ]


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _reading(outcomes: list[Outcome]) -> Block:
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
    return Section("Reading the tree, cold", [Listing(headers, list(rows))])


def _writing(
    title: str, outcomes: list[Outcome], seconds: Callable[[Outcome], dict[str, float] | None]
) -> Block:
    columns = [
        _times([(seconds(outcome) or {}).get(mode) for outcome in outcomes]) for mode in MODES
    ]
    rows = zip([outcome.name for outcome in outcomes], *columns, strict=True)
    headers = ("Policy", *(mode.replace("-", " ").capitalize() for mode in MODES))
    return Section(f"{title}, by how metadata is written", [Listing(headers, list(rows))])


def _price(outcomes: list[Outcome]) -> Block:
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
    return Section("The price of locality", [Listing(headers, list(rows))])


def _sweep(sweep: Sweep) -> Block:
    title = f"Tunables of {sweep.policy}"
    if len(sweep.trials) == 1:
        return Section(title, [Paragraph("It has none to search.")])
    rows = (
        (
            Span(trial.name, "good" if trial.name == sweep.best else "plain"),
            format_seconds(trial.walk_seconds),
            format_seconds(trial.aged_walk_seconds),
        )
        for trial in sweep.trials
    )
    verdict = "No other value is better." if sweep.best == sweep.policy else f"Best: {sweep.best}"
    return Section(
        title, [Listing(("Setting", "Read", "Read, aged"), list(rows)), Paragraph(verdict)]
    )
