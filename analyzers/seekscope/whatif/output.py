# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The result of `whatif`, for the terminal and as JSON."""

import dataclasses
from collections.abc import Callable, Sequence

from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.render.blocks import Block, Cell, Facts, Listing, Paragraph, Section, Span, Stack
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks
from seekscope.replay.write_cost import MODES
from seekscope.whatif.comparison import LayoutCosts, PolicyComparison, Sweep
from seekscope.whatif.conclusion import conclude


def show_policies(comparison: PolicyComparison, *, as_json: bool) -> None:
    """Print the costs of reading, creating and removing the tree under each policy."""
    if as_json:
        print_json(_document(comparison))
        return
    own = comparison.baseline
    all_costs = [each for each in comparison.policies if each is not own]
    if own:
        all_costs.insert(0, dataclasses.replace(own, name=f"{own.name} (its own)"))
    parts = [
        _scenario_section(comparison),
        _read_section(all_costs, comparison.actual),
        _write_section("Creating the tree", all_costs, lambda costs: costs.create_seconds),
        _write_section("Removing the tree", all_costs, lambda costs: costs.remove_seconds),
        _free_space_section(all_costs),
        *map(_sweep_section, comparison.sweeps),
        Section("Conclusion", [Stack([Paragraph(each) for each in conclude(comparison)])]),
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
        "baseline": comparison.baseline,
        "policies": comparison.policies,
        "conclusion": " ".join(conclude(comparison)),
        "sweeps": comparison.sweeps,
        "not_replayed": comparison.not_replayed,
        "warnings": comparison.scenario.warnings,
    }


def _scenario_section(comparison: PolicyComparison) -> Block:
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
    if shape.free:
        rows.append(
            ("Free space", f"the real one, in {format_count(len(shape.free[0]), 'extent')}")
        )
    rows += [("Not replayed", f"{name}: {why}") for name, why in comparison.not_replayed.items()]
    rows += [("Warning", Span(warning, "warning")) for warning in scenario.warnings]
    return Section("Replay", [Facts(rows)])


def _time_cells(seconds: Sequence[float | None]) -> list[Span]:
    """Return a column of times, with the shortest highlighted."""
    least = min((value for value in seconds if value is not None), default=None)
    return [
        Span("-" if value is None else format_seconds(value), "good" if value == least else "plain")
        for value in seconds
    ]


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _read_section(all_costs: list[LayoutCosts], actual: LayoutCosts | None) -> Block:
    times = _time_cells([costs.layout.walk_seconds for costs in all_costs])
    if actual:  # It has another history than the replays, so it is not ranked with them.
        all_costs = [*all_costs, actual]
        times.append(Span(format_seconds(actual.layout.walk_seconds), "plain"))
    rows = [
        (
            costs.name,
            time,
            "-" if costs.layout.slowdown is None else f"{costs.layout.slowdown:,.1f}x",
            _figure(costs.layout.seeks, ","),
            _figure(costs.layout.dir_locality, ".2f"),
            _figure(costs.layout.layout_score, ".2f"),
        )
        for costs, time in zip(all_costs, times, strict=True)
    ]
    headers = ("Policy", "Read", "Slowdown", "Seeks", "Dir locality", "Layout score")
    return Section("Reading the tree, cold", [Listing(headers, rows)])


def _write_section(
    title: str,
    all_costs: list[LayoutCosts],
    seconds: Callable[[LayoutCosts], dict[str, float] | None],
) -> Block:
    columns = [
        _time_cells([(seconds(costs) or {}).get(mode) for costs in all_costs]) for mode in MODES
    ]
    rows = zip([costs.name for costs in all_costs], *columns, strict=True)
    headers = ("Policy", *(mode.replace("-", " ").capitalize() for mode in MODES))
    return Section(f"{title}, by how metadata is written", [Listing(headers, list(rows))])


def _free_space_section(all_costs: list[LayoutCosts]) -> Block:
    aged = _time_cells([costs.aged_walk_seconds for costs in all_costs])
    rows = (
        (
            costs.name,
            _figure(costs.layout.groups_used, ","),
            "-" if costs.group_imbalance is None else format_share(costs.group_imbalance),
            _figure(costs.free_extents, ","),
            seconds,
        )
        for costs, seconds in zip(all_costs, aged, strict=True)
    )
    headers = ("Policy", "Groups used", "Imbalance", "Free extents", "Read, aged")
    return Section("The price of locality", [Listing(headers, list(rows))])


def _sweep_section(sweep: Sweep) -> Block:
    title = f"Tunables of {sweep.policy}"
    if len(sweep.trials) == 1:
        return Section(title, [Paragraph("It has none to search.")])
    rows = (
        (
            Span(step.name, "good" if step.name == sweep.best else "plain"),
            format_seconds(step.walk_seconds),
            format_seconds(step.aged_walk_seconds),
        )
        for step in sweep.trials
    )
    verdict = "No other value is better." if sweep.best == sweep.policy else f"Best: {sweep.best}"
    return Section(
        title, [Listing(("Setting", "Read", "Read, aged"), list(rows)), Paragraph(verdict)]
    )
