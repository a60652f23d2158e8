# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A PostgreSQL server that was running before the recording began, under pgbench."""

import contextlib
import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

from seekscope import open_input
from seekscope.capture.schema import IS_METADATA
from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
pytestmark = [
    pytest.mark.live,
    pytest.mark.extended,
    pytest.mark.skipif(not PROGRAMS, reason="needs Debian's postgresql"),
]


@contextlib.contextmanager
def server():
    """Yield its directory, and a function that runs one of its programs. It has no TCP port."""
    with scratch_filesystem("ext4", 1 << 30) as scratch:
        scratch.path.parent.chmod(0o711)
        (data := scratch.path / "pg").mkdir()
        shutil.chown(data, "nobody")

        def run(program, *arguments):
            variables = {"PGDATA": data, "PGHOST": data, "PGDATABASE": "postgres"}
            command = [PROGRAMS / program, *arguments]
            return subprocess.check_output(
                command, user="nobody", cwd="/", env=variables, text=True
            )

        run("initdb", "--no-sync", "--auth=trust")
        settings = f"-h '' -k {data} -c shared_buffers=16MB"
        run("pg_ctl", "start", "-l", data / "log", "-o", settings)
        try:
            run("pgbench", "--initialize", "--quiet", "--scale=10")
            run("psql", "-c", "checkpoint")
            yield data, run
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def test_requests_have_their_table_or_wal_file_and_the_verdict_names_the_bound(cli, tmp_path):
    def bench(name, *flags):
        with recording(data, tmp_path / name, RecordOptions(probes=("io",))):
            printed = run("pgbench", "--time=8", "--client=4", "--no-vacuum", *flags)
            run("psql", "-c", "checkpoint")
        report = cli("report", tmp_path / name, "--json").json
        return report, float(re.search(r"tps = ([\d.]+)", printed)[1])

    with server() as (data, run):
        accounts = run("psql", "-Atc", "select pg_relation_filepath('pgbench_accounts')").strip()
        waiting, before = bench("waiting.seek")
        run(
            "psql", "-c", "alter system set synchronous_commit=off", "-c", "select pg_reload_conf()"
        )
        batched, after = bench("batched.seek")
    with open_input(tmp_path / "waiting.seek") as capture:
        requests = capture.table("io").filter(pl.col("sectors") > 0)
    paths = requests.filter(~IS_METADATA)["path"]
    own = [path for path in paths if re.search(rb"/pg/(base/\d+/\d+|pg_wal/\w+)", path or b"")]
    assert len(own) > 0.95 * len(paths)
    assert f"{data}/{accounts}" in [file["name"] for file in waiting["io"]["files"]]
    assert waiting["main_cause"] == "flush-bound"
    assert waiting["findings"][0]["paths"][0].startswith("pg_wal/")
    assert (batched["main_cause"] != "flush-bound", after > before) == (True, True)
