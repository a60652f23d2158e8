# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading disk requests from `io`, `done` and `packed` lines, and marking where some were lost."""

import numpy as np
import polars as pl

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import SECTOR
from seekscope.capture.blktrace_format import decode_rwbs
from seekscope.capture.schema import SCHEMAS, IoFlag, conform
from seekscope.sources.spool.facts import SpoolFacts
from seekscope.sources.spool.fields import MAX_PID, decode_names, null_if_unknown, valid_time
from seekscope.sources.spool.lines import Columns, Lines
from seekscope.sources.spool.losses import Losses
from seekscope.sources.spool.reorder import ReorderBuffer

# One request in the base64 of a `packed` line.
PACKED_REQUEST = np.dtype([
    ("time", "<i8"), ("sector", "<i8"), ("latency", "<i8"), ("disk", "<u4"), ("sectors", "<u4"),
    ("pid", "<u4"), ("error", "<i4"), ("rwbs", "<u8"), ("comm", "<u8", 2),
])  # fmt: skip

_IO_COLUMNS: Columns = {
    "time": pl.Int64, "pid": pl.Int64, "comm": pl.String, "disk": pl.String, "sector": pl.Int64,
    "sectors": pl.UInt32, "rwbs": pl.String, "cpu": pl.UInt16, "sequence": pl.Int64,
    "latency": pl.Int64, "error": pl.Int64, "ino": pl.UInt64,
}  # fmt: skip
# To save a second pass, "done TIME LATENCY ERROR" is split as if it were "io TIME PID COMM".
_DONE_LATENCY_COLUMN = "pid"
_DONE_ERROR_COLUMN = "comm"
_NO_ERROR = [0, -1]  # Success, or unknown.
_MAX_SEQUENCE = 1 << 50
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Requests:
    """Reads requests in any order, and releases them as rows of the table "io"."""

    def __init__(self, facts: SpoolFacts, losses: Losses, nanoseconds: int) -> None:
        self.buffer = ReorderBuffer(nanoseconds)
        self._completions = ReorderBuffer(nanoseconds)
        self._facts = facts
        self._losses = losses
        self._last_on_cpu: dict[int, tuple[int, int]] = {}  # The last sequence number and time.

    def read_lines(self, lines: Lines) -> None:
        """Read the `io` and `done` lines among `lines`."""
        rows = lines.split(_IO_COLUMNS)
        done = rows.lazy().filter(pl.col("tag") == "done", valid_time())
        done = done.select(
            "time",
            latency=null_if_unknown(_DONE_LATENCY_COLUMN),
            failed=pl.col(_DONE_ERROR_COLUMN) != "0",
        )
        self._completions.add(done.collect())
        rows = rows.filter(pl.col("tag") == "io")
        if rows.height:
            self._find_gaps(rows)
            ids = [identity.decode(errors="replace") for identity in self._facts.disk_ids]
            rwbs = rows["rwbs"].drop_nulls().unique()
            rows = rows.with_columns(decode_names(rows["comm"]))
            self._add(rows, pl.Series(ids, dtype=pl.String), rwbs, rwbs.to_list())

    def read_packed(self, data: bytes) -> None:
        """Read the decoded contents of `packed` lines."""
        records = np.frombuffer(data, PACKED_REQUEST)
        names = [name for name in PACKED_REQUEST.names or () if name != "comm"]
        rows = pl.DataFrame({name: np.ascontiguousarray(records[name]) for name in names})
        # A record holds its disk as a number, so an ID such as "ada0" matches none.
        ids = [int(i) if i.isdigit() and len(i) < 12 else -1 for i in self._facts.disk_ids]
        words = rows["rwbs"].unique()
        letters = [_c_string(word.to_bytes(8, "little")).decode("latin-1") for word in words]
        rows = rows.with_columns(
            pl.col("disk").cast(pl.Int64),
            comm=_comm_column(records["comm"]),
            ino=pl.lit(None, pl.UInt64),
        )
        self._add(rows, pl.Series(ids, dtype=pl.Int64), words, letters)

    def _add(self, rows: pl.DataFrame, ids: pl.Series, codes: pl.Series, rwbs: list[str]) -> None:
        """Buffer the valid `rows`, and count the others.

        `ids` are the known values of the column "disk". `codes` are the distinct values of the
        column "rwbs", and `rwbs` their letters.
        """
        self._losses.received[b"io"] += rows.height
        meanings = [decode_rwbs(letters) or (None, 0) for letters in rwbs]
        ops = pl.Series([op for op, _ in meanings], dtype=SCHEMAS["io"]["op"])
        flags = pl.Series([flags for _, flags in meanings], dtype=pl.UInt8)
        sizes = [(disk.size or MAX_SECTOR * SECTOR) // SECTOR for disk in self._facts.disks]
        disk, code = _indexes_in(rows["disk"], ids), _indexes_in(rows["rwbs"], codes)
        empty = pl.col("sectors") == 0
        moves_data = pl.col("op").is_in(["read", "write"])
        valid = (
            rows.with_columns(
                disk=disk,
                size=_lookup(pl.Series(sizes, dtype=pl.Int64), disk),
                op=_lookup(ops, code),
                flags=_lookup(flags, code),
            )
            .lazy()
            .select(
                "time",
                "disk",
                "size",
                "sectors",
                "ino",
                "comm",
                null_if_unknown("pid", MAX_PID),
                null_if_unknown("latency"),
                # A flush has no address: its sector is 0 or 2^64-1.
                sector=pl.when(empty).then(0).otherwise("sector"),
                op=pl.when(empty & moves_data).then(pl.lit("flush", ops.dtype)).otherwise("op"),
                flags=pl.col("flags") | _failed_flag(~pl.col("error").is_in(_NO_ERROR)),
            )
            .filter(
                valid_time(),
                pl.col("op").is_not_null(),
                pl.col("sector").is_between(0, pl.col("size") - pl.col("sectors")),
            )
            .collect()
        )
        self._facts.reject("io", "rejected requests", rows.height - valid.height)
        self.buffer.add(conform("io", valid))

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
        rows = self.buffer.take(limit)
        done = self._completions.take(None if self._completions.limit is None else limit)
        if rows is None:
            return None
        late_before = self.buffer.late
        rows = self.buffer.clamp_late(rows if done is None else _with_completions(rows, done))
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


def _indexes_in(values: pl.Series, among: pl.Series) -> pl.Series:
    """Return the index of each of `values` in `among`, or null if it is not there."""
    index = among.to_frame("value").with_row_index().unique("value", keep="first")
    if index.is_empty():
        return pl.repeat(None, len(values), dtype=pl.UInt32, eager=True)
    return values.replace_strict(index["value"], index["index"], default=None)


def _lookup(values: pl.Series, indexes: pl.Series) -> pl.Series:
    """Return the `values` at `indexes`, with null for a null index."""
    return values.extend_constant(None, 1).gather(indexes)


def _c_string(raw: bytes) -> bytes:
    return raw.partition(b"\0")[0]


def _comm_column(words: np.ndarray) -> pl.Series:
    """Return names that are given as two 8-byte words each, decoding each distinct one once."""
    # A hash of the two words is far quicker to group by than the pair.
    keys = pl.Series(words[:, 0] ^ (words[:, 1] * _HASH_MULTIPLIER))
    firsts = keys.arg_unique()
    names = [_c_string(pair.tobytes()) or None for pair in words[firsts.to_numpy()]]
    return _lookup(pl.Series(names, dtype=pl.Binary), _indexes_in(keys, keys.gather(firsts)))


def _with_completions(rows: pl.DataFrame, done: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with the latency and failure of the `done` line that has the same time."""
    nearest = np.searchsorted(done["time"].to_numpy(), rows["time"].to_numpy())
    done = done[np.minimum(nearest, done.height - 1)]
    found = pl.lit(done["time"]) == pl.col("time")
    return rows.with_columns(
        latency=pl.when(found).then(done["latency"]).otherwise("latency"),
        flags=pl.col("flags") | _failed_flag(found & pl.lit(done["failed"])),
    )
