# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A fake bpftrace that starts at once."""

import os

import pytest

# It prints one made-up request of the disk in $5 for every twentieth of a second.
_TRACER = r"""#!/bin/sh
[ "$1" != --version ] || exec echo 'bpftrace v0.17.0'
case $4 in *alloc*) echo 'ERROR: it does not load' >&2; exit 1 ;; esac
echo $$ >>"${0%/*}/pids"
dirname "$(dirname "$4")" >>"${0%/*}/homes"
sent=0
trap "stop=yes" TERM
printf 'ready\t1\n'
until [ "$stop" ]; do
    IFS='. ' read -r whole part _ </proc/uptime
    printf 'io\t%s0000000\t7\tpayroll\t%s\t%s\t8\tR\n' $whole$part $5 $((sent * 8)) \
        && sent=$((sent + 1))
    [ ! -e "${0%/*}/flood" ] || head -c 100000 /dev/zero | tr '\0' ' ' | fold -w 1000 | grep .
    [ ! -e "${0%/*}/crash" ] || exit 3
    sleep 0.05
done
echo "@sent_io: $sent"
"""


@pytest.fixture
def tracer(tmp_path, monkeypatch):
    """The fake's directory. It lists its processes in `pids` and its agents' folders in `homes`."""
    directory = tmp_path / "bin"
    directory.mkdir()
    (directory / "bpftrace").write_text(_TRACER)
    (directory / "bpftrace").chmod(0o755)
    monkeypatch.setenv("PATH", f"{directory}:{os.environ['PATH']}")
    return directory
