# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Checking that the functions which a patch changes do differ between two sides' binaries."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seekscope.bench.workload import workloads_for
from seekscope.sources.kernel.binary import open_binary
from seekscope.sources.kernel.patch import PatchedFunction

# "inlined": it has no code of its own, and other code in its binary differs.
Status = Literal["differs", "inlined", "same", "not-found", "unchecked"]


class PatchedPlace(Struct):
    """A function that the patch changes; or, with no `function`, another part of `file`."""

    file: str
    function: str | None
    status: Status
    binary: str | None
    workloads: list[str]


def check_changes(
    changes: Sequence[PatchedFunction], base: Mapping[str, Path], candidate: Mapping[str, Path]
) -> list[PatchedPlace]:
    """Look for each change in the binaries that both sides have."""
    functions = {change.function for change in changes if change.function}
    found: dict[str | None, tuple[Status, str | None]] = {}
    searched_all = bool(base and candidate)
    # Modules first: they are quick to read, and usually leave nothing to find in the kernel.
    for name in reversed([name for name in base if name in candidate]):
        if wanted := functions - found.keys():
            statuses = _compare(wanted, base[name], candidate[name])
            searched_all &= statuses is not None
            found |= {function: (status, name) for function, status in (statuses or {}).items()}
    places = []
    for file, function in changes:
        missing: Status = "not-found" if function and searched_all else "unchecked"
        status, binary = found.get(function, (missing, None))
        places.append(PatchedPlace(file, function, status, binary, workloads_for(file, function)))
    return places


def _compare(functions: set[str], base: Path, candidate: Path) -> dict[str, Status] | None:
    before, after = _code(functions, base), _code(functions, candidate)
    if before is None or after is None:
        return None
    (old, inlined_before), (new, inlined_after) = before, after
    statuses: dict[str, Status] = {}
    for function in functions:
        if function in old or function in new:
            statuses[function] = "same" if old.get(function) == new.get(function) else "differs"
        elif function in inlined_before | inlined_after:
            statuses[function] = "same" if old == new else "inlined"
    return statuses


def _code(functions: set[str], path: Path) -> tuple[dict[str, bytes], set[str]] | None:
    if path.name.startswith(("vmlinuz", "bzImage")):
        return None
    with open_binary(path) as binary:
        if not binary.has_code_symbols:
            return None
        return binary.fingerprints, set(filter(binary.was_inlined, functions))
