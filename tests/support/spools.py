# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Hand-written spools."""

import base64
import io
import struct

from seekscope.sources.spool.parser import open_spool

SECOND = 1_000_000_000
HEADER = (
    "seekscope-spool\t{version}\nfact\tfilesystem.type\text4\ndisk\t8\tsda\t{size}\trotating\n"
    "probe\tio\tfull\tbpftrace 0.17.0\nstart\t1\n"
)


def line(*fields):
    return "\t".join(map(str, fields))


def request(time, sector, sectors=8, rwbs="R", *more, comm="tar", disk=8):
    return line("io", time, 42, comm, disk, sector, sectors, rwbs, *more)


def timed(time, sector, latency, rwbs="R", *, comm="tar", disk=8, cgroup="", path=""):
    return request(
        time, sector, 8, rwbs, "", "", latency, 0, "", cgroup, path, comm=comm, disk=disk
    )


def packed(*requests):
    """A line of (time, sector) pairs in binary."""
    records = b"".join(
        struct.pack("<qqqIIIi8s16s", time, sector, 500, 8, 8, 42, 0, b"R\0junk", b"t\xffr\0junk")
        for time, sector in requests
    )
    return line("packed", base64.b64encode(records).decode())


def io_record(time, sector, latency=500, *, flags=0):
    return struct.pack("<qqqQIIIBBxx16s", time, sector, latency, 7, 8, 8, 42, 0, flags, b"tar")


def records(tag, *each):
    """A line of binary records, which are all as wide as the first."""
    return line(tag, len(each[0]), base64.b64encode(b"".join(each)).decode())


def spool_bytes(*lines, size=1 << 40, end=True, version=2):
    body = "".join(f"{each}\n" for each in (*lines, *(["end"] if end else [])))
    return (HEADER.format(size=size, version=version) + body).encode("latin-1")


def opened(data):
    return open_spool(io.BytesIO(data), "test.spool")


def spool(*lines, **settings):
    return opened(spool_bytes(*lines, **settings))
