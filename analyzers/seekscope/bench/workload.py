# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding a workload by name or in a TOML file, and setting its parameters."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.text import read_toml
from seekscope.bench.planners import STANDARD_PLANNERS
from seekscope.bench.plans import Phase, Planner, RunPlan, tar_phase
from seekscope.lab.trees import TreePlan, ports_tree, source_tree

ParameterValue = str | int | float | bool


_MAX_SCALE = 10
_Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}\Z")]


@dataclass(frozen=True)
class BenchWorkload:
    """A named workload. Its methods skip any `given` parameter that belongs to another."""

    name: str
    planner: type[Planner]

    def parameters(self, given: Mapping[str, ParameterValue]) -> dict[str, ParameterValue]:
        """Return all of its parameters, from `given` or by default."""
        return msgspec.structs.asdict(self._configured(given))

    def plan(self, scale: float, seed: int, given: Mapping[str, ParameterValue]) -> RunPlan:
        """Return the phases and data of one run."""
        if not 0 < scale <= _MAX_SCALE:
            raise SeekscopeError(
                f"cannot run at scale {scale:g}", f"Give a number above 0, up to {_MAX_SCALE}."
            )
        return self._configured(given).plan(scale, seed)

    def _configured(self, given: Mapping[str, ParameterValue]) -> Planner:
        try:
            return msgspec.convert(given, self.planner, strict=False)
        except msgspec.ValidationError as error:
            raise SeekscopeError(
                f"bad parameter for {self.name}: {error}", "`seekscope bench --list` shows them."
            ) from error


class _ApplicationPlanner(Planner):
    """Runs a side's command, and then reads all that is on the file system."""

    cpus: Annotated[int, msgspec.Meta(ge=0, le=64)] = 0  # 0 leaves it open.

    def plan(self, scale: float, seed: int) -> RunPlan:
        phases = [Phase("run", 'eval "$COMMAND"'), tar_phase("read", ".")]
        return RunPlan(phases, cpus=self.cpus or None)


APPLICATION = BenchWorkload("application", _ApplicationPlanner)


def find_workload(name: str) -> BenchWorkload:
    """Return the standard workload `name`, or the one in the TOML file of that name."""
    if name == APPLICATION.name:
        return APPLICATION
    if name in STANDARD_PLANNERS:
        return BenchWorkload(name, STANDARD_PLANNERS[name])
    if not Path(name).exists():
        raise SeekscopeError(
            f"no workload {printable(name)}",
            f"Give one of {', '.join(STANDARD_PLANNERS)}, or a TOML file.",
        )
    return _read_workload(Path(name))


def workloads_for(file: str, function: str | None) -> list[str]:
    """Return the names of the standard workloads that exercise this part of a kernel's source."""
    place = f"{file}:{function or ''}"
    planners = STANDARD_PLANNERS.items()
    return [name for name, each in planners if each.exercises and re.search(each.exercises, place)]


def parse_assignments(assignments: Sequence[str]) -> dict[str, ParameterValue]:
    """Return the parameters in the NAME=VALUE words of --set."""
    for word in assignments:
        if "=" not in word:
            raise SeekscopeError(f"--set {printable(word)} has no value", "Write NAME=VALUE.")
    return {name: value for name, _, value in (word.partition("=") for word in assignments)}


def check_parameters(workloads: Sequence[BenchWorkload], names: Iterable[str]) -> None:
    """Refuse a parameter that none of `workloads` has."""
    known = sorted({name for workload in workloads for name in workload.parameters({})})
    for name in names:
        if name not in known:
            owners = " or ".join(workload.name for workload in workloads)
            raise SeekscopeError(
                f"{owners} has no parameter {printable(name)}",
                f"There is {', '.join(known) or 'none'}.",
            )


class _FilePhase(msgspec.Struct, forbid_unknown_fields=True):
    name: _Name
    run: str
    measured: bool = True


class _WorkloadFile(msgspec.Struct, forbid_unknown_fields=True):
    phase: list[_FilePhase]
    tree: Literal["ports", "source"] | None = None
    files: list[str] = []
    probes: tuple[Literal["io", "alloc", "names"], ...] = ("io", "alloc")
    cpus: Annotated[int, msgspec.Meta(ge=1, le=64)] | None = None

    def __post_init__(self) -> None:
        if not any(phase.measured for phase in self.phase):
            raise ValueError("it has no measured phase")
        if len({phase.name for phase in self.phase}) < len(self.phase):
            raise ValueError("two phases have the same name")
        if len({Path(name).name for name in self.files}) < len(self.files):
            raise ValueError("two files have the same name")


def _read_workload(path: Path) -> BenchWorkload:
    spec = read_toml(
        path, _WorkloadFile, "A workload has [[phase]] tables, each with a name and a run."
    )
    files = {Path(name).name: path.parent / name for name in spec.files}
    for file in files.values():
        if not file.is_file():
            raise SeekscopeError(f"{printable(path)}: no file {printable(file)}")
    phases = [Phase(phase.name, phase.run, phase.measured) for phase in spec.phase]

    class FilePlanner(Planner):
        def plan(self, scale: float, seed: int) -> RunPlan:
            data: dict[str, TreePlan | Path] = dict(files)
            if spec.tree:
                make_tree = ports_tree if spec.tree == "ports" else source_tree
                data["tree.tar"] = make_tree(scale, seed)
            return RunPlan(phases, data, spec.probes, cpus=spec.cpus)

    return BenchWorkload(printable(path.stem), FilePlanner)
