# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading disk requests from lines and binary records, and marking where some were lost."""

from typing import cast

import numpy as np
import polars as pl

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import SECTOR
from seekscope.capture.blktrace_format import decode_rwbs
from seekscope.capture.schema import AWAITED_OPS, SCHEMAS, IoFlag, conform
from seekscope.sources.spool.completions import Completions
from seekscope.sources.spool.facts import SpoolFacts
from seekscope.sources.spool.fields import (
    MAX_PID,
    decode_names,
    indexes_in,
    null_if_unknown,
    valid_time,
    values_at,
)
from seekscope.sources.spool.files import Files
from seekscope.sources.spool.lines import Columns, Lines
from seekscope.sources.spool.losses import Losses
from seekscope.sources.spool.reorder import ReorderBuffer

_IO_COLUMNS: Columns = {
    "time": pl.Int64, "pid": pl.Int64, "comm": pl.String, "disk": pl.String, "sector": pl.Int64,
    "sectors": pl.UInt32, "rwbs": pl.String, "cpu": pl.UInt16, "sequence": pl.Int64,
    "latency": pl.Int64, "error": pl.Int64, "ino": pl.UInt64, "cgroup": pl.UInt64,
    "path": pl.String, "writer_pid": pl.UInt32, "writer": pl.String,
}  # fmt: skip
# To save a second pass, "done TIME LATENCY ERROR" is split as if it were "io TIME PID COMM".
_DONE_LATENCY_COLUMN = "pid"
_DONE_ERROR_COLUMN = "comm"
_NO_ERROR = [0, -1]  # Success, or unknown.
_MAX_SEQUENCE = 1 << 50
_OP = cast(pl.Enum, SCHEMAS["io"]["op"])
_OP_OF_BYTE = pl.Series("op", [*_OP.categories, *[None] * 256], _OP)
_AWAITED_CODES = [_OP.categories.to_list().index(op) for op in AWAITED_OPS]


