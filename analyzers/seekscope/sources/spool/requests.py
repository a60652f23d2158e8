# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Disk requests: `io`, `done` and `packed` lines, put in issue order with their losses marked."""

import numpy as np
import polars as pl

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import SECTOR
from seekscope.capture.blktrace_format import decode_rwbs
from seekscope.capture.schema import SCHEMAS, IoFlag, conform
from seekscope.sources.spool.facts import SpoolFacts
from seekscope.sources.spool.fields import (
    decode_names,
    known,
    valid_time,
)
from seekscope.sources.spool.lines import Columns, Lines
from seekscope.sources.spool.losses import Losses
from seekscope.sources.spool.window import Window

RECORD = np.dtype([
    ("time", "<i8"), ("sector", "<i8"), ("latency", "<i8"), ("disk", "<u4"), ("sectors", "<u4"),
    ("pid", "<u4"), ("error", "<i4"), ("rwbs", "<u8"), ("comm", "<u8", 2),
])  # fmt: skip

_COLUMNS: Columns = {
    "time": pl.Int64, "pid": pl.Int64, "comm": pl.String, "disk": pl.String, "sector": pl.Int64,
    "sectors": pl.UInt32, "rwbs": pl.String, "cpu": pl.UInt16, "sequence": pl.Int64,
    "latency": pl.Int64, "error": pl.Int64, "ino": pl.UInt64,
}  # fmt: skip


