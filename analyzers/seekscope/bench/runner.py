# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running workloads on one side, and measuring each run."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.base.directories import work_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import check_output
from seekscope.base.text import read_text
from seekscope.bench.binaries import binaries_of, build_ids, check_build_ids, running_build_ids
from seekscope.bench.job import check_limits, probes_for, write_job
from seekscope.bench.machines import Ending, GuestMachine, Job, Machine, open_machine
from seekscope.bench.measure import cut_phases, cut_run, measure, measure_placement
from seekscope.bench.plan import Plan
from seekscope.bench.results import Bench, PhaseFigures, Run
from seekscope.bench.side import Side
from seekscope.bench.workload import BenchWorkload, Value
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.writer import save_capture
from seekscope.disk.models import select_model
from seekscope.filesystems.systems import LINUX
from seekscope.findings.diagnose import diagnose
from seekscope.lab.scratch import check_scratch
from seekscope.sources.spool.parser import open_spool
from seekscope.sources.time_output import read_times


@dataclass(frozen=True, kw_only=True)
class Method:
    """What all the runs of a benchmark or a review share."""

    scale: float
    parameters: Mapping[str, Value] = field(default_factory=dict)
    disk: str | None = None
    span: str | None = None

    def plan(self, workload: BenchWorkload, side: Side, seed: int) -> Plan:
        """Return the plan of one run. A side's own parameters come first."""
        return workload.plan(self.scale, seed, {**self.parameters, **side.parameters})


def check_run(workload: BenchWorkload, side: Side, method: Method) -> None:
    """Refuse now what would otherwise fail only after a boot or a long run."""
    select_model(Manifest(source="record"), method.disk, method.span)
    check_limits(side, method.plan(workload, side, 0))
    if not (side.kernel or side.host or side.filesystem.system is not LINUX):
        check_scratch()


def capture_paths(
    directory: Path | None, workload: BenchWorkload, seeds: Iterable[int], *, force: bool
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
        self.method = method
        self._machine = machine
        guest = machine.guest if isinstance(machine, GuestMachine) else None
        self.binaries = binaries_of(side, guest.kernel) if guest else {}
        self.build_ids = build_ids(self.binaries)

    @contextlib.contextmanager
    def start(self, workload: BenchWorkload, seeds: Sequence[int]) -> Iterator["Series"]:
        """Yield a series of runs, one for each seed, that is getting ready."""
        method, side = self.method, self.side
        plans = {seed: method.plan(workload, side, seed) for seed in seeds}
        with tempfile.TemporaryDirectory(prefix="seekscope-", dir=work_directory()) as name:
            directory = Path(name).resolve()
            write_job(directory, side, plans, scale=method.scale, device=self._machine.device)
            size = side.size_bytes or plans[seeds[0]].size
            with self._machine.start(directory, size=size, scale=method.scale) as job:
                yield Series(self, workload, plans, job, directory / "out")


class Series:
    """One workload's runs on one side. Call `wait`, then `run` for each seed, then `finish`."""

    def __init__(
        self,
        runner: Runner,
        workload: BenchWorkload,
        plans: Mapping[int, Plan],
        job: Job,
        out: Path,
    ) -> None:
        self._runner = runner
        self._workload = workload
        self._plans = plans
        self._job = job
        self._out = out

    def wait(self) -> None:
        """Wait until the side is idle, with its tracers attached."""
        if not self._job.wait():
            raise self._failure(self._job.end())
        if named := self._runner.build_ids:
            check_build_ids(named, running_build_ids(self._out / "build-ids"))

    def run(self) -> None:
        """Run the next seed, on a new file system."""
        self._job.go()
        self.wait()

    def finish(self, keep: Mapping[int, Path]) -> Bench:
        """End the recording and measure it. Save the captures of the seeds in `keep`."""
        self._job.go()
        ending = self._job.end()
        if ending.failure:
            raise self._failure(ending)
        side, method = self._runner.side, self._runner.method
        runs = []
        with (self._out / "trace").open("rb") as file, open_spool(file, "the trace") as recording:
            for number, seed in enumerate(self._plans):
                with cut_run(recording, number) as capture:
                    if seed in keep:
                        save_capture(capture, keep[seed], force=True)
                    runs.append(self._measure(capture, number, seed, emulated=ending.emulated))
        return Bench(
            workload=self._workload.name,
            scale=method.scale,
            parameters=self._workload.parameters({**method.parameters, **side.parameters}),
            side=side,
            build_ids=self._runner.build_ids or running_build_ids(self._out / "build-ids"),
            runs=runs,
        )

    def _measure(self, capture: Capture, number: int, seed: int, *, emulated: bool) -> Run:
        manifest, method, plan = capture.manifest, self._runner.method, self._plans[seed]
        model = select_model(manifest, method.disk, method.span)
        whole = Assessment(capture, model)
        measured = [phase.name for phase in plan.phases if phase.measured]
        probes = probes_for(self._runner.side, plan)
        return Run(
            seed=seed,
            phases=[
                _timed(measure(Assessment(part, model), name), self._out / f"{number}-{name}.time")
                for name, part in cut_phases(capture)
                if name in measured
            ],
            alloc=measure_placement(whole),
            model=model.name,
            kernel=manifest.host.kernel,
            emulated=emulated,
            lost_events=manifest.lost_events,
            not_recorded={
                key: why
                for key, why in manifest.not_recorded.items()
                if key.partition(".")[0] in probes
            },
            warnings=manifest.warnings,
            notices=manifest.notices,
            findings=diagnose(whole),
        )

    def _failure(self, ending: Ending) -> SeekscopeError:
        report = self._out / "error"
        if lines := report.read_bytes().splitlines() if report.exists() else []:
            problem, *remedy = lines
            return SeekscopeError(printable(problem.rstrip(b". ")), printable(b" ".join(remedy)))
        return ending.failure or SeekscopeError("the run ended early")


@contextlib.contextmanager
def open_runner(side: Side, method: Method, device: str | None = None) -> Iterator[Runner]:
    """Yield a runner for `side`. `device` is a real one, which every run erases."""
    with open_machine(side, device) as machine:
        yield Runner(side, method, machine)


def _timed(figures: PhaseFigures, path: Path) -> PhaseFigures:
    runs = read_times(read_text(path), path.name) if path.exists() else []
    return msgspec.structs.replace(figures, **runs[0].by_name()) if runs else figures
