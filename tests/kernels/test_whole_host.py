# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Every file system of a guest at once, against each cgroup's own io.stat."""

import collections
import re

import pytest

from seekscope.sources.agent.script import agent_script
from tests.support.guests import made_once, run_job

pytestmark = [pytest.mark.guest, pytest.mark.extended, pytest.mark.timeout(3600)]

# One lies on a dm device, from which a request reaches the disk as a clone.
JOB = r"""
modprobe -a ext4 xfs dm-mod nvme
until [ -b /dev/nvme0n1 ]; do sleep 1; done
echo "0 $(blockdev --getsz /dev/nvme0n1) linear /dev/nvme0n1 0" | dmsetup create --noudevsync data
mkfs.ext4 -qF -E lazy_itable_init=0,lazy_journal_init=0 /dev/vda 200M && mkfs.xfs -qf /dev/dm-0
mkdir /one '/two words' && mount /dev/vda /one && mount /dev/dm-0 '/two words'
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/web.service /sys/fs/cgroup/db.service
cat >load <<'END'
inside() { sh -ec 'echo 0 >/sys/fs/cgroup/$0/cgroup.procs; exec "$@"' "$@"; }
for top in /one '/two words'; do
	inside web.service dd if=/dev/zero of="$top/access.log" bs=1M count=11 status=none &
	inside db.service dd if=/dev/zero of="$top/table" bs=64k count=101 oflag=direct status=none &
	wait
	sync -f "$top"
	inside db.service dd if="$top/table" of=/dev/null bs=64k count=53 iflag=direct status=none
done
grep . /sys/fs/cgroup/*.service/io.stat >io.stat
grep . /sys/block/vda/dev /sys/block/nvme0n1/dev >numbers
END
sh agent -A -o /run/full.spool -m full -- sh agent -A -o /run/summary.spool -m summary -- sh -e load
cp /run/*.spool .
"""


def boot(suite, directory):
    with (directory / "nvme.img").open("wb") as file:
        file.truncate(320 << 20)
    (directory / "agent").write_bytes(agent_script())
    drive = f"file={directory}/nvme.img,format=raw,if=none,id=nvme"
    hardware = ["-drive", drive, "-device", "nvme,drive=nvme,serial=plain"]
    run_job(JOB, directory, suite, timeout=3000, hardware=hardware)


@pytest.fixture(params=["stock", "trixie", "sid"])
def played(request, tmp_path_factory):
    suite = request.param
    return made_once(tmp_path_factory, f"host-{suite}", lambda where: boot(suite, where))


def counted_by_the_kernel(played):
    """(read bytes, written bytes) by disk and unit."""
    numbers = re.findall(r"block/(\w+)/dev:(.*)", (played / "numbers").read_text())
    counts = collections.defaultdict(dict)
    for disk, number in numbers:
        pattern = rf"/(\w+\.service)/io.stat:{number} +rbytes=(\d+) wbytes=(\d+)"
        for unit, *figures in re.findall(pattern, (played / "io.stat").read_text()):
            counts[disk][unit] = pytest.approx(tuple(map(int, figures)), rel=0.02, abs=64 << 10)
    return counts


@pytest.mark.parametrize("mode", ["full", "summary"])
def test_each_cgroup_has_the_bytes_of_its_io_stat_and_each_file_its_own(cli, played, mode):
    reports = cli("report", played / f"{mode}.spool", "--json").json["reports"]
    assert {report["source"]["path"] for report in reports} == {"/one", "/two words"}
    kernel = counted_by_the_kernel(played)
    for report in reports:
        io, top = report["io"], report["source"]["path"]
        units = {
            r["unit"]: (r["read_bytes"], r["write_bytes"]) for r in io["cgroups"] if "unit" in r
        }
        assert units == kernel[io["devices"][0]["name"]]
        files = {row["name"]: (row["read_bytes"], row["write_bytes"]) for row in io["files"]}
        assert files == {f"{top}/access.log": (0, 11 << 20), f"{top}/table": (53 << 16, 101 << 16)}
