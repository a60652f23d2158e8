# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running workloads on one side, a run at a time."""

import contextlib
import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seekscope.analyses.assessment import Assessment
from seekscope.base.directories import temporary_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import check_output
from seekscope.base.programs import last_message, with_refusal
from seekscope.bench.binaries import build_ids, check_build_ids, running_build_ids
from seekscope.bench.health import faults_in, unchecked_in
from seekscope.bench.job import JobFiles, check_subdirectory_limit, probes_for
from seekscope.bench.machines import Machine, open_machine
from seekscope.bench.measure import measure_run
from seekscope.bench.plans import RunPlan
from seekscope.bench.results import BenchResult, Run
from seekscope.bench.side import Side
from seekscope.bench.trace import JobTrace
from seekscope.bench.workload import BenchWorkload, ParameterValue, check_parameters
from seekscope.capture.manifest import Manifest
from seekscope.capture.writer import save_capture
from seekscope.disk.choice import select_model
from seekscope.filesystems.systems import LINUX
from seekscope.lab.qemu import Hardware
from seekscope.lab.scratch import check_scratch
from seekscope.render.console import notice

# A guest's time limit for one step: it catches a hung kernel, but allows for slow emulation.
_STEP_SECONDS, _STEP_SECONDS_AT_FULL_SCALE = 1200, 7200
_TRACE_POLL_SECONDS = 0.15
_LEAST_GUEST_GIB = 2


class WorkloadError(SeekscopeError):
    """A run failed after its set-up had worked. `faults` are those that were seen before."""

    def __init__(self, problem: str, remedy: str, faults: Sequence[str]) -> None:
        super().__init__(problem + "".join(f"; {fault}" for fault in faults), remedy)
        self.faults = faults


@dataclass(frozen=True, kw_only=True)
class BenchOptions:
    """The options that all the runs of a benchmark or a review share."""

    scale: float
    parameters: Mapping[str, ParameterValue] = field(default_factory=dict)
    disk: str | None = None
    span: str | None = None
    timeout: float | None = None  # Seconds for a boot or a run.

    def parameters_on(self, side: Side) -> dict[str, ParameterValue]:
        """Return the shared parameters, overridden by the side's own."""
        return {**self.parameters, **side.parameters}

    def plan(self, workload: BenchWorkload, side: Side, seed: int) -> RunPlan:
        """Return the plan of one run."""
        return workload.plan(self.scale, seed, self.parameters_on(side))


def check_runs(workloads: Sequence[BenchWorkload], side: Side, options: BenchOptions) -> None:
    """Refuse now what would otherwise fail only after a boot or a long run."""
    check_parameters(workloads, options.parameters_on(side))
    select_model(Manifest(source="record"), options.disk, options.span)
    plans = [options.plan(workload, side, 0) for workload in workloads]
    for plan in plans:
        check_subdirectory_limit(side, plan)
    if side.command and not any("COMMAND" in phase.run for plan in plans for phase in plan.phases):
        raise SeekscopeError(
            "no workload runs the side's command",
            "Use the workload application, or one of your own that has $COMMAND.",
        )
    if side.filesystem.system is LINUX and not (side.in_guest or side.host):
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


@dataclass
class _Job:
    """A running job.sh."""

    files: JobFiles
    trace: JobTrace = field(default_factory=JobTrace)
    runs: list[Run] = field(default_factory=list)
    # What it has sent besides the trace, since the last run was measured.
    received: dict[str, bytes] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    attached: bool = False


