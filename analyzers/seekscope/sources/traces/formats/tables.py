# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The known formats that are a table with a row for each request."""

from collections.abc import Sequence

from seekscope.sources.traces.fields import TIME_OF_DAY
from seekscope.sources.traces.formats import TextFormat
from seekscope.sources.traces.table import Column, TableFormat

# bcc's biosnoop prints each request when it completes.
_BIOSNOOP = {
    "times": Column("end", "s"),
    "comm": Column("comm"),
    "pid": Column("pid"),
    "disk": Column("disk"),
    "t": Column("op"),
    "sector": Column("offset", "sectors"),
    "bytes": Column("size", "bytes"),
    "latms": Column("latency", "ms"),
}
# With -t, that of libbpf-tools prints the time of day.
_TIME_OF_DAY = {"timestamp": Column("printed", TIME_OF_DAY)}
# iosnoop of the DTraceToolkit. Its options add the first five, with or without "(us)".
_DTRACE = {
    **dict.fromkeys(("stime", "stimeus"), Column("time", "us")),
    **dict.fromkeys(("time", "timeus"), Column("end", "us")),
    **dict.fromkeys(("delta", "deltaus"), Column("latency", "us")),
    "strtime": Column("date"),
    "device": Column("disk"),
    "maj": Column("major"),
    "min": Column("minor"),
    "pid": Column("pid"),
    "d": Column("op"),
    "block": Column("offset", "sectors"),
    "size": Column("size", "bytes"),
    "comm": Column("comm"),
}
# iosnoop of perf-tools prints times only with -s or -t.
_IOSNOOP = {
    "starts": Column("time", "s"),
    "ends": Column("end", "s"),
    "comm": Column("comm"),
    "pid": Column("pid"),
    "type": Column("op"),
    "dev": Column("disk"),
    "block": Column("offset", "sectors"),
    "bytes": Column("size", "bytes"),
    "latms": Column("latency", "ms"),
}
# The Microsoft Research Cambridge traces.
_MSR = {
    "timestamp": Column("time", "100ns"),
    "hostname": Column("host"),
    "disknumber": Column("disk"),
    "type": Column("op"),
    "offset": Column("offset", "bytes"),
    "size": Column("size", "bytes"),
    "responsetime": Column("latency", "100ns"),
}
# The Storage Performance Council's format.
_SPC = {
    "asu": Column("disk"),
    "lba": Column("offset", "sectors"),
    "size": Column("size", "bytes"),
    "opcode": Column("op"),
    "timestamp": Column("time", "s"),
}
# Alibaba's cloud block traces.
_ALIBABA = {
    "deviceid": Column("disk"),
    "opcode": Column("op"),
    "offset": Column("offset", "bytes"),
    "length": Column("size", "bytes"),
    "timestamp": Column("time", "us"),
}
# What `seekscope export` writes of the table "io".
_EXPORTED = {
    "timens": Column("time", "ns"),
    "host": Column("host"),
    "disk": Column("disk"),
    "op": Column("op"),
    "sector": Column("offset", "sectors"),
    "sectors": Column("size", "sectors"),
    "latencyns": Column("latency", "ns"),
    "pid": Column("pid"),
    "comm": Column("comm"),
    "afterloss": Column("after_loss"),
}
_TABLES = [
    TableFormat(
        "biosnoop", _BIOSNOOP | _TIME_OF_DAY, ("t", "sector", "bytes"), [*_BIOSNOOP.values()]
    ),
    TableFormat("DTrace iosnoop", _DTRACE, ("uid", "d", "block", "size"), more_columns=True),
    TableFormat("iosnoop", _IOSNOOP, ("type", "block", "bytes"), [*_IOSNOOP.values()]),
    TableFormat("MSR Cambridge CSV", _MSR, [*_MSR], [*_MSR.values()]),
    TableFormat("SPC CSV", _SPC, [*_SPC], [*_SPC.values()], more_columns=True),
    TableFormat("Alibaba CSV", _ALIBABA, [*_ALIBABA], [*_ALIBABA.values()]),
    TableFormat("seekscope CSV", _EXPORTED, ("timens", "op", "sector", "sectors")),
]


def formats(head: Sequence[str], name: str) -> list[TextFormat]:
    """Return a format for each table and separator that may fit the lines `head`."""
    return [each for table in _TABLES for each in table.formats(head)]
