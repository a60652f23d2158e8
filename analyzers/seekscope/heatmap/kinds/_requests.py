# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Disk requests as events, whether they were traced one by one or counted in the kernel."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from seekscope.analyses import attribution
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS, SECTOR, at_least, format_count, format_seconds
from seekscope.capture.counters import OFFSETS, SEEKS, offset_bin_sectors, summary_counters
from seekscope.heatmap.axes import DISK_STRIDE, MAX_DISKS, FoldedScale
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.plot import EventStream

LAYERS = ("reads", "writes")

_BLOCK_SECTORS = 8
_DISK_START = pl.col("disk").fill_null(0).cast(pl.Int64) * DISK_STRIDE


def why_no_requests(input_: HeatmapInput) -> str | None:
    """Return why there are neither requests nor counts of them that the filters can apply to."""
    if not input_.summary_mode or input_.options.picks_requests:
        return why_no_single_requests(input_)
    counted = {"io", "counters"} & set(input_.capture.tables)
    return None if counted else input_.why_missing("disk requests", "io")


def why_no_single_requests(input_: HeatmapInput) -> str | None:
    """Return why the requests cannot be read one by one."""
    if input_.summary_mode:
        return "it was recorded in summary mode, which counts requests but does not keep them"
    if "io" not in input_.capture.tables:
        return input_.why_missing("disk requests", "io")
    return None if input_.has_traced_paths else input_.why_no_paths()


def why_no_latencies(input_: HeatmapInput) -> str | None:
    """Return why no single request has a latency."""
    timed = any((part["latency"] > 0).any() for part in input_.capture.parts("io", ["latency"]))
    return None if timed else "its requests have no measured latency"


def address_scale(inputs: Sequence[HeatmapInput]) -> FoldedScale:
    """Return a scale for the column "address", no finer than a block or a counter's bin."""
    disks = max((input_.manifest.disks for input_ in inputs), key=len)
    if len(disks) > MAX_DISKS:
        raise SeekscopeError(f"a heatmap shows at most {MAX_DISKS} disks, not {len(disks):,}")
    counted = (disk for each in inputs if each.summary_mode for disk in each.manifest.disks)
    grain = max([_BLOCK_SECTORS, *(offset_bin_sectors(disk.size) for disk in counted)])
    names = tuple(printable(disk.name) for disk in disks) if len(disks) > 1 else ()
    return FoldedScale("disk offset", "address", grain, names, fold=inputs[0].options.fold)


def read_requests(input_: HeatmapInput, extra: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """Yield time, address, last, distance, write, weight, seconds and `extra` columns of "io"."""
    # Filters come after distances: the head also moves for the requests that are not shown.
    for part in _counted(input_) if input_.summary_mode else _traced(input_, extra):
        yield filter_requests(input_, part)


def filter_requests(input_: HeatmapInput, requests: pl.DataFrame) -> pl.DataFrame:
    """Return the `requests` that pass every filter but --path. They have the column write."""
    op, rows = input_.options.op, input_.filter_disks(input_.filter_events(requests))
    return rows.filter(pl.col("write") == (op == "write")) if op else rows


def _traced(input_: HeatmapInput, extra: Sequence[str]) -> Iterator[pl.DataFrame]:
    columns = ["time", *extra, *input_.process_columns]
    columns += ["writer", "writer_pid", "cgroup", "path"] if input_.options.picks_requests else []
    columns += attribution.COLUMNS if input_.labeller else []
    address = _DISK_START + pl.col("sector")
    for part in input_.assessment.requests.parts(columns):
        yield input_.with_files(part).with_columns(
            address=address,
            last=address + pl.col("sectors") - 1,
            distance=pl.col("distance") // SECTOR,
            write=pl.col("op") == "write",
            weight=pl.lit(1, pl.UInt8),
        )


def _counted(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    """Yield a row for each counter of summary mode. It has an address or a distance, not both."""
    name, key = pl.col("name"), pl.col("key")
    is_offset, is_seek = name.is_in([*OFFSETS.values()]), name.is_in([*SEEKS.values()])
    address = pl.when(is_offset).then(_DISK_START + key)
    for part in summary_counters(input_.capture):
        yield part.filter(is_offset | is_seek).select(
            "disk",
            time=pl.col("time") - NANOSECONDS // 2,  # A counter bears the end of its second.
            address=address,
            last=address,
            distance=pl.when(is_seek).then(key),
            write=name.is_in([OFFSETS["write"], SEEKS["write"]]),
            weight=pl.col("value").clip(lower_bound=0),
            seconds=0.0,
        )


def _caption(input_: HeatmapInput, totals: Mapping[str, float]) -> list[str]:
    facts = [format_count(int(totals[f"{noun}s"]), noun) for noun in ("request", "seek")]
    if seconds := totals["seconds"]:
        disks = len(input_.assessment.manifest.disks)
        added = f", added over {disks} disks" if disks > 1 else ""
        facts.append(f"{format_seconds(seconds)} modelled on {input_.assessment.model.name}{added}")
    return [at_least(input_.assessment.undercounts("io")) + fact for fact in facts]


_TOTALS = {
    "requests": pl.col("weight").filter(pl.col("address").is_not_null()).sum(),
    "seeks": pl.col("weight").filter(pl.col("distance") != 0).sum(),
    "seconds": pl.col("seconds").sum(),
}
REQUESTS = EventStream("io", read_requests, _TOTALS, _caption)
