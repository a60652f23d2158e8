# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""On an aged UFS, each recommended fix is carried out as printed, and a cold tar is traced."""

import random
import shlex
from pathlib import Path

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.capture.reader import open_capture
from seekscope.lab.trees import source_tree
from seekscope.order.disk_order import analyse_order
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from seekscope.sources.scan.program import ScanOptions
from seekscope.sources.scan.scan import scan_tree
from tests.support.freebsd import host, on_machine, tar_of

pytestmark = [pytest.mark.freebsd, pytest.mark.extended, pytest.mark.timeout(3600)]

POINT, TOP = "/tmp/aged", "/tmp/aged/src"
AGE = f"""set -e; cd {POINT}; tar -xf -; find src -name "*.gone" -delete
    for round in 2 3 5 7 4; do
        find src -type f | awk "NR % $round == 0" | sort -R >/tmp/aged.list
        tar -cf /tmp/aged.tar -T /tmp/aged.list && xargs rm </tmp/aged.list && sync
        for part in src/*/; do
            dd if=/dev/zero of=$part/other bs=64k count=$round
            mv $part/other $(mktemp other.XXXXXX)
        done
        tar -xf /tmp/aged.tar
    done; rm /tmp/aged.*"""


@pytest.fixture
def device():
    if not on_machine("command -v python3 || :"):
        pytest.skip("needs python3 on the FreeBSD machine")
    script = f"""device=/dev/$(mdconfig -t swap -s 8g); newfs -U $device >/dev/null
        mkdir -p {POINT} && mount $device {POINT} && echo $device"""
    device = on_machine(script).decode().strip()
    yield device
    on_machine(f"umount -f {POINT}; rmdir {POINT}; mdconfig -du {device}")


def traced(device, output, work, options="noatime", first=":"):
    """The modelled seconds of a cold run of `work`, with the writes that it causes."""
    on_machine(f"set -e; umount {POINT}; mount -o {options} {device} {POINT}; {first}")
    settings = RecordOptions(probes=("io",), mode="full", host=host(), duration=0)
    with recording(Path(POINT), output, settings, force=True):
        work()
        on_machine(f"mount -ur {POINT}")
    on_machine(f"mount -uw -o noatime {POINT}")
    with open_capture(output) as capture:
        assert capture.manifest.complete
        return Assessment.on_disk(capture, "hdd", None).of(analyse_io).modelled_seconds


def made_in_turns(entries):
    """A tar file with the directories first, and then the files in no order, among others."""
    members = {entry.path: None for entry in entries if entry.is_dir}
    files = [entry for entry in entries if not entry.is_dir]
    for number, entry in enumerate(random.Random(7).sample(files, len(files))):
        members[entry.path] = b"x" * entry.size
        if number % 4 == 0:
            members[f"{entry.path}.gone"] = bytes(256 << 10)
    return tar_of(members)


def tar(path):
    return lambda: on_machine(f"tar -cf - {path} | cat >/dev/null")


def in_disk_order(command):
    """`order` cannot run there, so its scanner does, and its sort runs here."""
    scan = Assessment(scan_tree(Path(TOP), ScanOptions(host=host(), space=False)))
    names = b"".join(path + b"\0" for path in scan.tree.paths(scan.of(analyse_order), TOP.encode()))
    script = f'cd "$(mktemp -d)"; seekscope() {{ cat; }}; {command} && rm -r "$PWD"'
    on_machine(script, data=names)


def test_each_saves_within_a_quarter_of_its_prediction(cli, device, tmp_path):
    output = tmp_path / "x.seek"
    on_machine(AGE, data=made_in_turns(source_tree(0.2, seed=7).entries))
    on_machine(f"umount {POINT} && mount {device} {POINT}")
    cli("score", TOP, "--host", host(), "-o", tmp_path / "scan.seek")
    ranking = cli("fix", tmp_path / "scan.seek", "--disk", "hdd", "--json").json
    assert not any("no map of free space" in each for each in ranking["warnings"])
    plain, ratios = traced(device, output, tar(TOP)), {}
    for fix in (each for each in ranking["fixes"] if each["predicted"]):
        command, before = fix["command"], plain
        if fix["id"] == "noatime":
            before = traced(device, output, tar(TOP), "rw")
            after = traced(device, output, tar(TOP), "rw", first=command)
        elif fix["id"] == "disk-order":
            after = traced(device, output, lambda: in_disk_order(command))  # noqa: B023
        else:
            _, *arguments = shlex.split(command)
            assert cli(*arguments, "--host", host()).status == 0
            after = traced(device, output, tar(arguments[-1]))
            on_machine(f"rm -rf {TOP}.*")
        ratios[fix["id"]] = round((before - after) / fix["predicted"]["saved_seconds"], 2)
    print(f"Saved, traced over predicted: {ratios}")
    assert ratios
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.25)
