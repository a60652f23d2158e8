# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening whatever `compare` is given, by its content."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.streams import open_stream
from seekscope.base.text import whole_text
from seekscope.compare.columns import read_columns
from seekscope.compare.hyperfine import read_hyperfine
from seekscope.compare.runs import read_bench, sample_of_captures
from seekscope.compare.sample import Sample
from seekscope.sources.open import is_stored, open_input, open_stored
from seekscope.sources.time_output import read_times, reports_failure


class Reading(NamedTuple):
    """How to read a table of numbers, and on what disk to model a capture."""

    column: str | None = None
    delimiter: str | None = None
    disk: str | None = None
    span: str | None = None


def read_samples(paths: Sequence[Path], reading: Reading) -> list[Sample]:
    """Return one sample or two. A hyperfine file of two commands is two."""
    files = [_read(path, reading) for path in paths]
    if len(files) == 2 and len(files[0]) == len(files[1]) > 1:
        return [_joined(samples, path) for samples, path in zip(files, paths, strict=True)]
    samples = [sample for file in files for sample in file]
    if len(samples) > 2:
        raise SeekscopeError(
            f"there are {len(samples)} commands to compare",
            "Give one hyperfine file of two commands, or two files of as many commands each.",
        )
    return samples


def select_metrics(sample: Sample, wanted: Sequence[str]) -> None:
    """Keep only the metrics that are, or start or end with, a name in `wanted`."""
    kept: dict[str, list[float]] = {}
    for one in wanted:
        found = {name: runs for name, runs in sample.metrics.items() if f".{one}." in f".{name}."}
        if not found:
            raise SeekscopeError(
                f"{sample.name} has no metric {printable(one)}",
                f"It has {', '.join(sample.metrics)}.",
            )
        kept |= found
    sample.metrics = kept


def _read(path: Path, reading: Reading) -> list[Sample]:
    name = printable(path)
    if path.is_dir():
        captures = map(open_input, sorted(path.glob("*.seek")))
        return [sample_of_captures(captures, name, reading.disk, reading.span)]
    with open_stream(path) as stream:
        if is_stored(stream):
            return [
                sample_of_captures([open_stored(path, stream)], name, reading.disk, reading.span)
            ]
        text = whole_text(stream)
    if not text.lstrip().startswith("{"):
        times = None if reading.column else timed_sample(text, name)
        return [times or read_columns(text, name, reading.column, reading.delimiter)]
    return [read_bench(text, name)] if _is_bench(text) else read_hyperfine(text, name)


def _is_bench(text: str) -> bool:
    try:
        return "workload" in json.loads(text)
    except (ValueError, RecursionError):
        return False


def _joined(commands: list[Sample], path: Path) -> Sample:
    metrics = {f"{number}.real": one.metrics["real"] for number, one in enumerate(commands, 1)}
    warnings = [warning for one in commands for warning in one.warnings]
    return Sample(printable(path), metrics, warnings=warnings)


def timed_sample(text: str, name: str) -> Sample | None:
    """Return the runs that `time` reported in `text`, or None if there are none."""
    runs = [times.by_name() for times in read_times(text, name)]
    if not runs:
        return None
    warnings = [f"{name} includes runs that failed."] if reports_failure(text) else []
    return Sample(name, {part: [run[part] for run in runs] for part in runs[0]}, warnings=warnings)
