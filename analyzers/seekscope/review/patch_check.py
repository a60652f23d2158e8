# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Checking that the functions which a patch changes do differ between two sides' binaries."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seekscope.bench.workload import workloads_for
from seekscope.sources.kernel.binary import open_binary
from seekscope.sources.kernel.patch import PatchedFunction

# "inlined": the function has no code of its own, and other code in its binary differs.
PatchStatus = Literal["differs", "inlined", "same", "not-found", "unchecked"]


class CheckedChange(Struct):
    """A function that the patch changes. With no `function`, another part of `file`."""

    file: str
    function: str | None
    status: PatchStatus
    binary: str | None
    workloads: list[str]


def check_changes(
    changes: Sequence[PatchedFunction], base: Mapping[str, Path], candidate: Mapping[str, Path]
) -> list[CheckedChange]:
    """Return the status of each change, from the binaries that both sides have."""
    functions = {change.function for change in changes if change.function}
    found: dict[str | None, tuple[PatchStatus, str | None]] = {}
    searched_all = bool(base and candidate)
    # Modules first: they are quick to read, and usually leave nothing to find in the kernel.
    for name in reversed([name for name in base if name in candidate]):
        if wanted := functions - found.keys():
            statuses = _compare(wanted, base[name], candidate[name])
            searched_all &= statuses is not None
            found |= {function: (status, name) for function, status in (statuses or {}).items()}
    checked = []
    for file, function in changes:
        missing: PatchStatus = "not-found" if function and searched_all else "unchecked"
        status, binary = found.get(function, (missing, None))
        checked.append(CheckedChange(file, function, status, binary, workloads_for(file, function)))
    return checked


def _compare(functions: set[str], base: Path, candidate: Path) -> dict[str, PatchStatus] | None:
    """Return the status of those `functions` that are found, or None without symbols."""
    before, after = _read_code(functions, base), _read_code(functions, candidate)
    if before is None or after is None:
        return None
    (old, inlined_before), (new, inlined_after) = before, after
    statuses: dict[str, PatchStatus] = {}
    for function in functions:
        if function in old or function in new:
            statuses[function] = "same" if old.get(function) == new.get(function) else "differs"
        elif function in inlined_before | inlined_after:
            statuses[function] = "same" if old == new else "inlined"
    return statuses


def _read_code(functions: set[str], path: Path) -> tuple[dict[str, bytes], set[str]] | None:
    """Return each function's fingerprint and the inlined `functions`; None without symbols."""
    if path.name.startswith(("vmlinuz", "bzImage")):
        return None
    with open_binary(path) as binary:
        if not binary.has_code_symbols:
            return None
        return binary.fingerprints, set(filter(binary.was_inlined, functions))


def patch_warnings(patch: list[CheckedChange] | None) -> Iterator[str]:
    """Yield a warning for each way in which the runs may not test the patch."""
    if patch is None:
        return
    for change in patch:
        if change.status in ("same", "not-found"):
            where = "is the same in both" if change.status == "same" else "is in neither"
            yield f"The patch changes {change.function}, which {where} of the sides' binaries."
    if all(change.status == "unchecked" for change in patch):
        yield "The patch was not checked against binaries: that takes functions and their symbols."
    if not any(change.workloads for change in patch):
        yield "No standard workload is known to exercise the patch."


def patch_doubts(patch: list[CheckedChange] | None) -> Iterator[str]:
    """Yield a reason to give no pass, if no patched function differs between the sides."""
    statuses = {change.status for change in patch or () if change.function}
    if statuses and statuses <= {"same", "not-found"}:
        yield "No function of the patch differs between the sides: was the candidate rebuilt?"


def uncompiled_files(patch: list[CheckedChange] | None) -> Iterator[str]:
    """Yield a reason to give no pass, for each source file of which the sides have no function."""
    functions = [change for change in patch or () if change.function and change.file.endswith(".c")]
    found = {change.file for change in functions if change.status != "not-found"}
    for file in dict.fromkeys(change.file for change in functions if change.file not in found):
        yield f"The change to {file} is in neither side. Review it apart, with --fs or --config."
