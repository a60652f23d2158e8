# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# ruff: noqa: E501
"""Each sample below holds the same three requests, written as its tool writes them."""

import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seekscope import SeekscopeError, open_input
from tests.support.needs import shared

FAR = (1 << 35) + 8
EXPECTED = [(0, 1000, 8, "read"), (500_000_000, 1008, 16, "read"), (1_250_000_000, FAR, 8, "write")]

SAMPLES = {
    "blkparse": f"""\
  8,0    1        1     0.000000000   311  Q  RA 1000 + 8 [my tar]
  8,0    1        2     0.000000000   311  G  RA 1000 + 8 [my tar]
  8,0    1        3     0.000000000    90  D  RA 1000 + 8 [kworker/1:1H]
  8,0    1        4     0.002000000     0  C  RA 1000 + 8 [0]
  8,0    1        5     0.400000000   311  U   N [my tar] 1
  8,0    1        6     0.500000000   311  D   R 1008 + 16 [my tar]
  8,0    0        1     0.600000000    90  D  FN [kworker/1:1H]
  8,0    0        2     0.700000000    90  D  DS 77 + 64 [fstrim]
  8,0    0        3     1.250000000    12  D FWS {FAR} + 8 [sync]
""",
    "ftrace": f"""\
          my tar-311     [001] .....   100.000000: block_bio_queue: 8,0 RA 1000 + 8 [my tar]
    kworker/1:1H-90      [001] d..2.   100.000000: block_rq_issue: 8,0 RA 4096 () 1000 + 8 [kworker/1:1H]
          <idle>-0       [001] ..s1.   100.002000: block_rq_complete: 8,0 RA () 1000 + 8 [0]
           <...>-311     (    311) [001] .....   100.500000: block_rq_issue: 8,0 R 8192 () 1008 + 16 be,0,4 [my tar]
            sync-12      [000] .....   100.600000: sched_switch: prev_comm=sync prev_pid=12
            sync-12      [000] .....   100.700000: block_rq_issue: 8,0 FF 0 () 0 + 0 [sync]
            sync-12      [000] .....   100.800000: block_rq_issue: 8,0 WZS 512 () 5 + 1 [sync]
            sync-12      [000] .....   101.250000: block_rq_issue: 8,0 WS 4096 () {FAR} + 8 [sync]
""",
    "trace-cmd": f"""\
cpus=2
          my tar-311   [001]   100.000000: block_rq_issue:       8,0 RA 4096 () 1000 + 8 [my tar]
          <idle>-0     [001]   100.002000: block_rq_complete:    8,0 RA () 1000 + 8 [0]
          my tar-311   [001]   100.500000: block_rq_issue:       8,0 R 8192 () 1008 + 16 [my tar]
            sync-12    [000]   101.250000: block_rq_issue:       8,0 WS 4096 () {FAR} + 8 [sync]
""",
    "perf": f"""\
          my tar   311 [001]   100.000000:    block:block_rq_issue: 8,0 RA 4096 () 1000 + 8 [my tar]
         swapper     0 [001]   100.002000: block:block_rq_complete: 8,0 RA () 1000 + 8 [0]
          my tar   311/311 [001]   100.500000:    block:block_rq_issue: 8,0 R 8192 () 1008 + 16 [my tar]
            sync    12 [000]   101.250000:    block:block_rq_issue: 8,0 WS 4096 () {FAR} + 8 [sync]
""",
    "biosnoop": f"""\
TIME(s)     COMM           PID    DISK    T SECTOR     BYTES   LAT(ms)
0.002000    my tar         311    sda     R 1000       4096       2.00
0.501000    my tar         311    sda     R 1008       8192       1.00
TIME(s)     COMM           PID    DISK    T SECTOR     BYTES  QUE(ms) LAT(ms)
1.253000    sync           12     sda     W {FAR} 4096      0.01    3.00
""",
    "iosnoop": f"""\
Tracing block I/O. Ctrl-C to end.
STARTs          ENDs            COMM         PID    TYPE DEV      BLOCK        BYTES     LATms
100.000000      100.002000      my tar       311    RA   8,0      1000         4096       2.00
101.250000      101.253000      sync         12     WS   8,0      {FAR}  4096       3.00
100.500000      101.500000      my tar       311    R    8,0      1008         8192    1000.00
""",
    "blk tracer": f"""\
# tracer: blk
          my tar-311     [001] d..1.   100.000000:   8,0    D  RA 1000 + 8 [my tar]
          <idle>-0       [001] d.s2.   100.002000:   8,0    C  RA 1000 + 8 [0]
          my tar-311     [001] d..1.   100.400000:   8,0    U   N [my tar] 1
          my tar-311     [001] d..1.   100.500000:   8,0   /system.slice  D   R 1008 + 16 [my tar]
            sync-12      [000] d..1.   101.250000:   8,0   1c,0  D  WS {FAR} + 8 [sync]
""",
    "blk_classic": f"""\
  8,0    1   100.000000000   311  D  RA 1000 + 8 [my tar]
  8,0    1   100.002000000     0  C  RA 1000 + 8 [0]
  8,0    1   100.500000000   311  D   R 1008 + 16 [my tar]
  8,0    0   101.250000000    12  D  WS {FAR} + 8 [sync]
""",
    "biosnoop -t": f"""\
TIMESTAMP    COMM           PID     DISK    T    SECTOR     BYTES   LAT(ms)
23:59:59.600 my tar         311     sda     RA   1000       4096      2.00
00:00:00.100 my tar         311     sda     R    1008       8192      1.00
00:00:00.850 sync           12      sda     WS   {FAR} 4096     3.00
""",
    "dtrace": f"""\
STIME(us)      STRTIME              DEVICE  DELTA(us)    UID   PID D    BLOCK   SIZE       COMM PATHNAME
7000000        2026 Mar  3 09:12:40 ada0    2000        1001   311 R     1000   4096        tar /srv/a b
7500000        2026 Mar  3 09:12:40 ada0    1000        1001   311 R     1008   8192        tar /srv/a b
8250000        2026 Mar  3 09:12:41 ada0    3000           0    12 W {FAR}   4096     syncer <none>
""",
    "fio": f"""\
fio version 3 iolog
20 /dev/sda add
90 /dev/sda open
100 /dev/sda read 512000 4096
500100 /dev/sda read 516096 8192
600000 /dev/sda sync 516096 0
1250100 /dev/sda write {FAR * 512} 4096
1250900 /dev/sda close
""",
    "msr": f"""\
128166372000000000,web,0,Read,512000,4096,20000
128166372005000000,web,0,Read,516096,8192,10000
128166372012500000,web,0,Write,{FAR * 512},4096,30000
""",
    "spc": f"0,1000,4096,r,3.000000\n0,1008,8192,R,3.500000\n0,{FAR},4096,w,4.250000\n",
    "alibaba": f"""\
7,R,512000,4096,1577808000000000
7,R,516096,8192,1577808000500000
7,W,{FAR * 512},4096,1577808001250000
""",
}  # fmt: skip
TABLES = ["msr", "spc", "alibaba"]
SAVED = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "prose": lambda text: f"Slow backup, 2 runs\n\n{text}\nSee you, and thanks!".encode(),
    "blank lines": lambda text: text.replace("\n", "\n \n").encode(),
    "colours": lambda text: re.sub(r"(?m)^\S+", "\x1b[1m\\g<0>\x1b[0m", text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def read(tmp_path, data, columns=None):
    (tmp_path / "trace").write_bytes(data if isinstance(data, bytes) else data.encode())
    with open_input(tmp_path / "trace", columns=columns) as capture:
        return capture.manifest, capture.table("io")


def moves(rows):
    rows = rows.filter(rows["op"].is_in(["read", "write"]))
    return rows.select(rows["time"] - rows["time"][0], "sector", "sectors", "op").rows()


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_however_it_was_saved(tmp_path, name):
    for way, save in SAVED.items():
        assert moves(read(tmp_path, save(SAMPLES[name]))[1]) == EXPECTED, way


@pytest.mark.parametrize("name", sorted({*SAMPLES} - {*TABLES, "dtrace", "fio"}))
def test_process_latency_and_decimal_commas(tmp_path, name):
    manifest, rows = read(tmp_path, re.sub(r"(\d)\.(\d)", r"\1,\2", SAMPLES[name]))
    assert moves(rows) == EXPECTED
    assert rows.select("pid", "comm", "latency").row(0) == (311, b"my tar", 2_000_000)
    assert [each.code for each in manifest.notices] == ["coarse-clock"] * (name == "biosnoop -t")


def test_the_columns_of_dtraces_iosnoop(tmp_path):
    manifest, rows = read(tmp_path, SAMPLES["dtrace"])
    assert rows.select("pid", "comm", "latency").row(0) == (311, b"tar", 2_000_000)
    assert [disk.name for disk in manifest.disks] == ["ada0"]


def test_times_of_day_go_on_past_each_midnight_and_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr("seekscope.base.text._CHUNK_BYTES", 50)
    text = "".join(f"{hour % 24}:00:00,R,8,4\n" for hour in range(7, 77, 5))
    _, rows = read(tmp_path, text, "time:clock,op,offset:kib,size:kib")
    assert rows["time"].to_list() == [hour * 3600 * 10**9 for hour in range(7, 77, 5)]


@pytest.mark.parametrize("separator", [";", "\t", "|", " ", '","'])
@pytest.mark.parametrize("name", TABLES)
def test_other_separators(tmp_path, name, separator):
    text = SAMPLES[name].replace(",", separator).replace(".", ",")
    text = re.sub(r"(?m)^(.+)$", r'"\1"', text) if '"' in separator else text
    assert moves(read(tmp_path, text)[1]) == EXPECTED


@pytest.mark.parametrize(
    ("name", "reads", "writes"),
    [
        ("msr-cambridge1-sample.csv", 508, 492),
        ("perf-tools-iosnoop.log", 0, 22),
        ("bcc-biosnoop_example.txt", 0, 21),
    ],
)
def test_public_samples(cli, name, reads, writes):
    report = cli("report", shared(f"samples/text/{name}"), "--json").json
    assert (report["io"]["reads"], report["io"]["writes"]) == (reads, writes)
    assert report["warnings"] == []


OWN = f"when (ms);rw;LBA;KiB\n0;0;1000;4\n500;0;1008;8\n1250,0;1;{FAR};4\n"


@pytest.mark.parametrize(
    "columns",
    [
        "time:ms,op:0,offset:sectors,size:kib",
        "size=kib:kib, op=RW:0, offset=lba:sectors, time=when ms:ms",
    ],
)
def test_named_columns(tmp_path, columns):
    assert moves(read(tmp_path, OWN, columns)[1]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "columns", "problem"),
    [
        (OWN, None, "name its columns"),
        ("time,op,lba,size,latency\n1,R,8,4096,90\n", None, "name its columns"),
        ("time,offset,size,op,latency,pid\n0.5,8192,4096,R,0.004,7\n", None, "name its columns"),
        (SAMPLES["fio"] * 2, None, "holds several runs"),
        (OWN, "time:ms,op,offset,size:kib", "must give offset one of the units"),
        (OWN, "time:ms,op", "names no offset and no size"),
        (OWN, "op=nope,offset=lba:sectors,size=kib:kib", "no line of"),
        ("", None, "is empty"),
        (
            SAMPLES["biosnoop"].partition("\n")[0] + "\nfailed to attach\n",
            None,
            "no request that can be read",
        ),
        ("\0\1\2" * 99, None, "perf script"),
        ("x" * (5 << 20), None, "more than 1 MiB"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_explained(cli, tmp_path, text, columns, problem):
    (tmp_path / "t").write_text(text)
    cli("report", tmp_path / "t", *(["--columns", columns] if columns else [])).assert_refused(
        problem
    )


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("R;516.096;4.096;2.833", (1008, 8, 2_833)),
        ('R,"1,024,000","4,096",2.833', (2000, 8, 2_833)),
        ("R;512 000;4'096;2,833", (1000, 8, 2_833)),
        ("R,512000.000,4096.0,0.500", (1000, 8, 500)),
        ("R\t0,000\t4096,00\t1,250,000", (0, 8, 1_250_000_000)),
    ],
)
def test_marks_that_can_be_read_only_one_way(tmp_path, row, expected):
    _, rows = read(tmp_path, row, "op,offset:bytes,size:bytes,latency:us")
    assert rows.select("sector", "sectors", "latency").rows() == [expected]


@pytest.mark.parametrize(
    ("text", "columns", "problem"),
    [
        ("R,8.000,4.000\n", "op,offset:kib,size:kib", "line 1: 8.000 could be 8 or 8000"),
        ("R;8;4\r\n\r\nW;8;1,500", "op,offset:kib,size:kib", "line 3: 1,500 could be 1.5 or 1500"),
        ("R|8|4\rR|512.000|4\r", "op,offset:bytes,size:kib", "line 2: 512.000 could be 512 or"),
        ('"1,250",R,8,4\n', "time:ms,op,offset:kib,size:kib", "line 1: 1,250 could be 1.25 or"),
        ("128166372000000000;web;0;Read;0;4096;2.000\n", None, "line 1: 2.000 could be 2 or"),
    ],
)
def test_an_ambiguous_number_is_refused(cli, tmp_path, text, columns, problem):
    (tmp_path / "t").write_bytes(text.encode())
    done = cli("report", tmp_path / "t", *(["--columns", columns] if columns else []))
    done.assert_refused(problem, "no thousands marks")


def test_lines_are_numbered_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("seekscope.base.text._CHUNK_BYTES", 13)
    with pytest.raises(SeekscopeError, match=r"line 27: 8\.000"):
        read(tmp_path, "R,8,4\r\n\r\n" * 13 + "R,8.000,4", "op,offset:kib,size:kib")


@pytest.mark.parametrize("size", ["0.500", "1,234.000"])
def test_a_decimal_mark_is_never_dropped(tmp_path, size):
    manifest, rows = read(tmp_path, f"R;8;4\nR;8;{size}\n", "op,offset:kib,size:kib")
    assert rows["sectors"].to_list() == [8]
    assert "Left out 1 row" in manifest.warnings[-1]


def test_junk_rows_are_counted_and_not_scored(tmp_path):
    junk = f"0,12x,4096,r,3.1\n0,-8,4096,r,3.1\n0,{1 << 70},4096,r,3.1\n0,8,4096,?,3.1\n"
    manifest, rows = read(tmp_path, SAMPLES["spc"] + junk + "The end\n")
    assert moves(rows) == EXPECTED
    assert sorted(manifest.skipped.values()) == [1, 4]


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("ftrace", "CPU:1 [LOST 211 EVENTS]"),
        ("trace-cmd", "CPU:1 [211 EVENTS DROPPED]"),
        ("perf", "  sync 12 [000] 101.000000: PERF_RECORD_LOST lost 211"),
        ("biosnoop", "Possibly lost 211 samples"),
    ],
)
def test_a_loss_is_counted_and_breaks_the_chain_of_seeks(cli, tmp_path, name, notice):
    *before, last = SAMPLES[name].splitlines()
    (tmp_path / "t").write_text("\n".join([*before, notice, last]))
    report = cli("report", tmp_path / "t", "--json").json
    assert (report["lost_events"], report["io"]["requests"], report["io"]["seeks"]) == (211, 3, 0)
    assert "no verdict" in report["verdict"]