class Requests:
    """Reads requests in any order, and releases them as rows of the table "io"."""

    def __init__(
        self, facts: SpoolFacts, losses: Losses, nanoseconds: int, *, note_longest: bool = False
    ) -> None:
        self.buffer = ReorderBuffer(nanoseconds)
        self.completions = Completions(nanoseconds)
        self.files = Files()
        self.longest = 0  # With `note_longest`: the longest read, write or flush so far.
        self._note_longest = note_longest
        self._slowest: list[pl.DataFrame] = []
        self._facts = facts
        self._losses = losses
        self._last_on_cpu: dict[int, tuple[int, int]] = {}  # The last sequence number and time.

    def read_lines(self, lines: Lines) -> None:
        """Read the `io`, `done` and `slow` lines among `lines`."""
        rows = lines.split(_IO_COLUMNS)
        done = rows.lazy().filter(pl.col("tag") == "done", valid_time())
        done = done.select(
            "time",
            latency=null_if_unknown(_DONE_LATENCY_COLUMN),
            flags=_failed_flag(pl.col(_DONE_ERROR_COLUMN) != "0"),
        )
        self.completions.add(completions := done.collect())
        self._note_latencies(completions, pl.lit(value=True))
        if (slow := rows.filter(pl.col("tag") == "slow")).height:
            self._slowest.append(self._valid(self._decoded(slow)))
        rows = rows.filter(pl.col("tag") == "io")
        self._losses.received[b"io"] += rows.height
        if rows.height:
            self._find_gaps(rows)
            self.buffer.add(self._valid(self._decoded(rows)))

    def _decoded(self, lines: pl.DataFrame) -> pl.DataFrame:
        ids = [identity.decode(errors="replace") for identity in self._facts.disk_ids]
        disk = indexes_in(lines["disk"], pl.Series(ids, dtype=pl.String))
        rwbs = lines["rwbs"].drop_nulls().unique()
        names = (decode_names(lines[column]) for column in ("comm", "path", "writer"))
        return _with_op_and_flags(lines, rwbs, rwbs.to_list()).with_columns(*names, disk=disk)

    def read_records(self, rows: pl.DataFrame) -> None:
        """Read the records of `io+` lines."""
        # A repeat, which is set aside below, is the first to tell how long its request took.
        self._note_latencies(rows, pl.col("op").is_in(_AWAITED_CODES))
        rows, complete = self.completions.set_aside_repeats(self._with_disk_indexes(rows))
        self._losses.received[b"io"] += complete
        self.buffer.add(self._valid(self._with_ops_and_files(rows)))

    def read_slow_records(self, rows: pl.DataFrame) -> None:
        """Read the records of `slow+` lines."""
        self._slowest.append(self._valid(self._with_ops_and_files(self._with_disk_indexes(rows))))

    @property
    def oldest_in_flight(self) -> int | None:
        """When the oldest read, write or flush that is known to be under way was issued."""
        return self.completions.oldest_in_flight(_AWAITED_CODES)

    def take_slowest(self) -> pl.DataFrame | None:
        """Remove and return the new rows of the table "slowest"."""
        rows, self._slowest = self._slowest, []
        return pl.concat(rows) if rows else None

    def _with_ops_and_files(self, records: pl.DataFrame) -> pl.DataFrame:
        op = _OP_OF_BYTE.gather(records["op"])
        return records.with_columns(op, *self.files.columns_for(records["file"]))

    def _note_latencies(self, rows: pl.DataFrame, awaited: pl.Expr) -> None:
        if self._note_longest and self._facts.has_started:
            longest = rows.filter(awaited).select(pl.max("latency")).item()
            self.longest = max(self.longest, longest or 0)

    def read_packed(self, rows: pl.DataFrame) -> None:
        """Read the records of `packed` lines."""
        self._losses.received[b"io"] += rows.height
        words = rows["rwbs"].unique()
        letters = [word.to_bytes(8, "little").partition(b"\0")[0] for word in words]
        rows = _with_op_and_flags(rows, words, [each.decode("latin-1") for each in letters])
        self.buffer.add(self._valid(self._with_disk_indexes(rows).with_columns(cgroup=0)))

    def _with_disk_indexes(self, records: pl.DataFrame) -> pl.DataFrame:
        # A record holds its disk as a number, so an ID such as "ada0" matches none.
        ids = [int(i) if i.isdigit() and len(i) < 12 else -1 for i in self._facts.disk_ids]
        indexes = indexes_in(records["disk"].cast(pl.Int64), pl.Series(ids, dtype=pl.Int64))
        return records.with_columns(disk=indexes.cast(pl.Int64))

    def _valid(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the valid `rows`, and count the others. Their disks are indexes."""
        sizes = [(disk.size or MAX_SECTOR * SECTOR) // SECTOR for disk in self._facts.disks]
        empty = pl.col("sectors") == 0
        moves_data = pl.col("op").is_in(["read", "write"])
        valid = (
            rows.with_columns(
                size=values_at(pl.Series(sizes, dtype=pl.Int64), rows["disk"]),
                cgroup=self._cgroup_paths(rows["cgroup"]),
            )
            .lazy()
            .select(
                *("time", "disk", "size", "sectors", "flags", "comm", "cgroup"),
                pl.selectors.by_name("ino", "path", "writer_pid", "writer", require_all=False),
                null_if_unknown("pid", MAX_PID),
                null_if_unknown("latency"),
                # A flush has no address: its sector is 0 or 2^64-1.
                sector=pl.when(empty).then(0).otherwise("sector"),
                op=pl.when(empty & moves_data).then(pl.lit("flush", _OP)).otherwise("op"),
            )
            .filter(
                valid_time(),
                pl.col("op").is_not_null(),
                pl.col("sector").is_between(0, pl.col("size") - pl.col("sectors")),
            )
            .collect()
        )
        self._facts.reject("io", "rejected requests", rows.height - valid.height)
        self._note_latencies(valid, pl.col("op").is_in(AWAITED_OPS))
        return self._facts.since_start(conform("io", valid))

    def _cgroup_paths(self, ids: pl.Series) -> pl.Series:
        known = ids.filter(ids > 0).unique()
        paths = [self._facts.cgroups.get(each, b"%d" % each) for each in known]
        return values_at(pl.Series(paths, dtype=pl.Binary), indexes_in(ids, known))

    def _find_gaps(self, rows: pl.DataFrame) -> None:
        """Count a loss wherever a CPU's sequence numbers skip some."""
        numbered = rows.select("cpu", "sequence", "time").drop_nulls()
        numbered = numbered.filter(valid_time(), pl.col("sequence").is_between(1, _MAX_SEQUENCE))
        for (cpu,), on_cpu in numbered.partition_by("cpu", as_dict=True).items():
            began = min(self._facts.clock or on_cpu["time"][0], on_cpu["time"][0])
            last_sequence, last_time = self._last_on_cpu.get(cpu, (0, began))
            times = np.append(last_time, on_cpu["time"].to_numpy())
            # Use the highest number so far, so that lines that only swapped places make no gap.
            highest = np.maximum.accumulate(np.append(last_sequence, on_cpu["sequence"].to_numpy()))
            missing = int(highest[-1] - last_sequence) - on_cpu.height
            jumps = np.flatnonzero(np.diff(highest) > 1) if missing > 0 else ()
            for at in jumps:
                count = min(int(highest[at + 1] - highest[at]) - 1, missing)
                start, end = sorted((int(times[at]), int(times[at + 1])))
                self._losses.add_located(start, end, "io", count)
                missing -= count
            self._last_on_cpu[cpu] = (int(highest[-1]), int(times[-1]))

    def release(self, *, everything: bool) -> pl.DataFrame | None:
        """Remove and return the requests that have been held long enough, or `everything`."""
        if everything and self._last_on_cpu and "io" in self._losses.unlocated():
            # Requests that were lost but left no gap came after the last line of some CPU.
            times = [time for _, time in self._last_on_cpu.values()]
            self._losses.io_gaps.append((min(times), max(times)))
        limit = None if everything else self.buffer.limit
        rows = self.completions.complete(self.buffer.take(limit), limit)
        if rows is None:
            return None
        late_before = self.buffer.late
        rows = self.buffer.clamp_late(rows)
        return rows.with_columns(after_loss=self._after_loss(rows, self.buffer.late - late_before))

    def _after_loss(self, rows: pl.DataFrame, late: int) -> pl.Series:
        """Return which `rows` may follow a lost request, so that no seek is counted to them."""
        times = rows["time"].to_numpy()
        marks = np.zeros(len(times), dtype=bool)
        # The first `late` rows are out of order, so they and the next have the wrong predecessor.
        marks[: late + 1 if late else 0] = True
        pending = []
        for start, end in self._losses.io_gaps:
            first, last = np.searchsorted(times, (start, end), side="right")
            # A gap that ends at a request needs no mark beyond it.
            ends_at_request = start < end and last > 0 and times[last - 1] == end
            marks[first : last + (not ends_at_request)] = True
            if last == len(times) and not ends_at_request:
                pending.append((start, end))
        self._losses.io_gaps[:] = pending
        return pl.Series(marks)


def _failed_flag(failed: pl.Expr) -> pl.Expr:
    return failed.fill_null(value=False).cast(pl.UInt8) * int(IoFlag.FAILED)


def _with_op_and_flags(rows: pl.DataFrame, codes: pl.Series, letters: list[str]) -> pl.DataFrame:
    """Decode the columns "rwbs" and "error". `letters` are those of each distinct rwbs, `codes`."""
    meanings = [decode_rwbs(each) or (None, 0) for each in letters]
    ops = pl.Series([op for op, _ in meanings], dtype=_OP)
    flags = pl.Series([flags for _, flags in meanings], dtype=pl.UInt8)
    code = indexes_in(rows["rwbs"], codes)
    failed = _failed_flag(~pl.col("error").is_in(_NO_ERROR))
    return rows.with_columns(op=values_at(ops, code), flags=failed | pl.lit(values_at(flags, code)))
