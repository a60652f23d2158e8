# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Whom the requests were for: their processes, files and cgroups, and who dirtied their pages."""

import dataclasses
import re

import polars as pl
from msgspec import Struct

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.capture.counters import CONSUMER_COLUMNS, CONSUMER_FIGURES, consumer_counter
from seekscope.capture.schema import IS_METADATA, WRITER
from seekscope.disk.simulator import MOVES_HEAD

_LISTED = 50
_CONTAINER = re.compile(
    r"/(?:(?:docker|libpod|crio|cri-containerd)[-/]|pod[^/]*/)(?P<id>[0-9a-f]{12})[0-9a-f]{52}"
    r"|/(?:lxc\.payload\.|lxc/|systemd-nspawn@|machine-)(?P<name>[^/]+?)(?:\.service|\.scope)?(?:/|$)"
    r"|^/jail/(?P<jail>.+)"
)
_UNIT = re.compile(r"/([^/]+\.(?:service|scope|mount|socket|swap))(?=/|$)")


class Consumer(Struct, omit_defaults=True):
    """The reads and writes of one process, file or cgroup."""

    name: str
    requests: int
    bytes: int
    read_bytes: int
    write_bytes: int
    latency_seconds: float | None  # Their sum.
    pid: int | None = None
    unit: str | None = None  # Of a cgroup: the innermost systemd unit,
    container: str | None = None  # and the container or virtual machine, if its name tells.


@dataclasses.dataclass(frozen=True)
class Consumers:
    """Each list has the busiest first, and is None if the tracer named none."""

    pids: list[Consumer] | None
    files: list[Consumer] | None
    cgroups: list[Consumer] | None
    writers: list[Consumer] | None  # Writes, by the name of the process that dirtied the pages.
    named_share: float | None  # Of the requests for files' contents, those whose file is known.


def consumer_totals(assessment: Assessment) -> dict[str, pl.DataFrame]:
    """Return, for each of CONSUMER_COLUMNS, a row for each name and pid with CONSUMER_FIGURES."""
    sums = {figure: pl.col(figure).sum() for figure in CONSUMER_FIGURES}
    totals = {kind: Totals("name", "pid", **sums) for kind in CONSUMER_COLUMNS}
    columns = ["op", "sector", "sectors", "flags", "latency", "pid", *CONSUMER_COLUMNS.values()]
    for part in assessment.capture.parts("io", columns):
        rows = part.filter(MOVES_HEAD).with_columns(writer=WRITER, **CONSUMER_FIGURES)
        for kind, column in CONSUMER_COLUMNS.items():
            pid = pl.col("pid") if kind == "process" else pl.lit(None)
            totals[kind].add(
                rows.drop_nulls(column).select(*sums, name=column, pid=pid.cast(pl.Int64))
            )
    for part in assessment.capture.parts("counters"):
        for kind, total in totals.items():
            names = {figure: consumer_counter(kind, figure) for figure in sums}
            rows = part.filter(pl.col("name").is_in(list(names.values()))).drop_nulls("label")
            figures = {f: pl.col("value") * (pl.col("name") == name) for f, name in names.items()}
            total.add(rows.select(**figures, name="label", pid="key"))
    return {kind: total.table for kind, total in totals.items()}


def analyse_consumers(assessment: Assessment) -> Consumers:
    """Return the busiest of each kind."""
    tables = assessment.of(consumer_totals)
    cgroups = _busiest(tables["cgroup"])
    for cgroup in cgroups or ():
        cgroup.unit, cgroup.container = unit_of(cgroup.name), container_of(cgroup.name)
    return Consumers(
        pids=_busiest(tables["process"]),
        files=_busiest(tables["file"]),
        cgroups=cgroups,
        writers=_busiest(tables["writer"]),
        named_share=_named_share(assessment) if tables["file"].height else None,
    )


def _busiest(table: pl.DataFrame) -> list[Consumer] | None:
    # Some tracers count only a process's requests. Those are in "io.processes".
    table = table.filter(pl.col("read_sectors") + pl.col("write_sectors") > 0)
    order = table.sort("latency", "requests", "name", "pid", descending=[True, True, False, False])
    return [
        Consumer(
            printable(row["name"]),
            row["requests"],
            (row["read_sectors"] + row["write_sectors"]) * SECTOR,
            row["read_sectors"] * SECTOR,
            row["write_sectors"] * SECTOR,
            row["latency"] / NANOSECONDS or None,
            row["pid"],
        )
        for row in order.head(_LISTED).iter_rows(named=True)
    ] or None


def _named_share(assessment: Assessment) -> float | None:
    named = data = 0
    for part in assessment.capture.parts(
        "io", ["op", "sector", "sectors", "flags", "comm", "path"]
    ):
        paths = part.filter(MOVES_HEAD, pl.col("path").is_not_null() | ~IS_METADATA)["path"]
        named, data = named + paths.count(), data + len(paths)
    return named / data if data else None


def unit_of(cgroup: str) -> str | None:
    """Return the innermost systemd unit in a cgroup's path."""
    units: list[str] = _UNIT.findall(cgroup)
    return units[-1] if units else None


def container_of(cgroup: str) -> str | None:
    """Return the short ID or the name of the container that a cgroup's path shows."""
    match = _CONTAINER.search(cgroup)
    return match and (match["id"] or match["name"] or match["jail"])


def short_name(cgroup: str) -> str:
    """Return what people call a cgroup: its container, or else its unit, or else its path."""
    container = container_of(cgroup)
    kind = "jail" if cgroup.startswith("/jail/") else "container"
    return f"{kind} {container}" if container else unit_of(cgroup) or cgroup
