# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The header, the other tables, and spools that are cut or damaged."""

import ipaddress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seekscope.base.errors import SeekscopeError
from seekscope.sources.spool.fields import escape
from seekscope.sources.spool.parser import Parser
from tests.support.spools import (
    io_record,
    line,
    opened,
    packed,
    records,
    request,
    spool,
    spool_bytes,
)

EVERYTHING = spool_bytes(
    line("fact", "host.cpus", 4),
    line("fact", "command.argv", "tar"),
    line("segment", 0, 4096, 8, 512),
    request(10, 0, 8, "R", 0, 1),
    line("done", 10, 5, 0),
    packed((20, 8)),
    line("cgroup", 7, "/a"),
    records("io+", io_record(21, 16, -2), io_record(22, 24)),
    records("alloc+", bytes(80)),
    records("miss+", bytes(128)),
    line("stuck", 8, 1),
    line("alloc", 30, 1, "cp", "blocks", 12, "", "data", 0, 4096, 4096, 8192),
    line("miss", 40, 1, "cc", 2, 0, 9, "a.h", "include"),
    line("rpc", 50, 1, "cc", "lookup", 3, 9, 8),
    line("counter", 60, "io.read_seeks", "disk,key", "total"),
    "@io_read_seeks[8, -16]: 3",
    line("count", 60, "names.hits", "", "", "", 5),
    line("lost", 61, 62, "io", 1),
    line("mark", 70, "read"),
    "@sent_io: 3",
)


def test_facts_become_the_manifest():
    geometry = {"groups": 4, "group_bytes": 1024, "inodes_per_group": 16}
    facts = {
        "path": r"/a\040b\377",
        "host.cpus": "many",
        "host.kernel": "6.1",
        "filesystem.options": "rw,noatime",
        "settings.kern.maxvnodes": 7,
        "command.argv": "tar",
        "command.real": 1.5,
        **{f"filesystem.geometry.{key}": value for key, value in geometry.items()},
    }
    manifest = spool(
        *(line("fact", *fact) for fact in facts.items()),
        *[line("fact", "tracer_cpu_seconds", 0.25)] * 2,
        line("missing", "names.hits", r"no \033[31mprobes"),
        line("probe", "io", "summary", "bcc 0.26"),
        line("segment", 0, 4096, 8, 512),
    ).manifest
    assert manifest.path == r"/a b\xff"
    assert (manifest.host.kernel, manifest.host.cpus) == ("6.1", None)
    assert manifest.filesystem.options == ["rw", "noatime"]
    assert manifest.filesystem.geometry.group_bytes == 1024
    assert manifest.filesystem.segments[0].disk_offset == 512
    assert manifest.settings == {"kern.maxvnodes": "7"}
    assert (manifest.command.argv, manifest.command.real) == (["tar"], 1.5)
    assert manifest.tracer_cpu_seconds == 0.5
    assert manifest.not_recorded == {"names.hits": "no  [31mprobes"}
    assert (manifest.mode, manifest.backend, manifest.warnings) == ("summary", "bcc 0.26", [])


def test_allocations_take_words_or_modes():
    capture = spool(
        line("alloc", 2, -1, "", "inode", 12, 2, 4),
        line("alloc", 3, 1, "cp", "inode", 13, 12, "symlink"),
        line("alloc", 4, 1, "cp", "blocks", 13, "", 0, -1, 4096, 512, -1),
        line("alloc", 5, 1, "rm", "free_blocks", "", "", "", "", 4096, 512),
        line("alloc", 6, 1, "cp", "blocks", 13, "", "data", 0, "junk", 512),
    )
    assert capture.table("allocs", ["event", "ino", "kind", "role", "goal", "pid"]).rows() == [
        ("inode", 12, "dir", None, None, None),
        ("inode", 13, "symlink", None, None, 1),
        ("blocks", 13, None, "indirect", None, 1),
        ("free_blocks", None, None, None, None, 1),
    ]
    assert capture.manifest.skipped == {"unreadable lines": 1}


def as_address(start, name):
    return str(ipaddress.IPv6Address(name[start : start + 16].ljust(16, b"?")))


NAMES = st.binary(min_size=1, max_size=255).map(lambda raw: raw.translate(None, b"\0/") or b"x")
SPELLINGS = [
    lambda name: escape(name).decode(),
    lambda name: "".join(f"\\x{byte:02x}" for byte in name + b"/rest\0junk"),
    lambda name: f"\\p{len(name)}," + ",".join(map(as_address, range(0, 256, 16), [name] * 16)),
    lambda name: "".join(f"\\{byte:03o}" for byte in name) + r"/rest\0",
]


@settings(max_examples=25)
@given(st.lists(st.tuples(NAMES, st.sampled_from(SPELLINGS)), min_size=1, max_size=6))
def test_names_survive_every_spelling(names):
    capture = spool(*(line("miss", 5, 1, "cc", 2, 0, 9, spell(name)) for name, spell in names))
    assert capture.table("names")["name"].to_list() == [name for name, _ in names]


def test_cumulative_maps_become_intervals():
    def printed(time, count):
        return (
            line("counter", time, "io.process_requests", "disk,key,label", "total"),
            f"@io_process_requests[8, {(1 << 64) - 2}, a, b]: {count}",
        )

    capture = spool(*printed(10, 4), *printed(20, 4), "@other[1]: 2", *printed(30, 9))
    assert capture.table("counters").rows() == [
        (10, "io.process_requests", 0, -2, b"a, b", 4),
        (30, "io.process_requests", 0, -2, b"a, b", 5),
    ]
    assert not capture.manifest.skipped


def test_a_mark_with_no_time_follows_the_last_event():
    capture = spool(request(10, 0), line("mark", "", "next"), request(20, 8))
    assert capture.table("marks").rows() == [(11, "next")]


def test_a_cut_spool_gives_what_was_whole():
    capture = opened(spool_bytes(request(10, 0), request(20, 12345), end=False)[:-7])
    assert capture.table("io")["sector"].to_list() == [0]
    assert "cut short" in capture.manifest.warnings[0]


def test_carriage_returns_change_nothing():
    plain, other = opened(EVERYTHING), opened(EVERYTHING.replace(b"\n", b"\r\n"))
    assert len(plain.tables) == 7
    assert other.manifest == plain.manifest
    for table in plain.tables:
        assert other.table(table).equals(plain.table(table))


def test_a_live_parser_holds_nothing_back():
    parser = Parser("live", live=True)
    assert parser.feed(spool_bytes(request(10, 0), end=False))["io"].height == 1
    assert parser.manifest().warnings == []


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (b"seekscope-spool\t3\n", "Upgrade"),
        (b"seekscope-spool\t", "damaged"),
        (spool_bytes("x" * ((1 << 20) + 1)), "1 MiB"),
        (spool_bytes() + b"x" * ((1 << 20) + 1), "1 MiB"),
    ],
    ids=["newer", "no format", "long line", "endless line"],
)
def test_refusals(data, phrase):
    with pytest.raises(SeekscopeError, match=phrase):
        opened(data)


JUNK = st.sampled_from([b"", b"\t", b"\n", b"-", b"9" * 19, b"\xff", b"\0", b"\\", b'"', b"\r"])


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(18, len(EVERYTHING)), st.integers(0, 3), JUNK), max_size=12))
def test_a_damaged_spool_still_opens_in_order(edits):
    data = bytearray(EVERYTHING)
    for place, length, junk in edits:
        data[place : place + length] = junk
    capture = opened(bytes(data))
    for table in capture.tables:
        assert capture.table(table)["time"].is_sorted()
