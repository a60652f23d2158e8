# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the inputs of `compare` as samples. Each file's format is told by its content."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.layout import analyse_layout
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import LARGEST
from seekscope.base.streams import Stream, open_stream
from seekscope.base.text import whole_text
from seekscope.bench.measure import measure_allocations, measure_phase
from seekscope.bench.results import BenchResult, Run
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.compare.columns import read_columns, share_one_unit
from seekscope.compare.comparison import Sample, sample_of_runs
from seekscope.compare.go_benchmarks import read_go_benchmarks
from seekscope.disk.choice import select_model, shared_span
from seekscope.sources.open import is_stored, open_input, open_stored
from seekscope.sources.time_output import Times, count_failures, read_times, timed_programs
from seekscope.sources.traces.importer import import_trace, is_trace

_LAYOUT_FIGURES = ("walk_seconds", "slowdown", "layout_score", "dir_locality")
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=LARGEST)]


class ReadOptions(NamedTuple):
    """How to read a table of numbers, and on what disk to model a capture."""

    column: str | None = None
    delimiter: str | None = None
    disk: str | None = None
    span: str | None = None


@dataclass(frozen=True)
class _Runs:
    """Captures that are each one run of a set. They are priced once both sets are known."""

    name: str
    manifests: list[Manifest]
    captures: Iterable[Capture]  # Each is open only until the next is taken.


def read_samples(paths: Sequence[Path], options: ReadOptions) -> list[Sample]:
    """Return the sets of runs. A review gives two, and a single hyperfine file one a command."""
    with contextlib.ExitStack() as stack:
        found = [_read_file(path, options, stack) for path in paths]
        span = shared_span(
            [manifest for each in found if isinstance(each, _Runs) for manifest in each.manifests]
        )
        files = [
            [_price(each, options, span)] if isinstance(each, _Runs) else each for each in found
        ]
    if len(files) > 1 and len({len(samples) for samples in files}) == 1 and len(files[0]) > 1:
        return [_join_sets(samples, path) for samples, path in zip(files, paths, strict=True)]
    if len(files) > 1 and any(len(samples) > 1 for samples in files):
        raise SeekscopeError(
            f"the files hold {' and '.join(str(len(samples)) for samples in files)} sets of runs",
            "Give one file of several sets, or files of as many each.",
        )
    samples = [sample for file in files for sample in file]
    share_one_unit(samples)
    return samples


def _read_file(
    path: Path, options: ReadOptions, stack: contextlib.ExitStack
) -> list[Sample] | _Runs:
    name = printable(path)
    if path.is_dir():
        files = sorted(path.glob("*.seek"))
        return _Runs(name, [each.manifest for each in _open_in_turn(files)], _open_in_turn(files))
    with open_stream(path) as stream:
        if capture := _open_capture(path, stream, options):
            return _Runs(name, [capture.manifest], [stack.enter_context(capture)])
        text = whole_text(stream)
    if not text.lstrip().startswith("{"):
        known = read_go_benchmarks(text, name, options.column) or (
            None if options.column else read_time_output(text, name)
        )
        return [known or read_columns(text, name, options.column, options.delimiter)]
    keys = _json_keys(text)
    if "verdict" in keys:
        return _read_review(text, name)
    return [_read_bench(text, name)] if "workload" in keys else read_hyperfine(text, name)


def _open_capture(path: Path, stream: Stream, options: ReadOptions) -> Capture | None:
    """Return the capture or the trace in `stream`. With --column, a trace is just a table."""
    if is_stored(stream):
        return open_stored(path, stream)
    if options.column or options.delimiter or not is_trace(stream):
        return None
    # A file is opened anew, as it may be one of a per-CPU set.
    return open_input(path) if path.is_file() else import_trace([stream], stream.name, None)


def _open_in_turn(files: Sequence[Path]) -> Iterator[Capture]:
    for file in files:
        with open_input(file) as capture:
            yield capture


def _json_keys(text: str) -> list[str]:
    try:
        return list(json.loads(text))
    except (ValueError, RecursionError):
        return []


def _join_sets(sets: list[Sample], path: Path) -> Sample:
    """Return a file's sets as one sample. For hyperfine, it has the metrics 1.real, 2.real..."""
    joined = Sample(printable(path), {})
    for n, each in enumerate(sets, 1):
        joined.metrics |= {f"{n}.{key}": runs for key, runs in each.metrics.items()}
        joined.failed |= {f"{n}.{key}": share for key, share in each.failed.items()}
        joined.advisory |= {f"{n}.{key}" for key in each.advisory}
        joined.conditions |= each.conditions
        joined.warnings += each.warnings
        joined.lost_events += each.lost_events
        joined.why_incomplete = joined.why_incomplete or each.why_incomplete
    return joined


def read_time_output(text: str, name: str) -> Sample | None:
    """Return the runs that `time` reported in `text`, or None if there are none."""
    runs = [times.by_name() for times in read_times(text, name)]
    if not runs:
        return None
    sample = Sample(name, {part: [run[part] for run in runs] for part in runs[0]}, unit="s")
    if len(programs := timed_programs(text)) > 1:
        sample.warnings.append(
            f"{name} times {printable(' and '.join(programs[:3]))}. Adjacent lines with nearly the "
            "same total are taken as one run of a pipeline, and the others as runs of their own."
        )
    return _with_failures(sample, min(count_failures(text) / len(runs), 1))


