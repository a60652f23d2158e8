# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The readers of columns and of `time` output."""

import contextlib
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekscope.base.errors import SeekscopeError
from seekscope.base.text import read_text
from seekscope.compare.columns import read_columns
from seekscope.compare.inputs import read_hyperfine, read_time_output
from tests.support.needs import need_tools


@pytest.mark.parametrize(
    "text",
    [
        "       77.51 real        60.62 user         4.36 sys\n   2048  maximum resident set size",
        "\t1m17.51s real\t\t1m0.62s user\t\t4.36s sys",
        "60.62user 4.36system 1:17.51elapsed 83%CPU (0avgtext+0avgdata 1664maxresident)k",
        "\x1b[32m77.51\N{NO-BREAK SPACE}real 60.62 user 4.36 sys\x1b[0m",
        "make: done\nreal 77.51\nuser 60.62\nsys 4.36",
        "\nreal\t1m17,510s\nuser\t1m0,620s\nsys\t0m4,360s",
        "make -j4  60.62s user 4.36s system 83% cpu 1:17.51 total",
        "60.620u 4.360s 1:17.51 83.8%\t10+170k 0+0io 0pf+0w",
        "\tUser time (seconds): 60.62\n\tSystem time (seconds): 4.36\n"
        "\tElapsed (wall clock) time (h:mm:ss or m:ss): 1:17.51",
    ],
)
def test_each_form_of_time(text):
    metrics = read_time_output(f"{text}\n{text}\n", "log").metrics
    expected = {"real": 77.51, "user": 60.62, "sys": 4.36, "dead": 12.53}
    assert metrics == {name: pytest.approx([value] * 2) for name, value in expected.items()}


@pytest.mark.parametrize(
    "text", ["1.00user 2.00system 1:11:42elapsed", "1h11m42.00s real 1.00s user 2.00s sys"]
)
def test_hours(text):
    assert read_time_output(text, "log").metrics["real"] == [4302]


@pytest.mark.parametrize("flags", [[], ["-p"], ["-v"]])
def test_gnu_time_itself(flags):
    need_tools("/usr/bin/time")
    command = ["/usr/bin/time", *flags, "sh", "-c", "sleep 0.1; exit 3"]
    sample = read_time_output(subprocess.run(command, capture_output=True, text=True).stderr, "log")
    assert sample.metrics["real"][0] >= 0.1
    assert sample.warnings or flags == ["-p"]


def test_columns_skip_comments_and_headings():
    sample = read_columns("My runs\nseconds\n\n1.5 # warm\n  -2e1\n#3\n", "x", None, None)
    assert (sample.metrics, sample.warnings) == ({"value": [1.5, -20]}, [])


def test_an_unchosen_column_is_mentioned():
    assert "--column" in read_columns("1 234.5\n", "x", None, None).warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "runs").write_text("1\r\n2\r\n", encoding=encoding)
    assert read_text(tmp_path / "runs").split() == ["1", "2"]


@given(st.lists(st.floats(-1e99, 1e99), min_size=1))
def test_numbers_survive(values):
    assert read_columns("\n".join(map(repr, values)), "x", None, None).metrics["value"] == values


PIECES = ["real", "user", "sys", "elapsed", "2.5", *'1:ms," \n{#']


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_equally_long_metrics_or_one_error(text):
    for read in (
        lambda: read_time_output(text, "x"),
        lambda: read_columns(text, "x", "2", ","),
        lambda: read_hyperfine(text, "x")[0],
    ):
        with contextlib.suppress(SeekscopeError):
            sample = read()
            assert sample is None or len(set(map(len, sample.metrics.values()))) == 1