class Requests:
    """Reads requests in any order, and releases them as rows of the table "io"."""

    def __init__(self, facts: SpoolFacts, losses: Losses, nanoseconds: int) -> None:
        self.window = Window(nanoseconds)
        self._completions = Window(nanoseconds)
        self._facts = facts
        self._losses = losses
        self._last_on_cpu: dict[int, tuple[int, int]] = {}  # A sequence number and its time.

    def read_lines(self, lines: Lines) -> None:
        """Take the `io` and `done` lines among `lines`."""
        rows = lines.split(_COLUMNS)
        # The fields of `done` fit the first columns of `io`, which saves a second pass.
        done = rows.lazy().filter(pl.col("tag") == "done", valid_time())
        done = done.select("time", latency=known("pid"), failed=pl.col("comm") != "0")
        self._completions.add(done.collect())
        rows = rows.filter(pl.col("tag") == "io")
        if rows.height:
            self._find_gaps(rows)
            ids = [identity.decode(errors="replace") for identity in self._facts.disk_ids]
            letters = rows["rwbs"].drop_nulls().unique()
            rows = rows.with_columns(decode_names(rows["comm"]))
            self._add(rows, pl.Series(ids, dtype=pl.String), letters, letters.to_list())

    def read_records(self, packed: bytes) -> None:
        """Take binary records."""
        records = np.frombuffer(packed, RECORD)
        names = [name for name in RECORD.names or () if name != "comm"]
        rows = pl.DataFrame({name: np.ascontiguousarray(records[name]) for name in names})
        ids = [int(i) if i.isdigit() and len(i) < 12 else -1 for i in self._facts.disk_ids]
        words = rows["rwbs"].unique()
        letters = [_c_string(word.to_bytes(8, "little")).decode("latin-1") for word in words]
        rows = rows.with_columns(
            pl.col("disk").cast(pl.Int64),
            comm=_packed_names(records["comm"]),
            ino=pl.lit(None, pl.UInt64),
        )
        self._add(rows, pl.Series(ids, dtype=pl.Int64), words, letters)

    def _add(self, rows: pl.DataFrame, ids: pl.Series, codes: pl.Series, rwbs: list[str]) -> None:
        self._losses.received[b"io"] += rows.height
        meanings = [decode_rwbs(letters) or (None, 0) for letters in rwbs]
        ops = pl.Series([op for op, _ in meanings], dtype=SCHEMAS["io"]["op"])
        flags = pl.Series([flags for _, flags in meanings], dtype=pl.UInt8)
        sizes = [(disk.size or MAX_SECTOR * SECTOR) // SECTOR for disk in self._facts.disks]
        disk, code = _positions(rows["disk"], ids), _positions(rows["rwbs"], codes)
        empty = pl.col("sectors") == 0
        moves_data = pl.col("op").is_in(["read", "write"])
        sound = (
            rows.with_columns(
                disk=disk,
                size=_gather(pl.Series(sizes, dtype=pl.Int64), disk),
                op=_gather(ops, code),
                flags=_gather(flags, code),
            )
            .lazy()
            .select(
                "time",
                "disk",
                "size",
                "sectors",
                "ino",
                "comm",
                known("pid", (1 << 32) - 2),
                known("latency"),
                # A flush has no place: its sector is 0 or 2^64-1.
                sector=pl.when(empty).then(0).otherwise("sector"),
                op=pl.when(empty & moves_data).then(pl.lit("flush", ops.dtype)).otherwise("op"),
                flags=pl.col("flags") | _failure(~pl.col("error").is_in([0, -1])),
            )
            .filter(
                valid_time(),
                pl.col("op").is_not_null(),
                pl.col("sector").is_between(0, pl.col("size") - pl.col("sectors")),
            )
            .collect()
        )
        self._facts.skipped["rejected requests"] += rows.height - sound.height
        self.window.add(conform("io", sound))

    def _find_gaps(self, rows: pl.DataFrame) -> None:
        numbered = rows.select("cpu", "sequence", "time").drop_nulls()
        numbered = numbered.filter(valid_time(), pl.col("sequence").is_between(1, 1 << 50))
        for (cpu,), own in numbered.partition_by("cpu", as_dict=True).items():
            first = (0, min(self._facts.clock or own["time"][0], own["time"][0]))
            sequence, time = self._last_on_cpu.get(cpu, first)
            sequences = np.append(sequence, own["sequence"].to_numpy())
            times = np.append(time, own["time"].to_numpy())
            # Against the highest so far, so that lines that merely changed places make no gap.
            highest = np.maximum.accumulate(sequences)
            missing = int(highest[-1] - sequence) - own.height
            for at in np.flatnonzero(np.diff(highest) > 1) if missing > 0 else ():
                count = min(int(highest[at + 1] - highest[at]) - 1, missing)
                start, end = sorted((int(times[at]), int(times[at + 1])))
                self._losses.locate(start, end, "io", count)
                missing -= count
            self._last_on_cpu[cpu] = (int(highest[-1]), int(times[-1]))

    def release(self, *, everything: bool) -> pl.DataFrame | None:
        """Return the requests whose turn has come."""
        if everything and self._last_on_cpu and "io" in self._losses.unlocated():
            # With no gap to show for them, they came after the last line of some CPU.
            times = [time for _, time in self._last_on_cpu.values()]
            self._losses.breaks.append((min(times), max(times)))
        limit = None if everything else self.window.limit
        rows = self.window.take(limit)
        done = self._completions.take(None if self._completions.limit is None else limit)
        if rows is None:
            return None
        late = self.window.late
        rows = self.window.follow_on(rows if done is None else _completed(rows, done))
        return rows.with_columns(after_loss=self._after_loss(rows, self.window.late - late))

    def _after_loss(self, rows: pl.DataFrame, late: int) -> pl.Series:
        times = rows["time"].to_numpy()
        marks = np.zeros(len(times), dtype=bool)
        # Requests that came too late to be put in their place have no true neighbours either.
        marks[: late + 1 if late else 0] = True
        pending = []
        for start, end in self._losses.breaks:
            first, last = np.searchsorted(times, (start, end), side="right")
            # A break that ends at a request needs no mark beyond it.
            ends_at_request = start < end and last > 0 and times[last - 1] == end
            marks[first : last + (not ends_at_request)] = True
            if last == len(times) and not ends_at_request:
                pending.append((start, end))
        self._losses.breaks[:] = pending
        return pl.Series(marks)


def _failure(failed: pl.Expr) -> pl.Expr:
    return failed.fill_null(value=False).cast(pl.UInt8) * int(IoFlag.FAILED)


def _positions(values: pl.Series, among: pl.Series) -> pl.Series:
    index = among.to_frame("value").with_row_index().unique("value", keep="first")
    if index.is_empty():
        return pl.repeat(None, len(values), dtype=pl.UInt32, eager=True)
    return values.replace_strict(index["value"], index["index"], default=None)


def _gather(values: pl.Series, positions: pl.Series) -> pl.Series:
    return values.extend_constant(None, 1).gather(positions)


def _c_string(raw: bytes) -> bytes:
    return raw.partition(b"\0")[0]


def _packed_names(words: np.ndarray) -> pl.Series:
    # Mixing the two halves gives one integer per name, which is far quicker to group by.
    keys = pl.Series(words[:, 0] ^ (words[:, 1] * np.uint64(0x9E3779B97F4A7C15)))
    firsts = keys.arg_unique()
    names = [_c_string(pair.tobytes()) or None for pair in words[firsts.to_numpy()]]
    return _gather(pl.Series(names, dtype=pl.Binary), _positions(keys, keys.gather(firsts)))


def _completed(rows: pl.DataFrame, done: pl.DataFrame) -> pl.DataFrame:
    nearest = np.searchsorted(done["time"].to_numpy(), rows["time"].to_numpy())
    done = done[np.minimum(nearest, done.height - 1)]
    found = pl.lit(done["time"]) == pl.col("time")
    return rows.with_columns(
        latency=pl.when(found).then(done["latency"]).otherwise("latency"),
        flags=pl.col("flags") | _failure(found & pl.lit(done["failed"])),
    )