def _with_failures(sample: Sample, share: float) -> Sample:
    """Return `sample`, marked as having this `share` of failed runs."""
    if share:
        sample.failed = dict.fromkeys(sample.metrics, share)
        sample.warnings.append(f"{sample.name} includes runs that failed.")
    return sample


class _HyperfineResult(msgspec.Struct):
    command: str
    times: Annotated[list[_Seconds], msgspec.Meta(min_length=1)]
    exit_codes: list[int | None] = []


class _HyperfineExport(msgspec.Struct):
    results: Annotated[list[_HyperfineResult], msgspec.Meta(min_length=1)]


def read_hyperfine(text: str, name: str) -> list[Sample]:
    """Return one sample for each command. hyperfine keeps only the real time of each run."""
    try:
        export = msgspec.json.decode(text, type=_HyperfineExport)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise SeekscopeError(
            f"{name} is not JSON from bench or hyperfine ({error})",
            "Make it with `seekscope bench -o FILE` or `hyperfine --export-json FILE`.",
        ) from error
    samples = []
    for result in export.results:
        sample = Sample(f"{name}: {printable(result.command)}", {"real": result.times}, unit="s")
        failures = sum(code != 0 for code in result.exit_codes)
        samples.append(_with_failures(sample, failures / max(len(result.exit_codes), 1)))
    return samples


def _read_bench(text: str, name: str) -> Sample:
    """Return the runs in the JSON of `bench -o`."""
    try:
        bench = msgspec.json.decode(text, type=BenchResult)
    except msgspec.MsgspecError as error:
        raise SeekscopeError(
            f"{name} is not a bench result that this release reads ({error})",
            "Make it again with `seekscope bench -o FILE`.",
        ) from error
    sample = sample_of_runs(bench.runs, name)
    sample.metrics = {printable(key): values for key, values in sample.metrics.items()}
    sample.conditions |= {"workload": bench.workload, "scale": f"{bench.scale:g}"}
    sample.conditions = {fact: printable(value) for fact, value in sample.conditions.items()}
    return sample


class _SavedPairing(msgspec.Struct):
    base: BenchResult
    candidate: BenchResult


class _SavedReview(msgspec.Struct):
    workloads: Annotated[list[_SavedPairing], msgspec.Meta(min_length=1)]


def _read_review(text: str, name: str) -> list[Sample]:
    """Return the base's and the candidate's runs in the JSON of `review -o`."""
    try:
        pairings = msgspec.json.decode(text, type=_SavedReview).workloads
    except msgspec.MsgspecError as error:
        raise SeekscopeError(
            f"{name} is not a review with runs that this release reads ({error})",
            "Make it again with `seekscope review -o FILE`.",
        ) from error
    samples = []
    for side in _SavedPairing.__struct_fields__:
        benches: list[BenchResult] = [getattr(pairing, side) for pairing in pairings]
        sample = sample_of_runs([run for bench in benches for run in bench.runs], f"{name}: {side}")
        sample.conditions = {fact: printable(value) for fact, value in sample.conditions.items()}
        sample.metrics, sample.advisory = {}, set()
        for bench in benches:
            own, prefix = sample_of_runs(bench.runs, ""), f"{bench.workload}."
            sample.metrics |= {printable(prefix + key): runs for key, runs in own.metrics.items()}
            sample.advisory |= {printable(prefix + key) for key in own.advisory}
        samples.append(sample)
    return samples


def _price(found: _Runs, options: ReadOptions, least_span: int) -> Sample:
    """Return the figures of the runs. As in `bench`, noisy latencies do not choose their models."""
    name, runs, layouts, scan = found.name, [], [], None
    for capture in found.captures:
        model = select_model(capture.manifest, options.disk, options.span, least_span=least_span)
        assessment = Assessment(capture, model)
        runs.append(_run_of_capture(assessment))
        layouts.append(assessment.of(analyse_layout))
        if len(found.manifests) == 1 and capture.manifest.probes == ["layout"]:
            tables = {name: capture.table(name) for name in capture.tables}  # It will be closed.
            scan = Assessment(Capture.from_tables(capture.manifest, tables, capture.name), model)
    if not runs:
        raise SeekscopeError(f"{name} holds no *.seek capture")
    sample = sample_of_runs(runs, name)
    sample.scan = scan
    sample.metrics = {key.lstrip("."): values for key, values in sample.metrics.items()}
    for figure in _LAYOUT_FIGURES:
        values = [getattr(layout, figure) for layout in layouts if layout]
        if len(values) == len(runs) and None not in values:
            sample.metrics[f"layout.{figure}"] = values
    sample.warnings = [warning for run in runs for warning in run.warnings]
    return sample


def _run_of_capture(assessment: Assessment) -> Run:
    """Return a capture as a run with one unnamed phase."""
    manifest, figures = assessment.manifest, measure_phase(assessment, "")
    if command := manifest.command:
        figures.real, figures.user, figures.sys = command.real, command.user, command.sys
        if command.real is not None and command.user is not None and command.sys is not None:
            figures.dead = Times(command.real, command.user, command.sys).dead
    return Run(
        seed=0,
        phases=[figures],
        alloc=measure_allocations(assessment),
        model=assessment.model.name,
        lost_events=manifest.lost_events,
        warnings=manifest.warnings,
        notices=manifest.notices,
    )
