# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `doctor` prints, for a host and for a kernel binary."""

import msgspec

from seekscope.doctor.host import Check, HostCheckup
from seekscope.doctor.kernel import KernelCheckup, ProbePoint
from seekscope.render.blocks import Facts, Paragraph, Section, Span, Tone
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks

_CHECK_WORDS = {
    "ok": Span("yes", "good"),
    "partial": Span("partly", "warning"),
    "missing": Span("no", "bad", strong=True),
    "not-applicable": Span("-", "faint"),
}
_POINT_TONES: dict[str, Tone] = {
    "present": "good",
    "renamed": "warning",
    "inlined": "warning",
    "absent": "bad",
}


def show_checkup(checkup: HostCheckup, *, as_json: bool = False) -> None:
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
    untried = Paragraph(
        Span("No probe was attached. `seekscope doctor PATH`, as root, tries each.", "faint")
    )
    tools = Section("For --host, bench, fix and review", [_checks(checkup.tools)])
    print_blocks(
        [
            Section("System", [Facts(place)]),
            Section("Tracers", [_checks(checkup.tracers)]),
            Section(
                "What can be recorded",
                [_checks(checkup.probes), None if checkup.attached else untried],
            ),
            tools if checkup.tools else None,
        ]
    )


def _checks(checks: list[Check]) -> Facts:
    rows = []
    for check in checks:
        remedy = Span(f"\n{check.remedy}", "accent") if check.remedy else ""
        rows.append((check.name, _CHECK_WORDS[check.status], (check.detail, remedy)))
    return Facts(rows)


def show_kernel(checkup: KernelCheckup, *, as_json: bool = False) -> None:
    """Print the binary's identity, and its probe points under the programs that use them."""
    if as_json:
        print_json({"schema": 1, "kernel": msgspec.to_builtins(checkup)})
        return
    identity = Facts([("File", checkup.path), ("Build id", checkup.build_id or "none")])
    body = (
        _points(checkup.points)
        if checkup.points
        else Paragraph("No probe attaches to this module.")
    )
    print_blocks(
        [
            Section(f"{checkup.system} {checkup.kind}", [identity]),
            Section("Probe points", [body, _note(checkup)]),
        ]
    )


def _points(points: list[ProbePoint]) -> Facts:
    rows = []
    for probe in sorted({probe for point in points for probe in point.probes}):
        for index, point in enumerate(point for point in points if probe in point.probes):
            status = Span(" ".join([point.status, *point.symbols]), _POINT_TONES[point.status])
            rows.append(("" if index else probe, point.name, status))
    return Facts(rows)


def _note(checkup: KernelCheckup) -> Paragraph | None:
    if not any(point.status == "absent" for point in checkup.points):
        return None
    note = "An absent point may be in " + (
        "a module." if checkup.kind == "kernel" else "the kernel or another module."
    )
    if not checkup.debug_info:
        note += " This file has no DWARF, so an inlined function also reads as absent."
    return Paragraph(note)
