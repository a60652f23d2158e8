# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Putting into words who made most of some requests."""

from collections.abc import Iterator

import polars as pl

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.consumers import consumer_totals, short_name
from seekscope.base.escape import printable
from seekscope.base.units import format_share
from seekscope.capture.schema import WRITER

_WORST = 5
_NAMED_BY = ["op", "flags", "comm", "writer", "cgroup", "path"]
_NAMES = {
    "process": pl.coalesce(WRITER, "comm"),
    "cgroup": pl.col("cgroup"),
    "file": pl.col("path"),
}


class Culprits:
    """The processes, cgroups and files of the requests that are `chosen`, the busiest first.

    Summary mode cannot choose, and takes all of its requests.
    """

    def __init__(self, assessment: Assessment, chosen: pl.Expr) -> None:
        totals = {kind: Totals("name", requests=pl.col("requests").sum()) for kind in _NAMES}
        for kind, rows in _requests(assessment, chosen):
            totals[kind].add(rows)
        self._manifest = assessment.manifest
        self._requests = totals["process"].count("requests")
        self._ranked: dict[str, list[tuple[str, int]]] = {
            kind: [
                (printable(name), count)
                for name, count in total.top("requests", _WORST + 1).drop_nulls().rows()
            ]
            for kind, total in totals.items()
        }

    @property
    def files(self) -> list[str]:
        """The paths of the busiest files."""
        return [self._manifest.relative(path) for path, _ in self._ranked["file"][:_WORST]]

    def sentence(self, requests: str) -> str:
        """Return a space and a sentence on who made those `requests`, or "" if that is unknown."""
        if not self._ranked["process"]:
            return ""
        name, count = self._ranked["process"][0]
        cgroup, in_cgroup = next(iter(self._ranked["cgroup"]), ("/", 0))
        # A cgroup with fewer requests than the process cannot hold all of them.
        place = f", in {short_name(cgroup)}," if cgroup != "/" and in_cgroup >= count else ""
        return f" {name}{place} made {format_share(count / self._requests)} of {requests}."


def _requests(assessment: Assessment, chosen: pl.Expr) -> Iterator[tuple[str, pl.DataFrame]]:
    if assessment.manifest.mode == "summary":
        tables = assessment.of(consumer_totals)
        yield from ((kind, tables[kind].select("name", "requests")) for kind in _NAMES)
        return
    for part in assessment.capture.parts("io", ["time", "disk", *_NAMED_BY]):
        # Most requests are alike, and naming is the slow step, so it comes after counting.
        alike = Totals(*_NAMED_BY, requests=pl.len())
        alike.add(part.with_columns(pl.col("disk").fill_null(0)).filter(chosen))
        for kind, name in _NAMES.items() if alike.table.height else ():
            yield kind, alike.table.select(name=name, requests="requests")