class SideRunner:
    """One side's machine, which is started once.

    For each workload call `prepare` and `wait`, and for each run `start_run`, `end_run` and
    `measure`. They are apart so that two sides can work at once. End with `finish`.
    """

    def __init__(
        self, side: Side, options: BenchOptions, machine: Machine, plans: Mapping[str, RunPlan]
    ) -> None:
        self.side = side
        self.binaries = machine.binaries
        self._named_ids = build_ids(self.binaries)
        self.build_ids = dict(self._named_ids)  # `wait` adds those of the running kernel.
        self._options = options
        self._machine = machine
        self._plans = plans  # A sample for each workload.
        self._job: _Job | None = None
        self._booted = False
        scaled = max(_STEP_SECONDS, _STEP_SECONDS_AT_FULL_SCALE * options.scale)
        self._limit = options.timeout or (scaled if side.in_guest else math.inf)

    def prepare(self, workload: BenchWorkload) -> None:
        """Start a job that suits `workload`, unless one is running."""
        size = _size(self.side, self._plans[workload.name])
        if self._job and self._job.files.size == size:
            return
        self.finish()
        if not self._booted:
            self._machine.receive("booting", self._limit)
            self._booted = True
        device = self._machine.device_for(size)
        self._job = _Job(JobFiles(self.side, size, device, self._machine.emulated))
        plans = [plan for plan in self._plans.values() if _size(self.side, plan) == size]
        with temporary_directory() as directory:
            self._job.files.write_job(directory, plans, self._options.scale)
            self._machine.send("start", directory)

    def wait(self) -> None:
        """Wait until the side is idle, with its tracers attached."""
        assert self._job
        if not self._job.attached:
            self._receive("starting the tracers")
            self._job.attached = True
            running = running_build_ids(self._job.received["build-ids"])
            check_build_ids(self._named_ids, running)
            self.build_ids = {**running, **{k: v for k, v in self._named_ids.items() if v}}

    def start_run(self, workload: BenchWorkload, seed: int) -> None:
        """Start `workload` on a new file system."""
        assert self._job
        with temporary_directory() as directory:
            self._job.files.write_run(
                directory, self._options.plan(workload, self.side, seed), seed
            )
            self._machine.send("run", directory)

    def end_run(self, workload: BenchWorkload) -> None:
        """Wait until the run has ended."""
        assert self._job
        self._receive(f"running {workload.name}")
        self._job.trace.note_end_of_run()

    def measure(self, workload: BenchWorkload, seed: int, keep: Path | None) -> Run:
        """Return the figures of the last run, and save its capture at `keep`."""
        job, options, plan = self._job, self._options, self._plans[workload.name]
        assert job
        while not job.trace.caught_up:
            self._machine.send("trace")
            self._receive("printing its trace")
            time.sleep(0 if job.trace.caught_up else _TRACE_POLL_SECONDS)
        capture = job.trace.take_run(probes_for(self.side, plan))
        if keep:
            save_capture(capture, keep, force=True)
        model = select_model(capture.manifest, options.disk, options.span)
        run = measure_run(Assessment(capture, model), seed, plan, job.received)
        run.emulated, run.faults = self._machine.emulated, job.faults
        run.unchecked = unchecked_in(job.received)
        job.received, job.faults = {}, []
        job.runs.append(run)
        return run

    def finish(self) -> None:
        """End the job. Events that prove only now to have been lost count against all its runs."""
        if self._job:
            self._machine.send("end")
            self._receive("ending the recording")
            lost = self._job.trace.finish()
            for run in self._job.runs:
                run.lost_events += lost
            self._job = None

    def result(self, workload: BenchWorkload, runs: list[Run]) -> BenchResult:
        """Return `runs` with the facts of this side."""
        return BenchResult(
            workload=workload.name,
            scale=self._options.scale,
            parameters=workload.parameters(self._options.parameters_on(self.side)),
            side=self.side,
            build_ids=self.build_ids,
            runs=runs,
        )

    def _receive(self, doing: str) -> None:
        """Take the job's next answer, or raise the error with which it has ended."""
        job = self._job
        assert job
        job_runs, files = self._machine.receive(doing, self._limit)
        job.trace.feed(files.pop("trace", b""))
        job.faults += faults_in(files)
        job.received |= files
        if job_runs or "done" in files:
            return
        self._job = None
        if "error" not in files:
            raise SeekscopeError(f"the run failed: {last_message(files.get('stderr', b''))}")
        stage, problem, *rest = files["error"].splitlines()
        remedy = with_refusal(printable(b" ".join(rest)), self._machine.root_refusal)
        if stage == b"setup":
            raise SeekscopeError(printable(problem.rstrip(b". ")), remedy)
        raise WorkloadError(printable(problem.rstrip(b". ")), remedy, job.faults)


def _size(side: Side, plan: RunPlan) -> int:
    return side.size_bytes or plan.size


@contextlib.contextmanager
def open_runner(
    side: Side, workloads: Sequence[BenchWorkload], options: BenchOptions, device: str | None = None
) -> Iterator[SideRunner]:
    """Yield a runner of `workloads` on `side`. `device` is a real one, which every run erases."""
    plans = {workload.name: options.plan(workload, side, 0) for workload in workloads}
    hardware = Hardware(
        disk_sizes=list(dict.fromkeys(_size(side, plan) for plan in plans.values())),
        cpus=max(plan.cpus or 1 for plan in plans.values()),
        memory=max(_LEAST_GUEST_GIB, math.ceil(options.scale)) << 30,  # It holds a run's data.
    )
    with open_machine(side, hardware, device) as machine:
        yield SideRunner(side, options, machine, plans)


def run_bench(
    runner: SideRunner, workload: BenchWorkload, seeds: Sequence[int], keep: Mapping[int, Path]
) -> BenchResult:
    """Run `workload` once for each seed. Save the captures of the seeds in `keep`."""
    notice(f"Starting {workload.name} on {runner.side.fs}")
    runner.prepare(workload)
    runner.wait()
    runs = []
    for number, seed in enumerate(seeds, start=1):
        notice(f"Run {number} of {len(seeds)}, with seed {seed}")
        runner.start_run(workload, seed)
        runner.end_run(workload)
        runs.append(runner.measure(workload, seed, keep.get(seed)))
    runner.finish()
    return runner.result(workload, runs)
