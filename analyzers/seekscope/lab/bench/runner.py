# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running workloads on one side, and measuring each run."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.disks import select_model
from seekscope.base.errors import SeekscopeError
from seekscope.base.names import printable
from seekscope.base.output import check_output
from seekscope.capture.manifest import Manifest
from seekscope.capture.writer import save_capture
from seekscope.findings.diagnose import diagnose
from seekscope.lab.bench.binaries import binaries_of, build_ids
from seekscope.lab.bench.job import check_limits, phase_file, probes_for, write_job
from seekscope.lab.bench.machines import Ending, GuestMachine, Machine, open_machine
from seekscope.lab.bench.measure import measure, measure_placement, phases_of
from seekscope.lab.bench.plan import Plan
from seekscope.lab.bench.results import Bench, Figures, Run
from seekscope.lab.bench.side import FREEBSD_FILESYSTEMS, Side
from seekscope.lab.bench.workload import Value, Workload
from seekscope.lab.scratch import check_scratch
from seekscope.sources.inputs import open_input
from seekscope.sources.samples.times import read_times

__all__ = ["Method", "Runner", "capture_paths", "check_run", "open_runner"]


@dataclass(frozen=True, kw_only=True)
class Method:
    """What all the runs of a benchmark or a review share."""

    scale: float
    parameters: Mapping[str, Value] = field(default_factory=dict)
    disk: str | None = None
    span: str | None = None

    def plan(self, workload: Workload, side: Side, seed: int) -> Plan:
        """Return the plan of one run. A side's own parameters come first."""
        return workload.plan(self.scale, seed, {**self.parameters, **side.parameters})


def check_run(workload: Workload, side: Side, method: Method) -> None:
    """Refuse now what would otherwise fail only after a boot or a long run."""
    select_model(Manifest(source="record"), method.disk, method.span)
    check_limits(side, method.plan(workload, side, 0))
    if not (side.kernel or side.host or side.fs in FREEBSD_FILESYSTEMS):
        check_scratch()


def capture_paths(
    directory: Path | None, workload: Workload, seeds: Iterable[int], *, force: bool
) -> dict[int, Path]:
    """Make `directory`, if there is one, and return where in it each seed's capture will go."""
    if directory is None:
        return {}
    directory.mkdir(parents=True, exist_ok=True)
    paths = {seed: directory / f"{workload.name}-{seed}.seek" for seed in seeds}
    for path in paths.values():
        check_output(path, force=force)
    return paths


class Runner:
    """One side, ready to run."""

    def __init__(self, side: Side, method: Method, machine: Machine) -> None:
        self.side = side
        self._method = method
        self._machine = machine
        guest = machine.guest if isinstance(machine, GuestMachine) else None
        self.binaries = binaries_of(side, guest.kernel) if guest else {}
        self.build_ids = build_ids(self.binaries)

    def run(self, workload: Workload, seed: int, keep: Path | None = None) -> Run:
        """Run `workload` once on a new file system, and save its capture as `keep`."""
        method, machine = self._method, self._machine
        plan = method.plan(workload, self.side, seed)
        parent = os.environ.get("TMPDIR") or "/var/tmp"
        with tempfile.TemporaryDirectory(prefix="seekscope-", dir=parent) as name:
            job = Path(name).resolve()
            write_job(job, self.side, plan, scale=method.scale, seed=seed, device=machine.device)
            ending = machine.run(job, size=self.side.size_bytes or plan.size, scale=method.scale)
            if ending.status:
                raise _failure(job / "out/error", ending)
            with open_input(job / "out/trace") as capture:
                if keep:
                    save_capture(capture, keep, force=True)
                model = select_model(capture.manifest, method.disk, method.span)
                return _measured(
                    Assessment(capture, model), self.side, plan, job / "out", seed, ending
                )

    def bench(self, workload: Workload, runs: list[Run]) -> Bench:
        """Return `runs` with all that they depend on."""
        return Bench(
            workload=workload.name,
            scale=self._method.scale,
            parameters=workload.parameters({**self._method.parameters, **self.side.parameters}),
            side=self.side,
            build_ids=self.build_ids,
            runs=runs,
        )


@contextlib.contextmanager
def open_runner(side: Side, method: Method, device: str | None = None) -> Iterator[Runner]:
    """Yield a runner for `side`. `device` is a real one, which every run erases."""
    with open_machine(side, device) as machine:
        yield Runner(side, method, machine)


def _failure(report: Path, ending: Ending) -> SeekscopeError:
    lines = report.read_bytes().splitlines() if report.exists() else []
    if lines:
        return SeekscopeError(printable(lines[0].rstrip(b". ")), printable(b" ".join(lines[1:])))
    last = ending.output.strip().rpartition("\n")[2]
    return SeekscopeError(f"the run failed: {printable(last) or f'status {ending.status}'}")


def _measured(
    assessment: Assessment, side: Side, plan: Plan, out: Path, seed: int, ending: Ending
) -> Run:
    manifest, probes = assessment.manifest, probes_for(side, plan)
    times = {
        phase.name: out / f"{phase_file(index, phase.name)}.time"
        for index, phase in enumerate(plan.phases)
        if phase.measured
    }
    windows = phases_of(assessment, list(times))
    return Run(
        seed=seed,
        phases=[
            _timed(measure(window, name), path)
            for window, (name, path) in zip(windows, times.items(), strict=True)
        ],
        alloc=measure_placement(assessment),
        model=assessment.model.name,
        kernel=manifest.host.kernel,
        emulated=ending.emulated,
        lost_events=manifest.lost_events,
        not_recorded={
            key: why
            for key, why in manifest.not_recorded.items()
            if key.partition(".")[0] in probes
        },
        warnings=manifest.warnings,
        findings=diagnose(assessment),
    )


def _timed(figures: Figures, path: Path) -> Figures:
    sample = read_times(path.read_text(errors="replace"), path.name) if path.exists() else None
    times = {name: values[0] for name, values in sample.metrics.items()} if sample else {}
    return msgspec.structs.replace(figures, **times)