def test_a_disk_with_no_issue_events_is_named_as_left_out(tmp_path):
    stacked = "253,1    0        9     2.000000000    12  Q   W 64 + 8 [sync]\n"
    manifest, rows = read(tmp_path, SAMPLES["blkparse"] + stacked)
    assert moves(rows) == EXPECTED
    assert manifest.warnings[0].startswith("Left out 253,1, for which there are no issue events")


def test_a_sequential_read_in_odd_sizes_has_no_seek(cli, tmp_path):
    lines = (f"{index} /dev/sda read {index * 1000} 1000\n" for index in range(512))
    (tmp_path / "t").write_text("fio version 3 iolog\n" + "".join(lines))
    io = cli("report", tmp_path / "t", "--json").json["io"]
    assert (io["requests"], io["seeks"], io["read_bytes"]) == (512, 0, 512_000)


def test_names_stay_bytes(tmp_path):
    _, rows = read(tmp_path, SAMPLES["biosnoop"].encode().replace(b"my tar", b"\xff[red]\xc3"))
    assert rows["comm"][0] == b"\xff[red]\xc3"


@settings(max_examples=25)
@given(st.sampled_from(list(SAMPLES.values())), st.integers(0, 400), st.binary(max_size=6))
def test_an_edit_costs_few_rows_or_is_refused(tmp_path_factory, text, place, junk):
    data = text.encode()
    try:
        _, rows = read(tmp_path_factory.mktemp("edited"), data[:place] + junk + data[place:])
    except SeekscopeError:
        return
    assert rows.height >= 1
