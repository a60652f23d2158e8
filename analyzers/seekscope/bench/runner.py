# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running workloads on one side, and measuring each run."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.base.directories import temporary_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import check_output
from seekscope.base.programs import with_refusal
from seekscope.base.text import read_text
from seekscope.bench.binaries import binaries_of, build_ids, check_build_ids, running_build_ids
from seekscope.bench.job import check_subdirectory_limit, probes_for, write_job
from seekscope.bench.machines import GuestMachine, JobResult, Machine, RunningJob, open_machine
from seekscope.bench.measure import cut_phases, cut_run, measure_allocations, measure_phase
from seekscope.bench.planners import RunPlan
from seekscope.bench.results import BenchResult, PhaseFigures, Run
from seekscope.bench.side import Side
from seekscope.bench.workload import BenchWorkload, ParameterValue, check_parameters
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.writer import save_capture
from seekscope.disk.choice import select_model
from seekscope.filesystems.systems import LINUX
from seekscope.findings.diagnose import diagnose
from seekscope.lab.scratch import check_scratch
from seekscope.render.console import notice
from seekscope.sources.spool.parser import open_spool
from seekscope.sources.time_output import read_times


@dataclass(frozen=True, kw_only=True)
class BenchOptions:
    """The options that all the runs of a benchmark or a review share."""

    scale: float
    parameters: Mapping[str, ParameterValue] = field(default_factory=dict)
    disk: str | None = None
    span: str | None = None

    def plan(self, workload: BenchWorkload, side: Side, seed: int) -> RunPlan:
        """Return the plan of one run. A side's own parameters override the shared ones."""
        return workload.plan(self.scale, seed, {**self.parameters, **side.parameters})


def check_runs(workloads: Sequence[BenchWorkload], side: Side, options: BenchOptions) -> None:
    """Refuse now what would otherwise fail only after a boot or a long run."""
    check_parameters(workloads, [*options.parameters, *side.parameters])
    select_model(Manifest(source="record"), options.disk, options.span)
    for workload in workloads:
        check_subdirectory_limit(side, options.plan(workload, side, 0))
    if side.filesystem.system is LINUX and not (side.kernel or side.host):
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


class SideRunner:
    """Starts workloads on one side's machine. Only a guest's `binaries` are known up front."""

    def __init__(self, side: Side, options: BenchOptions, machine: Machine) -> None:
        self.side = side
        self.options = options
        self._machine = machine
        guest = machine.guest if isinstance(machine, GuestMachine) else None
        self.binaries = binaries_of(side, guest.kernel) if guest else {}
        self.build_ids = build_ids(self.binaries)

    @contextlib.contextmanager
    def start(self, workload: BenchWorkload, seeds: Sequence[int]) -> Iterator["RunSeries"]:
        """Start a job with one run for each seed, and yield it without waiting for its set-up."""
        options, side = self.options, self.side
        plans = {seed: options.plan(workload, side, seed) for seed in seeds}
        with temporary_directory() as directory:
            write_job(directory, side, plans, scale=options.scale, device=self._machine.device)
            size = side.size_bytes or plans[seeds[0]].size
            with self._machine.start(directory, size=size, scale=options.scale) as job:
                yield RunSeries(self, workload, plans, job, directory / "out")


@dataclass(frozen=True)
class RunSeries:
    """One workload's runs on one side. Call `wait`, then `run` for each seed, then `finish`."""

    runner: SideRunner
    workload: BenchWorkload
    plans: Mapping[int, RunPlan]  # By seed.
    job: RunningJob
    out: Path  # Where job.sh leaves its results.

    def wait(self) -> None:
        """Wait until the side is idle, with its tracers attached."""
        if not self.job.wait():
            raise self._failure(self.job.end())
        if named := self.runner.build_ids:
            check_build_ids(named, running_build_ids(self.out / "build-ids"))

    def run(self) -> None:
        """Run the next seed, on a new file system."""
        self.job.go()
        self.wait()

    def finish(self, keep: Mapping[int, Path]) -> BenchResult:
        """End the recording and measure it. Save the captures of the seeds in `keep`."""
        self.job.go()
        result = self.job.end()
        if result.failure:
            raise self._failure(result)
        side, options = self.runner.side, self.runner.options
        runs = []
        with (self.out / "trace").open("rb") as file, open_spool(file, "the trace") as recording:
            for number, seed in enumerate(self.plans):
                with cut_run(recording, number) as capture:
                    if seed in keep:
                        save_capture(capture, keep[seed], force=True)
                    runs.append(self._measure(capture, number, seed, emulated=result.emulated))
        return BenchResult(
            workload=self.workload.name,
            scale=options.scale,
            parameters=self.workload.parameters({**options.parameters, **side.parameters}),
            side=side,
            build_ids=self.runner.build_ids or running_build_ids(self.out / "build-ids"),
            runs=runs,
        )

    def _measure(self, capture: Capture, number: int, seed: int, *, emulated: bool) -> Run:
        manifest, options, plan = capture.manifest, self.runner.options, self.plans[seed]
        model = select_model(manifest, options.disk, options.span)
        whole = Assessment(capture, model)
        measured = [phase.name for phase in plan.phases if phase.measured]
        phases = [
            _with_times(measure_phase(Assessment(part, model), name), self.out, number)
            for name, part in cut_phases(capture)
            if name in measured
        ]
        probes = probes_for(self.runner.side, plan)
        return Run(
            seed=seed,
            phases=phases,
            alloc=measure_allocations(whole),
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

    def _failure(self, result: JobResult) -> SeekscopeError:
        """Return the error that job.sh wrote down, or else the machine's own."""
        report = self.out / "error"
        if lines := report.read_bytes().splitlines() if report.exists() else []:
            problem, *rest = lines
            remedy = with_refusal(printable(b" ".join(rest)), result.root_refusal)
            return SeekscopeError(printable(problem.rstrip(b". ")), remedy)
        return result.failure or SeekscopeError("the run ended early")


@contextlib.contextmanager
def open_runner(
    side: Side, options: BenchOptions, device: str | None = None
) -> Iterator[SideRunner]:
    """Yield a runner for `side`. `device` is a real one, which every run erases."""
    with open_machine(side, device) as machine:
        yield SideRunner(side, options, machine)


def run_bench(
    runner: SideRunner, workload: BenchWorkload, seeds: Sequence[int], keep: Mapping[int, Path]
) -> BenchResult:
    """Run `workload` once for each seed. Save the captures of the seeds in `keep`."""
    with runner.start(workload, seeds) as series:
        notice(f"Starting {workload.name} on {runner.side.fs}")
        series.wait()
        for number, seed in enumerate(seeds, start=1):
            notice(f"Run {number} of {len(seeds)}, with seed {seed}")
            series.run()
        return series.finish(keep)


def _with_times(figures: PhaseFigures, out: Path, run: int) -> PhaseFigures:
    """Return `figures` with the times that job.sh saved for that phase, if it did."""
    path = out / f"{run}-{figures.name}.time"
    times = read_times(read_text(path), path.name) if path.exists() else []
    return msgspec.structs.replace(figures, **times[0].by_name()) if times else figures
