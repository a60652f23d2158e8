# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which of the places that seekscope's probes attach to exist in a kernel or module."""

import fnmatch
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seekscope.base.directories import probe_directory
from seekscope.base.errors import SeekscopeError
from seekscope.sources.kernel.binary import KernelBinary, open_binary

PointStatus = Literal["present", "renamed", "inlined", "absent"]

_PROGRAMS = {"Linux": "linux/*.bt", "FreeBSD": "freebsd/*.d"}
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_POINT = re.compile(
    r"\b(?:(?:k(?:ret)?(?:probe|func)|tracepoint)(?::[\w*]+){1,2}"
    r"|(?:fbt|io|vfs|nfscl):[\w*.]*:[\w*]*:[\w*-]*)"
)


@dataclass(frozen=True)
class ProbePoint:
    """A function or a static probe, and the programs that attach to it."""

    name: str
    kind: Literal["function", "tracepoint"]
    status: PointStatus
    symbols: list[str]  # What a renamed function is now called.
    probes: list[str]


@dataclass(frozen=True)
class KernelCheckup:
    """The probe points of one binary. Without DWARF, an inlined function shows as absent."""

    path: str
    system: str
    kind: Literal["kernel", "module"]
    build_id: str | None
    debug_info: bool
    points: list[ProbePoint]


def check_kernel(path: Path) -> KernelCheckup:
    """Return the status of each probe point. For a module, only of the programs that use it."""
    with open_binary(path) as binary:
        if binary.system is None:
            raise SeekscopeError(f"{binary.name} is not a Linux or FreeBSD kernel or module")
        if not binary.symbols:
            raise SeekscopeError(
                f"{binary.name} has neither symbols nor BTF",
                "Give the vmlinux of the build tree, or of the distribution's debug package.",
            )
        points = [
            _look_up(binary, name, probes) for name, probes in _probe_points(binary.system).items()
        ]
        if binary.is_module:
            found = [point for point in points if point.status != "absent"]
            served = {probe for point in found for probe in point.probes}
            points = [point for point in points if served.intersection(point.probes)]
        kind: Literal["kernel", "module"] = "module" if binary.is_module else "kernel"
        return KernelCheckup(
            binary.name, binary.system, kind, binary.build_id, binary.has_debug_info, points
        )


def _probe_points(system: str) -> dict[str, list[str]]:
    """Return the probe programs that use each point, from their source, so no list is kept."""
    points: dict[str, list[str]] = {}
    for program in sorted(probe_directory().glob(_PROGRAMS[system])):
        found = _POINT.findall(_COMMENT.sub("", program.read_text(encoding="utf-8")))
        for name in dict.fromkeys(map(_short_name, found)):
            points.setdefault(name, []).append(program.name)
    return points


def _short_name(point: str) -> str:
    """Return a function's bare name, however it is probed. A static probe keeps its colons."""
    provider, *rest = point.split(":")
    if provider == "fbt":
        return rest[1]
    if provider.startswith("k"):
        return rest[-1]
    return point.removeprefix("tracepoint:")


def _look_up(binary: KernelBinary, name: str, probes: list[str]) -> ProbePoint:
    if ":" in name:
        present = any(fnmatch.filter(binary.symbols, symbol) for symbol in _static_symbols(name))
        return ProbePoint(name, "tracepoint", "present" if present else "absent", [], probes)
    if fnmatch.filter(binary.symbols, name):
        return ProbePoint(name, "function", "present", [], probes)
    bare = name.lstrip("_")
    renamed = binary.variants(name)
    if not renamed and binary.was_inlined(name):
        return ProbePoint(name, "function", "inlined", [], probes)
    renamed = renamed or [*binary.variants(bare), *binary.variants(f"__{bare}")]
    return ProbePoint(name, "function", "renamed" if renamed else "absent", renamed, probes)


def _static_symbols(name: str) -> list[str]:
    """Return patterns for the symbols that show that a binary has this static probe."""
    group, *rest = name.split(":")
    if group == "nfscl":  # dtnfscl makes its probes at run time, on these hooks.
        return ["dtrace_nfscl_*_probe"]
    if len(rest) > 1:
        return ["_".join(["sdt", group, *(part.replace("-", "__") or "*" for part in rest)])]
    if group == "syscalls":
        call = rest[0].split("_", 2)[-1]
        return [f"__event_{rest[0].removeprefix('sys_')}", f"__*_sys_{call}"]
    return [f"__tracepoint_{rest[0]}"]
