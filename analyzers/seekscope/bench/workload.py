# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding a workload by name or in a TOML file, and setting its parameters."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal

import msgspec

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.plugins import modules_of
from seekscope.base.text import read_toml
from seekscope.bench.plan import Phase, Plan
from seekscope.lab.trees import TreePlan, ports_tree, source_tree

Value = str | int | float | bool

_MAX_SCALE = 10
_Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}\Z")]


@dataclass(frozen=True)
class BenchWorkload:
    """A family of plans. `shape` is the msgspec struct of its parameters."""

    name: str
    shape: type[msgspec.Struct]
    planner: Callable[[float, int, Any], Plan]

    def parameters(self, given: Mapping[str, Value]) -> dict[str, Value]:
        """Return all of its parameters, from `given` or by default. Other names are passed over."""
        return msgspec.structs.asdict(self._convert(given))

    def plan(self, scale: float, seed: int, given: Mapping[str, Value]) -> Plan:
        """Return the phases and data of one run."""
        if not 0 < scale <= _MAX_SCALE:
            raise SeekscopeError(
                f"cannot run at scale {scale:g}", f"Give a number above 0, up to {_MAX_SCALE}."
            )
        return self.planner(scale, seed, self._convert(given))

    def _convert(self, given: Mapping[str, Value]) -> msgspec.Struct:
        try:
            return msgspec.convert(given, self.shape, strict=False)
        except msgspec.ValidationError as error:
            raise SeekscopeError(
                f"bad parameter for {self.name}: {error}", "`seekscope bench --list` shows them."
            ) from error


def standard_workloads() -> dict[str, ModuleType]:
    """Return the module of each standard workload, by name."""
    return modules_of("seekscope.bench.workloads")


def find_workload(name: str) -> BenchWorkload:
    """Return the standard workload `name`, or the one in the TOML file of that name."""
    standard = standard_workloads()
    if name in standard:
        return BenchWorkload(name, standard[name].Parameters, standard[name].plan)
    if not Path(name).exists():
        raise SeekscopeError(
            f"no workload {printable(name)}", f"Give one of {', '.join(standard)}, or a TOML file."
        )
    return _read_workload(Path(name))


def workloads_for(file: str, function: str | None) -> list[str]:
    """Return the standard workloads that put a place in the kernel's source to work."""
    place = f"{file}:{function or ''}"
    return [name for name, one in standard_workloads().items() if re.search(one.EXERCISES, place)]


def parse_assignments(assignments: Sequence[str]) -> dict[str, Value]:
    """Read the NAME=VALUE words of --set."""
    for word in assignments:
        if "=" not in word:
            raise SeekscopeError(f"--set {printable(word)} has no value", "Write NAME=VALUE.")
    return {name: value for name, _, value in (word.partition("=") for word in assignments)}


def check_parameters(workloads: Sequence[BenchWorkload], names: Iterable[str]) -> None:
    """Refuse a parameter that none of `workloads` has."""
    known = sorted({name for workload in workloads for name in workload.parameters({})})
    for name in names:
        if name not in known:
            raise SeekscopeError(
                f"{' or '.join(one.name for one in workloads)} has no parameter {printable(name)}",
                f"There is {', '.join(known) or 'none'}.",
            )


class _FilePhase(msgspec.Struct, forbid_unknown_fields=True):
    name: _Name
    run: str
    measured: bool = True


class _File(msgspec.Struct, forbid_unknown_fields=True):
    phase: list[_FilePhase]
    tree: Literal["ports", "source"] | None = None
    files: list[str] = []
    probes: tuple[Literal["io", "alloc", "names"], ...] = ("io", "alloc")

    def __post_init__(self) -> None:
        if not any(phase.measured for phase in self.phase):
            raise ValueError("it has no measured phase")
        if len({phase.name for phase in self.phase}) < len(self.phase):
            raise ValueError("two phases have the same name")
        if len({Path(name).name for name in self.files}) < len(self.files):
            raise ValueError("two files have the same name")


def _read_workload(path: Path) -> BenchWorkload:
    spec = read_toml(path, _File, "A workload has [[phase]] tables, each with a name and a run.")
    files = {Path(name).name: path.parent / name for name in spec.files}
    for file in files.values():
        if not file.is_file():
            raise SeekscopeError(f"{printable(path)}: no file {printable(file)}")
    phases = [Phase(phase.name, phase.run, phase.measured) for phase in spec.phase]

    def plan(scale: float, seed: int, _parameters: object) -> Plan:
        data: dict[str, TreePlan | Path] = dict(files)
        if spec.tree:
            data["tree.tar"] = (ports_tree if spec.tree == "ports" else source_tree)(scale, seed)
        return Plan(phases, data, spec.probes)

    return BenchWorkload(printable(path.stem), msgspec.defstruct("Parameters", []), plan)
