# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `doctor` prints."""

import msgspec
from rich.table import Table
from rich.text import Text

from seekscope.doctor.host import Check, Checkup
from seekscope.render.blocks import facts, section
from seekscope.render.console import print_json, results

_STATUS = {
    "ok": Text("yes", "green"),
    "partial": Text("partly", "yellow"),
    "missing": Text("no", "bold red"),
    "not-applicable": Text("-", "dim"),
}


def show_checkup(checkup: Checkup, *, as_json: bool = False) -> None:
    """Print each check, with its remedy below it."""
    if as_json:
        print_json({"schema": 1, **msgspec.structs.asdict(checkup)})
        return
    host = checkup.host
    disks = f" on {', '.join(checkup.disks)}" if checkup.disks else ""
    place = [
        ("Host", f"{host.name}, {host.system} {host.kernel}"),
        ("Path", f"{checkup.path}, {checkup.filesystem}{disks}"),
    ]
    untried = Text("No probe was attached. `seekscope doctor PATH`, as root, tries each.", "dim")
    sections = [
        section("System", facts(place)),
        section("Tracers", _table(checkup.tracers)),
        section(
            "What can be recorded", _table(checkup.probes), None if checkup.attached else untried
        ),
    ]
    if checkup.tools:
        sections.append(section("For --host, bench, fix and review", _table(checkup.tools)))
    console = results()
    for index, each in enumerate(sections):
        if index:
            console.print()
        console.print(each)


def _table(checks: list[Check]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True, min_width=16)
    table.add_column(no_wrap=True, min_width=6)
    table.add_column(overflow="fold")
    for check in checks:
        table.add_row(Text(check.name), _STATUS[check.status], Text(check.detail))
        if check.remedy:
            table.add_row("", "", Text(check.remedy, "cyan"))
    return table
