# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What it cost that several processes, or the reads of several files, took turns at the disk."""

import dataclasses

import polars as pl

from seekscope.analyses import attribution
from seekscope.analyses.assessment import Assessment
from seekscope.base.arrays import commonest
from seekscope.base.escape import printable
from seekscope.disk.simulator import Simulator

_COLUMNS = list(dict.fromkeys([*attribution.COLUMNS, "sectors", "op", "after_loss", "pid", "path"]))
_SAMPLE = 50_000  # Of each part of the trace, this many reads are priced again.
_FEWEST_TURNS = 16
_LEAST_TURN_SHARE = 0.05
# Random reads gain a little from any sorting. Streams gain most of their time.
_LEAST_SAVING = 0.4
_WORST = 5


@dataclasses.dataclass(frozen=True)
class Interleaving:
    """The reads of one part of the trace, told apart by process or by file."""

    by: str  # "pid" or "stream".
    streams: int
    turns: int  # Reads that go back to a stream that another has interrupted.
    saved_seconds: float  # Modelled, if each stream were read to its end before the next.
    processes: list[str]
    files: list[str]


def find_interleaving(assessment: Assessment) -> list[Interleaving]:
    """Return an entry for each part of the trace that would be read much faster in turn."""
    found = []
    for part in assessment.capture.parts("io", _COLUMNS):
        reads = part.filter(op="read").drop_nulls(["sector", "sectors"])
        sample = _with_streams(assessment, reads.head(_SAMPLE))
        tried = (_interleaving(assessment, sample, by, reads.height) for by in ("pid", "stream"))
        if best := max(filter(None, tried), key=lambda each: each.saved_seconds, default=None):
            found.append(best)
    return found


def _with_streams(assessment: Assessment, reads: pl.DataFrame) -> pl.DataFrame:
    """Add the columns stream, which tells files apart, and file if that needs a labeller."""
    labeller = None if reads["path"].count() else assessment.of(attribution.analyse_labels)
    if labeller is None or reads.is_empty():
        return reads.with_columns(stream="path")
    labelled = labeller.label(reads)
    return labelled.with_columns(stream=pl.when(label="file data").then("file"))


def _interleaving(
    assessment: Assessment, sample: pl.DataFrame, by: str, population: int
) -> Interleaving | None:
    reads = sample.drop_nulls(by).with_row_index()
    returns = (pl.col(by) != pl.col(by).shift()) & ~pl.col(by).is_first_distinct()
    turns = reads.filter(returns)
    if turns.height < max(_FEWEST_TURNS, _LEAST_TURN_SHARE * reads.height):
        return None
    in_turn = reads.sort(pl.col("index").min().over(by), "index")
    traced, better = (
        float(Simulator(assessment.model).price_requests(rows)["seconds"].sum())
        for rows in (reads, in_turn)
    )
    if better > (1 - _LEAST_SAVING) * traced:
        return None
    scale = population / sample.height
    labeller = assessment.of(attribution.analyse_labels) if "file" in reads.columns else None
    return Interleaving(
        by,
        turns[by].n_unique(),
        round(turns.height * scale),
        (traced - better) * scale,
        [printable(name) for name in commonest(turns["comm"], _WORST)],
        [
            printable(labeller.path(stream) if labeller else stream)
            for stream in commonest(turns["stream"], _WORST)
        ],
    )
