# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `doctor --kernel` prints."""

import msgspec
from rich.table import Table
from rich.text import Text

from seekscope.doctor.kernel import KernelSurvey, Point
from seekscope.render.blocks import facts, section
from seekscope.render.console import print_json, results

_STYLES = {"present": "green", "renamed": "yellow", "inlined": "yellow", "absent": "red"}


def show_kernel(survey: KernelSurvey, *, as_json: bool = False) -> None:
    """Print the binary's identity, and its probe points under the programs that use them."""
    if as_json:
        print_json({"schema": 1, "kernel": msgspec.to_builtins(survey)})
        return
    identity = facts([("File", survey.path), ("Build id", survey.build_id or "none")])
    console = results()
    console.print(section(f"{survey.system} {survey.kind}", identity))
    console.print()
    body = _table(survey.points) if survey.points else Text("No probe attaches to this module.")
    console.print(section("Probe points", body, _note(survey)))


def _table(points: list[Point]) -> Table:
    table = Table.grid(padding=(0, 2))
    for _ in range(3):
        table.add_column(overflow="fold")
    for probe in sorted({probe for point in points for probe in point.probes}):
        for row, point in enumerate(point for point in points if probe in point.probes):
            status = " ".join([point.status, *point.symbols])
            table.add_row(
                Text("" if row else probe, "dim"),
                Text(point.name),
                Text(status, _STYLES[point.status]),
            )
    return table


def _note(survey: KernelSurvey) -> Text | None:
    if not any(point.status == "absent" for point in survey.points):
        return None
    note = "An absent point may be in " + (
        "a module." if survey.kind == "kernel" else "the kernel or another module."
    )
    if not survey.debug_info:
        note += " This file has no DWARF, so an inlined function also reads as absent."
    return Text(note)
