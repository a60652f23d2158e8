# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""fio's logs: that of --write_iolog, and those with a line for each request and its offset."""

import functools
import re
from collections.abc import Iterator, Sequence

import polars as pl

from seekscope.capture.notices import COARSE_CLOCK, NO_TIMES, Notice, NoticeCode
from seekscope.sources.traces.events import Step
from seekscope.sources.traces.fields import as_sectors, integers, nanoseconds
from seekscope.sources.traces.formats import TextFormat, UnknownFormatError

_IOLOG_HEADER = re.compile(r"fio version ([23]) iolog")
_IOLOG_ACTION = r"(?<disk>\S.*?)\s+(?<op>[a-z_]+)(?:\s+(?<offset>\S+)\s+(?<size>\S+))?$"
_IOLOG_OPS = {"read": "read", "write": "write", "trim": "discard"}
_IOLOG_OPS |= {"sync": "flush", "datasync": "flush"}
_IOLOG_OTHER = ["add", "open", "close", "wait", "sync_file_range"]
# The time, the value, the direction and the size. The offset and the priority are optional.
_LOG_LINE = (
    r"^(?P<time>[0-9]+), (?P<value>[0-9]+), (?P<op>[012]), (?P<size>[0-9]+)"
    r"(?:, (?P<offset>[0-9]+))?(?P<priority>, (?:0x)?[0-9a-f]+)?(?:, [0-9]+)?$"
)
_LOG_OPS = {"0": "read", "1": "write", "2": "discard"}
# Only a log's name tells what its values are.
_LOG_NAME = re.compile(r"_(lat|clat|slat|bw|iops)\.(?:\d+\.)?log[^/]*$")
_WITHIN_FILES = Notice(
    NoticeCode.APPROXIMATE,
    "fio logs offsets within its files. Each is taken as a disk, which is true only of a device.",
)
_NO_FILES = Notice(
    NoticeCode.APPROXIMATE,
    "This log does not name fio's files, so all of its offsets are taken to be on one disk. Its "
    "seeks are true only if fio used one device.",
)
_NO_LATENCIES = Notice(
    NoticeCode.APPROXIMATE,
    "This log's values are left out, as only those of NAME_lat.log and NAME_clat.log are known "
    "to be latencies.",
)


def formats(head: Sequence[str], name: str) -> Iterator[TextFormat]:
    """Yield the format of an iolog, which names itself, or else that of a log of requests."""
    if header := next(filter(None, map(_IOLOG_HEADER.fullmatch, head)), None):
        timed = header[1] == "3"
        notices = [] if timed else [NO_TIMES]
        if any(line.endswith(" add") and "/dev/" not in line for line in head):
            notices.append(_WITHIN_FILES)
        parse = functools.partial(_parse_iolog, timed=timed)
        yield TextFormat("fio iolog", parse, notices, run_header=header[0] if timed else None)
        return
    rows = list(filter(None, map(re.compile(_LOG_LINE).match, head)))
    if len(rows) > len(head) / 2:
        _check_has_offsets(rows, name)
        kind = match[1] if (match := _LOG_NAME.search(name.lower())) else ""
        timed = kind in ("lat", "clat")
        yield TextFormat(
            f"fio {kind} log" if kind else "fio log",
            functools.partial(_parse_log, timed=timed),
            [COARSE_CLOCK, _NO_FILES, *(() if timed else [_NO_LATENCIES])],
        )


def _check_has_offsets(rows: Sequence[re.Match[str]], name: str) -> None:
    # A fifth and last column is the priority, 0 or 1. Before fio 3.18 it was the offset.
    has_offsets = any(row["offset"] and (row["priority"] or int(row["offset"]) > 1) for row in rows)
    if not has_offsets or not any(int(row["size"]) for row in rows):
        raise UnknownFormatError(
            f"{name} looks like a log of fio's, but lacks the offset of each request",
            "Run fio with --log_offset=1 and no --log_avg_msec, or with --write_iolog.",
        )


def _parse_iolog(lines: pl.Series, *, timed: bool) -> pl.DataFrame:
    time = r"(?<time>[0-9]+)\s+" if timed else ""
    fields = lines.str.extract_groups(f"^{time}{_IOLOG_ACTION}").struct.unnest()
    op = pl.col("op").replace_strict(_IOLOG_OPS, default=None, return_dtype=pl.String)
    is_other = pl.col("op").is_in(_IOLOG_OTHER) | pl.lit(lines.str.starts_with("fio version "))
    sector, sectors = _place(fields)
    rows = fields.with_columns(
        step=pl.when(op.is_not_null()).then(Step.ISSUE.value).when(is_other).then(Step.OTHER.value),
        op=op,
        sector=sector,
        sectors=pl.when(op == "flush").then(0).otherwise(sectors),
    )
    return rows.with_columns(time=nanoseconds(fields["time"], "us")) if timed else rows


def _parse_log(lines: pl.Series, *, timed: bool) -> pl.DataFrame:
    fields = lines.str.extract_groups(_LOG_LINE).struct.unnest()
    sector, sectors = _place(fields)
    return fields.with_columns(
        step=pl.when(pl.col("op").is_not_null()).then(Step.ISSUE.value),
        time=nanoseconds(fields["time"], "ms"),
        op=pl.col("op").replace(_LOG_OPS),
        latency=integers(fields["value"]) if timed else None,
        sector=sector,
        sectors=sectors,
    )


def _place(fields: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    return as_sectors(*(pl.lit(integers(fields[name])) for name in ("offset", "size")))
